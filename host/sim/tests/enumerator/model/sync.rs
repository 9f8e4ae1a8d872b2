//! Barriers and cross-core flags. A kernel with AICs has a single block here.

use hccl_sched_sim::CoreKind;

use super::state::Who;
use super::threads::{Progress, Stepped};
use super::{Failure, Machine};
use crate::program::Op;

/// The ids in use are 0, 1, and for mode 4, 2 and 18.
fn counter(id: usize) -> usize {
    id % 16 + id / 16
}

impl Machine<'_> {
    fn kind(&self, core: Who) -> CoreKind {
        self.program.cores[core.core].kind
    }

    fn cores_of_kind(&self, rank: usize, kind: CoreKind) -> Vec<Who> {
        self.cores_of(rank).filter(|&core| self.kind(core) == kind).collect()
    }

    /// A barrier opens when all its members stand at it.
    pub(super) fn meet(&mut self, who: Who, op: &Op) -> Stepped {
        let members: Vec<Who> = match *op {
            // For the only AIC this is a barrier of one.
            Op::SyncAll { aiv_only: true } => self.cores_of_kind(who.rank, self.kind(who)),
            Op::SyncAll { aiv_only: false } => self.cores_of(who.rank).collect(),
            _ => (0..self.ranks.len()).map(Who::host).collect(),
        };
        let stands_here = |member| match (self.next_line(member).map(|line| &line.op), op) {
            (Some(Op::SyncAll { aiv_only: theirs }), Op::SyncAll { aiv_only: ours }) => theirs == ours,
            (theirs, _) => matches!(theirs, Some(Op::HostBarrier)),
        };
        // Any member could open it, with the same result.
        if who != members[0] || !members.iter().copied().all(stands_here) {
            return Ok(Progress::Blocked);
        }
        members[1..].iter().try_for_each(|&member| self.leave_line(member))?;
        Ok(Progress::Done)
    }

    /// Once every core of the caller's kind has set the flag, each receiver's counter gains 1. Mode 4 is between the
    /// AIC and one AIV.
    pub(super) fn set_flag(&mut self, who: Who, mode: u8, id: usize) -> Result<(), Failure> {
        if mode == 4 {
            let (receiver, id) = match self.kind(who) {
                CoreKind::Aic => (1 + id / 16, id % 16),
                CoreKind::Aiv => (0, id + 16 * (who.core - 1)),
            };
            self[Who { core: receiver, ..who }].counters[counter(id)] += 1;
            return Ok(());
        }
        let setters = self.cores_of_kind(who.rank, self.kind(who));
        self[who].sets[id] += 1;
        if setters.iter().any(|&setter| self[setter].sets[id] == 0) {
            return Ok(());
        }
        setters.iter().for_each(|&setter| self[setter].sets[id] -= 1);
        // Modes 0 and 1 stay within a kind, and mode 2 goes to the other one.
        for receiver in self.cores_of(who.rank).filter(|core| setters.contains(core) == (mode != 2)) {
            self[receiver].counters[id] += 1;
            if self[receiver].counters[id] > 15 {
                return Err(Failure::Undefined("a flag's counter passes 15"));
            }
        }
        Ok(())
    }

    pub(super) fn wait_flag(&mut self, who: Who, id: usize) -> Progress {
        let id = counter(id);
        if self[who].counters[id] == 0 {
            return Progress::Blocked;
        }
        self[who].counters[id] -= 1;
        Progress::Done
    }
}
