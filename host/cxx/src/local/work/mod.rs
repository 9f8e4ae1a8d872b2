//! What calls do to local memory, reduced to a few kinds of [`Work`].
//!
//! Each kind is defined once, as dataflow over [`Lanes`]. `fast` has typed loops for the usual cases, and is tested
//! against that definition. Whatever steers a call, such as indices or sort keys, was read when it was described, so
//! no work depends on its data for where it reads or writes.

mod fast;
mod fold;
mod function;
mod map;
mod view;

use std::ops::Range;

pub(crate) use self::fold::{Across, Combine, Fold, Groups, Scan};
pub(crate) use self::function::{Arithmetic, Bitwise, Comparison, Formula, Function, lifted, of_floats, of_ints};
pub(crate) use self::map::{Map, Overlap, Source};
pub(crate) use self::view::{View, Walk, ones};
use super::memory::AllViews;
use super::{Element, Memory};

/// A machine that dataflow runs on. Local memory is one, whose values are plain elements.
pub(crate) trait Lanes {
    type Value: Clone;

    /// One to eight bytes.
    fn read(&mut self, at: u32, bytes: u32) -> Self::Value;
    fn write(&mut self, at: u32, bytes: u32, value: Self::Value);
    /// Makes bytes uninitialised.
    fn forget(&mut self, range: Range<u32>);
    fn constant(&mut self, element: Element) -> Self::Value;
    /// Applies a pure function to one, two or three values.
    fn zip<const N: usize>(&mut self, values: [Self::Value; N], f: impl Fn([Element; N]) -> Element) -> Self::Value;
}

impl Lanes for Memory {
    type Value = Element;

    #[inline]
    fn read(&mut self, at: u32, bytes: u32) -> Element {
        self.get(at, bytes)
    }

    #[inline]
    fn write(&mut self, at: u32, bytes: u32, value: Element) {
        self.set(at, bytes, value);
    }

    fn forget(&mut self, range: Range<u32>) {
        self.forget(range);
    }

    #[inline]
    fn constant(&mut self, element: Element) -> Element {
        element
    }

    #[inline]
    fn zip<const N: usize>(&mut self, values: [Element; N], f: impl Fn([Element; N]) -> Element) -> Element {
        f(values)
    }
}

/// One to eight bytes that go elsewhere.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Move {
    pub(crate) to: u32,
    pub(crate) from: u32,
    pub(crate) bytes: u32,
}

#[derive(Debug)]
pub(crate) enum Work {
    /// Lane by lane.
    Map(Map),
    /// Many lanes into one.
    Fold(Fold),
    /// Running sums.
    Scan(Scan),
    /// All are read before any is written.
    Moves(Vec<Move>),
    /// Addresses, sizes and what goes there.
    Constants(Vec<(u32, u32, Element)>),
    /// What is left of scratch.
    Forget(Range<u32>),
}

impl Work {
    /// The definition.
    pub(crate) fn flow<L: Lanes>(&self, lanes: &mut L) {
        match self {
            Self::Map(map) => map.flow(lanes),
            Self::Fold(fold) => fold.flow(lanes),
            Self::Scan(scan) => scan.flow(lanes),
            Self::Moves(moves) => {
                let values: Vec<_> = moves.iter().map(|step| lanes.read(step.from, step.bytes)).collect();
                moves.iter().zip(values).for_each(|(step, value)| lanes.write(step.to, step.bytes, value));
            }
            Self::Constants(constants) => {
                for &(at, bytes, element) in constants {
                    let value = lanes.constant(element);
                    lanes.write(at, bytes, value);
                }
            }
            Self::Forget(range) => lanes.forget(range.clone()),
        }
    }

    /// Whether any range that it may read is wanted.
    fn reads(&self, is_wanted: impl Fn(Range<u32>) -> bool) -> bool {
        match self {
            Self::Map(map) => map.views().any(|view| is_wanted(view.extent(&map.walk))),
            Self::Fold(Fold { from, walk, .. }) | Self::Scan(Scan { from, walk, .. }) => is_wanted(from.extent(walk)),
            Self::Moves(moves) => moves.iter().any(|step| is_wanted(step.from..step.from + step.bytes)),
            Self::Constants(_) | Self::Forget(_) => false,
        }
    }

    /// Does what `flow` would, as fast as it can.
    pub(crate) fn run(&self, memory: &mut Memory) {
        if memory.undecided(0..u32::MAX).is_some() && self.reads(|range| memory.undecided(range).is_some()) {
            return match self {
                Self::Fold(fold) => AllViews::new(memory).once(fold, |lanes| fold.flow(lanes)),
                _ => self.flow(&mut AllViews::new(memory)),
            };
        }
        let is_done = match self {
            Self::Map(map) => fast::map(map, memory),
            Self::Fold(fold) => fast::fold(fold, memory),
            _ => false,
        };
        if !is_done {
            self.flow(memory);
        }
    }
}
