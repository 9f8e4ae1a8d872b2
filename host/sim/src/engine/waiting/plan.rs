//! Searches a core that has come to a look, and chooses its way out.

use super::notes::Note;
use super::review::Branch;
use super::rewind::Pending;
use super::trial::Trial;
use super::variants::{Variant, Variants};
use super::{Source, Waiter};
use crate::digest::digest;
use crate::engine::actor::Wait;
use crate::engine::{End, Execution, Stop};
use crate::memory::{Access, DEFINED, Place, Via};
use crate::order::{ActorId, Views};
use crate::runtime::Event;
use crate::runtime::guest::Request;
use crate::wait::{Abort, Care, Exits, Graph, Key, Kind, Origin, Scope, Stores, Subject, Target, Way};

/// A loop with an effect in each lap is followed for this many laps that see nothing new.
const MAX_IDLE_PLANS: u32 = 256;
/// A site whose searches have grown too large this often is not searched.
const MAX_CROWDING: u8 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Effort {
    /// Search only if the newest stores let the core out. Older ones stay on offer, so to put the rest off loses nothing.
    #[default]
    Quick,
    Full,
    /// The core may also take a way into a loop that it cannot leave.
    Stuck,
}

enum Decision {
    Go,
    Sleep(Vec<Key>, Option<Effort>),
}

impl Execution<'_> {
    /// Decides what a look and those that follow it will see, unless that is done. Renews the request, because a
    /// closure that is started anew has other pointers.
    pub(in crate::engine) fn plan(
        &mut self,
        id: ActorId,
        key: Key,
        request: &mut Request<'static>,
    ) -> Result<(), Stop> {
        let site = key.site;
        self.knowledge.expect_looks();
        self.watch(id, key.target);
        if !self.waiter(id).route.is_empty() || self.follow_script(id, key)? {
            return Ok(());
        }
        let is_endless = self.waiter(id).idle_plans.get(&key).is_some_and(|&plans| plans >= MAX_IDLE_PLANS);
        if self.is_hasty() || is_endless || self.knowledge.traits(site).crowding >= MAX_CROWDING {
            return self.glance(id, key);
        }
        let has_company = !self.ready.is_empty();
        let waiter = self.waiter(id);
        if let Some(looks) = waiter.stuck_at.clone().filter(|_| waiter.effort == Effort::Stuck) {
            waiter.effort = Effort::Quick;
            return Err(self.sleep(id, &looks));
        }
        waiter.stuck_at = None;
        // The more stores a search knows, the fewer come too late for it.
        if !std::mem::replace(&mut waiter.has_deferred, true) && has_company {
            return Err(Stop::Defer);
        }

        let at = self.pending(id, Event::Request(*self.sites.site(site), *request));
        let can_rewind = self.can_be_saved(id);
        let own = if can_rewind { self.save(id, at) } else { super::rewind::Saved::only(at) };
        Views::begin_search();
        let mut stores = std::mem::take(&mut self.waiter(id).stores);
        stores.update(|store| store.is_in(&self.memory.history, &self.polls.turns));
        let timer = self.actors[id].progress.timer;
        let mut trial = Trial::new(self, id, stores, at, can_rewind);
        let decided = decide(
            &mut trial,
            id,
            key,
            &Variant { saved: own.clone(), timer, views: Views::ALL, origin: Origin::default() },
        );
        let Trial { stores, met, .. } = trial;
        let restored = self.restore(id, &own);
        match &decided {
            Err(Abort::TooLarge) if stores.is_empty() && self.knowledge.classify(site, Kind::Calm) => {}
            Err(Abort::TooLarge) => _ = self.knowledge.learn(site, |traits| traits.crowding += 1),
            Ok(Decision::Go) => self.looks.searched.extend(met),
            _ => {}
        }
        self.keep(id, stores, decided.is_ok());
        let Ok(Pending { event: Event::Request(_, renewed), .. }) = restored else { return Err(Stop::Halt) };
        *request = renewed;
        match decided {
            Ok(Decision::Go) => Ok(()),
            Ok(Decision::Sleep(looks, last_resort)) => {
                self.waiter(id).last_resort = last_resort;
                Err(self.sleep(id, &looks))
            }
            Err(_) if self.end.is_none() && self.knowledge.has_grown() => self.glance(id, key),
            Err(_) => Err(self.end(End::Pointless)),
        }
    }

    /// Keeps the numbers of stores for as long as some variant has seen more than the core.
    fn keep(&mut self, id: ActorId, stores: Stores, is_valid: bool) {
        let waiter = self.waiter(id);
        if !is_valid {
            waiter.variants = Variants::default();
        }
        if waiter.has_variants() {
            if waiter.variants.all.iter().any(|variant| variant.views != Views::ALL) {
                waiter.stores = stores;
            }
            return;
        }
        (waiter.sources, waiter.cut) = (Vec::new(), None);
        self.end_saving(id);
    }

    /// Wakes the pollers that have more to try when nothing else can run. False if there are none.
    pub(in crate::engine) fn wake_patient_pollers(&mut self, or_stuck: bool) -> bool {
        let patient = self.actors.iter().filter(|(_, actor)| matches!(actor.wait(), Some(Wait::Poll(_))));
        let patient: Vec<_> =
            patient.filter_map(|(id, actor)| Some((id, actor.waiter.as_ref()?.last_resort?))).collect();
        let least = patient.iter().map(|(_, effort)| *effort).min().filter(|&least| or_stuck || least < Effort::Stuck);
        // One core that counts its laps for ever is enough to end the execution.
        let most = if least == Some(Effort::Stuck) { 1 } else { usize::MAX };
        for (id, effort) in patient.into_iter().filter(|(_, effort)| Some(*effort) == least).take(most) {
            let waiter = self.waiter(id);
            (waiter.effort, waiter.last_resort) = (effort, None);
            self.wake(id);
        }
        least.is_some()
    }

    pub(super) fn check_deadline(&mut self) -> Result<(), Abort> {
        if self.pace.count_leg() {
            self.end(End::OutOfTime);
            return Err(Abort::Ended);
        }
        Ok(())
    }

    /// The program has not done again what it did before.
    pub(super) fn erratic(&mut self) -> Abort {
        self.looks.is_erratic = true;
        self.end(End::Pointless);
        Abort::Ended
    }

    /// A core needs bytes whose value depends on a view that has passed.
    pub(in crate::engine) fn lost(&mut self, id: ActorId, source: u32, is_copied: bool) {
        let Some(Source { site, buffer, race, is_flag, .. }) = self.waiter(id).sources.get(source as usize) else {
            return;
        };
        let (site, buffer, race) = (*site, *buffer, race.clone());
        let is_race = is_copied && !is_flag && !self.settings.allowed.contains(&hccl_sched_core::Rule::DataRace);
        let steers = self.waiter(id).sources.iter().any(|source| source.site == site && source.is_flag);
        if is_race && !steers && !self.knowledge.traits(site).polls {
            // It only moves data. The next execution shows its race with real steps.
            self.knowledge.classify(site, Kind::Plain);
        } else if is_race {
            let load = Access::new(&self.actors[id].clock, site, Via::DataCopy, &race.range);
            // No real step has made this load, and the timeline needs one to show.
            self.record_access(&load, &Place { buffer, range: race.range.clone() }, false);
            self.race(buffer, load, false, race);
        } else {
            self.knowledge.learn(site, |traits| traits.is_eager = true);
        }
    }
}

