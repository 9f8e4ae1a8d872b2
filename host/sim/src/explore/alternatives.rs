//! Sorts the other views of a load into those that need an execution of their own and those that do not.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Traits;
use crate::choice::Coverage;
use crate::engine::Load;
use crate::memory::Cells;

/// More later values than this are explored one by one.
const MAX_LATER_VALUES: usize = 256;

pub(super) enum Alternatives {
    None,
    /// The loop could have ended on these later values, after the same stores and more. More stores only add
    /// orderings, so such an execution fails no sooner, unless the kernel does something with the value.
    Later(Vec<Cells>),
    Open,
    /// There are views that the engine cannot offer.
    Uncovered,
}

pub(super) fn alternatives(load: &Load, traits: Traits) -> Alternatives {
    let Load { choice, options, .. } = load;
    let seen: Vec<_> = choice.options.seen(choice.view).map(|store| store.now).collect();
    let mut unseen = options.candidates.iter().filter(|store| !seen.contains(&store.now));
    // Of a counter's views only one order is offered. That is enough where no other set of stores has the same sum.
    let only_set = unseen.all(|store| seen.iter().all(|&earlier| store.knows(earlier)));
    if options.coverage == Coverage::Partial || options.coverage == Coverage::AllValues && !only_set {
        return Alternatives::Uncovered;
    }
    let untried: Vec<_> = if options.candidates.len() == choice.options.candidates.len() {
        (choice.view + 1..options.len()).collect()
    } else {
        let tried: FxHashSet<_> = (0..=choice.view).map(|view| choice.options.name(view)).collect();
        (0..options.len()).filter(|&view| !tried.contains(&options.name(view))).collect()
    };
    if untried.is_empty() && !load.overtaken {
        return Alternatives::None;
    }
    let plain_wait = traits.polls
        && options.race.is_none()
        && !(traits.shared || traits.exact || traits.value_matters || load.overtaken);
    let holds_seen = |&view: &usize| options.seen(view).filter(|store| seen.contains(&store.now)).count() == seen.len();
    if plain_wait && untried.iter().all(holds_seen) {
        let mut values = vec![choice.options.value(choice.view)];
        for value in untried.iter().map(|&view| options.value(view)) {
            if values.len() <= MAX_LATER_VALUES && !values.contains(&value) {
                values.push(value);
            }
        }
        if values.len() <= MAX_LATER_VALUES {
            return Alternatives::Later(values.split_off(1));
        }
    }
    if options.coverage == Coverage::AllValues { Alternatives::Uncovered } else { Alternatives::Open }
}

/// For each load, whether its core makes the same load again before any effect, as when one line waits for one value
/// after another. A rehearsal could not tell that load from a further lap of a loop that a later value fails to end.
pub(super) fn repeated_at_once(loads: &[Load]) -> Vec<bool> {
    let (mut latest, mut repeated) = (FxHashMap::default(), vec![false; loads.len()]);
    for (place, Load { actor, choice, .. }) in loads.iter().enumerate() {
        if let Some(before) = latest.insert(actor, place) {
            repeated[before] = (loads[before].choice.key, loads[before].choice.trace) == (choice.key, choice.trace);
        }
    }
    repeated
}

/// The loads whose views contradict each other, as when two cores each store a flag and both miss the other's.
///
/// A load that has not seen a store precedes it, and so precedes every load that follows that store. Memory is
/// coherent, so an execution in which this leads in a circle cannot happen.
pub(super) fn contradictions(loads: &[Load]) -> Vec<&Load> {
    let follows = |load: &Load, store| {
        // A store ends its epoch, so the storing core's loads in that epoch come before it.
        load.choice.clock.knows(store) && load.choice.clock.now != store
            || load.choice.options.seen(load.choice.view).any(|seen| seen.knows(store))
    };
    let missed = |load: &Load| {
        load.options.candidates.iter().map(|store| store.now).filter(|&store| !follows(load, store)).collect::<Vec<_>>()
    };
    let mut circle: Vec<_> =
        loads.iter().map(|load| (load, missed(load))).filter(|(_, missed)| !missed.is_empty()).collect();
    loop {
        let before = circle.len();
        // Late loads precede few others, so they go first.
        for place in (0..before).rev() {
            if !circle.iter().any(|(other, _)| circle[place].1.iter().any(|&store| follows(other, store))) {
                circle.remove(place);
            }
        }
        if circle.len() == before {
            return circle.into_iter().map(|(load, _)| load).collect();
        }
    }
}
