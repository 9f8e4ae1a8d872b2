//! Chooses the views of one core's loads, and takes its polling loops for waits.
//!
//! A load takes its oldest view that the explorer does not skip. If the core then comes back to the same load in the
//! same state, having had no effect, it is in a polling loop. The loop itself now serves to try every combination of
//! views, one a lap: a *sweep*. A lap that comes round again is erased, together with the orderings that it gained.
//! The lap that leaves the loop stays. After a sweep without one, the core sleeps until a polled word is stored.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Choice, Key, Options, Target, Waited, mix};
use crate::clock::Clock;
use crate::explore::Traits;
use crate::sites::SiteId;

/// Idle laps that may differ in dead variables before the state repeats.
pub(crate) const MAX_WARM_LAPS: usize = 4;
/// Idle laps in which a core must forget what an earlier lap loaded.
const MAX_SETTLING_LAPS: u8 = 2;
/// Of a loop's laps that saw something new and came round again, the first few and the latest are rehearsed.
pub(crate) const MAX_STIRRED_LAPS: usize = 8;
/// A load that returns the same old value this often, with a state that never repeats, *drifts*: from then on it
/// takes the newest view, so that the loop can end.
const DRIFT_AFTER: u32 = 256;

/// What the engine knows of a load.
pub(crate) struct Scene<'a> {
    pub(crate) key: Key,
    pub(crate) state: u64,
    pub(crate) trace: u64,
    pub(crate) time: u64,
    /// The number of stores and signals so far that could change a load.
    pub(crate) stores: u64,
    pub(crate) skips: &'a FxHashSet<u64>,
    pub(crate) traits: &'a dyn Fn(SiteId) -> Traits,
    pub(crate) options: &'a dyn Fn(&Clock) -> Options,
}

pub(crate) enum Answer {
    /// The load returns this view, which the clock has acquired.
    View {
        options: Rc<Options>,
        view: usize,
        drifting: bool,
    },
    /// Ask again when one of these is stored.
    Sleep(Vec<Target>),
    /// The core is in a loop that no shortcut may be used on. Other executions cover its way out.
    Spin,
    Learn(SiteId, Lesson),
}

/// A shortcut has turned out not to hold for a loop.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Lesson {
    /// A lap that sees a new value changes the core's state for good.
    Stateful,
    /// The loop is no plain wait.
    Exact,
    /// The kernel does something else when the loop ends on a later value.
    ValueMatters,
    /// The loop can take more than this many idle laps to settle.
    Outlasts(usize),
}

/// A polling loop that the core is in, or has left without an effect since.
struct Loop {
    /// Where in the path the present lap starts.
    head: usize,
    key: Key,
    state: u64,
    clock: Clock,
    /// For each load of the next lap, its options and the first view to try.
    plan: Vec<(Rc<Options>, usize)>,
    swept: bool,
    /// Whether the latest lap took the newest view of every load.
    newest: bool,
    settling: u8,
    waited: Waited,
}

/// How long a load has returned one old value.
struct Streak {
    version: u64,
    length: u32,
    /// The latest drifting load. A store that could reach an earlier one could reach this one too.
    drift: Option<Choice>,
}

pub(crate) struct Watch {
    /// The loads since the core's last effect, without erased laps.
    path: Vec<Choice>,
    places: FxHashMap<Key, SmallVec<[usize; 2]>>,
    streaks: FxHashMap<Key, Streak>,
    polling: Option<Loop>,
    /// The edge of the last committed choice.
    lineage: u64,
    /// Where in the path the endless cycle starts, after `Answer::Spin`.
    spinning: Option<usize>,
    /// Whether the core sleeps only because the explorer skips what it could see.
    held_back: bool,
    pub(crate) committed: Vec<Choice>,
    pub(crate) drifted: Vec<Choice>,
    /// The sites that were seen to poll, and whether alone in their loop.
    pub(crate) polls: FxHashMap<SiteId, bool>,
    /// A load of a loop that had too many views to try them all.
    pub(crate) crowded: Option<SiteId>,
}

impl Watch {
    pub(crate) fn new(lineage: u64) -> Self {
        Self {
            path: Vec::new(),
            places: FxHashMap::default(),
            streaks: FxHashMap::default(),
            polling: None,
            lineage,
            spinning: None,
            held_back: false,
            committed: Vec::new(),
            drifted: Vec::new(),
            polls: FxHashMap::default(),
            crowded: None,
        }
    }