fn search<'e, 'a>(
    trial: &mut Trial<'e, 'a>,
    graph: &mut Graph<Trial<'e, 'a>>,
    starts: &[Variant],
) -> Result<(), Abort> {
    for start in starts {
        let leg = trial.enter(start)?;
        graph.start(trial, leg, start.views, start.origin);
    }
    graph.search(trial)
}

fn decide(trial: &mut Trial, id: ActorId, key: Key, own: &Variant) -> Result<Decision, Abort> {
    let keys = |graph: &Graph<Trial>| graph.looks().into_iter().map(|(key, _)| key).collect();
    let (clock, crowding) = (trial.engine.actors[id].clock.clone(), trial.engine.knowledge.traits(key.site).crowding);
    let Waiter { effort, cut, .. } = trial.engine.waiter(id);
    let (effort, cut) = (std::mem::take(effort), *cut);
    let own = [Variant { views: trial.stores.known_to(&clock), ..own.clone() }];
    if effort == Effort::Quick || crowding > 0 {
        let mut graph = Graph::new(Scope::Newest, None);
        search(trial, &mut graph, &own)?;
        if effort == Effort::Quick && !graph.has_way_out() {
            return Ok(Decision::Sleep(keys(&graph), Some(Effort::Full)));
        }
    }
    let scope = match crowding {
        0 => Scope::All,
        _ => Scope::Only(trial.stores.extremes(&clock, usize::from(crowding == 1))),
    };
    let mut graph = Graph::new(scope, cut);
    search(trial, &mut graph, &own)?;
    find_polls(trial, &graph);
    let is_split = |(key, _): &(Key, _)| trial.engine.knowledge.traits(key.site).care > Care::Effects;
    let exits = Exits::new(&graph, &trial.stores, graph.looks().iter().any(is_split));
    let Some((way, is_open)) = choose(trial, id, &exits, effort) else {
        let last_resort = (effort < Effort::Stuck && exits.can_get_stuck()).then_some(Effort::Stuck);
        return Ok(Decision::Sleep(keys(&graph), last_resort));
    };
    let route = graph.route(trial, way.node, &way.stores)?;
    let (looks, is_idle): (Vec<Key>, _) = (keys(&graph), route.iter().all(|(_, seen)| seen.is_empty()));

    let caught_up = trial.engine.catch_up(id)?.into_iter();
    let variants: Vec<_> = caught_up.map(|(_, it)| Variant { views: it.views.and(own[0].views), ..it }).collect();
    search(trial, &mut graph, &variants)?;
    exits.missed(&graph, &trial.stores).into_iter().for_each(|origin| trial.engine.diverge(origin.or(key.site)));
    let covered = exits.covered(&graph, &trial.stores, &way);
    let mut notes = graph.take_notes(&Vec::from_iter(covered.iter().map(|(node, ..)| *node)));
    notes.retain(|note| !matches!(note, Note::Unflushed(key) if !graph.polls(key.site) || way.effect.is_none()));
    // What the way's own views imply will be in the core's clock.
    let implied = trial.stores.after(Views::where_all(way.stores.iter().copied(), true));
    let variant = |&(node, views, origin): &(usize, Views, Origin)| {
        let state = graph.state(node).filter(|state| way.effect.is_some() && (node != way.node || state.is_lossy))?;
        let views = if views == implied { Views::ALL } else { views };
        Some(Variant { saved: state.saved.clone(), timer: state.timer, views, origin: origin.or(key.site) })
    };
    let variants: Vec<_> = covered.iter().filter_map(variant).collect();

    let engine = &mut *trial.engine;
    engine.judge_notes(id, notes);
    engine.looks.assumed.extend(graph.cut.filter(|_| !trial.stores.is_empty()));
    engine.looks.crowded.extend((crowding > 0).then_some(key.site));
    let waiter = engine.waiter(id);
    let effect = variants.first().map_or(0, |variant| variant.saved.pending.name);
    (waiter.route, waiter.variants, waiter.cut) = (route, Variants::new(variants, effect), graph.cut);
    (waiter.lineage, waiter.has_deferred, waiter.last_resort) = (digest((waiter.lineage, way.name)), false, None);
    if !is_idle {
        waiter.idle_plans.clear();
    }
    let laps = *waiter.idle_plans.entry(key).and_modify(|plans| *plans += 1).or_insert(1);
    if graph.gives_up(way.node) {
        // Its state does not repeat, so only running it tells whether it ends.
        waiter.idle_plans.extend(looks.into_iter().map(|key| (key, MAX_IDLE_PLANS)));
    } else if way.effect.is_none() {
        (waiter.stuck_at, waiter.effort) = (Some(looks), Effort::Stuck);
    }
    let edge = waiter.lineage;
    engine.looks.branches.push(Branch { edge, rank: id.rank, site: key.site, laps, is_open });
    Ok(Decision::Go)
}

