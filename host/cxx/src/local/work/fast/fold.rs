//! Reductions of floats whose lanes are neighbours.

use half::f16;

use super::lanes::{self, Lane};
use crate::local::work::{Across, Combine, Fold, Groups};
use crate::local::{Element, Memory, Number, Overflow, Type};

/// Pairs up neighbours until one is left. `spare` is at least half as long.
#[inline(always)]
fn tree<'a>(mut parts: &'a mut [f32], mut spare: &'a mut [f32], f: impl Fn(f32, f32) -> f32) -> f32 {
    while parts.len() > 1 {
        let (pairs, odd) = parts.as_chunks::<2>();
        let next = &mut spare[..pairs.len() + odd.len()];
        next.iter_mut().zip(pairs).for_each(|(result, &[a, b])| *result = f(a, b));
        next[pairs.len()..].copy_from_slice(odd);
        (parts, spare) = (next, parts);
    }
    parts[0]
}

pub(in crate::local::work) fn fold(fold: &Fold, memory: &mut Memory) -> bool {
    let (from, walk, kind) = (&fold.from, &fold.walk, fold.kind());
    let is_plain =
        matches!(kind, Type::Half | Type::Float) && from.kind == kind && fold.overflow == Overflow::default();
    if !(is_plain && walk.mask.is_none() && from.is_even() && from.lane == kind.bits()) {
        return false;
    }
    let whole = match fold.groups {
        Groups::All(Across::LanesFirst) => return false,
        Groups::All(_) if !from.is_dense(walk) || walk.unbroken().is_none() => return false,
        Groups::All(_) => walk.unbroken(),
        Groups::Of(_) => None,
    };
    let sum = |a: f32, b: f32| if kind == Type::Half { f16::from_f32(a + b).to_f32() } else { a + b };
    let (groups, mut results, mut room) = (fold.results(), Vec::new(), Vec::new());
    for (repeat, group) in (0..groups.repeats).flat_map(|repeat| groups.lanes(repeat).map(move |group| (repeat, group)))
    {
        let members = match fold.groups {
            Groups::Of(size) => group * size..walk.leading(repeat).min((group + 1) * size),
            Groups::All(_) => 0..whole.unwrap_or(0),
        };
        if members.is_empty() {
            results.push(((repeat, group), [None, None]));
            continue;
        }
        let (bytes, count) = (from.bytes(repeat, &members), (members.end - members.start) as usize);
        if memory.first(bytes.clone(), false) < bytes.end {
            return false;
        }
        room.resize(2 * count, 0);
        let load = |room: &mut [u32]| {
            lanes::load(memory, from, from.at(repeat, members.start), Lane::Float, &mut room[..count])
        };
        load(&mut room);
        let (parts, spare) = lanes::as_floats(&mut room).split_at_mut(count);
        let value = match (fold.combine, fold.groups) {
            (Combine::Sum, Groups::All(Across::Sequence)) => {
                parts.chunks_mut(walk.width as usize).map(|repeat| tree(repeat, spare, sum)).reduce(sum).unwrap_or(0.0)
            }
            (Combine::Sum, _) => tree(parts, spare, sum),
            (Combine::Max, _) => tree(parts, spare, |a, b| if Combine::Max.prefers(a, b) { b } else { a }),
            (Combine::Min, _) => tree(parts, spare, |a, b| if Combine::Min.prefers(a, b) { b } else { a }),
        };
        let index = fold.index.and_then(|_| {
            load(&mut room);
            let lane = lanes::as_floats(&mut room).iter().position(|&part| part == value || part.is_nan())?;
            Some(Element::new(fold.index_of(repeat, members.start + lane as u64)))
        });
        let value = Element::new(Number::Float(value.into()).encode(kind, fold.overflow));
        results.push(((repeat, group), [Some(value), index]));
    }
    fold.store(memory, results);
    true
}
