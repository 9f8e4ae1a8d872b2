//! Chooses the way in which an execution leaves a wait, and finds the states that this way stands for.
//!
//! Of two ways to the same effect, the one that has seen fewer stores has fewer orderings, and so fails whenever the other
//! does. Only their states may differ. So the execution takes a way with a smallest view, and the other states follow it
//! as *variants* until they become equal to its own. A variant that does something else has *diverged*.

use rustc_hash::FxHashMap;

use super::{Effect, Graph, Origin, Stop, Stores, Subject};
use crate::digest::digest;
use crate::order::Views;

/// A way out that needs an execution of its own.
pub(crate) struct Way {
    /// The same in every execution.
    pub(crate) name: u64,
    pub(crate) node: usize,
    /// Its smallest view.
    pub(crate) stores: Vec<u32>,
    /// `None` if the core gets stuck.
    pub(crate) effect: Option<Effect>,
}

/// Nodes that one execution can stand for, with the views in which the execution's own state reaches each.
struct Group {
    effect: Option<Effect>,
    name: u64,
    nodes: Vec<(usize, Views)>,
}

/// Where the execution's own state can get. They are taken before variants join the graph.
pub(crate) struct Exits {
    groups: Vec<Group>,
    /// Whether different states get different executions.
    split: bool,
}

impl Exits {
    pub(crate) fn new<S: Subject>(graph: &Graph<S>, stores: &Stores, split: bool) -> Self {
        let (mut groups, mut places) = (Vec::<Group>::new(), FxHashMap::default());
        for (node, effect) in ends(graph) {
            let own = &graph.nodes[node];
            let is_apart = split || effect.is_some_and(|effect| effect.state.is_some());
            let place = *places.entry((effect, is_apart.then_some(node))).or_insert(groups.len());
            if place == groups.len() {
                let name = digest((effect.map(|effect| effect.name), is_apart.then_some(own.path.name)));
                groups.push(Group { effect, name, nodes: Vec::new() });
            }
            groups[place].nodes.push((node, stores.after(own.reached)));
        }
        // Stale values come first, since they are the likeliest to show a fault.
        groups.sort_by_cached_key(|group| (group.views().fewest(), group.name));
        Self { groups, split }
    }

    pub(crate) fn can_get_stuck(&self) -> bool {
        self.groups.iter().any(|group| group.effect.is_none())
    }

    /// The first way that is not `tried` and needs only stores that have been made, and whether there is any other
    /// that is not tried. A core gets stuck only as a `last_resort`.
    pub(crate) fn choose(
        &self,
        stores: &Stores,
        last_resort: bool,
        tried: impl Fn(u64) -> bool,
    ) -> Option<(Way, bool)> {
        let (made, mut chosen, mut is_open) = (stores.made(), None, false);
        for group in &self.groups {
            let mut rest = group.views();
            while let Some(view) = rest.and(made).smallest().or_else(|| rest.smallest()) {
                rest = rest.minus(Views::where_all(view.iter().copied(), true));
                let name = digest((group.name, stores.name(&view)));
                if tried(name) {
                    continue;
                }
                let is_ready =
                    view.iter().all(|&store| stores[store].is_made) && (last_resort || group.effect.is_some());
                if chosen.is_some() || !is_ready {
                    is_open = true;
                    break;
                }
                let holds = |(_, views): &&(usize, Views)| views.holds(|store| view.binary_search(&store).is_ok());
                let node = group.nodes.iter().find(holds)?.0;
                chosen = Some(Way { name, node, stores: view, effect: group.effect });
            }
            if is_open && chosen.is_some() {
                break;
            }
        }
        Some((chosen?, is_open))
    }

    /// A variant that can do something for which no way of the execution's own state stands.
    pub(crate) fn missed<S: Subject>(&self, graph: &Graph<S>, stores: &Stores) -> Option<Origin> {
        let mut own = FxHashMap::default();
        for group in &self.groups {
            let views = own.entry(group.effect).or_insert(Views::NONE);
            *views = views.or(group.views());
        }
        let is_missed = |&(node, effect): &(usize, _)| {
            stores.after(graph.nodes[node].reached).minus(*own.get(&effect).unwrap_or(&Views::NONE)) != Views::NONE
        };
        ends(graph).find(is_missed).map(|(node, _)| graph.nodes[node].path.origin)
    }

    /// The nodes for which a way stands, with their views. Its own is among them.
    pub(crate) fn covered<S: Subject>(
        &self,
        graph: &Graph<S>,
        stores: &Stores,
        way: &Way,
    ) -> Vec<(usize, Views, Origin)> {
        let later = Views::where_all(way.stores.iter().copied(), true);
        let groups = self.groups.iter().filter(|_| self.split);
        let apart: FxHashMap<_, _> = groups.flat_map(|group| &group.nodes).copied().collect();
        let covered = |(node, _)| {
            let own: &super::graph::Node<_> = &graph.nodes[node];
            let elsewhere = apart.get(&node).filter(|_| node != way.node).unwrap_or(&Views::NONE);
            let views = stores.after(own.reached).minus(*elsewhere).and(later);
            (views != Views::NONE).then_some((node, views, own.path.origin))
        };
        ends(graph).filter(|(_, effect)| *effect == way.effect).filter_map(covered).collect()
    }
}

impl Group {
    fn views(&self) -> Views {
        self.nodes.iter().fold(Views::NONE, |all, (_, views)| all.or(*views))
    }
}

fn ends<S: Subject>(graph: &Graph<S>) -> impl Iterator<Item = (usize, Option<Effect>)> {
    let effects = graph.nodes.iter().enumerate().filter_map(|(place, node)| match node.stop {
        Stop::Effect(effect) => Some((place, Some(effect))),
        _ => None,
    });
    effects.chain(graph.stuck().into_iter().map(|node| (node, None)))
}
