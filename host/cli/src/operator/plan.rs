//! `hccl-sched plan`: how to tile the operator, and the times that the vendor's cost model predicts.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use hccl_sched_core::layout::MAX_TASKS;
use hccl_sched_operator::Platform;
use hccl_sched_operator::quant::{Chip, CostModel, OutputType, Plan, Problem, Schedule};
use serde_json::json;

use super::describe_tiles;
use super::run::SumArg;
use crate::output::{self, Format, counted};
use crate::timeline::{self, Overlap, Timeline};

/// Find the tiles for aclnnQuantMatmulAllReduceV3, and predict its time
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hccl-sched plan --m 4096 --k 3072 --n 8192 --ranks 8 --platform a2
  hccl-sched plan --m 4096 --k 3072 --n 8192 --ranks 8 --platform a2 --plan 512,4x896
  hccl-sched plan --m 16384 --k 512 --n 4096 --ranks 4 --case 3 --format json")]
pub(crate) struct Args {
    /// Rows of x1 (b * s for a 3-D x1)
    #[arg(long)]
    m: u64,
    /// Columns of x1 on one rank
    #[arg(long)]
    k: u64,
    /// Columns of x2
    #[arg(long)]
    n: u64,
    /// The number of ranks
    #[arg(long, value_name = "N", default_value_t = 2)]
    ranks: u32,
    /// The chip: a2 or 950
    #[arg(long, default_value = "950")]
    platform: Platform,
    /// The variant of A2 [default: 20-cores]
    #[arg(long, value_enum)]
    chip: Option<ChipArg>,
    /// 1: no optional scale, 2: pertokenScale, 3: int8 communication
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=3))]
    case: u8,
    /// The output is BF16 and not FLOAT16
    #[arg(long)]
    bf16: bool,
    /// How cases 1 and 2 add the ranks
    #[arg(long, value_enum, default_value_t)]
    sum: SumArg,
    /// Predict these tiles, as in 512,4x896, and do not search
    #[arg(long, value_name = "TILES")]
    plan: Option<Plan>,
    /// The form of the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    timeline: timeline::Args,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ChipArg {
    #[value(name = "20-cores")]
    Cores20,
    #[value(name = "24-cores")]
    Cores24,
    #[value(name = "910b4")]
    SmallCache,
}

/// A schedule with its predicted time.
struct Prediction {
    model: CostModel,
    schedule: Schedule,
    overlapped: f64,
}

/// The best plans with and without int8 communication.
struct Int8Choice {
    plain: Prediction,
    int8: Prediction,
}

impl Args {
    fn predict(&self, int8_comm: bool, plan: Option<Plan>) -> Result<Prediction> {
        let mut problem = Problem::new(self.platform, self.ranks, self.m, self.k, self.n)?;
        problem.output = if self.bf16 { OutputType::Bf16 } else { OutputType::Float16 };
        problem.pertoken = self.case != 1;
        problem.int8_comm = int8_comm;
        problem.float32_sum = self.sum == SumArg::F32;
        ensure!(!problem.float32_sum || self.platform == Platform::Ascend950, "only 950 sums the ranks in float32");
        let chip = self.chip.map_or(CostModel::new(&problem).chip(), |chip| match chip {
            ChipArg::Cores20 => Chip::A2With20Cores,
            ChipArg::Cores24 => Chip::A2With24Cores,
            ChipArg::SmallCache => Chip::A2WithSmallCache,
        });
        let model = CostModel::for_chip(&problem, chip).context("--chip names a variant of A2; add --platform a2")?;
        let schedule = Schedule::new(&problem, plan.unwrap_or_else(|| model.search()))?;
        Ok(Prediction { model, schedule, overlapped: model.predict(&schedule) })
    }
}

impl Int8Choice {
    fn communication_bound(&self) -> bool {
        self.plain.model.communication() > self.plain.model.matmul()
    }

