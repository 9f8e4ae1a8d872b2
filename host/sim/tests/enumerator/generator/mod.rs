//! Seeded random programs: a sound one is put together from phrases, and then often damaged.
//!
//! A phrase is a list of beats in an order in which they can run. Shuffling phrases together keeps such an order, so
//! the whole does not hang either. Nothing relies on that: the enumerator says what a program does.

mod automaton;
mod batch;
mod litmus;
mod message;
mod mutate;
mod queue;
mod tasks;

use std::collections::BTreeSet;

use fastrand::Rng;
use hccl_sched_sim::{CoreId, CoreKind, CoreType, KernelType, Platform, ServerConfig};

use crate::program::{
    Line, Op, Poll, Program, RankCode, Register, Source, Target, Test, Theme, Value, WINDOW_WORDS, Word,
};

/// A program, and what went into it.
pub(crate) struct Case {
    pub(crate) program: Program,
    pub(crate) features: BTreeSet<&'static str>,
}

/// What programs are made of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mix {
    /// Plain polling loops, and the commonest calls.
    Basic,
    /// Also automata and rarer calls.
    Rich,
    /// Rich, with a server and a [`Theme`].
    Themed,
    /// Mostly automata, on AIVs without a server.
    Loops,
}

/// A core, or with `core: None` a host.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Place {
    rank: usize,
    core: Option<usize>,
}

/// Lines that belong together, such as one call on all cores.
type Beat = Vec<(Place, Line)>;

/// The register that a load and its expectation use.
const SCRATCH: Register = 0;

struct Draft {
    rng: Rng,
    mix: Mix,
    /// All of the program but its code.
    program: Program,
    features: BTreeSet<&'static str>,
    /// The launch being written, from 1. A later one repeats the first with other values.
    epoch: Value,
    launches: Value,
    free_window: u8,
    free_buffer: u8,
    free_flag_id: u8,
    /// What the hosts do around the launch.
    before: Vec<Beat>,
    after: Vec<Beat>,
}

fn beat(places: impl IntoIterator<Item = Place>, op: Op) -> Beat {
    places.into_iter().map(|place| (place, op.clone().into())).collect()
}

/// The plainest polling loop.
fn until(source: Source, test: Test, keep: Option<Register>) -> Op {
    Op::Poll(Poll { until: vec![(source, test)], any: false, keep, waited: None, previous: None })
}

/// Loads a word and expects a value, if the registers pass `when`.
fn expect(place: Place, when: &[(Register, Test)], word: Word, value: Value) -> Beat {
    let wrong = [when, &[(SCRATCH, Test::IsNot(value))]].concat();
    vec![
        (place, Line { when: when.to_vec(), op: Op::Load(SCRATCH, word) }),
        (place, Line { when: wrong, op: Op::Fail }),
    ]
}

