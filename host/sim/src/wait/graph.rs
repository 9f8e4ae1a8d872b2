//! The states that a core can reach before its next effect, each with the views in which it can be there.
//!
//! A state is run again only for views that are new to it, so a loop that only waits ends the search by itself.
//! Smaller views go first, and then shorter paths: paths that lead to one state then arrive before it is run.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Abort, Answer, Key, Leg, Manner, Stop, Subject};
use crate::digest::digest;
use crate::order::{Moment, Views};
use crate::sites::SiteId;

/// A loop whose state never repeats may find its flags unchanged for this many laps.
pub(crate) const IDLE_LAPS: u32 = 1024;
/// The same for a later loop, in the states that many laps of the earlier one leave. Else their numbers would multiply.
const FEW_LAPS: u32 = 4;
/// With every store in sight, a loop is taken to be stuck after this many laps more.
const LAST_LAPS: u32 = 64;
const MAX_LEGS: usize = 400_000;

pub(super) struct Node<S> {
    pub(super) stop: Stop,
    pub(super) state: Option<S>,
    digest: u64,
    /// All views in which the core can be here. At a look, also all later ones.
    pub(super) reached: Views,
    /// The arrivals that have not been run.
    pending: Vec<usize>,
    /// Where it goes when every store has landed.
    finally: Option<usize>,
    /// The first path that led here.
    pub(super) path: Path,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Path {
    parent: Option<usize>,
    pub(super) depth: u32,
    /// A digest of the values that it has read.
    pub(super) name: u64,
    looks: u32,
    /// How often it has been at this look before.
    laps: u32,
    pub(super) origin: Origin,
    /// The last look's set of candidates if it is told apart by them, and a digest of all such sets.
    set: Option<u64>,
    sets: u64,
}

/// What sets a state apart from the one that the execution goes on with.
#[derive(Clone, Copy, Default)]
pub(crate) struct Origin {
    /// The first look of the search in which they parted.
    pub(crate) site: Option<SiteId>,
    /// The first loop in which it has spent more than a few laps.
    long: Option<SiteId>,
}

impl Origin {
    pub(crate) fn or(self, site: SiteId) -> Self {
        Self { site: self.site.or(Some(site)), ..self }
    }
}

/// The views that a search tries.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    All,
    /// That of all stores that have been made. It tells cheaply whether the core should sleep on.
    Newest,
    Only(Views),
}

/// A leg that brought new views to a node.
struct Arrival {
    /// The node and the arrivals there that it continues.
    from: Option<(usize, Vec<usize>)>,
    node: usize,
    views: Views,
}

/// One way through the graph: each look with the candidates that it sees, the last look first.
pub(crate) type Route = Vec<(Key, Vec<Moment>)>;

pub(crate) struct Graph<S: Subject> {
    pub(super) nodes: Vec<Node<S::State>>,
    places: FxHashMap<u64, usize>,
    arrivals: Vec<Arrival>,
    legs: Vec<(Option<usize>, usize, Vec<S::Note>)>,
    queue: BinaryHeap<Reverse<(u32, u32, usize)>>,
    scope: Scope,
    /// The first node of each look.
    keys: FxHashMap<Key, usize>,
    repeated: FxHashSet<SiteId>,
    /// Whether some state is reached after different numbers of looks.
    varies: bool,
    /// The legs that have led to a known node.
    joins: Vec<(Option<usize>, usize)>,
    /// A loop that was not followed to its end.
    pub(crate) cut: Option<SiteId>,
}

impl<S: Subject> Graph<S> {
    pub(crate) fn new(scope: Scope, cut: Option<SiteId>) -> Self {
        Self {
            nodes: Vec::new(),
            places: FxHashMap::default(),
            arrivals: Vec::new(),
            legs: Vec::new(),
            queue: BinaryHeap::new(),
            scope,
            keys: FxHashMap::default(),
            repeated: FxHashSet::default(),
            varies: false,
            joins: Vec::new(),
            cut,
        }
    }

