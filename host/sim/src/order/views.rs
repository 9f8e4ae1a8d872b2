//! Sets of views, as reduced ordered decision diagrams with one variable for each store.
//!
//! "Any 20 of these 64 flags" has 10^16 views and 900 nodes. All diagrams of a thread share their nodes and the
//! results of their operations, so the thousandth core that adds up its flags finds the first one's work done.

use std::cell::RefCell;
use std::hash::Hash;

use rustc_hash::FxHashMap;

/// Past this many nodes, a new execution starts with none.
const KEPT_NODES: usize = 1 << 20;
/// What one search may add to the nodes and results.
const SEARCH_ENTRIES: usize = 4 << 20;

/// A set of views. A view says of each store whether it has landed. Equal sets have equal handles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Views(u32);

/// Later stores stand nearer to the root, so that to add a condition on a new one costs one node.
#[derive(Clone, Copy)]
struct Node {
    /// The store's number plus one; 0 for a leaf.
    level: u32,
    without: Views,
    with: Views,
    /// The stores in its smallest view.
    fewest: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    And,
    Or,
    Minus,
    Later,
}

struct Diagram {
    nodes: Vec<Node>,
    unique: FxHashMap<(u32, Views, Views), Views>,
    results: FxHashMap<(Operation, Views, Views), Views>,
    /// With this many results, the diagram is full, and its operations give nonsense.
    limit: usize,
}

thread_local! {
    static DIAGRAM: RefCell<Diagram> = RefCell::new(Diagram::new());
}

impl Diagram {
    fn new() -> Self {
        let leaf = |fewest| Node { level: 0, without: Views::NONE, with: Views::NONE, fewest };
        let nodes = vec![leaf(u32::MAX), leaf(0)];
        Self { nodes, unique: FxHashMap::default(), results: FxHashMap::default(), limit: SEARCH_ENTRIES }
    }

    fn node(&self, views: Views) -> Node {
        self.nodes[views.0 as usize]
    }

    fn make(&mut self, level: u32, without: Views, with: Views) -> Views {
        if without == with {
            return with;
        }
        let fewest = self.node(without).fewest.min(self.node(with).fewest.saturating_add(1));
        *self.unique.entry((level, without, with)).or_insert_with(|| {
            self.nodes.push(Node { level, without, with, fewest });
            Views(self.nodes.len() as u32 - 1)
        })
    }

    fn apply(&mut self, operation: Operation, a: Views, b: Views) -> Views {
        use Operation::*;
        match (operation, a, b) {
            (Later, Views::NONE | Views::ALL, _) => return a,
            (And, Views::NONE, _) | (And, _, Views::ALL) | (Or, Views::ALL, _) | (Or | Minus, _, Views::NONE) => {
                return a;
            }
            (And, _, Views::NONE) | (And, Views::ALL, _) | (Or, _, Views::ALL) | (Or, Views::NONE, _) => return b,
            (And | Or, ..) if a == b => return a,
            (Minus, ..) if a == b || a == Views::NONE || b == Views::ALL => return Views::NONE,
            _ => {}
        }
        if let Some(&known) = self.results.get(&(operation, a, b)) {
            return known;
        }
        if self.results.len() >= self.limit {
            return Views::NONE;
        }
        let level = self.node(a).level.max(self.node(b).level);
        let [a_halves, b_halves] = [a, b].map(|views| match self.node(views) {
            node if node.level == level => (node.without, node.with),
            _ => (views, views),
        });
        let without = self.apply(operation, a_halves.0, b_halves.0);
        let mut with = self.apply(operation, a_halves.1, b_halves.1);
        if operation == Later {
            with = self.apply(Or, with, without);
        }
        let result = self.make(level, without, with);
        if self.results.len() < self.limit {
            self.results.insert((operation, a, b), result);
        }
        result
    }
}

impl Views {
    /// The empty set.
    pub const NONE: Self = Self(0);
    /// Every view.
    pub const ALL: Self = Self(1);

    fn apply(self, operation: Operation, other: Self) -> Self {
        DIAGRAM.with_borrow_mut(|diagram| diagram.apply(operation, self, other))
    }

    fn node(self) -> Node {
        DIAGRAM.with_borrow(|diagram| diagram.node(self))
    }

