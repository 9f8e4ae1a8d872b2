//! Work that combines many lanes: reductions, and running sums.

use super::view::ones;
use super::{Lanes, View, Walk};
use crate::local::{Element, Number, Overflow, Rounding, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Combine {
    Sum,
    Max,
    Min,
}

impl Combine {
    /// Whether a maximum or minimum takes the second. NaN wins, and the first wins a tie.
    #[inline(always)]
    pub(super) fn prefers<T: PartialOrd + Copy>(self, first: T, second: T) -> bool {
        second.partial_cmp(&second).is_none() || if self == Self::Max { second > first } else { second < first }
    }

    fn apply(self, kind: Type, overflow: Overflow, [a, b]: [Element; 2]) -> Element {
        let Some((a, b)) = a.number(kind).zip(b.number(kind)) else { return Element::UNKNOWN };
        let result = match (self, a, b) {
            (Self::Sum, Number::Int(a), Number::Int(b)) => Number::Int(a + b),
            (Self::Sum, ..) => Number::Float(a.to_float() + b.to_float()),
            _ if self.prefers(a, b) => b,
            _ => a,
        };
        Element::new(result.encode(kind, overflow))
    }

    /// The result of no lanes.
    fn identity(self, kind: Type) -> Element {
        let value = [0.0, f64::NEG_INFINITY, f64::INFINITY][self as usize];
        Element::new(Number::Float(value).cast(kind, Rounding::Even, Overflow::default()))
    }
}

/// How the repeats of a whole sum meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Across {
    /// Their sums pair up.
    Tree,
    /// Their sums are added one after another.
    Sequence,
    /// They pair up lane by lane, and the lanes come last.
    LanesFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Groups {
    /// So many lanes of a repeat give one result. Its index is the lane's.
    Of(u64),
    /// All give one. Its index counts elements from the operand's start.
    All(Across),
}

/// Neighbours pair up first, as in the vector unit's adder tree, and each result is rounded to the type. All is read
/// before anything is written.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct Fold {
    pub(crate) combine: Combine,
    pub(crate) from: View,
    pub(crate) walk: Walk,
    pub(crate) groups: Groups,
    /// Whether a group without lanes gets the identity, and is not skipped.
    pub(crate) fills: bool,
    /// Where the results go, by repeat and group, and where the indices of maxima or minima go.
    pub(crate) value: Option<View>,
    pub(crate) index: Option<View>,
    pub(crate) overflow: Overflow,
}

/// A repeat and a group, with its value and index where it has them.
type Outcome<V> = ((u64, u64), [Option<V>; 2]);

fn tree<L: Lanes>(
    lanes: &mut L,
    mut parts: Vec<Option<L::Value>>,
    f: impl Fn([Element; 2]) -> Element,
) -> Option<L::Value> {
    let mut step = 1;
    while step < parts.len() {
        for left in (0..parts.len() - step).step_by(2 * step) {
            parts[left] = match (parts[left].take(), parts[left + step].take()) {
                (Some(a), Some(b)) => Some(lanes.zip([a, b], &f)),
                (a, b) => a.or(b),
            };
        }
        step *= 2;
    }
    parts.into_iter().next().flatten()
}

impl Fold {
    /// The results, as repeats and groups.
    pub(crate) fn results(&self) -> Walk {
        let (walk, Groups::Of(size)) = (&self.walk, self.groups) else {
            return Walk::rows(self.walk.repeats.min(1), 1);
        };
        let width = walk.width.div_ceil(size);
        match walk.mask {
            _ if self.fills => Walk::rows(walk.repeats, width),
            None => Walk { width, leading: walk.leading.map(|lanes| lanes.div_ceil(size)), ..*walk },
            Some(mask) => {
                let used = (0..width).map(|group| u128::from(mask >> (group * size) & ones(size) != 0) << group);
                Walk::masked(used.sum(), walk.repeats, width)
            }
        }
    }

    /// The type that the lanes are combined in.
    pub(super) fn kind(&self) -> Type {
        self.value.map_or(self.from.kind, |view| view.kind)
    }

    pub(super) fn index_of(&self, repeat: u64, lane: u64) -> u64 {
        match self.groups {
            Groups::Of(_) => lane,
            Groups::All(_) => (self.from.at(repeat, lane) - self.from.at(0, 0)) / self.from.kind.bits(),
        }
    }

    pub(super) fn store<L: Lanes>(&self, lanes: &mut L, results: Vec<Outcome<L::Value>>) {
        for ((repeat, group), [value, index]) in results {
            let value = value.unwrap_or_else(|| lanes.constant(self.combine.identity(self.kind())));
            for (view, part) in [(&self.value, Some(value)), (&self.index, index)] {
                view.iter().zip(part).for_each(|(view, part)| view.write(lanes, repeat, group, part));
            }
        }
    }

