//! The property: the enumerator and the checker agree on whether a random program can fail.

use std::collections::BTreeMap;

use hccl_sched_sim::{Gap, Report, Verdict};

use crate::generator::{Case, Mix, generate};
use crate::model::{Failure, Outcome, enumerate};
use crate::program::{Op, Probe, Program, Target};

/// A program with more states is counted and left out.
const MAX_STATES: usize = 20_000;

/// Some programs, and a way to have the checker run them.
pub(crate) struct Family<'a> {
    pub(crate) target: Target,
    /// The seeds take turns among these.
    pub(crate) mixes: &'a [Mix],
    /// `None` for a program that cannot be run this way.
    pub(crate) check: &'a dyn Fn(&Program) -> Option<Report>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Judgement {
    BothPass,
    BothFail(Failure),
    /// No interleaving fails, and the checker's errors are documented misuses that the enumerator has seen too.
    HarmlessMisuse,
    TooLarge,
    NotRun,
    OutOfExecutions,
    /// The checker has run one execution as often as it may, and its stores still change.
    OutOfReruns,
    /// The checker says that it cannot let an uneven AlltoAllV end before all ranks have begun it.
    EarlyRound,
    /// The checker is inconclusive about a loop that does store in each lap.
    Endless,
    Inconclusive,
    FalsePass,
    FalseError,
}

impl Family<'_> {
    fn generate(&self, seed: u64) -> Case {
        generate(self.target, self.mixes[seed as usize % self.mixes.len()], seed)
    }
}

fn judge(family: &Family, program: &Program) -> (Judgement, Option<Failure>, Option<Report>) {
    let (failure, misuses) = match enumerate(program, MAX_STATES) {
        Outcome::TooLarge => return (Judgement::TooLarge, None, None),
        Outcome::Fails(failure) => (Some(failure), Default::default()),
        Outcome::Holds(misuses) => (None, misuses),
    };
    let Some(report) = (family.check)(program) else { return (Judgement::NotRun, None, None) };
    let committed = |rule: &str| misuses.iter().any(|rules| rules.contains(&rule));
    let mut lines = program.ranks.iter().flat_map(|rank| rank.kernels.iter().flatten().flatten());
    let beats = lines.any(|line| match &line.op {
        Op::Automaton(nodes) => nodes.iter().any(|node| matches!(node.probe, Probe::Beat(..))),
        _ => false,
    });
    let is_excused = |gap: &Gap| {
        matches!(gap, Gap::Executions | Gap::Untried | Gap::Unsettled | Gap::EarlyRound)
            || beats && *gap == Gap::Endless
    };
    let judgement = match (failure, report.verdict) {
        // No loop here counts without end.
        (None, Verdict::Pass) if !report.assumptions.is_empty() => Judgement::Inconclusive,
        (None, Verdict::Pass) => Judgement::BothPass,
        (Some(_), Verdict::Pass) => Judgement::FalsePass,
        (Some(failure), Verdict::Fail) => Judgement::BothFail(failure),
        (None, Verdict::Fail) if report.errors().all(|error| committed(error.rule.name())) => Judgement::HarmlessMisuse,
        (None, Verdict::Fail) => Judgement::FalseError,
        _ if !report.gap_kinds.iter().all(is_excused) => Judgement::Inconclusive,
        _ if report.gap_kinds.contains(&Gap::EarlyRound) => Judgement::EarlyRound,
        _ if report.gap_kinds.contains(&Gap::Endless) => Judgement::Endless,
        _ if report.gap_kinds.contains(&Gap::Executions) => Judgement::OutOfExecutions,
        _ if report.gap_kinds.contains(&Gap::Unsettled) => Judgement::OutOfReruns,
        _ => Judgement::Inconclusive,
    };
    (judgement, failure, Some(report))
}

/// Removes lines for as long as the disagreement stays the same.
fn shrink(family: &Family, mut program: Program) -> Program {
    let symptom = |program: &Program| {
        let (judgement, failure, report) = judge(family, program);
        (judgement, failure, report.and_then(|report| report.errors().next().map(|error| error.rule)))
    };
    let wanted = symptom(&program);
    loop {
        let lengths: Vec<_> = program.listings().map(|lines| lines.len()).collect();
        let lines = lengths.iter().enumerate().flat_map(|(listing, &n)| (0..n).map(move |line| (listing, line)));
        let mut shrunk = false;
        for (listing, line) in lines.rev() {
            let mut smaller = program.clone();
            let removed = smaller.listings().nth(listing).map(|lines| lines.remove(line).op);
            if !matches!(removed, Some(Op::Launch(_))) && symptom(&smaller) == wanted {
                (program, shrunk) = (smaller, true);
            }
        }
        if !shrunk {
            return program;
        }
    }
}

