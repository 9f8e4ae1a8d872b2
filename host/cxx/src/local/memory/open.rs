//! Bytes whose value depends on which stores a poll has seen.
//!
//! A copy of 64 flags has 2^64 values, but their sum has 65. So each element keeps its few values, with the views that
//! give each, and vector calls compute on those. Only the scalar unit has to know which it has read.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::rc::Rc;

use hccl_sched_sim::guest::{Alternatives, Views, digest};

use super::Memory;
use crate::local::Element;
use crate::local::work::Lanes;

/// An element with more values is lost.
const MAX_VALUES: usize = 1024;
/// A copy's alternatives are kept in words of the usual size of a flag.
const WORD: u32 = 4;

/// What an element holds. Each `u32` is the engine's name for a store that it depends on.
#[derive(Clone, Debug)]
pub(crate) enum Value {
    Known(Element),
    /// Two or more values, whose views are apart.
    Open(u32, Rc<[(Views, Element)]>),
    /// It depends on a view that has passed.
    Lost(u32),
}

/// One to eight bytes that are open or lost. Local memory holds initialised zeros in their place.
#[derive(Clone)]
pub(super) struct Span {
    at: u32,
    bytes: u32,
    value: Value,
}

/// Sorted and apart. They are shared with the snapshots.
pub(super) type Spans = Rc<Vec<Span>>;

/// The source only serves reports.
impl Hash for Span {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let values = if let Value::Open(_, values) = &self.value { &values[..] } else { &[] };
        state.write_u64(u64::from(self.at) << 32 | u64::from(self.bytes) << 16 | values.len() as u64);
        Hash::hash_slice(values, state);
    }
}

/// Keeps the lowest bytes, without the bits that mean nothing.
fn low(element: Element, bytes: u32) -> Element {
    let known = element.known & u64::MAX >> (64 - 8 * bytes);
    Element { bits: element.bits & known, known }
}

impl Value {
    fn of(source: u32, values: impl IntoIterator<Item = (Views, Element)>) -> Self {
        match Views::by_value(values) {
            values if values.len() > MAX_VALUES => Self::Lost(source),
            values if values.len() > 1 => Self::Open(source, values.into()),
            values => Self::Known(values.first().map_or(Element::UNKNOWN, |(_, element)| *element)),
        }
    }

    fn zip<const N: usize>(values: [Self; N], f: impl Fn([Element; N]) -> Element) -> Self {
        let plain =
            values.each_ref().map(|value| if let Self::Known(known) = value { *known } else { Element::UNKNOWN });
        let Some(source) = values.iter().find_map(Self::source) else { return Self::Known(f(plain)) };
        let mut all = vec![(Views::ALL, plain)];
        for (place, value) in values.iter().enumerate() {
            match value {
                Self::Known(_) => {}
                Self::Open(_, own) if all.len() * own.len() <= MAX_VALUES * MAX_VALUES => {
                    let joined =
                        |(&(views, mut inputs), &(own, element)): (&(Views, [Element; N]), &(Views, Element))| {
                            inputs[place] = element;
                            Some((views.and(own), inputs)).filter(|(views, _)| *views != Views::NONE)
                        };
                    all = all
                        .iter()
                        .flat_map(|one| own.iter().map(move |other| (one, other)))
                        .filter_map(joined)
                        .collect();
                }
                Self::Open(source, _) | Self::Lost(source) => return Self::Lost(*source),
            }
        }
        Self::of(source, all.into_iter().map(|(views, inputs)| (views, f(inputs))))
    }

    pub(crate) fn source(&self) -> Option<u32> {
        if let Self::Open(source, _) | Self::Lost(source) = *self { Some(source) } else { None }
    }

    fn part(&self, offset: u32, bytes: u32) -> Self {
        Self::zip([self.clone()], |[element]| low(element.shifted_down(8 * u64::from(offset)), bytes))
    }
}

impl Memory {
    /// The places of the spans that overlap a range.
    fn spans_in(&self, range: Range<u32>) -> Range<usize> {
        let first = self.spans.partition_point(|span| span.at + span.bytes <= range.start);
        first..if range.is_empty() { first } else { self.spans.partition_point(|span| span.at < range.end) }
    }

    /// The first value in the range that is open or lost.
    #[inline]
    pub(crate) fn undecided(&self, range: Range<u32>) -> Option<&Value> {
        if self.spans.is_empty() { None } else { self.spans[self.spans_in(range)].first().map(|span| &span.value) }
    }

    /// Makes the range plain, and leaves the rest of the spans that it cuts.
    #[cold]
    pub(super) fn close(&mut self, range: Range<u32>) {
        let hit = self.spans_in(range.clone());
        if hit.is_empty() {
            return;
        }
        let is_cut = |span: &Span| span.at < range.start || span.at + span.bytes > range.end;
        for Span { at, bytes, value } in Vec::from_iter(Rc::make_mut(&mut self.spans).drain(hit).filter(is_cut)) {
            for rest in [at..range.start, range.end..at + bytes].into_iter().filter(|rest| !rest.is_empty()) {
                self.put(rest.start, rest.len() as u32, value.part(rest.start - at, rest.len() as u32));
            }
        }
    }

    /// An element of one to eight bytes.
    pub(crate) fn value(&self, at: u32, bytes: u32) -> Value {
        let plain = self.get(at, bytes);
        self.spans[self.spans_in(at..at + bytes)].iter().fold(Value::Known(plain), |whole, span| {
            let start = span.at;
            if (start, span.bytes) == (at, bytes) {
                return span.value.clone();
            }
            let (first, end) = (start.max(at), (start + span.bytes).min(at + bytes));
            let (shift, own) = (8 * (first - at), u64::MAX >> (64 - 8 * (end - first)));
            Value::zip([whole, span.value.part(first - start, end - first)], |[whole, part]| Element {
                bits: whole.bits & !(own << shift) | part.bits << shift,
                known: whole.known & !(own << shift) | part.known << shift,
            })
        })
    }

