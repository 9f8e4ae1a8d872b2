//! The data that one round of each collective moves. `ends` holds each rank's send and receive place.

use rayon::prelude::*;

use super::memory::{Place, RankMemory};
use super::rank::GRAIN;
use crate::Sum;
use crate::lanes::{Half, Lanes};

/// Which rows of the output a round of AllReduce carries, and how they are summed.
pub(super) struct Rows {
    pub(super) first: u64,
    pub(super) n: usize,
    pub(super) sum: Sum,
}

/// One rank's part of some rows. With no `send`, the round works in place.
struct Band<'a> {
    send: Option<&'a [Half]>,
    recv: &'a mut [Half],
}

pub(super) fn all_reduce(lanes: Lanes, memories: &mut [RankMemory<'_>], ends: &[(Place, Place)], rows: &Rows) {
    let (n, height) = (rows.n, GRAIN.div_ceil(rows.n));
    let mut bands: Vec<Vec<Band<'_>>> = Vec::new();
    for (memory, &(send, recv)) in memories.iter_mut().zip(ends) {
        let (send, recv) = if send == recv { (&[][..], memory.get_mut(recv)) } else { memory.pair(send, recv) };
        let (mut send, recv) = (send.as_chunks().0.chunks(height * n), recv.as_chunks_mut().0.chunks_mut(height * n));
        bands.resize_with(recv.len(), Vec::new);
        bands.iter_mut().zip(recv).for_each(|(ranks, recv)| ranks.push(Band { send: send.next(), recv }));
    }
    bands.into_par_iter().enumerate().for_each(|(band, mut ranks)| {
        let mut sums = vec![[0; 2]; ranks[0].recv.len()];
        let mut order: Vec<usize> = (0..ranks.len()).collect();
        for (row, sums) in sums.chunks_mut(n).enumerate() {
            if let Sum::Shuffled { seed } = rows.sum {
                shuffle(&mut order, seed, rows.first + (band * height + row) as u64);
            }
            let part = |rank: usize| &ranks[rank].send.unwrap_or(ranks[rank].recv)[row * n..][..n];
            sums.copy_from_slice(part(order[0]));
            order[1..].iter().for_each(|&rank| lanes.add(sums, part(rank)));
        }
        ranks.iter_mut().for_each(|rank| rank.recv.copy_from_slice(&sums));
    });
}

/// The order depends on the seed and the output's row alone, and so not on tiles or threads. The generator
/// (SplitMix64) is written out because a seed must mean the same in every release.
fn shuffle(order: &mut [usize], seed: u64, row: u64) {
    let mix = |state: u64| {
        let state = state.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let state = (state ^ state >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let state = (state ^ state >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        state ^ state >> 31
    };
    let mut state = mix(seed) ^ row;
    for rank in 0..order.len() {
        state = mix(state);
        order[rank] = rank;
        order.swap(rank, (state % (rank as u64 + 1)) as usize);
    }
}

/// A transposition of the ranks' blocks, which also works where send and receive place are one.
pub(super) fn all_to_all(memories: &mut [RankMemory<'_>], ends: &[(Place, Place)]) {
    memories.par_iter_mut().zip(ends).for_each(|(memory, &(send, recv))| memory.copy(send, recv));
    let count = ends.len();
    for rank in 1..count {
        let (lower, upper) = memories.split_at_mut(rank);
        for (peer, memory) in lower.iter_mut().enumerate() {
            let theirs = memory.get_mut(ends[peer].1.piece(rank, count));
            theirs.swap_with_slice(upper[0].get_mut(ends[rank].1.piece(peer, count)));
        }
    }
}

/// Rank 0 collects the blocks and the others copy its result, so that no buffer is needed in between.
pub(super) fn all_gather(memories: &mut [RankMemory<'_>], ends: &[(Place, Place)]) {
    let ((first, others), (send, recv)) = (memories.split_first_mut().expect("there is a rank"), ends[0]);
    first.copy(send, recv.piece(0, ends.len()));
    for (rank, memory) in (1..).zip(&*others) {
        first.get_mut(recv.piece(rank, ends.len())).copy_from_slice(memory.get(ends[rank].0));
    }
    let gathered = first.get(recv);
    others.par_iter_mut().zip(&ends[1..]).for_each(|(memory, end)| memory.get_mut(end.1).copy_from_slice(gathered));
}
