//! Goes over the looks of a finished execution, now that all its stores are known.

use hccl_sched_core::Rule;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::engine::Execution;
use crate::memory::{Access, Race, Version, Via};
use crate::order::{ActorId, BLOCK, Clock, Moment, cut};
use crate::sites::SiteId;
use crate::wait::{Forecast, Key, Kind, Options, Target};

/// A way that a core has taken out of a wait.
#[derive(Clone, Copy)]
pub(crate) struct Branch {
    /// Names the way and all of the core's earlier ones, alike in every execution.
    pub(crate) edge: u64,
    pub(crate) rank: u16,
    pub(crate) site: SiteId,
    /// How many ways in a row have begun at this look and seen nothing new.
    pub(crate) laps: u32,
    /// Whether the wait has a way that no execution has tried.
    pub(crate) is_open: bool,
}

/// A look that was made for real.
pub(super) struct MadeLook {
    pub(super) key: Key,
    /// What the core knew before it.
    pub(super) clock: Clock,
    pub(super) seen: Vec<Moment>,
}

/// What an execution gathers about its looks.
#[derive(Default)]
pub(in crate::engine) struct Looks {
    pub(super) branches: Vec<Branch>,
    pub(super) made: Vec<MadeLook>,
    /// The looks that a pipe has made: when the scalar unit issued each, and its access.
    pub(super) copies: Vec<(Target, Moment, Access)>,
    /// Those of the searches, each with a digest of the candidates that it was offered.
    pub(super) searched: Vec<(Key, Clock, u64)>,
    pub(super) unsearched: FxHashMap<(ActorId, Key), Clock>,
    pub(super) divergent: Vec<SiteId>,
    pub(super) assumed: Vec<SiteId>,
    pub(super) crowded: Vec<SiteId>,
    pub(super) is_erratic: bool,
}

#[derive(Default)]
pub(crate) struct Review {
    /// In order of time.
    pub(crate) branches: Vec<Branch>,
    /// What each actor's looks have seen, in order.
    pub(crate) looks: FxHashMap<ActorId, Vec<Vec<Moment>>>,
    /// The execution's stores, if a search did not know just those that it can meet.
    pub(crate) forecast: Option<Forecast>,
    /// Looks that cannot all have missed the stores that they missed.
    pub(crate) contradictions: Vec<SiteId>,
    /// The waits whose variants have diverged.
    pub(crate) divergent: Vec<SiteId>,
    /// Loops that were not followed to their end, because their state never repeats.
    pub(crate) assumed: Vec<SiteId>,
    /// Loops with too many views to try.
    pub(crate) crowded: Vec<SiteId>,
    /// Loops with an effect in each lap.
    pub(crate) endless: Vec<SiteId>,
    /// Whether the program did not do the same twice.
    pub(crate) is_erratic: bool,
}

/// One block of a look. The blocks of a copy are read in no order.
struct BlockLook<'a> {
    look: &'a MadeLook,
    seen: Vec<Clock>,
    missed: Vec<Moment>,
}

impl BlockLook<'_> {
    fn follows(&self, store: Moment) -> bool {
        // A store ends its epoch, so the storing core's looks in that epoch come before it.
        self.look.clock.knows(store) && self.look.clock.now != store || self.seen.iter().any(|seen| seen.knows(store))
    }
}