/// The way to take, and whether another is left to try. An execution that is run again takes the same ways.
fn choose(trial: &mut Trial, id: ActorId, exits: &Exits, effort: Effort) -> Option<(Way, bool)> {
    let (lineage, script) = (trial.engine.waiter(id).lineage, &trial.engine.script);
    let (edge, may_get_stuck) = (|name: u64| digest((lineage, name)), effort == Effort::Stuck);
    let (first, is_open) = exits.choose(&trial.stores, may_get_stuck, |name| script.skips.contains(&edge(name)))?;
    if script.taken.is_empty() || script.taken.contains(&edge(first.name)) {
        return Some((first, is_open));
    }
    let again = exits.choose(&trial.stores, may_get_stuck, |name| !script.taken.contains(&edge(name)));
    Some(again.map_or((first, is_open), |(way, _)| (way, true)))
}

/// Tells the looks that poll from loads that merely race.
fn find_polls<'e, 'a>(trial: &mut Trial<'e, 'a>, graph: &Graph<Trial<'e, 'a>>) {
    for (key, state) in graph.looks() {
        if matches!(key.target, Target::Query { .. }) || trial.engine.knowledge.traits(key.site).polls {
            continue;
        }
        // A loop whose condition always holds at its first look shows itself when it is given zeros, or a negative number.
        let mut has_stores = |state: &_| trial.look(state).is_ok_and(|look| !look.stores.is_empty());
        let racing = state.as_ref().filter(|state| has_stores(state));
        // It must then look more often than it does with any true value.
        let laps = if graph.repeats(key.site) { graph.most_looks() } else { 1 };
        let comes_back =
            |state: &std::rc::Rc<_>| [0, 0x80].into_iter().any(|byte| trial.comes_back(state, DEFINED | byte, laps));
        if graph.polls(key.site) || racing.is_some_and(comes_back) {
            trial.engine.knowledge.saw_polling(key.site);
        }
    }
}
