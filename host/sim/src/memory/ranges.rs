//! A map from disjoint byte ranges to values, so that shadow state costs by the piece and not by the byte.

use std::collections::BTreeMap;
use std::ops::Range;

/// A value that may take over the range behind its own.
pub(crate) trait Merge: Clone {
    /// Whether `self`, now over `own`, also describes `next` over `own.end..end`. It may adapt itself to do so.
    fn merge(&mut self, own: Range<u64>, next: &Self, end: u64) -> bool;
}

#[derive(Clone, Debug)]
pub(crate) struct RangeMap<V> {
    /// By end: the first entry above an address is then the one that holds it.
    pieces: BTreeMap<u64, (u64, V)>,
}

impl<V> Default for RangeMap<V> {
    fn default() -> Self {
        Self { pieces: BTreeMap::new() }
    }
}

impl<V: Merge> RangeMap<V> {
    /// The pieces that overlap `range`, in order and cut to it.
    pub(crate) fn overlaps(&self, range: Range<u64>) -> impl Iterator<Item = (Range<u64>, &V)> {
        self.pieces
            .range(range.start + 1..)
            .take_while(move |(_, (start, _))| *start < range.end)
            .map(move |(&end, (start, value))| (range.start.max(*start)..range.end.min(end), value))
    }

    pub(crate) fn remove(&mut self, range: Range<u64>) {
        while let Some((&end, (start, value))) = self.pieces.range_mut(range.start + 1..).next() {
            if *start >= range.end {
                return;
            }
            let before = (*start < range.start).then(|| (*start, value.clone()));
            if end > range.end {
                *start = range.end;
            } else {
                self.pieces.remove(&end);
            }
            if let Some(before) = before {
                self.pieces.insert(range.start, before);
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
        let merged = self
            .pieces
            .get_mut(&range.start)
            .is_some_and(|(start, before)| before.merge(*start..range.start, &value, range.end));
        let piece = if merged { self.pieces.remove(&range.start) } else { None };
        self.pieces.insert(range.end, piece.unwrap_or((range.start, value)));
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