impl Execution<'_> {
    fn finally(&self, target: Target, clock: &Clock) -> Options {
        Options::new(&self.memory, &self.polls.turns, None, target, clock)
    }

    pub(in crate::engine) fn review(&mut self) -> Review {
        let Looks { branches, made, copies, searched, unsearched, divergent, assumed, crowded, is_erratic } =
            std::mem::take(&mut self.looks);
        let mut review = Review { branches, divergent, assumed, crowded, is_erratic, ..Review::default() };
        if self.knowledge.has_grown() || !self.knowledge.has_looks() {
            return review;
        }
        for ((_, key), clock) in unsearched {
            if self.knowledge.traits(key.site).crowding > 0 {
                review.crowded.push(key.site);
            } else if !self.finally(key.target, &clock).candidates.is_empty() {
                self.knowledge.saw_polling(key.site);
                review.endless.push(key.site);
            }
        }
        let (mut is_late, mut racing) = (false, FxHashSet::default());
        for (key, clock, offered) in &searched {
            let options = self.finally(key.target, clock);
            is_late |= options.digest() != *offered;
            racing.extend((*offered != 0 && matches!(key.target, Target::Memory { .. })).then_some(key.site));
        }
        racing.retain(|&site| !self.knowledge.traits(site).polls);
        racing.into_iter().for_each(|site| _ = self.knowledge.classify(site, Kind::Plain));
        self.judge_outputs(&made);
        self.judge_open_copies(&copies);
        if !self.findings.drafts.is_empty() {
            review.contradictions = self.contradictions(&made);
        }
        for MadeLook { clock, seen, .. } in made {
            review.looks.entry(clock.now.actor).or_default().push(seen);
        }
        let foreseen = self.script.forecast.as_ref().map(|forecast| (forecast.history.count(), forecast.turns.len()));
        if is_late || foreseen.is_some_and(|stores| stores != (self.memory.history.count(), self.polls.turns.len())) {
            let (history, turns) = (std::mem::take(&mut self.memory.history), std::mem::take(&mut self.polls.turns));
            review.forecast = Some(Forecast { history, turns });
        }
        review
    }

    /// A store that follows the issue of a copy is none that it waits for, so it must follow the copy's end too.
    fn judge_open_copies(&mut self, copies: &[(Target, Moment, Access)]) {
        for &(target, issued, load) in copies {
            let Target::Memory { buffer, .. } = target else { continue };
            let race = target.ranges().flat_map(|range| cut(range, BLOCK)).find_map(|range| {
                let ended = load.moment_at(range.start);
                let is_early = |store: &&Version| store.clock.knows(issued) && !store.clock.knows(ended);
                let store = self.memory.history.newest_first(range.clone()).find(is_early)?;
                let range = range.start.max(store.range.start)..range.end.min(store.range.end);
                Some((store.access, Race { other: load, other_writes: false, range }))
            });
            match race {
                Some((store, race)) if self.knowledge.traits(load.site).polls => self.race(buffer, store, true, race),
                // It only moves data. The next execution judges it as any other copy.
                Some(_) => _ = self.knowledge.classify(load.site, Kind::Plain),
                None => {}
            }
        }
    }

    /// A round's output is no flag.
    fn judge_outputs(&mut self, looks: &[MadeLook]) {
        if self.settings.allowed.contains(&Rule::RecvRace)
            || !self.memory.history.all().any(|it| it.access.via.is_output())
        {
            return;
        }
        for MadeLook { key, clock, .. } in looks {
            if let (Target::Memory { buffer, .. }, Some(race)) = (key.target, self.finally(key.target, clock).output())
            {
                self.race(buffer, Access::new(clock, key.site, Via::Scalar, &race.range), false, race.clone());
            }
        }
    }

    /// The looks whose views contradict each other, as when two cores each store a flag and both miss the other's.
    ///
    /// A look that has not seen a store precedes it, and so precedes every look that follows that store. Memory is
    /// coherent, so an execution in which this leads in a circle cannot happen.
    fn contradictions(&self, looks: &[MadeLook]) -> Vec<SiteId> {
        let mut circle = Vec::new();
        for look in looks {
            let mut candidates = self.finally(look.key.target, &look.clock).candidates;
            candidates.sort_by_key(|store| store.block);
            for block in candidates.chunk_by(|a, b| a.block == b.block) {
                let (seen, missed): (Vec<_>, Vec<_>) =
                    block.iter().partition(|store| look.seen.contains(&store.clock.now));
                let mut part =
                    BlockLook { look, seen: seen.into_iter().map(|it| it.clock.clone()).collect(), missed: Vec::new() };
                part.missed = missed.into_iter().map(|it| it.clock.now).filter(|&store| !part.follows(store)).collect();
                circle.extend((!part.missed.is_empty()).then_some(part));
            }
        }
        loop {
            let before = circle.len();
            // Late looks precede few others, so they go first.
            for place in (0..before).rev() {
                if !circle.iter().rev().any(|other| circle[place].missed.iter().any(|&store| other.follows(store))) {
                    circle.remove(place);
                }
            }
            if circle.len() == before {
                return circle.into_iter().map(|part| part.look.key.site).collect();
            }
        }
    }
}
