//! A map from disjoint byte ranges to values, so that shadow state costs by the piece and not by the byte.

use std::ops::Range;

/// A value that may take over the range behind its own.
pub(crate) trait Merge: Clone {
    /// Whether `self`, now over `own`, also describes `next` over `own.end..end`. It may adapt itself to do so.
    fn merge(&mut self, own: Range<u64>, next: &Self, end: u64) -> bool;
}

/// A leaf is split when it has this many.
const LEAF_PIECES: usize = if cfg!(test) { 4 } else { 64 };

#[derive(Clone, Debug)]
struct Piece<V> {
    start: u64,
    end: u64,
    value: V,
}

/// Sorted leaves rather than a search tree, because the commonest change, a loop moving the border between two
/// pieces, can then be made in place.
#[derive(Clone, Debug)]
pub(crate) struct RangeMap<V> {
    /// None is empty.
    leaves: Vec<Vec<Piece<V>>>,
}

impl<V> Default for RangeMap<V> {
    fn default() -> Self {
        Self { leaves: Vec::new() }
    }
}

impl<V: Merge> RangeMap<V> {
    /// The leaf and index of the first piece that ends above `address`, or else of the place behind the last.
    #[inline]
    fn seek(&self, address: u64) -> (usize, usize) {
        let Some((_, earlier)) = self.leaves.split_last() else { return (0, 0) };
        let leaf = earlier.partition_point(|leaf| leaf.last().is_some_and(|last| last.end <= address));
        (leaf, self.leaves[leaf].partition_point(|piece| piece.end <= address))
    }

    /// The pieces that overlap `range`, in order and cut to it.
    #[inline]
    pub(crate) fn overlaps(&self, range: Range<u64>) -> impl Iterator<Item = (Range<u64>, &V)> {
        let (mut leaf, mut index) = self.seek(range.start);
        std::iter::from_fn(move || {
            let pieces = self.leaves.get(leaf)?;
            let piece = pieces.get(index).filter(|piece| piece.start < range.end)?;
            (leaf, index) = if index + 1 == pieces.len() { (leaf + 1, 0) } else { (leaf, index + 1) };
            Some((range.start.max(piece.start)..range.end.min(piece.end), &piece.value))
        })
    }

    pub(crate) fn remove(&mut self, range: Range<u64>) {
        while !range.is_empty() {
            let (leaf, index) = self.seek(range.start);
            let Some(pieces) = self.leaves.get_mut(leaf) else { return };
            let Some(piece) = pieces.get_mut(index).filter(|piece| piece.start < range.end) else { return };
            let end = piece.end;
            match (piece.start < range.start, end > range.end) {
                (true, true) => {
                    let rest = Piece { start: range.end, end, value: piece.value.clone() };
                    piece.end = range.start;
                    self.put(leaf, index + 1, rest);
                }
                (true, false) => piece.end = range.start,
                (false, true) => piece.start = range.end,
                (false, false) if pieces.len() == 1 => drop(self.leaves.remove(leaf)),
                (false, false) => drop(pieces.remove(index)),
            }
            if end >= range.end {
                return;
            }
        }
    }

    pub(crate) fn insert(&mut self, range: Range<u64>, value: V) {
        if range.is_empty() {
            return;
        }
        self.remove(range.clone());
        let (leaf, index) = self.seek(range.start);
        let before = match index.checked_sub(1) {
            Some(index) => self.leaves[leaf].get_mut(index),
            None => leaf.checked_sub(1).and_then(|leaf| self.leaves[leaf].last_mut()),
        };
        if let Some(before) = before.filter(|before| before.end == range.start)
            && before.value.merge(before.start..before.end, &value, range.end)
        {
            before.end = range.end;
            return;
        }
        self.put(leaf, index, Piece { start: range.start, end: range.end, value });
    }

    fn put(&mut self, leaf: usize, index: usize, piece: Piece<V>) {
        let Some(pieces) = self.leaves.get_mut(leaf) else { return self.leaves.push(vec![piece]) };
        pieces.insert(index, piece);
        if pieces.len() >= LEAF_PIECES {
            let upper = pieces.split_off(pieces.len() / 2);
            // Most leaves never grow again.
            pieces.shrink_to_fit();
            self.leaves.insert(leaf + 1, upper);
        }
    }

    /// Replaces each piece and each gap of `range` by what `change` makes of it.
    pub(crate) fn update(&mut self, range: Range<u64>, mut change: impl FnMut(Range<u64>, Option<&V>) -> V) {
        let mut at = range.start;
        while at < range.end {
            let (end, old) = match self.overlaps(at..range.end).next() {
                Some((piece, value)) if piece.start == at => (piece.end, Some(value)),
                Some((piece, _)) => (piece.start, None),
                None => (range.end, None),
            };
            let value = change(at..end, old);
            self.insert(at..end, value);
            at = end;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Merge for u8 {
        fn merge(&mut self, _: Range<u64>, next: &u8, _: u64) -> bool {
            self == next
        }
    }

    #[test]
    fn agrees_with_a_value_per_byte() {
        for seed in 0..300 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (mut map, mut plain) = (RangeMap::<u8>::default(), [None; 48]);
            for _ in 0..60 {
                let start = rng.usize(..47);
                let end = rng.usize(start + 1..=48);
                let (range, value) = (start as u64..end as u64, rng.u8(..3));
                match rng.u8(..3) {
                    0 => (map.insert(range, value), plain[start..end].fill(Some(value))),
                    1 => (map.remove(range), plain[start..end].fill(None)),
                    _ => (
                        map.update(range, |_, old| old.map_or(0, |v| (v + 1) % 3)),
                        plain[start..end].iter_mut().for_each(|v| *v = Some(v.map_or(0, |v| (v + 1) % 3))),
                    ),
                };
                let mut seen = [None; 48];
                map.overlaps(0..48)
                    .for_each(|(piece, &v)| seen[piece.start as usize..piece.end as usize].fill(Some(v)));
                assert_eq!(seen, plain, "seed {seed}");
            }
        }
    }
}