fn describe(family: &Family, seed: u64, program: Program) -> String {
    let program = shrink(family, program);
    let (judgement, failure, report) = judge(family, &program);
    let report = report.map(|report| report.to_string()).unwrap_or_default();
    format!(
        "\n{judgement:?} for HCCL_SCHED_SEED={seed} HCCL_SCHED_CASES=1, which shrinks to\n{program}\
         The enumerator's failure: {failure:?}\nThe checker: {report}\n"
    )
}

fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} is {text:?}, which is no whole number")))
}

#[derive(Default)]
struct Tally {
    judgements: BTreeMap<Judgement, u64>,
    /// How often a feature is in a program that both pass, and in one that both fail.
    features: BTreeMap<&'static str, [u64; 2]>,
}

impl Tally {
    fn count(&self, wanted: impl Fn(Judgement) -> bool) -> u64 {
        self.judgements.iter().filter(|(judgement, _)| wanted(**judgement)).map(|(_, count)| count).sum()
    }

    /// Guards against a generator that has gone dull, and against agreement by abstention.
    fn assert_variety(&self, family: &Family, features: &[&str]) {
        let cases = self.count(|_| true);
        let percent = |wanted: Judgement| 100.0 * self.count(|judgement| judgement == wanted) as f64 / cases as f64;
        assert!(percent(Judgement::BothPass) > 30.0);
        assert!(self.count(|judgement| matches!(judgement, Judgement::BothFail(_))) > cases * 3 / 10);
        for failure in [Failure::Hang, Failure::Race, Failure::WrongValue] {
            // Programs that are mostly loops have few accesses that can race.
            let least = if failure == Failure::Race && family.mixes == [Mix::Loops] { 0.0 } else { 2.0 };
            assert!(percent(Judgement::BothFail(failure)) > least, "few programs end in a {failure:?}");
        }
        assert!(percent(Judgement::HarmlessMisuse) < 4.0);
        assert!(percent(Judgement::OutOfExecutions) < 1.0);
        assert!(percent(Judgement::EarlyRound) < 1.0);
        assert!(percent(Judgement::OutOfReruns) < 0.2);
        assert!(percent(Judgement::Endless) + percent(Judgement::NotRun) < 3.0);
        assert!(percent(Judgement::TooLarge) < 10.0);
        for feature in features {
            let [passing, failing] = self.features.get(feature).copied().unwrap_or_default();
            assert!(passing.min(failing) > cases / 1000, "{feature}: in {passing} passing and {failing} failing");
        }
    }
}

/// Compares the two on `HCCL_SCHED_CASES` programs from `HCCL_SCHED_SEED` on, which must make use of `features`.
pub(crate) fn agree(family: &Family, default_seed: u64, default_cases: u64, features: &[&str]) {
    let first = setting("HCCL_SCHED_SEED").unwrap_or(default_seed);
    let cases = setting("HCCL_SCHED_CASES").unwrap_or(default_cases);
    let (mut tally, mut complained) = (Tally::default(), 0);
    for seed in first..first + cases {
        let Case { program, features } = family.generate(seed);
        let (judgement, ..) = judge(family, &program);
        *tally.judgements.entry(judgement).or_default() += 1;
        match judgement {
            Judgement::BothPass | Judgement::BothFail(_) => {
                let verdict = usize::from(judgement != Judgement::BothPass);
                features.into_iter().for_each(|feature| tally.features.entry(feature).or_default()[verdict] += 1);
            }
            Judgement::HarmlessMisuse | Judgement::TooLarge | Judgement::NotRun | Judgement::Endless => {}
            Judgement::OutOfExecutions | Judgement::OutOfReruns | Judgement::EarlyRound => {
                println!("{judgement:?} for seed {seed}")
            }
            // Any other inconclusive check is a fault.
            Judgement::Inconclusive | Judgement::FalsePass | Judgement::FalseError => {
                complained += 1;
                match complained <= setting("HCCL_SCHED_SHOW").unwrap_or(3) {
                    true => println!("{}", describe(family, seed, program)),
                    false => println!("also {judgement:?} for seed {seed}"),
                }
            }
        }
    }
    println!("{:?}, seeds {first}..{}: {:?}", family.target, first + cases, tally.judgements);
    assert_eq!(complained, 0, "the enumerator and the checker disagree");
    if cases >= default_cases {
        tally.assert_variety(family, features);
    }
}

/// For a program whose failure only a rare timing shows.
pub(crate) fn both_fail(family: &Family, seed: u64) {
    let Case { program, .. } = family.generate(seed);
    assert!(matches!(judge(family, &program).0, Judgement::BothFail(_)), "{}", describe(family, seed, program));
}

/// For a program that must not pass, and whose errors must be real.
pub(crate) fn is_judged_soundly(family: &Family, seed: u64) {
    let Case { program, .. } = family.generate(seed);
    let is_sound =
        matches!(judge(family, &program).0, Judgement::BothFail(_) | Judgement::EarlyRound | Judgement::HarmlessMisuse);
    assert!(is_sound, "{}", describe(family, seed, program));
}