    /// Adds a state to start from: the one in which the subject has just stopped.
    pub(crate) fn start(&mut self, subject: &mut S, leg: Leg<S::Note>, views: Views, origin: Origin) {
        self.arrive(subject, None, Path { origin, ..Path::default() }, leg, views);
    }

    /// Runs every state with every view that has reached it.
    pub(crate) fn search(&mut self, subject: &mut S) -> Result<(), Abort> {
        while let Some(Reverse((.., node))) = self.queue.pop() {
            let arrivals = std::mem::take(&mut self.nodes[node].pending);
            if !arrivals.is_empty() {
                self.expand(subject, node, arrivals)?;
            }
        }
        if Views::are_exhausted() { Err(Abort::TooLarge) } else { Ok(()) }
    }

    fn expand(&mut self, subject: &mut S, node: usize, arrivals: Vec<usize>) -> Result<(), Abort> {
        let views = arrivals.iter().fold(Views::NONE, |views, &arrival| views.or(self.arrivals[arrival].views));
        let Node { stop, state: Some(state), path, .. } = &self.nodes[node] else { return Ok(()) };
        let (stop, state, mut path) = (stop.clone(), state.clone(), *path);
        (path.parent, path.depth, path.set) = (Some(node), path.depth + 1, None);
        let follow = |this: &mut Self, subject: &mut S, answer: Answer, views, value: u64, set: Option<u64>| {
            if this.legs.len() >= MAX_LEGS || Views::are_exhausted() {
                return Err(Abort::TooLarge);
            }
            let mut next = Path { name: digest((path.name, value, set)), set, ..path };
            next.looks += u32::from(!matches!(answer, Answer::Alternative(_)));
            if let Some(set) = set.filter(|_| this.ancestors(&next).all(|node| this.nodes[node].path.set != set)) {
                next.sets = next.sets.wrapping_add(set);
            }
            let leg = subject.run(&state, answer, views)?;
            this.arrive(subject, Some((node, arrivals.clone())), next, leg, views);
            Ok(())
        };
        match stop {
            Stop::Question(alternatives) => {
                for (place, (wanted, value)) in
                    alternatives.into_iter().enumerate().filter(|(_, (w, _))| w.meets(views))
                {
                    follow(self, subject, Answer::Alternative(place), views.and(wanted), value, None)?;
                }
            }
            Stop::Look { key, mut manner, is_ordered } => {
                let look = subject.look(&state)?;
                let mut views = subject.stores().at(&look, views, is_ordered);
                let stores = subject.stores();
                let seeing = |views: Views, wanted: &dyn Fn(u32) -> bool| {
                    look.stores.iter().fold(views, |views, &store| views.and(Views::where_all([store], wanted(store))))
                };
                match self.scope {
                    Scope::All => {}
                    Scope::Newest => (views, manner) = (seeing(views, &|store| stores[store].is_made), Manner::ByValue),
                    Scope::Only(scope) => (views, manner) = (views.and(scope), Manner::ByValue),
                }
                if self.scope != Scope::Newest && path.laps >= self.patience(&path, key) {
                    self.cut.get_or_insert(key.site);
                    views = seeing(views, &|_| true);
                }
                if manner == Manner::Together && !look.parts.is_empty() {
                    return follow(self, subject, Answer::Together(&look), views, 0, None);
                }
                let values = if manner == Manner::BySet { look.sets(views) } else { look.values(views) };
                for (views, value) in values.ok_or(Abort::TooLarge)? {
                    let seen = || digest((key, look.seen(&views.smallest().unwrap_or_default()), &value));
                    let set = (manner == Manner::BySet).then(seen);
                    // Without alternatives, an earlier execution may have given this value `Together`.
                    let name = if manner == Manner::Together { 0 } else { digest(&value) };
                    follow(self, subject, Answer::Value(&value), views, name, set)?;
                }
            }
            Stop::Effect(_) | Stop::Stuck => {}
        }
        Ok(())
    }

    fn patience(&self, path: &Path, key: Key) -> u32 {
        let is_later = self.cut.is_some() && path.origin.long.is_some_and(|long| long != key.site);
        if is_later || self.scope == Scope::Newest { FEW_LAPS } else { IDLE_LAPS }
    }

