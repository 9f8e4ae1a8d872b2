//! Work whose result in a lane depends only on that lane of its operands.

use std::ops::Range;

use super::{Function, Lanes, View, Walk};
use crate::local::{BLOCK, Element, Overflow, Type};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Source {
    Scalar(Element, Type),
    View(View),
    /// The lane's number among all of the call's.
    Position,
}

impl Source {
    pub(crate) const NONE: Self = Self::Scalar(Element::new(0), Type::Uint8);

    pub(crate) fn kind(&self) -> Type {
        match *self {
            Self::Scalar(_, kind) | Self::View(View { kind, .. }) => kind,
            Self::Position => Type::Int32,
        }
    }

    pub(crate) fn view(&self) -> Option<&View> {
        if let Self::View(view) = self { Some(view) } else { None }
    }
}

/// As on the device, a repeat reads all its lanes before it writes any.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Map {
    pub(crate) function: Function,
    pub(crate) to: View,
    pub(crate) from: [Source; 3],
    pub(crate) walk: Walk,
    pub(crate) overflow: Overflow,
}

impl Map {
    pub(crate) fn views(&self) -> impl Iterator<Item = &View> {
        self.from.iter().filter_map(Source::view)
    }

    pub(super) fn flow<L: Lanes>(&self, lanes: &mut L) {
        let mut results = Vec::new();
        (0..self.walk.repeats).for_each(|repeat| self.flow_in(lanes, repeat, self.walk.lanes(repeat), &mut results));
    }

    /// Computes some lanes of a repeat. Lanes of less than a byte write all of it, with 0 for those left out.
    pub(super) fn flow_in<L: Lanes>(
        &self,
        lanes: &mut L,
        repeat: u64,
        chosen: impl Iterator<Item = u64>,
        results: &mut Vec<(u32, L::Value)>,
    ) {
        let (kind, from) = (self.to.kind, [0, 1, 2].map(|input| self.from[input].kind()));
        for lane in chosen {
            let inputs = [0, 1, 2].map(|input| match &self.from[input] {
                Source::Scalar(element, _) => lanes.constant(*element),
                Source::View(view) => view.read(lanes, repeat, lane),
                Source::Position => lanes.constant(Element::new(repeat * self.walk.width + lane)),
            });
            let mut value = lanes.zip(inputs, |inputs| self.function.apply(kind, from, self.overflow, inputs));
            let (at, first) = ((self.to.at(repeat, lane) / 8) as u32, self.to.at(repeat, lane) % 8);
            if kind.bits() < 8 {
                let begun = results.pop_if(|(last, _)| *last == at);
                let byte = begun.map_or_else(|| lanes.constant(Element::new(0)), |(_, byte)| byte);
                value = lanes.zip([byte, value], |[byte, part]| Element {
                    bits: byte.bits | (part.bits & kind.mask()) << first,
                    known: byte.known & !((!part.known & kind.mask()) << first),
                });
            }
            results.push((at, value));
        }
        results.drain(..).for_each(|(at, value)| lanes.write(at, kind.bytes() as u32, value));
    }

    fn is_apart(&self, source: &View) -> bool {
        let (written, read) = (self.to.extent(&self.walk), source.extent(&self.walk));
        written.end <= read.start || read.end <= written.start
    }

    fn coincides(&self, source: &View) -> bool {
        let shape =
            |view: &View| (view.place.at, view.lane, view.kind.bits(), view.at(0, view.block_lanes), view.repeat);
        shape(&self.to) == shape(source) && self.to.is_even() == source.is_even()
    }

    /// Whether each lane is written below all that later lanes read.
    fn trails(&self, source: &View) -> bool {
        let is_dense = |view: &View| view.is_dense(&self.walk) && view.lane == view.kind.bits();
        let lanes = self.walk.repeats.saturating_sub(1) * self.walk.width + self.walk.leading[1];
        is_dense(&self.to)
            && is_dense(source)
            && [0, lanes].iter().all(|&lane| self.to.at(0, lane) <= source.at(0, lane))
    }

    /// Whether going through the lanes in order, in steps of any length within a repeat, gives the same.
    pub(super) fn is_sequential(&self) -> bool {
        self.views().all(|view| self.trails(view) || self.is_apart(view) || self.to.block != 0 && self.coincides(view))
    }

    /// The worst way in which the destination lies over a source. Adding up in one place does not count, nor does a
    /// destination that stays below all that is still to be read, as shipping kernels rely on both.
    pub(crate) fn overlap(&self) -> Option<Overlap> {
        let walk = &self.walk;
        let blocks = |view: &View, repeat| {
            let (view, size) = (*view, BLOCK as u32);
            let of = move |bytes: Range<u32>| bytes.start / size..bytes.end.div_ceil(size);
            walk.stretches(repeat, BLOCK * 8 / view.kind.bits()).flat_map(move |lanes| of(view.bytes(repeat, &lanes)))
        };
        let is_safe = |view| self.trails(view) || self.is_apart(view) || self.coincides(view) && view.repeat == 0;
        let overlap = |view: &View| {
            let mut written = vec![false; self.to.extent(walk).end.div_ceil(BLOCK as u32) as usize];
            let of_repeat = |repeat| {
                let meets =
                    |written: &[bool]| blocks(view, repeat).any(|block| written.get(block as usize) == Some(&true));
                if meets(&written) {
                    return Some(Overlap::Feeds);
                }
                blocks(&self.to, repeat).for_each(|block| written[block as usize] = true);
                (!self.coincides(view) && meets(&written)).then_some(Overlap::Partial)
            };
            (0..walk.repeats).filter_map(of_repeat).max()
        };
        self.views().filter(|view| !is_safe(view)).filter_map(overlap).max()
    }
}

/// An overlap of operands that the vendor forbids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Overlap {
    /// Nothing is written before the repeat that reads it.
    Partial,
    /// A repeat reads what an earlier one wrote.
    Feeds,
}
