//! Launches on two streams of up to three ranks, each with 48 cores, and every order in which they are admitted.
//!
//! Blocks start in order. A step in mode 0 starts the first block, or as many as fit of all but the last, or of all.
//! Posts and waits only let others go on, so they are made as soon as they can be.

use std::collections::BTreeSet;

use fastrand::Rng;
use hccl_sched_core::Platform;

use crate::program::{Op, Program};
use crate::search::{self, Failure, Outcome, search};

const CORES: u8 = 48;

pub(crate) fn generate(_: Platform, seed: u64) -> Program {
    let mut rng = Rng::with_seed(seed);
    let (ranks, launches) = (rng.u8(1..=3), rng.u8(2..=3));
    let mut listings = vec![Vec::new(); ranks.into()];
    let at_once = rng.u8(..=4);
    for flag in 0..launches {
        let (shared, meets) = (rng.u64(..), rng.u8(..10) == 0);
        for rank in 0..ranks {
            // Mostly all ranks do the same.
            let mut rng = if rng.u8(..6) == 0 { rng.fork() } else { Rng::with_seed(shared) };
            let awaited = if rng.u8(..6) == 0 { rng.u8(..launches) } else { flag };
            let (mut first, mut others) = (vec![Op::Signal { rank: (rank + 1) % ranks, flag }], Vec::new());
            first.extend((rng.u8(..3) > 0).then_some(Op::Await { flag: awaited }));
            others.extend((rng.u8(..6) == 0).then_some(Op::Await { flag: awaited }));
            if rng.u8(..4) == 0 {
                first.insert(rng.usize(..=first.len()), Op::Mark { value: 1 + flag });
            }
            if rng.bool() {
                first.insert(rng.usize(..=first.len()), Op::SyncAll);
                others.insert(rng.usize(..=others.len()), Op::SyncAll);
            }
            let (listing, blocks) = (listings.len() as u8, [2, 16, 24, 25, 26, 32, 47, 48][rng.usize(..8)]);
            let (stream, mode) = ((flag + u8::from(rng.u8(..8) == 0)) % 2, u8::from(rng.u8(..4) < at_once));
            let host = &mut listings[usize::from(rank)];
            host.push(Op::Launch { listing, blocks, stream, mode });
            host.extend((rng.u8(..10) == 0).then_some(Op::Join).into_iter().chain(meets.then_some(Op::HostBarrier)));
            listings.extend([first, others]);
        }
    }
    Program { ranks: ranks.into(), listings }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Launch {
    listing: usize,
    blocks: u8,
    stream: u8,
    is_at_once: bool,
    started: u8,
    /// How far block 0 has come.
    at: usize,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Rank {
    at: usize,
    barriers: u8,
    launches: Vec<Launch>,
    flags: u8,
    /// The values that were stored, in order, two bits each. The last alone would hide a race before it.
    mark: u8,
}

struct Machine<'a> {
    program: &'a Program,
    marks: BTreeSet<Vec<u8>>,
}

impl Machine<'_> {
    /// The call at which the blocks other than the first stand, once started.
    fn others_call(&self, rank: &Rank, launch: &Launch) -> Option<Op> {
        let has_met = self.program.listings[launch.listing][..launch.at].iter().any(|op| matches!(op, Op::SyncAll));
        self.program.listings[launch.listing + 1].iter().copied().find(|op| match op {
            Op::Await { flag } => rank.flags >> flag & 1 == 0,
            _ => !has_met,
        })
    }

    fn first_call(&self, launch: &Launch) -> Option<Op> {
        self.program.listings[launch.listing].get(launch.at).copied().filter(|_| launch.started > 0)
    }

    fn cores_held(&self, rank: &Rank, launch: &Launch) -> u8 {
        let others = self.others_call(rank, launch).map_or(0, |_| launch.started.saturating_sub(1));
        others + u8::from(self.first_call(launch).is_some())
    }

    fn has_ended(&self, rank: &Rank, launch: &Launch) -> bool {
        launch.started == launch.blocks && self.cores_held(rank, launch) == 0
    }

    fn step_host(&self, ranks: &mut [Rank], me: usize) -> bool {
        let has_arrived = |(other, rank): (usize, &Rank)| {
            rank.barriers > ranks[me].barriers
                || rank.barriers == ranks[me].barriers
                    && matches!(self.program.listings[other].get(rank.at), Some(Op::HostBarrier))
        };
        match self.program.listings[me].get(ranks[me].at) {
            Some(&Op::Launch { listing, blocks, stream, mode }) => {
                let launch =
                    Launch { listing: listing.into(), blocks, stream, is_at_once: mode == 1, started: 0, at: 0 };
                ranks[me].launches.push(launch);
            }
            Some(Op::Join) if ranks[me].launches.iter().all(|launch| self.has_ended(&ranks[me], launch)) => {}
            Some(Op::HostBarrier) if ranks.iter().enumerate().all(has_arrived) => ranks[me].barriers += 1,
            _ => return false,
        }
        ranks[me].at += 1;
        true
    }

    fn step_launch(&self, ranks: &mut [Rank], me: usize, index: usize) -> bool {
        let (rank, launch) = (&ranks[me], &ranks[me].launches[index]);
        match self.first_call(launch) {
            Some(Op::Signal { rank, flag }) => ranks[usize::from(rank)].flags |= 1 << flag,
            Some(Op::Await { flag }) if rank.flags >> flag & 1 == 1 => {}
            Some(Op::SyncAll)
                if launch.started == launch.blocks && matches!(self.others_call(rank, launch), Some(Op::SyncAll)) => {}
            _ => return false,
        }
        ranks[me].launches[index].at += 1;
        true
    }

    fn settle(&self, mut ranks: Vec<Rank>) -> Vec<Rank> {
        while (0..ranks.len()).any(|me| {
            self.step_host(&mut ranks, me)
                || (0..ranks[me].launches.len()).any(|it| self.step_launch(&mut ranks, me, it))
        }) {}
        ranks
    }

    /// The numbers of started blocks that a launch can go on to.
    fn admissions(&self, rank: &Rank, index: usize) -> BTreeSet<u8> {
        let launch = &rank.launches[index];
        let is_next = rank.launches[..index].iter().all(|it| it.stream != launch.stream || self.has_ended(rank, it));
        let most = launch.started + CORES - rank.launches.iter().map(|it| self.cores_held(rank, it)).sum::<u8>();
        let allowed =
            |&started: &u8| is_next && started > launch.started && (started == launch.blocks || !launch.is_at_once);
        [1, launch.blocks - 1, launch.blocks].into_iter().map(|started| started.min(most)).filter(allowed).collect()
    }
}