    fn ancestors(&self, path: &Path) -> impl Iterator<Item = usize> {
        std::iter::successors(path.parent, |&node| self.nodes[node].path.parent)
    }

    fn arrive(
        &mut self,
        subject: &mut S,
        from: Option<(usize, Vec<usize>)>,
        mut path: Path,
        leg: Leg<S::Note>,
        views: Views,
    ) {
        let Leg { mut stop, digest: state, notes } = leg;
        // Laps that lead back to a state only add sets, and each set is one more way for looks to contradict each other.
        let covers = |&node: &usize| {
            let own = &self.nodes[node];
            own.digest == state && matches!(own.stop, Stop::Look { .. }) && views.minus(own.reached) == Views::NONE
        };
        let earlier = (path.sets != 0).then(|| self.ancestors(&path).find(covers)).flatten();
        let node =
            earlier.unwrap_or_else(|| *self.places.entry(state.wrapping_add(path.sets)).or_insert(self.nodes.len()));
        if let Stop::Look { key, .. } = stop {
            let is_same =
                |&node: &usize| matches!(self.nodes[node].stop, Stop::Look { key: other, .. } if other == key);
            let before = self.keys.contains_key(&key).then(|| self.ancestors(&path).find(is_same)).flatten();
            self.keys.entry(key).or_insert(node);
            path.laps = before.map_or(0, |node| self.nodes[node].path.laps + 1);
            path.origin.long = path.origin.long.or((path.laps > FEW_LAPS).then_some(key.site));
            self.repeated.extend(before.map(|_| key.site));
            if path.laps >= self.patience(&path, key) + LAST_LAPS {
                stop = Stop::Stuck;
            }
        }
        match self.nodes.get(node) {
            Some(known) => {
                self.varies |= path.laps > 0 && known.path.looks != path.looks;
                self.joins.push((path.parent, node));
            }
            None => {
                let (digest, state, reached) = (state, subject.save(), Views::NONE);
                self.nodes.push(Node { stop, state, digest, reached, pending: Vec::new(), finally: None, path });
            }
        }
        let parent = from.as_ref().map(|(parent, _)| *parent);
        self.legs.push((parent, node, notes));
        if let Some(parent) = parent.filter(|_| views.holds(|_| true)) {
            self.nodes[parent].finally = Some(node);
        }
        let Node { stop, reached, pending, path, .. } = &mut self.nodes[node];
        let fresh = views.minus(*reached);
        if fresh == Views::NONE {
            return;
        }
        *reached = reached.or(if matches!(stop, Stop::Look { .. }) { fresh.or_later() } else { fresh });
        pending.push(self.arrivals.len());
        self.arrivals.push(Arrival { from, node, views: fresh });
        self.queue.push(Reverse((fresh.fewest(), path.depth, node)));
    }

    /// The nodes from which the core never gets on, when every store has landed: one of each cycle.
    pub(super) fn stuck(&self) -> Vec<usize> {
        let (mut walks, mut stuck) = (vec![usize::MAX; self.nodes.len()], Vec::new());
        for start in 0..self.nodes.len() {
            let mut at = Some(start);
            while let Some(node) = at.filter(|&node| walks[node] == usize::MAX) {
                (walks[node], at) = (start, self.nodes[node].finally);
            }
            let cycle =
                std::iter::successors(at.filter(|&node| walks[node] == start), |&node| self.nodes[node].finally);
            stuck.extend({ cycle }.find(|&node| matches!(self.nodes[node].stop, Stop::Look { .. })));
        }
        stuck.extend((0..self.nodes.len()).filter(|&node| matches!(self.nodes[node].stop, Stop::Stuck)));
        stuck
    }