impl Draft {
    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    /// A chance of something that a basic program lacks.
    fn enriches(&mut self, percent: u32) -> bool {
        self.mix != Mix::Basic && self.chance(percent)
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn note(&mut self, feature: &'static str) {
        self.features.insert(feature);
    }

    fn ranks(&self) -> usize {
        self.program.ranks.len()
    }

    fn hosts(&self) -> Vec<Place> {
        (0..self.ranks()).map(|rank| Place { rank, core: None }).collect()
    }

    /// These cores of every rank.
    fn everywhere(&self, cores: &[usize]) -> Vec<Place> {
        (0..self.ranks()).flat_map(|rank| cores.iter().map(move |&core| Place { rank, core: Some(core) })).collect()
    }

    fn all_cores(&self) -> Vec<usize> {
        (0..self.program.cores.len()).collect()
    }

    /// Up to `count` different cores, of any ranks.
    fn cast(&mut self, count: usize) -> Vec<Place> {
        let mut places = self.everywhere(&self.all_cores());
        self.rng.shuffle(&mut places);
        places.truncate(count);
        places
    }

    fn window_words(&mut self, rank: usize, count: u8) -> Word {
        self.free_window += count;
        assert!(self.free_window < WINDOW_WORDS - 2, "the window has room for every phrase, and for a slip");
        Word { rank, index: self.free_window - count }
    }

    fn has_aic(&self) -> bool {
        self.program.cores[0].kind == CoreKind::Aic
    }

    /// A barrier of the cores of each rank.
    fn barrier(&mut self) -> Beat {
        let places = self.everywhere(&self.all_cores());
        if self.program.cores.len() == 1 {
            Vec::new()
        } else if !self.has_aic() && self.chance(20) {
            self.note("cross-core flag");
            [Op::SetFlag { mode: 0, id: 0 }, Op::WaitFlag { mode: 0, id: 0 }]
                .map(|op| beat(places.clone(), op))
                .concat()
        } else {
            self.note("SyncAll");
            beat(places, Op::SyncAll { aiv_only: !self.has_aic() })
        }
    }

    fn shuffle_together(&mut self, mut a: Vec<Beat>, mut b: Vec<Beat>) -> Vec<Beat> {
        let mut beats = Vec::new();
        while !(a.is_empty() && b.is_empty()) {
            beats.extend(if self.rng.usize(..a.len() + b.len()) < a.len() { a.pop() } else { b.pop() });
        }
        beats.reverse();
        beats
    }

    /// The beats of one launch, those of the hosts included.
    fn launch(&mut self) -> Vec<Beat> {
        (self.free_window, self.free_buffer, self.free_flag_id) = (0, WINDOW_WORDS, 0);
        let crowded = self.ranks() * self.program.cores.len() > 3;
        let has_queues = self.program.has_queues();
        let mut queue = (self.program.groups > 0).then(|| if has_queues { self.core_queues() } else { self.queue() });
        let mut body = queue.as_mut().map(|queue| std::mem::take(&mut queue.body)).unwrap_or_default();
        let (messages, litmus) = match queue {
            Some(_) if has_queues => (usize::from(!crowded && self.chance(20)), false),
            Some(_) if crowded || self.mix == Mix::Themed => {
                self.pick(&[(0, false), (0, false), (0, false), (0, false), (1, false), (0, true)])
            }
            Some(_) => self.pick(&[(0, false), (0, false), (1, false), (0, true)]),
            None if self.mix == Mix::Loops && self.chance(10) => {
                body = self.bystander();
                (0, false)
            }
            None if self.mix == Mix::Loops => self.pick(&[(1, false), (0, true), (0, true), (0, true), (0, true)]),
            None => self.pick(&[(1, false), (1, false), (2, false), (0, true), (0, true), (0, true), (1, true)]),
        };
        for _ in 0..messages {
            let message = self.message();
            body = self.shuffle_together(body, message);
        }
        if litmus && self.epoch == self.launches {
            body = self.litmus(body, queue.as_ref());
        }
        let (opening, closing) = queue.map(|queue| (queue.opening, queue.closing)).unwrap_or_default();
        let launch = vec![beat(self.hosts(), Op::Launch(self.epoch as usize - 1))];
        let mut beats = [std::mem::take(&mut self.before), opening, body, closing, launch].concat();
        beats.append(&mut self.after);
        beats.retain(|beat| !beat.is_empty());
        beats
    }
}

fn theme(rng: &mut Rng, target: Target) -> Theme {
    let (steps, ring) = (Theme::Steps { size: 1 }, Theme::Ring { slots: 1 });
    let themes: &[_] = match target.platform {
        _ if target.is_ccu() => &[Theme::Uneven, ring, ring, Theme::Ring { slots: 2 }],
        Platform::A2 => &[Theme::BatchWrite],
        Platform::A3 => &[Theme::Uneven, steps, steps, Theme::Queues, Theme::Queues],
        _ => &[Theme::Uneven],
    };
    themes[rng.usize(..themes.len())]
}

/// The sizes and the set-up of a program. Most are small, as the states grow exponentially with the cores.
fn shape(rng: &mut Rng, target: Target, mix: Mix) -> Program {
    let mut theme = (mix == Mix::Themed).then(|| theme(rng, target));
    let served = theme.is_some() || mix != Mix::Loops && rng.u32(..100) < 60;
    let sizes: &[(usize, u16)] = match served {
        _ if matches!(theme, Some(Theme::Ring { slots: 1 } | Theme::Queues)) => &[(2, 1), (2, 2), (2, 2)],
        _ if matches!(theme, Some(Theme::Ring { .. })) => &[(2, 1)],
        _ if theme.is_some() => &[(2, 1), (2, 1), (2, 1), (2, 1), (2, 2), (3, 1)],
        true => {
            &[(1, 1), (1, 2), (1, 2), (1, 3), (1, 3), (2, 1), (2, 1), (2, 2), (2, 2), (2, 2), (2, 3), (3, 1), (3, 2)]
        }
        false => &[(1, 2), (1, 3), (1, 3), (2, 1), (2, 2), (2, 3), (3, 1), (3, 2), (3, 3)],
    };
    let possible: Vec<_> = sizes.iter().filter(|(ranks, _)| *ranks as u32 >= target.platform.min_ranks()).collect();
    let &(ranks, count) = possible[rng.usize(..possible.len())];
    if let Some(Theme::Steps { size }) = &mut theme {
        *size = if rng.u32(..4) == 0 { ranks as u8 } else { 1 };
    }
    let (kernel_type, aics) = match count {
        _ if mix == Mix::Loops || theme == Some(Theme::Queues) => (KernelType::MixAiv10, 0),
        2 if rng.u32(..4) == 0 => (KernelType::MixAic11, 1),
        3 if rng.u32(..3) == 0 => (KernelType::MixAic12, 1),
        _ => (KernelType::MixAiv10, 0),
    };
    let cores: Vec<_> = (0..aics).map(CoreId::aic).chain((0..count - aics).map(CoreId::aiv)).collect();
    let worker = cores[rng.usize(..cores.len())];
    let core_type = match worker.kind {
        _ if rng.bool() => CoreType::Default,
        CoreKind::Aic => CoreType::OnAic,
        CoreKind::Aiv => CoreType::OnAiv,
    };
    let may_have_two = served && theme.is_none() && ranks * usize::from(count) <= 2;
    Program {
        target,
        kernel_type,
        blocks: if aics == 0 { count.into() } else { 1 },
        cores,
        config: ServerConfig { core_type, block_id: worker.index.into() },
        groups: usize::from(served) + usize::from(may_have_two && rng.u32(..3) == 0),
        theme,
        tasks: Vec::new(),
        ranks: vec![RankCode { host: Vec::new(), kernels: Vec::new() }; ranks],
    }
}

pub(crate) fn generate(target: Target, mix: Mix, seed: u64) -> Case {
    let mut rng = Rng::with_seed(seed);
    let (program, phrases) = (shape(&mut rng, target, mix), rng.fork());
    let launches = if rng.u32(..4) == 0 { 2 } else { 1 };
    let mut draft = Draft {
        rng: phrases.clone(),
        mix,
        program,
        features: BTreeSet::new(),
        epoch: 0,
        launches,
        free_window: 0,
        free_buffer: 0,
        free_flag_id: 0,
        before: Vec::new(),
        after: Vec::new(),
    };
    let mut scores = Vec::new();
    for epoch in 1..=launches {
        (draft.rng, draft.epoch) = (phrases.clone(), epoch);
        let mut beats = draft.launch();
        if epoch > 1 {
            draft.note("two launches");
            if draft.ranks() > 1 && rng.u32(..4) > 0 {
                draft.note("host barrier");
                beats.insert(0, beat(draft.hosts(), Op::HostBarrier));
            }
        }
        scores.push(beats);
    }
    draft.rng = rng;
    // Arbitrary loops go wrong often enough by themselves.
    for _ in 0..draft.pick::<u8>(if mix == Mix::Loops { &[0, 0, 0, 1] } else { &[0, 0, 0, 1, 1, 1, 1, 1, 1, 2] }) {
        let launch = draft.rng.usize(..scores.len());
        draft.mutate(&mut scores[launch]);
    }

    let Draft { mut program, mut features, .. } = draft;
    for (launch, beats) in scores.into_iter().enumerate() {
        program.ranks.iter_mut().for_each(|code| code.kernels.push(vec![Vec::new(); program.cores.len()]));
        for (Place { rank, core }, line) in beats.into_iter().flatten() {
            let code = &mut program.ranks[rank];
            core.map_or(&mut code.host, |core| &mut code.kernels[launch][core]).push(line);
        }
    }
    features.extend((program.ranks.len() == 3).then_some("three ranks"));
    features.extend((program.cores.len() == 3).then_some("three cores"));
    Case { program, features }
}
