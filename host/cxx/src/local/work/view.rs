//! How a call finds its elements: a [`Walk`] names lanes in repeats, and a [`View`] says where an operand has each.

use std::ops::Range;

use smallvec::SmallVec;

use super::Lanes;
use crate::local::{BLOCK, Place, Run, Type};

const BLOCK_BITS: u64 = 8 * BLOCK;

#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct Walk {
    /// The lanes of a full repeat.
    pub(crate) width: u64,
    pub(crate) repeats: u64,
    /// How many leading lanes are used in each repeat but the last, and in the last.
    pub(crate) leading: [u64; 2],
    /// Which of those, if not all.
    pub(crate) mask: Option<u128>,
}

/// The lowest `count` bits.
pub(crate) fn ones(count: u64) -> u128 {
    u128::MAX.unbounded_shr(128u64.saturating_sub(count) as u32)
}

impl Walk {
    pub(crate) fn rows(repeats: u64, width: u64) -> Self {
        Self { width, repeats: if width == 0 { 0 } else { repeats }, leading: [width; 2], mask: None }
    }

    pub(crate) fn count(count: u64, width: u64) -> Self {
        let repeats = count.div_ceil(width);
        Self { leading: [width, count - repeats.saturating_sub(1) * width], ..Self::rows(repeats, width) }
    }

    pub(crate) fn masked(mask: u128, repeats: u64, width: u64) -> Self {
        let mask = mask & ones(width);
        let leading = u64::from(128 - mask.leading_zeros());
        Self { width, mask: (mask != ones(leading)).then_some(mask), ..Self::rows(repeats, leading) }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.repeats == 0
    }

    pub(crate) fn leading(&self, repeat: u64) -> u64 {
        self.leading[usize::from(repeat + 1 == self.repeats)]
    }

    /// The number of lanes, if they are all from the first to the last.
    pub(crate) fn unbroken(&self) -> Option<u64> {
        let is_unbroken = self.mask.is_none() && (self.repeats <= 1 || self.leading[0] == self.width);
        is_unbroken.then(|| self.repeats.checked_sub(1).map_or(0, |full| full * self.width + self.leading[1]))
    }

    pub(crate) fn has(&self, repeat: u64, lane: u64) -> bool {
        lane < self.leading(repeat) && self.mask.is_none_or(|mask| mask >> lane & 1 != 0)
    }

    pub(crate) fn lanes(&self, repeat: u64) -> impl Iterator<Item = u64> + use<> {
        self.stretches(repeat, u64::MAX).flatten()
    }

    /// A repeat's lanes as ranges, none of which crosses a multiple of `most`.
    pub(crate) fn stretches(&self, repeat: u64, most: u64) -> impl Iterator<Item = Range<u64>> + use<> {
        let (mask, end, mut lane) = (self.mask, self.leading(repeat), 0);
        std::iter::from_fn(move || {
            let rest = |lane: u64| mask.map(|mask| mask.unbounded_shr(lane as u32));
            let start = lane + rest(lane).map_or(0, |rest| rest.trailing_zeros().into());
            let length = rest(start).map_or(end, |rest| rest.trailing_ones().into()).min(most - start % most);
            lane = end.min(start + length);
            (start < end).then_some(start..lane)
        })
    }
}

/// An operand. Distances count bits, from start to start.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct View {
    pub(crate) place: Place,
    pub(crate) kind: Type,
    pub(crate) lane: u64,
    /// This many lanes make a block.
    pub(crate) block_lanes: u64,
    pub(crate) block: u64,
    pub(crate) repeat: u64,
}

impl View {
    /// Lanes and repeats that lie so many elements apart.
    pub(crate) fn grid(place: Place, kind: Type, lane: u64, repeat: u64) -> Self {
        let (lane, repeat) = (lane * kind.bits(), repeat.saturating_mul(kind.bits()));
        Self { place, kind, lane, block_lanes: 1, block: lane, repeat }
    }

    /// With strides in blocks of 32 bytes, as the vector unit takes them.
    pub(crate) fn strided(place: Place, kind: Type, block: u64, repeat: u64) -> Self {
        let (lane, block, repeat) = (kind.bits(), block * BLOCK_BITS, repeat * BLOCK_BITS);
        Self { place, kind, lane, block_lanes: BLOCK_BITS / lane, block, repeat }
    }

    /// The same, `bytes` further on.
    pub(crate) fn after(mut self, bytes: u64) -> Self {
        self.place.at = u32::try_from(bytes).map_or(u32::MAX, |bytes| self.place.at.saturating_add(bytes));
        self
    }

    /// Whether all lanes of a repeat are equally far apart.
    pub(crate) fn is_even(&self) -> bool {
        self.block == self.block_lanes * self.lane
    }