    fn put(&mut self, at: u32, bytes: u32, value: Value) {
        let is_cut = matches!(&value, Value::Open(_, values) if values.iter().any(|&(_, it)| it != low(it, bytes)));
        match if is_cut { value.part(0, bytes) } else { value } {
            Value::Known(element) => self.set(at, bytes, element),
            value => {
                self.edit(at..at + bytes, true).fill(0);
                let place = self.spans.partition_point(|span| span.at < at);
                Rc::make_mut(&mut self.spans).insert(place, Span { at, bytes, value });
            }
        }
    }

    /// Takes note of the values that the present copy can bring.
    pub(crate) fn offer(&mut self, Alternatives { local, source, values }: &Alternatives) {
        let Some((start, (_, first))) = self.offset_of(*local).zip(values.first()) else { return };
        let (mut at, end) = (start, start + first.len() as u32);
        while at < end {
            let (offset, bytes) = ((at - start) as usize, (end - at).min(WORD - at % WORD));
            let element = |cells: &[u16]| {
                cells[offset..][..bytes as usize].iter().rfold(Element::UNKNOWN, |rest, &cell| {
                    let known = if cell > 0xff { 0xff } else { 0 };
                    Element { bits: rest.bits << 8 | u64::from(cell) & known, known: rest.known << 8 | known }
                })
            };
            if values.iter().any(|(_, cells)| element(cells) != element(first)) {
                let value = Value::of(*source, values.iter().map(|(views, cells)| (*views, element(cells))));
                self.offered.push(Span { at, bytes, value });
            }
            at += bytes;
        }
    }

    /// Opens the bytes that were offered, now that the copy has come.
    pub(super) fn accept(&mut self) {
        for Span { at, bytes, value } in std::mem::take(&mut self.offered) {
            self.put(at, bytes, value);
        }
    }

    /// Has the kernel's next load find one of an element's values. The bytes stay open, because a scalar loop over
    /// many flags would otherwise have a state for each combination.
    pub(crate) fn show(&mut self, at: u32, bytes: u32, element: Element) {
        self.hide();
        // As a span of its own, it keeps this value if it is settled before the load.
        self.put(at, bytes, self.value(at, bytes));
        self.shown = at..at + bytes;
        self.journal.announce(&self.pages, self.shown.clone());
        self.pages.map[at as usize..][..bytes as usize].copy_from_slice(&element.bits.to_le_bytes()[..bytes as usize]);
    }

    pub(super) fn hide(&mut self) {
        let shown = std::mem::take(&mut self.shown);
        for &Span { at, bytes, .. } in &self.spans[self.spans_in(shown)] {
            self.journal.announce(&self.pages, at..at + bytes);
            self.pages.map[at as usize..][..bytes as usize].fill(0);
        }
    }

    /// Gives the bytes that have one value in these views that value, and loses the others. True if any byte is lost.
    pub(crate) fn settle(&mut self, views: Views) -> bool {
        if self.spans.iter().any(|span| matches!(span.value, Value::Open(..))) {
            self.hide();
            let mut known = Vec::new();
            Rc::make_mut(&mut self.spans).retain_mut(|span| {
                let Value::Open(source, values) = &span.value else { return true };
                let mut possible = values.iter().filter(|(own, _)| views == Views::ALL || own.meets(views));
                let only = possible.next().filter(|_| possible.next().is_none()).map(|&(_, element)| element);
                known.extend(only.map(|element| (span.at, span.bytes, element)));
                span.value = Value::Lost(*source);
                only.is_none()
            });
            known.into_iter().for_each(|(at, bytes, element)| self.set(at, bytes, element));
        }
        !self.spans.is_empty()
    }
}

/// Local memory as a machine that computes on all values at once.
pub(crate) struct AllViews<'a>(&'a mut Memory, Vec<Span>);

/// A digest of some work and of the memory before it, and what the work has written.
pub(super) type Memo = Option<(u64, Vec<Span>)>;

impl<'a> AllViews<'a> {
    pub(crate) fn new(memory: &'a mut Memory) -> Self {
        Self(memory, Vec::new())
    }

    /// For work that only writes, and that `what` describes in full. A poll keeps its last sum on the stack, so it has as
    /// many states as sums, and each of them adds up the same flags again.
    pub(crate) fn once(mut self, what: impl Hash, work: impl FnOnce(&mut Self)) {
        let key = digest((what, self.0.digest()));
        match self.0.memo.take().filter(|(known, _)| *known == key) {
            Some((_, written)) => written.into_iter().for_each(|it| self.write(it.at, it.bytes, it.value)),
            None => work(&mut self),
        }
        self.0.memo = Some((key, self.1));
    }
}

impl Lanes for AllViews<'_> {
    type Value = Value;

    fn read(&mut self, at: u32, bytes: u32) -> Value {
        self.0.value(at, bytes)
    }

    fn write(&mut self, at: u32, bytes: u32, value: Value) {
        self.1.push(Span { at, bytes, value: value.clone() });
        self.0.put(at, bytes, value);
    }

    fn forget(&mut self, range: Range<u32>) {
        self.0.forget(range);
    }

    fn constant(&mut self, element: Element) -> Value {
        Value::Known(element)
    }

    fn zip<const N: usize>(&mut self, values: [Value; N], f: impl Fn([Element; N]) -> Element) -> Value {
        Value::zip(values, f)
    }
}
