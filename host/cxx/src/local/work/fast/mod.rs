//! Typed loops for the usual cases. Each returns whether it has done the work, and otherwise changes nothing.
//!
//! Operands are widened to lanes of 32 bits, a kernel runs over those, and its results are narrowed. So each type and
//! each formula costs one loop, which the compiler vectorises.

mod fold;
mod kernels;
mod lanes;

use std::cell::RefCell;
use std::ops::Range;

pub(super) use self::fold::fold;
use self::kernels::Recipe;
use super::{Function, Map, Source, View};
use crate::local::{Element, Memory, Type};

/// Four arrays of this many lanes fit the processor's first cache.
const CHUNK: usize = 1024;

thread_local! {
    /// Not on the stack, where each of thousands of cores would pay for its own.
    static LANES: RefCell<Box<[[u32; CHUNK]; 4]>> = RefCell::new(Box::new([[0; CHUNK]; 4]));
}

pub(super) fn map(map: &Map, memory: &mut Memory) -> bool {
    let (to, walk) = (&map.to, &map.walk);
    let views = || map.views().chain([to]);
    let is_packed = |view: &View| view.lane == view.kind.bits();
    // Bits are written by whole bytes.
    let is_whole = to.kind != Type::Bit || walk.mask.is_none() && walk.leading.iter().all(|lanes| lanes % 8 == 0);
    if !(is_packed(to) && is_whole && map.views().all(|view| is_packed(view) || view.lane == 0) && map.is_sequential())
    {
        return false;
    }
    let each_stretch = |visit: &mut dyn FnMut(u64, Range<u64>)| match walk.unbroken() {
        Some(0) => {}
        Some(count) if views().all(|view| view.is_dense(walk)) => visit(0, 0..count),
        _ => {
            let most = views().filter(|view| !view.is_even()).map(|view| view.block_lanes).min().unwrap_or(u64::MAX);
            (0..walk.repeats).for_each(|repeat| walk.stretches(repeat, most).for_each(|lanes| visit(repeat, lanes)));
        }
    };
    match (map.function, &map.from[0]) {
        (Function::Copy, Source::View(from)) if is_packed(from) && to.kind.bits() >= 8 => {
            each_stretch(&mut |repeat, lanes| memory.copy(to.bytes(repeat, &lanes).start, from.bytes(repeat, &lanes)));
        }
        _ => {
            let Some(recipe) = Recipe::of(map) else { return false };
            LANES.with_borrow_mut(|arrays| {
                let mut filled = 0;
                each_stretch(&mut |repeat, lanes| stretch(map, &recipe, memory, arrays, &mut filled, repeat, lanes));
            });
        }
    }
    true
}

/// How many of the first lanes are initialised in a view, or how many are not.
fn leading(memory: &Memory, view: &View, repeat: u64, lanes: &Range<u64>, defined: bool) -> u64 {
    let bytes = view.bytes(repeat, lanes);
    match memory.first(bytes.clone(), !defined) {
        end if end == bytes.end => lanes.end - lanes.start,
        _ if view.lane == 0 => 0,
        end => (8 * u64::from(end)).saturating_sub(view.at(repeat, lanes.start)) / view.lane,
    }
}

/// `filled` is how many lanes of the scalars' arrays hold their values.
fn stretch(
    map: &Map,
    recipe: &Recipe,
    memory: &mut Memory,
    [results, inputs @ ..]: &mut [[u32; CHUNK]; 4],
    filled: &mut usize,
    repeat: u64,
    mut lanes: Range<u64>,
) {
    // Steps of eight lanes keep to whole bytes of bits.
    let whole = |count: u64, all: u64| if count < all { count / 8 * 8 } else { all };
    while !lanes.is_empty() {
        let chunk = lanes.start..lanes.end.min(lanes.start + CHUNK as u64);
        let (first, all) = (chunk.start, chunk.end - chunk.start);
        let mut count =
            whole(map.views().map(|view| leading(memory, view, repeat, &chunk, true)).fold(all, u64::min), all);
        if count > 0 {
            let length = count as usize;
            for (source, array) in map.from.iter().zip(inputs.iter_mut()).take(recipe.inputs) {
                let array = &mut array[..length];
                match source {
                    Source::View(view) if view.lane > 0 => {
                        lanes::load(memory, view, view.at(repeat, first), recipe.reads, array)
                    }
                    Source::View(view) => {
                        array.fill(lanes::widen(view.read(memory, repeat, first), view.kind, recipe.reads))
                    }
                    Source::Scalar(element, kind) if *filled < length => {
                        array.fill(lanes::widen(*element, *kind, recipe.reads))
                    }
                    Source::Scalar(..) => {}
                    Source::Position => {
                        array.iter_mut().zip(repeat * map.walk.width + first..).for_each(|(lane, position)| {
                            *lane = lanes::widen(Element::new(position), Type::Int32, recipe.reads);
                        })
                    }
                }
            }
            *filled = length.max(*filled);
            let results = &mut results[..length];
            (recipe.kernel)(results, [&inputs[0], &inputs[1], &inputs[2]]);
            lanes::store(
                results,
                map.to.kind,
                recipe.writes,
                memory.edit(map.to.bytes(repeat, &(first..first + count)), true),
            );
        } else {
            let spoilt = map.views().map(|view| leading(memory, view, repeat, &chunk, false)).max();
            count = whole(spoilt.filter(|_| map.function.is_strict()).unwrap_or(0), all);
            if count > 0 {
                memory.forget(map.to.bytes(repeat, &(first..first + count)));
            } else {
                count = all.min(8);
                map.flow_in(memory, repeat, first..first + count, &mut Vec::with_capacity(8));
            }
        }
        lanes.start += count;
    }
}