    /// Whether the repeats continue each other, too.
    pub(crate) fn is_dense(&self, walk: &Walk) -> bool {
        self.is_even() && (walk.repeats <= 1 || self.repeat == walk.width * self.lane)
    }

    /// The address of a lane, in bits.
    #[inline]
    pub(crate) fn at(&self, repeat: u64, lane: u64) -> u64 {
        let (block, rest) = (lane >> self.block_lanes.trailing_zeros(), lane & (self.block_lanes - 1));
        8 * u64::from(self.place.at) + repeat * self.repeat + block * self.block + rest * self.lane
    }

    /// The bytes from the first of some lanes to the last. They are in one block, or the view is even.
    #[inline]
    pub(crate) fn bytes(&self, repeat: u64, lanes: &Range<u64>) -> Range<u32> {
        let start = self.at(repeat, lanes.start);
        (start / 8) as u32..(start + (lanes.end - 1 - lanes.start) * self.lane + self.kind.bits()).div_ceil(8) as u32
    }

    /// How many bytes from its start the operand reaches. Unlike the other methods, it takes any strides.
    pub(crate) fn reach(&self, walk: &Walk) -> u64 {
        let end_of = |repeat: u64| {
            // With a stride of 0, a lane of the block before may lie farthest.
            let last = walk.leading(repeat) - 1;
            let (block, rest) = (last / self.block_lanes, last % self.block_lanes);
            let rest = if self.block == 0 && block > 0 { self.block_lanes - 1 } else { rest };
            let parts = [(repeat, self.repeat), (block, self.block), (rest, self.lane)];
            parts
                .into_iter()
                .fold(self.kind.bits(), |end, (index, step)| end.saturating_add(index.saturating_mul(step)))
        };
        (walk.repeats.saturating_sub(2)..walk.repeats).map(end_of).max().unwrap_or(0).div_ceil(8)
    }

    pub(crate) fn extent(&self, walk: &Walk) -> Range<u32> {
        self.place.at..self.place.at + self.reach(walk) as u32
    }

    /// Gives exactly the bytes that hold the walk's lanes, in few runs.
    pub(crate) fn runs(&self, walk: &Walk, mut visit: impl FnMut(Run)) {
        let is_packed = self.lane <= self.kind.bits();
        if let Some(count) = walk.unbroken().filter(|&count| count > 0 && is_packed && self.is_dense(walk)) {
            return visit(Run::of(self.bytes(0, &(0..count))));
        }
        let alike = walk.repeats - u64::from(walk.leading[0] != walk.leading[1] && !walk.is_empty());
        for (first, repeats) in [(0, alike), (alike, walk.repeats - alike)].into_iter().filter(|part| part.1 > 0) {
            let (mut runs, most) =
                (SmallVec::<[Run; 8]>::new(), if self.is_even() { u64::MAX } else { self.block_lanes });
            for lanes in walk.stretches(first, most) {
                let all = self.bytes(first, &lanes);
                let (bytes, pitch, count) = (self.kind.bytes() as u32, (self.lane / 8) as u32, lanes.count() as u32);
                let run = if is_packed { Run::of(all) } else { Run::strided(all.start, bytes, pitch, count) };
                if !runs.last_mut().is_some_and(|last| last.absorb(run)) {
                    runs.push(run);
                }
            }
            let step = if repeats == 1 { 0 } else { (self.repeat / 8) as u32 };
            runs.into_iter().for_each(|run| repeated(run, step, repeats as u32, &mut visit));
        }
    }

    /// The value of a lane.
    #[inline]
    pub(crate) fn read<L: Lanes>(&self, lanes: &mut L, repeat: u64, lane: u64) -> L::Value {
        let at = self.at(repeat, lane);
        let value = lanes.read((at / 8) as u32, self.kind.bytes() as u32);
        if self.kind.bits() >= 8 { value } else { lanes.zip([value], |[byte]| byte.shifted_down(at % 8)) }
    }

    /// Sets a lane of whole bytes.
    #[inline]
    pub(crate) fn write<L: Lanes>(&self, lanes: &mut L, repeat: u64, lane: u64, value: L::Value) {
        lanes.write((self.at(repeat, lane) / 8) as u32, self.kind.bytes() as u32, value);
    }
}

/// Gives `repeats` copies of a run, `step` bytes apart.
fn repeated(run: Run, step: u32, repeats: u32, visit: &mut impl FnMut(Run)) {
    if step == 0 {
        visit(run);
    } else if u64::from(run.pitch) * u64::from(run.count) == u64::from(step) {
        visit(Run { count: run.count * repeats, ..run });
    } else if run.count <= repeats {
        run.pieces().for_each(|piece| visit(Run::strided(piece.start, run.bytes, step, repeats)));
    } else {
        (0..repeats).for_each(|repeat| visit(Run { start: run.start + repeat * step, ..run }));
    }
}
