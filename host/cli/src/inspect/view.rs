//! What `inspect` found, as the JSON report and as text.

use std::fmt::{self, Display, Formatter};
use std::path::Path;

use hccl_sched_core::postmortem::{self, Area, Standing, Task, Tiling};
use hccl_sched_core::{DataType, Op, ReduceOp, Rule};
use hccl_sched_sim::list_ranks;
use serde::Serialize;

use crate::output::{BOLD, YELLOW};
use crate::report::printable;

#[derive(Default, Serialize)]
pub(super) struct Findings {
    pub(super) tilings: Vec<TilingView>,
    pub(super) groups: Vec<GroupView>,
}

impl Display for Findings {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let parts = self.tilings.iter().map(ToString::to_string).chain(self.groups.iter().map(ToString::to_string));
        f.write_str(&parts.collect::<Vec<_>>().join("\n"))
    }
}

#[derive(Serialize)]
pub(super) struct TilingView {
    file: String,
    parts: Vec<Part>,
}

/// An `Mc2InitTiling` or `Mc2CcTiling`, with the vendor's names for its fields.
#[derive(Serialize)]
struct Part {
    r#type: &'static str,
    offset: u32,
    #[serde(serialize_with = "as_map")]
    fields: Vec<(&'static str, String)>,
}

fn as_map<S: serde::Serializer>(fields: &[(&str, String)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(fields.iter().map(|(name, value)| (name, value)))
}

/// The name of an enumerator, or else its number.
fn named<T: Display>(raw: impl Into<u32>, from_raw: fn(u32) -> Option<T>) -> String {
    let raw = raw.into();
    from_raw(raw).map_or(format!("{raw} (unknown)"), |value| value.to_string())
}

impl TilingView {
    pub(super) fn new(path: &Path, tiling: Tiling<'_>) -> Self {
        let init = tiling.init().map(|init| {
            let fields = vec![
                ("mc2HcommCnt", init.count().to_string()),
                ("debugMode", init.debug_mode().to_string()),
                ("queueNum", init.queues().to_string()),
                ("commBlockNum", init.comm_blocks().to_string()),
                ("devType", init.device_type().to_string()),
            ];
            Part { r#type: "Mc2InitTiling", offset: 0, fields }
        });
        let parts = tiling.parts().map(|(offset, cc)| {
            let fields = vec![
                ("opType", named(cc.op(), Op::from_raw)),
                ("groupName", String::from_utf8_lossy(cc.group_name()).into_owned()),
                ("algConfig", String::from_utf8_lossy(cc.alg_config()).into_owned()),
                ("reduceType", named(cc.reduce(), ReduceOp::from_raw)),
                ("srcDataType", named(cc.src_type(), DataType::from_raw)),
                ("dstDataType", named(cc.dst_type(), DataType::from_raw)),
                ("stepSize", cc.step_size().to_string()),
                ("skipLocalRankCopy", cc.skip_local_copy().to_string()),
                ("skipBufferWindowCopy", cc.skip_window_copy().to_string()),
                ("commEngine", cc.comm_engine().to_string()),
            ];
            Part { r#type: "Mc2CcTiling", offset, fields }
        });
        Self { file: path.display().to_string(), parts: init.into_iter().chain(parts).collect() }
    }
}

impl Display for TilingView {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for part in &self.parts {
            writeln!(f, "{BOLD}{}: {} at byte {}{BOLD:#}", printable(&self.file), part.r#type, part.offset)?;
            part.fields.iter().try_for_each(|(name, value)| writeln!(f, "  {name:21} {}", printable(value)))?;
        }
        Ok(())
    }
}

#[derive(Serialize)]
pub(super) struct GroupView {
    group: u32,
    server: String,
    /// Ranks whose dumps say the same are one entry.
    areas: Vec<AreaView>,
    missing_ranks: Vec<u32>,
    /// The ranks that hold up the others.
    culprits: Vec<u32>,
    /// The ranks that are in a round with them.
    waiting: Vec<u32>,
    /// What the culprits do, and the handle that is waited for.
    standing: Option<String>,
    handle: Option<i8>,
    reason: &'static str,
    rule: Option<&'static str>,
    fix: Option<&'static str>,
}

#[derive(Serialize)]
struct AreaView {
    ranks: Vec<u32>,
    standing: String,
    tasks: Vec<TaskView>,
    queues: Vec<String>,
    earlier_finalizes: Option<u64>,
}

#[derive(Serialize)]
struct TaskView {
    handle: i8,
    op: &'static str,
    count: u64,
    data_type: Option<&'static str>,
    reduce: Option<&'static str>,
    rounds: Option<u64>,
    committed: Option<u64>,
    finished: Option<u64>,
}

impl From<&Task> for TaskView {
    fn from(&Task { handle, op, count, data_type, reduce, rounds, committed, finished, .. }: &Task) -> Self {
        let (data_type, reduce) = (data_type.map(DataType::name), reduce.map(ReduceOp::name));
        Self { handle: handle.0, op: op.name(), count, data_type, reduce, rounds, committed, finished }
    }
}

impl AreaView {
    fn new(ranks: Vec<u32>, area: &Area) -> Self {
        let queues = area.queues.iter().map(|queue| {
            let postmortem::Queue { index, writes, barriers, unread, finalized, .. } = queue;
            let finalize = u8::from(*finalized);
            format!("queue {index}: {writes} BatchWrite, {barriers} QueueBarrier, {finalize} Finalize; {unread} unread")
        });
        let own = u64::from(area.standing == Standing::Finalized);
        Self {
            ranks,
            standing: area.standing.to_string(),
            tasks: area.tasks.iter().map(TaskView::from).collect(),
            queues: queues.collect(),
            earlier_finalizes: area
                .totals
                .filter(|_| area.queues.is_empty())
                .map(|all| all.finalizes.saturating_sub(own)),
        }
    }
}

impl GroupView {
    /// `areas` has at least one rank.
    pub(super) fn new(group: u32, size: u32, areas: Vec<(u32, Area)>) -> Self {
        let (ranks, areas): (Vec<u32>, Vec<Area>) = areas.into_iter().unzip();
        let ranks_where = |wanted: &dyn Fn(&Area) -> bool| {
            ranks.iter().zip(&areas).filter(|(_, area)| wanted(area)).map(|(&rank, _)| rank).collect::<Vec<_>>()
        };
        let diagnosis = postmortem::diagnose(&areas);
        let culprit = diagnosis.culprit.map(|position| &areas[position]);
        let like_culprit = |area: &Area| {
            let key = |area: &Area| (area.standing, area.totals);
            // Ranks that are all in a round differ only in its arguments.
            let in_round = matches!(area.standing, Standing::InRound { .. });
            culprit.is_some_and(|culprit| if in_round { culprit == area } else { key(culprit) == key(area) })
        };
        let waits = |area: &Area| matches!(area.standing, Standing::InRound { .. }) && !like_culprit(area);
        let awaited = culprit.into_iter().chain(areas.iter().filter(|area| waits(area))).find_map(Area::current_task);
        let distinct = areas.iter().enumerate().filter(|&(position, area)| !areas[..position].contains(area));
        Self {
            group,
            server: areas[0].server.to_string(),
            areas: distinct.map(|(_, area)| AreaView::new(ranks_where(&|other| other == area), area)).collect(),
            missing_ranks: (0..size).filter(|rank| !ranks.contains(rank)).collect(),
            culprits: ranks_where(&like_culprit),
            waiting: ranks_where(&waits),
            standing: culprit.map(|area| area.standing.to_string()),
            handle: awaited.map(|task| task.handle.0),
            reason: diagnosis.reason,
            rule: diagnosis.rule.map(Rule::name),
            fix: diagnosis.rule.map(Rule::fix),
        }
    }
}

impl Display for AreaView {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{BOLD}{}{BOLD:#}: {}", list_ranks(self.ranks.iter().copied()), self.standing)?;
        if !self.tasks.is_empty() {
            writeln!(f, "  handle  call                 count  type         rounds  committed  finished")?;
        }
        for TaskView { handle, op, count, data_type, reduce, rounds, committed, finished } in &self.tasks {
            let types = data_type.iter().chain(reduce).copied().collect::<Vec<_>>().join(" ");
            let [rounds, committed, finished] =
                [rounds, committed, finished].map(|n| n.map_or("?".into(), |n| n.to_string()));
            writeln!(f, "  {handle:6}  {op:14}  {count:10}  {types:11}  {rounds:>6}  {committed:>9}  {finished:>8}")?;
        }
        self.queues.iter().try_for_each(|queue| writeln!(f, "  {queue}"))?;
        if self.earlier_finalizes.is_some_and(|finalizes| finalizes > 0) {
            writeln!(f, "  Earlier launches used this area, so the last tasks may be theirs.")?;
        }
        Ok(())
    }
}

impl Display for GroupView {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let list = |ranks: &[u32]| list_ranks(ranks.iter().copied());
        writeln!(f, "{BOLD}group {}, {} server{BOLD:#}\n", self.group, self.server)?;
        self.areas.iter().try_for_each(|area| writeln!(f, "{area}"))?;
        if !self.missing_ranks.is_empty() {
            writeln!(f, "{YELLOW}warning{YELLOW:#}: there is no dump of {}", list(&self.missing_ranks))?;
        }
        match (&self.standing, self.handle.filter(|_| !self.waiting.is_empty())) {
            (Some(_), Some(handle)) => {
                let (waiting, verb) = (list(&self.waiting), if self.waiting.len() == 1 { "waits" } else { "wait" });
                writeln!(f, "{BOLD}{waiting} {verb} for {} on handle {handle}{BOLD:#}", list(&self.culprits))?;
            }
            (Some(standing), None) => writeln!(f, "{BOLD}{}: {standing}{BOLD:#}", list(&self.culprits))?,
            (None, _) => writeln!(f, "{BOLD}no rank holds up the others{BOLD:#}")?,
        }
        let lead = if self.culprits.is_empty() { "If so, the rule is" } else { "The rule that fits is" };
        let rule = self.rule.zip(self.fix).map(|(rule, fix)| format!("{lead} {rule}. {fix}"));
        let options = textwrap::Options::new(100).initial_indent("  ").subsequent_indent("  ");
        [self.reason]
            .into_iter()
            .chain(rule.as_deref())
            .try_for_each(|text| writeln!(f, "{}", textwrap::fill(text, &options)))
    }
}
