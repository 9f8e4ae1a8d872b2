//! The differences between two outputs, in units in the last place and by position.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

use super::Output;
use crate::Error;
use crate::quant::numerics::widen;

/// How many differences, and how many runs of rows or columns, are shown.
const SHOWN: usize = 8;

/// One element whose bits differ.
#[derive(Clone, Debug)]
struct Difference {
    position: Vec<u64>,
    expected: f32,
    actual: f32,
    ulps: u32,
}

/// The result of comparing two outputs bit for bit.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Comparison {
    /// The number of elements.
    pub elements: u64,
    /// Those whose bits differ.
    pub differing: u64,
    /// The largest difference: 0 between -0 and +0, and [`INFINITE`](Self::INFINITE) beside an infinity or NaN.
    pub worst_ulps: u32,
    /// The few largest differences, worst first.
    worst: Vec<Difference>,
    /// Counts by the upper end of their class: 0, 1, 2, 4, 8 and so on.
    classes: BTreeMap<u32, u64>,
    rows: Vec<RangeInclusive<usize>>,
    columns: Vec<RangeInclusive<usize>>,
}

impl Comparison {
    /// The distance to or from a value that is infinite or NaN.
    pub const INFINITE: u32 = u32::MAX;

    /// Compares `actual` with `expected`.
    ///
    /// # Errors
    /// They differ in type or shape.
    pub fn new(expected: &Output, actual: &Output) -> Result<Self, Error> {
        let (ty, shape) = (expected.ty, expected.shape());
        if (actual.ty, actual.shape()) != (ty, shape) {
            let problem = format!("is {} {:?}, but should be {} {shape:?}", actual.dtype(), actual.shape(), ty.dtype());
            return Err(Error::Storage { argument: "tensor `output`", problem });
        }
        let (ours, theirs) = (expected.bytes().as_chunks().0, actual.bytes().as_chunks().0);
        let n = shape.last().map_or(1, |&n| (n as usize).clamp(1, ours.len().max(1)));
        let mut result = Self { elements: ours.len() as u64, ..Self::default() };
        let mut columns = vec![false; n];
        for (at, (a, b)) in ours.iter().zip(theirs).enumerate().filter(|(_, (a, b))| a != b) {
            let (a, b) = (u16::from_le_bytes(*a), u16::from_le_bytes(*b));
            let (expected, actual) = (widen(ty, a), widen(ty, b));
            let ulps = if expected.is_finite() && actual.is_finite() {
                ordinal(a).abs_diff(ordinal(b))
            } else {
                Self::INFINITE
            };
            result.differing += 1;
            result.worst_ulps = result.worst_ulps.max(ulps);
            let class = if ulps == 0 { 0 } else { ulps.checked_next_power_of_two().unwrap_or(Self::INFINITE) };
            *result.classes.entry(class).or_default() += 1;
            extend_runs(&mut result.rows, at / n);
            columns[at % n] = true;
            if result.worst.get(SHOWN - 1).is_none_or(|least| ulps > least.ulps) {
                result.worst.push(Difference { position: position(at as u64, shape), expected, actual, ulps });
                result.worst.sort_by_key(|difference| Reverse(difference.ulps));
                result.worst.truncate(SHOWN);
            }
        }
        (0..n).filter(|&column| columns[column]).for_each(|column| extend_runs(&mut result.columns, column));
        Ok(result)
    }
}

/// Numbers the values in their order, with both zeroes as 0.
fn ordinal(bits: u16) -> i32 {
    let magnitude = i32::from(bits & 0x7FFF);
    if bits & 0x8000 == 0 { magnitude } else { -magnitude }
}

fn position(mut index: u64, shape: &[i64]) -> Vec<u64> {
    let mut position = vec![0; shape.len()];
    for (along, &length) in position.iter_mut().zip(shape).rev() {
        (*along, index) = (index % length as u64, index / length as u64);
    }
    position
}

/// Indices come in ascending order.
fn extend_runs(runs: &mut Vec<RangeInclusive<usize>>, index: usize) {
    match runs.last_mut() {
        Some(last) if index <= last.end() + 1 => *last = *last.start()..=index,
        _ => runs.push(index..=index),
    }
}

fn span(first: usize, last: usize) -> String {
    if first == last { first.to_string() } else { format!("{first}-{last}") }
}

fn distance(ulps: u32) -> String {
    match ulps {
        1 => "1 ulp".into(),
        Comparison::INFINITE => "not finite".into(),
        _ => format!("{ulps} ulps"),
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.differing == 0 {
            return writeln!(f, "all {} elements are bit-identical", self.elements);
        }
        let percent = 100.0 * self.differing as f64 / self.elements as f64;
        let worst = distance(self.worst_ulps);
        writeln!(f, "{} of {} elements differ ({percent:.3}%); worst: {worst}", self.differing, self.elements)?;
        for (&class, count) in &self.classes {
            let label = match class {
                0 => "sign of zero".into(),
                1 | 2 | Self::INFINITE => distance(class),
                _ => format!("{} ulps", span(class as usize / 2 + 1, class as usize)),
            };
            writeln!(f, "  {label}: {count}")?;
        }
        for (axis, runs) in [("rows", &self.rows), ("columns", &self.columns)] {
            let count: usize = runs.iter().map(|run| run.end() - run.start() + 1).sum();
            let shown: Vec<_> = runs.iter().take(SHOWN).map(|run| span(*run.start(), *run.end())).collect();
            let more = if runs.len() > SHOWN { ", ..." } else { "" };
            writeln!(f, "{axis} with a difference ({count}): {}{more}", shown.join(", "))?;
        }
        writeln!(f, "largest differences:")?;
        self.worst.iter().try_for_each(|Difference { position, expected, actual, ulps }| {
            writeln!(f, "  {position:?}: expected {expected:?}, got {actual:?} ({})", distance(*ulps))
        })
    }
}