    pub(crate) fn load(&mut self, scene: &Scene, clock: &mut Clock) -> Answer {
        let came_round = self.polling.as_ref().is_some_and(|l| l.key == scene.key && self.path.len() > l.head);
        if let Some(answer) = if came_round { self.end_lap(scene, clock) } else { self.find_loop(scene, clock) } {
            return answer;
        }
        if let Some(polling) = self.polling.as_mut().filter(|l| l.swept && l.settling == 0 && l.head == self.path.len())
        {
            if polling.waited.looked == scene.stores {
                self.held_back = !polling.newest;
                return Answer::Sleep(polling.waited.targets.clone());
            }
            (polling.swept, polling.waited.looked) = (false, scene.stores);
        }
        self.choose(scene, clock)
    }

    fn choose(&mut self, scene: &Scene, clock: &mut Clock) -> Answer {
        let settling = self.polling.as_ref().is_some_and(|l| l.settling > 0);
        let planned = self.polling.as_ref().filter(|_| !settling).and_then(|l| l.plan.get(self.path.len() - l.head));
        let (options, first) = planned.cloned().unwrap_or_else(|| (Rc::new((scene.options)(clock)), 0));
        let parent = self.path.last().map_or(self.lineage, |choice| choice.edge);
        let edge_of = |view| mix(parent, options.name(view));

        let streak =
            self.streaks.entry(scene.key).or_insert(Streak { version: options.idle_version, length: 0, drift: None });
        if streak.version != options.idle_version {
            self.drifted.extend(streak.drift.take());
            (streak.version, streak.length) = (options.idle_version, 0);
        }
        let drifting = streak.length >= DRIFT_AFTER;
        let view = if drifting {
            Some(options.len() - 1)
        } else {
            (first..options.len()).find(|&v| settling || !scene.skips.contains(&edge_of(v)))
        };
        let Some(view) = view else {
            // A store may yet bring a view that is not skipped.
            let mut targets = vec![scene.key.target];
            if let Some(polling) = &mut self.polling {
                polling.plan.truncate(self.path.len() - polling.head);
                if self.path.len() == polling.head {
                    targets.clone_from(&polling.waited.targets);
                    polling.waited.looked = scene.stores;
                }
            }
            self.held_back = true;
            return Answer::Sleep(targets);
        };

        self.held_back = false;
        let Scene { key, state, trace, time, .. } = *scene;
        let choice = Choice {
            key,
            clock: clock.clone(),
            options: options.clone(),
            view,
            edge: edge_of(view),
            time,
            trace,
            state,
            wait: None,
        };
        options.seen(view).rev().for_each(|store| clock.acquire(store));
        if drifting {
            if self.places.get(&key).is_some_and(|places| places.len() >= DRIFT_AFTER as usize) {
                self.polls.insert(key.site, false);
            }
            streak.drift = Some(choice);
        } else {
            streak.length += 1;
            self.places.entry(key).or_default().push(self.path.len());
            self.path.push(choice);
        }
        Answer::View { options, view, drifting }
    }

    /// Starts a loop if the core has been at this load in this state before, and has seen nothing new since.
    fn find_loop(&mut self, scene: &Scene, clock: &Clock) -> Option<Answer> {
        let earlier =
            *self.places.get(&scene.key)?.iter().rev().find(|&&place| self.path[place].state == scene.state)?;
        if self.path[earlier..].iter().any(|choice| choice.view != 0 || choice.wait.is_some()) {
            return None;
        }
        let period = self.path.len() - earlier;
        self.polls.extend(self.path[earlier..].iter().map(|choice| (choice.key.site, period == 1)));
        if self.path[earlier..].iter().any(|choice| (scene.traits)(choice.key.site).exact) {
            self.spinning = Some(earlier);
            return Some(Answer::Spin);
        }
        let floor = self
            .polling
            .as_ref()
            .map_or(0, |outer| outer.head + 1)
            .max(self.path.len().saturating_sub(MAX_WARM_LAPS * period));
        if earlier < floor {
            return None;
        }
        let is_warm = |place: &usize| {
            let choice = &self.path[*place];
            choice.view == 0 && choice.wait.is_none() && choice.key == self.path[place + period].key
        };
        let head = (floor..earlier).rev().take_while(is_warm).last().unwrap_or(earlier);
        if !(self.path.len() - head).is_multiple_of(period) {
            return None;
        }
        if let Some(lesson) = self.leave_loop() {
            return Some(Answer::Learn(lesson, Lesson::Stateful));
        }
        let warm = self.erase(head);
        let laps = warm
            .chunks(period)
            .map(|lap| lap.iter().map(|choice| (choice.key, choice.options.value(0))).collect())
            .collect();
        self.polling = Some(Loop {
            head,
            key: scene.key,
            state: scene.state,
            clock: clock.clone(),
            plan: Vec::new(),
            swept: false,
            newest: false,
            settling: 0,
            waited: Waited {
                laps,
                stirred: Vec::new(),
                quiet: Vec::new(),
                targets: warm[..period].iter().map(|choice| choice.key.target).collect(),
                looked: scene.stores,
            },
        });
        None
    }

