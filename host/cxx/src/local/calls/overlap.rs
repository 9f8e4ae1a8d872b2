//! A destination that lies over a source. The model reads before it writes, which a device does only within a repeat.

use std::collections::HashMap;

use hccl_sched_core::Rule;

use super::Call;
use super::decoder::REPEAT_BITS;
use crate::fault::{Judged, broken};
use crate::local::Place;
use crate::local::work::{Move, Overlap, Work};

impl Call<'_> {
    #[inline]
    pub(super) fn judge_overlap(&mut self, overlap: Option<Overlap>) -> Judged<()> {
        let name = self.name();
        match overlap {
            Some(Overlap::Feeds) => {
                return broken!(
                    UnsupportedCall,
                    "a repeat of {name} reads what an earlier one writes, and the device does not wait for that"
                );
            }
            Some(Overlap::Partial) => self.warn(
                Rule::UnsupportedCall,
                format!("the destination of {name} overlaps a source in a way that the vendor does not support"),
            ),
            None => {}
        }
        Ok(())
    }

    /// Judges the last moves of a call that allows no overlap at all, and fills its destinations a repeat at a time.
    pub(super) fn keep_apart(&mut self, destinations: &[Place]) -> Judged<()> {
        let Some(Work::Moves(moves)) = self.plan.work.last() else { return Ok(()) };
        let extent = |side: fn(&Move) -> u32| {
            moves.iter().fold((u32::MAX, 0), |(start, end), one| (side(one).min(start), end.max(side(one) + one.bytes)))
        };
        let (written, read) = (extent(|one| one.to), extent(|one| one.from));
        if written.1 <= read.0 || read.1 <= written.0 {
            return Ok(());
        }
        let repeat = |one: &Move| {
            let offset = destinations.iter().filter_map(|place| one.to.checked_sub(place.at)).min();
            offset.unwrap_or(0) / (REPEAT_BITS / 8) as u32
        };
        // Moves are of one size, and aligned to it.
        let writers: HashMap<_, _> = moves.iter().map(|one| (one.to, repeat(one))).collect();
        let overlap =
            |one: &Move| Some(if *writers.get(&one.from)? < repeat(one) { Overlap::Feeds } else { Overlap::Partial });
        self.judge_overlap(moves.iter().filter_map(overlap).max())
    }
}
