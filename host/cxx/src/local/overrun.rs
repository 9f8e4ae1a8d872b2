//! Accesses that leave their buffer. One is a warning, until the data that it destroyed is read.

use std::ops::Range;

use hccl_sched_sim::guest::Site;

use super::instruction::without;
use super::{Footprint, Instruction, Memory, Role};

/// Bytes that were last written by an access from outside their buffer.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Stray {
    range: Range<u32>,
    /// The access, if the bytes held data before.
    destroyed_by: Option<Culprit>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Culprit {
    name: &'static str,
    /// The byte that it reached to and its buffer's size, or `None` if it used reserved memory.
    reach: Option<(i64, u32)>,
    pub(crate) site: Site,
}

impl Culprit {
    fn of(name: &'static str, &Footprint { run, role, buffer }: &Footprint, site: Site) -> Self {
        let farthest = if run.start < buffer.start { run.start } else { run.extent().end };
        let reach = (i64::from(farthest) - i64::from(buffer.start), buffer.end.wrapping_sub(buffer.start));
        Self { name, reach: (role != Role::Reserved).then_some(reach), site }
    }

    pub(crate) fn deed(&self) -> String {
        match self.reach {
            Some((reach, size)) => format!("{} reaches to byte {reach} of a local buffer of {size} bytes", self.name),
            None => format!("{} takes local memory beyond the kernel's buffers as scratch", self.name),
        }
    }
}

pub(crate) enum Overrun {
    /// The instruction leaves a buffer.
    Here(Culprit),
    /// It reads what an earlier one destroyed.
    Earlier(Culprit),
}

/// Sorted and apart. Repeating an access adds nothing.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Overruns(Vec<Stray>);

impl Overruns {
    /// Judges and records an instruction that is about to run.
    #[inline]
    pub(crate) fn judge(&mut self, memory: &Memory, step: &Instruction, site: impl Fn() -> Site) -> Option<Overrun> {
        let is_plain = |print: &Footprint| print.role != Role::Reserved && print.buffer.holds(&print.run.extent());
        if self.0.is_empty() && step.footprints.iter().all(is_plain) {
            return None;
        }
        let reads = step.footprints.iter().filter(|print| print.role == Role::Read);
        if let Some(culprit) = reads.filter_map(|print| self.loss_in(print)).next() {
            return Some(Overrun::Earlier(culprit));
        }
        for print in step.footprints.iter().filter(|print| print.role != Role::Read) {
            let own = if print.role == Role::Reserved { 0..0 } else { print.buffer.start..print.buffer.end };
            let culprit = (!is_plain(print)).then(|| Culprit::of(step.name, print, site()));
            for piece in print.run.pieces() {
                self.heal(piece.start.max(own.start)..piece.end.min(own.end));
                without(piece, own.clone()).for_each(|outside| self.record(memory, outside, culprit));
            }
        }
        let leaving = step.footprints.iter().find(|print| print.role != Role::Reserved && !is_plain(print))?;
        Some(Overrun::Here(Culprit::of(step.name, leaving, site())))
    }

    /// The positions of the entries that overlap a range.
    fn overlapping(&self, range: &Range<u32>) -> Range<usize> {
        let first = self.0.partition_point(|stray| stray.range.end <= range.start);
        first..if range.is_empty() { first } else { self.0.partition_point(|stray| stray.range.start < range.end) }
    }

    /// Only a read of its own buffer misses the data. One from outside reads back what it put there.
    fn loss_in(&self, print: &Footprint) -> Option<Culprit> {
        print.run.pieces().find_map(|piece| {
            let own = piece.start.max(print.buffer.start)..piece.end.min(print.buffer.end);
            self.0[self.overlapping(&own)].iter().find_map(|stray| stray.destroyed_by)
        })
    }

    fn heal(&mut self, range: Range<u32>) {
        let hit = self.overlapping(&range);
        let rest = |stray: &Stray| {
            let destroyed_by = stray.destroyed_by;
            without(stray.range.clone(), range.clone()).map(move |range| Stray { range, destroyed_by })
        };
        let left: Vec<_> = self.0[hit.clone()].iter().flat_map(rest).collect();
        self.0.splice(hit, left);
    }

    fn record(&mut self, memory: &Memory, range: Range<u32>, culprit: Option<Culprit>) {
        let hit = self.overlapping(&range);
        let (mut strays, mut from) = (Vec::new(), range.start);
        let fresh =
            |gap| memory.stretches(gap).map(|(range, held)| Stray { range, destroyed_by: culprit.filter(|_| held) });
        for known in &self.0[hit.clone()] {
            strays.extend(fresh(from..known.range.start).chain([known.clone()]));
            from = known.range.end;
        }
        strays.extend(fresh(from..range.end));
        self.0.splice(hit, strays);
    }
}