    pub(super) fn flow<L: Lanes>(&self, lanes: &mut L) {
        let (groups, mut results) = (self.results(), Vec::new());
        for (repeat, group) in
            (0..groups.repeats).flat_map(|repeat| groups.lanes(repeat).map(move |group| (repeat, group)))
        {
            let (repeats, within) = match self.groups {
                Groups::Of(size) => (repeat..repeat + 1, group * size..(group + 1) * size),
                Groups::All(_) => (0..self.walk.repeats, 0..self.walk.width),
            };
            let members: Vec<_> = repeats.flat_map(|repeat| within.clone().map(move |lane| (repeat, lane))).collect();
            let parts: Vec<_> = members.iter().map(|&(repeat, lane)| self.read(lanes, repeat, lane)).collect();
            let value = self.combined(lanes, &parts);
            let index = value
                .as_ref()
                .filter(|_| self.index.is_some())
                .and_then(|best| self.find(lanes, best, &members, parts));
            results.push(((repeat, group), [value, index]));
        }
        self.store(lanes, results);
    }

    fn read<L: Lanes>(&self, lanes: &mut L, repeat: u64, lane: u64) -> Option<L::Value> {
        let value = self.walk.has(repeat, lane).then(|| self.from.read(lanes, repeat, lane))?;
        Some(converted(lanes, value, self.from.kind, self.kind(), self.overflow))
    }

    fn combined<L: Lanes>(&self, lanes: &mut L, parts: &[Option<L::Value>]) -> Option<L::Value> {
        let (width, f) = (self.walk.width as usize, |pair| self.combine.apply(self.kind(), self.overflow, pair));
        match self.groups {
            Groups::Of(_) | Groups::All(Across::Tree) => tree(lanes, parts.to_vec(), f),
            Groups::All(Across::Sequence) => parts.chunks(width).fold(None, |total, repeat| {
                let pair = vec![total, tree(lanes, repeat.to_vec(), f)];
                tree(lanes, pair, f)
            }),
            Groups::All(Across::LanesFirst) => {
                let column = |lane| parts.iter().skip(lane).step_by(width).cloned().collect();
                let columns = (0..width).map(|lane| tree(lanes, column(lane), f)).collect();
                tree(lanes, columns, f)
            }
        }
    }

    /// The index of the first lane that holds `best`.
    fn find<L: Lanes>(
        &self,
        lanes: &mut L,
        best: &L::Value,
        members: &[(u64, u64)],
        parts: Vec<Option<L::Value>>,
    ) -> Option<L::Value> {
        const ELSEWHERE: Element = Element::new(u64::MAX);
        let claim = |index, [part, best]: [Element; 2]| match part.number(self.kind()).zip(best.number(self.kind())) {
            Some((part, best)) if part == best || part.to_float().is_nan() => Element::new(index),
            Some(_) => ELSEWHERE,
            None => Element::UNKNOWN,
        };
        let claims = parts.into_iter().zip(members).map(|(part, &(repeat, lane))| {
            part.map(|part| lanes.zip([part, best.clone()], |pair| claim(self.index_of(repeat, lane), pair)))
        });
        let claims = claims.collect();
        tree(lanes, claims, |[a, b]| if a == ELSEWHERE { b } else { a })
    }
}

fn converted<L: Lanes>(lanes: &mut L, value: L::Value, from: Type, to: Type, overflow: Overflow) -> L::Value {
    let convert = |number: Number| Element::new(number.encode(to, overflow));
    lanes.zip([value], |[element]| element.number(from).map_or(Element::UNKNOWN, convert))
}

/// Each lane gets the sum of its repeat's lanes up to it, which is kept in a `float`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scan {
    pub(crate) to: View,
    pub(crate) from: View,
    pub(crate) walk: Walk,
    pub(crate) overflow: Overflow,
}

impl Scan {
    pub(super) fn flow<L: Lanes>(&self, lanes: &mut L) {
        let mut results = Vec::new();
        for repeat in 0..self.walk.repeats {
            let mut total = lanes.constant(Element::new(0));
            for lane in self.walk.lanes(repeat) {
                let part = self.from.read(lanes, repeat, lane);
                let part = converted(lanes, part, self.from.kind, Type::Float, self.overflow);
                total = lanes.zip([total, part], |pair| Combine::Sum.apply(Type::Float, self.overflow, pair));
                results.push((repeat, lane, converted(lanes, total.clone(), Type::Float, self.to.kind, self.overflow)));
            }
        }
        results.into_iter().for_each(|(repeat, lane, value)| self.to.write(lanes, repeat, lane, value));
    }
}