    /// The intersection.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        self.apply(Operation::And, other)
    }

    /// The union.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        self.apply(Operation::Or, other)
    }

    /// Whether the two have a view in common.
    pub fn meets(self, other: Self) -> bool {
        self.and(other) != Self::NONE
    }

    /// A store that decides whether a view is in the set, unless all views are or none.
    pub fn some_store(self) -> Option<u32> {
        self.node().level.checked_sub(1)
    }

    /// Gives each value once, with all the views that lead to it. Values that no view gives are left out.
    pub fn by_value<T: Clone + Eq + Hash>(values: impl IntoIterator<Item = (Self, T)>) -> Vec<(Self, T)> {
        let (mut joined, mut places) = (Vec::<(Self, T)>::new(), FxHashMap::default());
        for (views, value) in values.into_iter().filter(|(views, _)| *views != Self::NONE) {
            let place = *places.entry(value.clone()).or_insert(joined.len());
            match joined.get_mut(place) {
                Some((known, _)) => *known = known.or(views),
                None => joined.push((views, value)),
            }
        }
        joined
    }

    pub(crate) fn minus(self, other: Self) -> Self {
        self.apply(Operation::Minus, other)
    }

    /// These views, and all that they can become as more stores land.
    pub(crate) fn or_later(self) -> Self {
        self.apply(Operation::Later, Self::NONE)
    }

    /// The views in which all of these stores, in ascending order, have landed; or in which none has.
    pub(crate) fn where_all(stores: impl IntoIterator<Item = u32>, landed: bool) -> Self {
        stores.into_iter().fold(Self::ALL, |rest, store| {
            let (without, with) = if landed { (Self::NONE, rest) } else { (rest, Self::NONE) };
            DIAGRAM.with_borrow_mut(|diagram| diagram.make(store + 1, without, with))
        })
    }

    pub(crate) fn with(store: u32) -> Self {
        Self::where_all([store], true)
    }

    /// The number of stores in the smallest view.
    pub(crate) fn fewest(self) -> u32 {
        self.node().fewest
    }

    /// The stores of a smallest view, in ascending order.
    pub(crate) fn smallest(self) -> Option<Vec<u32>> {
        let (mut stores, mut node) = (Vec::new(), self.node());
        while node.level > 0 {
            let is_needed = node.without.fewest() > node.fewest;
            stores.extend(is_needed.then_some(node.level - 1));
            node = if is_needed { node.with } else { node.without }.node();
        }
        stores.reverse();
        (self != Self::NONE).then_some(stores)
    }

    /// Whether the set holds the view in which just these stores have landed.
    pub(crate) fn holds(mut self, landed: impl Fn(u32) -> bool) -> bool {
        while let Node { level: level @ 1.., without, with, .. } = self.node() {
            self = if landed(level - 1) { with } else { without };
        }
        self == Self::ALL
    }

    /// Gives a new search its share of memory.
    pub(crate) fn begin_search() {
        DIAGRAM.with_borrow_mut(|diagram| {
            if diagram.results.len() >= diagram.limit.min(2 * SEARCH_ENTRIES) {
                diagram.results = FxHashMap::default();
            }
            diagram.limit = diagram.results.len() + SEARCH_ENTRIES;
        });
    }

    /// Whether the search has used up its share, so that the sets made since mean nothing.
    pub(crate) fn are_exhausted() -> bool {
        DIAGRAM.with_borrow(|diagram| diagram.results.len() >= diagram.limit)
    }

    /// May void every handle.
    pub(crate) fn begin_execution() {
        DIAGRAM.with_borrow_mut(|diagram| {
            if diagram.nodes.len() > KEPT_NODES {
                *diagram = Diagram::new();
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STORES: u32 = 6;

    /// Bit `n` stands for the view whose stores are the bits of `n`.
    fn table(views: Views) -> u64 {
        (0..64).map(|view| u64::from(views.holds(|store| view >> store & 1 == 1)) << view).sum()
    }

    #[test]
    fn diagrams_agree_with_truth_tables() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut sets: Vec<_> =
            (0..STORES).flat_map(|store| [Views::with(store), Views::where_all([store], false)]).collect();
        for _ in 0..3000 {
            let [a, b] = [0; 2].map(|_| sets[rng.usize(..sets.len())]);
            let later =
                |view: u64| u64::from((0..64).any(|part| part & !view == 0 && table(a) >> part & 1 == 1)) << view;
            let (made, wanted) = match rng.u8(..7) {
                0 | 1 => (a.and(b), table(a) & table(b)),
                2..5 => (a.or(b), table(a) | table(b)),
                5 => (a.minus(b), table(a) & !table(b)),
                _ => (a.or_later(), (0..64).map(later).sum()),
            };
            assert_eq!(table(made), wanted);
            let fewest = (0..64u32).filter(|view| wanted >> view & 1 == 1).map(u32::count_ones).min();
            assert_eq!(made.smallest().map(|stores| stores.len() as u32), fewest);
            assert!(made.smallest().is_none_or(|stores| made.holds(|store| stores.contains(&store))));
            if !matches!(made, Views::NONE | Views::ALL) && !sets.contains(&made) {
                assert!(sets.iter().all(|&other| table(other) != wanted), "equal sets have one handle");
                sets.extend((sets.len() < 200).then_some(made));
            }
        }
    }
}