    /// The core is back at the head of its loop.
    fn end_lap(&mut self, scene: &Scene, clock: &mut Clock) -> Option<Answer> {
        let (site, polling) = (scene.key.site, self.polling.as_ref()?);
        let (head, changed) = (polling.head, scene.state != polling.state);
        let idle = self.path[head..].iter().all(|choice| choice.view == 0);
        if changed && (scene.traits)(site).stateful {
            if idle {
                return Some(Answer::Learn(site, Lesson::Exact));
            }
            self.leave_loop();
            return None;
        }
        let lap = self.erase(head);
        let polling = self.polling.as_mut()?;
        *clock = polling.clock.clone();
        for choice in &lap {
            self.crowded =
                self.crowded.or((choice.options.coverage == super::Coverage::Partial).then_some(choice.key.site));
            if !polling.waited.targets.contains(&choice.key.target) {
                polling.waited.targets.push(choice.key.target);
            }
        }
        if lap.len() > 1 {
            self.polls.extend(lap.iter().map(|choice| (choice.key.site, false)));
        }
        if polling.settling == 0 {
            let kept = if changed { &mut polling.waited.stirred } else { &mut polling.waited.quiet };
            if !idle && (changed || kept.len() < MAX_STIRRED_LAPS) {
                let loads = lap.iter().map(|choice| (choice.key, choice.options.value(choice.view))).collect();
                if !kept.contains(&loads) {
                    kept.truncate(MAX_STIRRED_LAPS - 1);
                    kept.push(loads);
                }
            }
            polling.newest = lap.iter().all(|choice| choice.view + 1 == choice.options.len());
            let open = lap.iter().rposition(|choice| choice.view + 1 < choice.options.len());
            polling.plan = lap
                .into_iter()
                .take(open.map_or(0, |last| last + 1))
                .map(|choice| (choice.options, choice.view))
                .collect();
            match polling.plan.last_mut() {
                Some((_, view)) => *view += 1,
                None => polling.swept = true,
            }
        }
        // What the lap loaded may linger in dead variables. Idle laps overwrite those, and nothing else.
        polling.settling = if changed { polling.settling + 1 } else { 0 };
        (polling.settling > MAX_SETTLING_LAPS).then_some(Answer::Learn(site, Lesson::Stateful))
    }

    fn erase(&mut self, from: usize) -> Vec<Choice> {
        let erased = self.path.split_off(from);
        for choice in &erased {
            self.places.get_mut(&choice.key).and_then(SmallVec::pop);
            self.streaks.entry(choice.key).and_modify(|streak| streak.length = streak.length.saturating_sub(1));
        }
        erased
    }

    /// Keeps the present lap as the loop's last. Returns the loop's site if that lap was only meant to settle it.
    fn leave_loop(&mut self) -> Option<SiteId> {
        let polling = self.polling.take()?;
        if polling.settling > 0 {
            return Some(polling.key.site);
        }
        self.path.get_mut(polling.head)?.wait = Some(Box::new(polling.waited));
        None
    }

    /// The core is about to have an effect, so its loads so far are final. Returns the site of a stateful loop.
    pub(crate) fn commit(&mut self) -> Option<SiteId> {
        let last = self.path.last()?.edge;
        let lesson = self.leave_loop();
        self.lineage = last;
        self.places.clear();
        self.committed.append(&mut self.path);
        lesson
    }

    /// Like `commit`, for the end of the execution.
    pub(crate) fn finish(&mut self) -> Option<SiteId> {
        self.drifted.extend(self.streaks.drain().filter_map(|(_, streak)| streak.drift));
        self.commit()
    }

    /// Whether the core is blocked although memory, as it now is, might let it go on. `newer` tells whether a load
    /// could see more than its view.
    pub(crate) fn is_held_back(&self, newer: impl Fn(&Choice) -> bool) -> bool {
        self.spinning.map_or(self.held_back, |start| self.path[start..].iter().any(newer))
    }

    /// What the loads that drift read.
    pub(crate) fn drifting(&self) -> impl Iterator<Item = Target> {
        self.streaks.values().filter_map(|streak| Some(streak.drift.as_ref()?.key.target))
    }

    /// The loads since the last effect.
    pub(crate) fn tentative(&self) -> &[Choice] {
        &self.path
    }
}