impl search::Machine for Machine<'_> {
    type State = Vec<Rank>;

    fn steps(&mut self, ranks: &Vec<Rank>) -> Result<Vec<Vec<Rank>>, Failure> {
        let mut next = Vec::new();
        for (me, rank) in ranks.iter().enumerate() {
            for (index, launch) in rank.launches.iter().enumerate() {
                for started in self.admissions(rank, index) {
                    let mut ranks = ranks.clone();
                    ranks[me].launches[index].started = started;
                    next.push(self.settle(ranks));
                }
                if let Some(Op::Mark { value }) = self.first_call(launch) {
                    let mut ranks = ranks.clone();
                    ranks[me].mark = ranks[me].mark << 2 | value;
                    ranks[me].launches[index].at += 1;
                    next.push(self.settle(ranks));
                }
            }
        }
        Ok(next)
    }

    /// Launches that exclude each other are never due together, so a race shows as two different results.
    fn end(&mut self, ranks: &Vec<Rank>) -> Result<(), Failure> {
        let is_done = |(rank, host): (&Rank, &Vec<Op>)| {
            rank.at == host.len() && rank.launches.iter().all(|launch| self.has_ended(rank, launch))
        };
        if !ranks.iter().zip(&self.program.listings).all(is_done) {
            return Err(Failure::Hang);
        }
        self.marks.insert(ranks.iter().map(|rank| rank.mark).collect());
        if self.marks.len() > 1 { Err(Failure::Race) } else { Ok(()) }
    }
}

pub(crate) fn enumerate(_: Platform, program: &Program) -> Outcome {
    let mut machine = Machine { program, marks: BTreeSet::new() };
    let start = machine.settle(vec![Rank::default(); program.ranks]);
    search(&mut machine, start)
}