    /// A way to a node that sees no other stores than these. It starts from the first state if any such way does.
    pub(crate) fn route(&self, subject: &mut S, node: usize, stores: &[u32]) -> Result<Route, Abort> {
        let (mut route, mut wanted) = (Route::default(), subject.stores().within(stores));
        let mut arrivals: Vec<_> =
            (0..self.arrivals.len()).filter(|&place| self.arrivals[place].node == node).collect();
        loop {
            let found =
                |&place: &usize| Some((&self.arrivals[place], self.arrivals[place].views.and(wanted).smallest()?));
            let (arrival, view) = arrivals.iter().find_map(found).ok_or(Abort::TooLarge)?;
            let Some((parent, earlier)) = &arrival.from else { break };
            wanted = subject.stores().within(&view);
            if let Node { stop: Stop::Look { key, is_ordered, .. }, state: Some(state), .. } = &self.nodes[*parent] {
                route.push((*key, subject.look(state)?.seen(&view)));
                let all = earlier.iter().fold(Views::NONE, |views, &place| views.or(self.arrivals[place].views));
                let closed = is_ordered.then(|| subject.stores().after(all).and(wanted).smallest()).flatten();
                wanted = subject.stores().within(&closed.unwrap_or(view));
            } else {
                wanted = wanted.and(Views::where_all(view, true));
            }
            arrivals.clone_from(earlier);
        }
        Ok(route)
    }

    /// The notes of all legs that can lead to one of these nodes.
    pub(crate) fn take_notes(&mut self, ends: &[usize]) -> Vec<S::Note> {
        if self.legs.iter().all(|(.., notes)| notes.is_empty()) {
            return Vec::new();
        }
        let mut parents = vec![Vec::new(); self.nodes.len()];
        self.legs.iter().for_each(|&(from, to, _)| parents[to].extend(from));
        let (mut leads, mut open) = (vec![false; self.nodes.len()], ends.to_vec());
        while let Some(node) = open.pop() {
            if !std::mem::replace(&mut leads[node], true) {
                open.extend(&parents[node]);
            }
        }
        self.legs.drain(..).filter(|(_, to, _)| leads[*to]).flat_map(|(.., notes)| notes).collect()
    }

    /// Every look that the core can make, with a state in which it does.
    pub(crate) fn looks(&self) -> Vec<(Key, Option<S::State>)> {
        let mut looks: Vec<_> = self.keys.iter().collect();
        looks.sort_by_key(|(_, node)| **node);
        looks.into_iter().map(|(key, &node)| (*key, self.nodes[node].state.clone())).collect()
    }

    /// Whether a look here is repeated for as long as its values, or those of others, say.
    pub(crate) fn polls(&self, site: SiteId) -> bool {
        if !self.repeats(site) {
            return false;
        }
        // Only its own looks count: two loads in a row are no poll for standing behind one.
        let mut looks = Vec::with_capacity(self.nodes.len());
        let after = |looks: &[u32], parent: Option<usize>| {
            let is_here = |node: usize| matches!(self.nodes[node].stop, Stop::Look { key, .. } if key.site == site);
            parent.map_or(0, |parent| looks[parent] + u32::from(is_here(parent)))
        };
        for node in &self.nodes {
            looks.push(after(&looks, node.path.parent));
        }
        let mut ends = self.nodes.iter().zip(&looks).filter(|(node, _)| matches!(node.stop, Stop::Effect(_)));
        self.nodes.iter().any(|node| matches!(node.stop, Stop::Stuck))
            || self.varies && self.joins.iter().any(|&(parent, node)| after(&looks, parent) != looks[node])
            || ends.next().is_some_and(|(_, first)| ends.any(|(_, looks)| looks != first))
    }

    pub(crate) fn most_looks(&self) -> u32 {
        self.nodes.iter().map(|node| node.path.looks).max().unwrap_or(0)
    }

    pub(crate) fn has_way_out(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node.stop, Stop::Effect(_)))
    }

    /// Whether the search has left a loop here, with every store in sight and no state repeated.
    pub(crate) fn gives_up(&self, node: usize) -> bool {
        matches!(self.nodes[node].stop, Stop::Stuck)
    }

    pub(crate) fn repeats(&self, site: SiteId) -> bool {
        self.repeated.contains(&site)
    }

    pub(crate) fn state(&self, node: usize) -> Option<&S::State> {
        self.nodes[node].state.as_ref()
    }
}