    /// The model charges nothing for quantising, so a gain counts only where the links are the bottleneck.
    fn pays(&self) -> bool {
        self.communication_bound() && self.int8.overlapped < self.plain.overlapped
    }

    fn describe(&self) -> String {
        let verdict = match (self.pays(), self.communication_bound()) {
            (true, _) => "pays, since communication is the bottleneck",
            (false, false) => "does not pay, since the matmul is the bottleneck",
            (false, true) => "does not pay",
        };
        let (int8, plain, plan) = (self.int8.overlapped, self.plain.overlapped, self.int8.schedule.plan());
        format!("{verdict}:\n  predicted {int8:.0} µs with it (tiles {plan}), {plain:.0} µs without")
    }
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let prediction = args.predict(args.case == 3, args.plan)?;
    let choice = Int8Choice { plain: args.predict(false, None)?, int8: args.predict(true, None)? };
    output::print(match args.format {
        Format::Human => human(&prediction, &choice),
        Format::Json => format!("{:#}\n", as_json(&prediction, &choice)),
    })?;
    args.timeline.write(|| Timeline::of_plan(&prediction.model, &prediction.schedule))?;
    Ok(ExitCode::SUCCESS)
}

fn human(Prediction { model, schedule, overlapped }: &Prediction, choice: &Int8Choice) -> String {
    let problem = schedule.problem();
    let (m, k, n, ranks) = (problem.m(), problem.k(), problem.n(), counted(problem.ranks(), "rank"));
    let (case, platform, cores) = (problem.case(), problem.platform(), model.chip().cube_cores());
    let (tiles, tasks, workspace) =
        (describe_tiles(schedule.plan()), schedule.tasks(), schedule.device_workspace_bytes());
    let mebibytes = workspace as f64 / f64::from(1 << 20);
    let (matmul, communication, serial) = (model.matmul(), model.communication(), model.serial());
    let Overlap { compute, communication: tiled, both } = Timeline::of_plan(model, schedule).overlap();
    let saved = 100.0 * (1.0 - overlapped / serial);
    let change = format!("{:.1}% {} than serial", saved.abs(), if saved > -0.05 { "less" } else { "more" });
    format!(
        "\
case {case} on {platform} with {cores} cube cores, {ranks}, m = {m}, k = {k}, n = {n}
  plan           {tiles}
  workspace      {mebibytes:.1} MiB ({workspace} bytes)
  tasks          {tasks} of {MAX_TASKS}
predicted by the vendor's cost model, not measured:
  matmul         {matmul:.0} µs
  communication  {communication:.0} µs
  serial         {serial:.0} µs
  overlapped     {overlapped:.0} µs ({change})
  in tiles       compute {compute:.0} µs, communication {tiled:.0} µs, both at once {both:.0} µs
int8 communication {}
",
        choice.describe()
    )
}

fn as_json(Prediction { model, schedule, overlapped }: &Prediction, choice: &Int8Choice) -> serde_json::Value {
    let problem = schedule.problem();
    json!({
        "version": 1,
        "platform": problem.platform().to_string(),
        "cube_cores": model.chip().cube_cores(),
        "ranks": problem.ranks(),
        "m": problem.m(),
        "k": problem.k(),
        "n": problem.n(),
        "case": problem.case(),
        "plan": schedule.plan().to_string(),
        "tiles": schedule.plan().tiles().map(|tile| tile.rows).collect::<Vec<_>>(),
        "workspace_bytes": schedule.device_workspace_bytes(),
        "tasks": schedule.tasks(),
        "task_limit": MAX_TASKS,
        "predicted_us": {
            "matmul": model.matmul(),
            "communication": model.communication(),
            "serial": model.serial(),
            "overlapped": overlapped,
        },
        "in_tiles_us": Timeline::of_plan(model, schedule).overlap(),
        "int8_communication": {
            "pays": choice.pays(),
            "plan": choice.int8.schedule.plan().to_string(),
            "predicted_us": {"with": choice.int8.overlapped, "without": choice.plain.overlapped},
        },
    })
}
