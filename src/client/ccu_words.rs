//! The argument words of a CCU round. As in the vendor's client, all arithmetic wraps.

use core::num::Wrapping;

use super::Client;
use crate::{
    DataType, Memory, Op,
    layout::{
        at,
        ccu::{MAX_BLOCK_BYTES, Record, VENDOR_SIZES, arrays, row},
        context,
    },
    memory::Words,
};

type Word = Wrapping<u64>;

const ZERO: Word = Wrapping(0);

impl Client {
    /// Fills the next slot with round `turn` of `handle`, counted from 0.
    pub(super) fn write_words(&mut self, memory: &mut impl Memory, handle: u8, turn: u16) {
        let ring = self.context.ring();
        let record = Record::read(memory, ring.record(handle));
        let Some(op) = Op::from_raw(record.op) else { return };
        let size = self.element_size(record.data_type);
        let output_size = if self.lenient { size } else { self.element_size(record.output_type) };
        let (rank, turn, count) = (Wrapping(self.context.rank.into()), Wrapping(turn.into()), Wrapping(record.count));
        let block = count * size;
        let pitch = if record.stride == 0 { block } else { Wrapping(record.stride) * size };
        let window = Wrapping(memory.u64(at(self.context.address, context::ccu::WINDOWS_OUT)));
        let [stale_5, stale_6] = self.ring.stale.map(Wrapping);

        let mut slot = Slot { memory, address: ring.words(self.ring.head), next: 0, stale: self.ring.stale };
        slot.push(&[Wrapping(record.first_word())]);
        slot.push(&match op {
            Op::AlltoAllvWrite => [record.send, record.sizes].map(Wrapping),
            _ => [Wrapping(record.send) + turn * block, Wrapping(record.recv) + turn * count * output_size],
        });
        match op {
            Op::AllGather => slot.push(&[rank * pitch, block]).copy(block),
            Op::AlltoAll => slot.push(&[block, pitch, ZERO, rank * pitch]).copy(block),
            Op::ReduceScatter => {
                slot.push(&[window, rank * pitch, stale_5, stale_6, block, Wrapping(u64::MAX - 1)]).reduce(block)
            }
            Op::AllReduce => {
                let ranks = u64::from(self.context.ranks.max(1));
                let each = record.count.div_ceil(ranks);
                let (slice, full) = (Wrapping(each) * size, record.count.checked_div(each).unwrap_or(0));
                let last_rank = Wrapping(ranks - 1);
                let rest = block - slice * if full == ranks { last_rank } else { Wrapping(full) };
                let own = if rank == last_rank { block - last_rank * slice } else { slice };
                let filled = if rank.0 < full { slice } else { rest };
                slot.push(&[window, rank * own, rank * own, slice, rest, filled, rank * slice, ZERO])
                    .reduce(if rank == last_rank { rest } else { slice })
            }
            Op::AlltoAllV => {
                let (source, table) = (ring.arrays(handle), ring.table(self.ring.tables));
                write_table(slot.memory, source, table, self.context.ranks, size, turn);
                self.ring.tables = self.ring.tables.wrapping_add(1);
                let own = Wrapping(slot.memory.entry(at(source, arrays::SEND_COUNTS), self.context.rank)) * size;
                slot.push(&[ZERO, ZERO]).copy(Wrapping(own.0 % MAX_BLOCK_BYTES)).push(&[Wrapping(table)])
            }
            _ => slot.push(&[Wrapping(record.offsets)]).copy(count).push(&[Wrapping(record.window_offset)]),
        };
        self.ring.stale = slot.stale;
    }

    fn element_size(&self, data_type: u32) -> Word {
        Wrapping(match self.lenient {
            true => VENDOR_SIZES.get(data_type as usize).map_or(0, |size| u64::from(*size)),
            false => DataType::from_raw(data_type).map_or(0, DataType::bytes),
        })
    }
}

fn write_table(memory: &mut impl Memory, source: u64, table: u64, ranks: u32, size: Word, turn: Word) {
    for rank in 0..ranks {
        let mut entry = |array| Wrapping(memory.entry(at(source, array), rank));
        let (sent, received) = (entry(arrays::SEND_COUNTS), entry(arrays::RECV_COUNTS));
        let offsets = [entry(arrays::SEND_DISPLS) + turn * sent, entry(arrays::RECV_DISPLS) + turn * received];
        let line = at(table, rank as usize * row::BYTES);
        memory.set_u64(at(line, row::SEND_BYTES), (sent * size).0);
        memory.set_words(at(line, row::SEND_OFFSET), &offsets.map(|offset| (offset * size).0));
    }
}

/// A slot's words, written from the first on.
struct Slot<'a, M> {
    memory: &'a mut M,
    address: u64,
    next: u32,
    stale: [u64; 2],
}

impl<M: Memory> Slot<'_, M> {
    fn push(&mut self, words: &[Word]) -> &mut Self {
        for word in words {
            self.memory.set_entry(self.address, self.next, word.0);
            if let Some(stale) = self.stale.get_mut(self.next.wrapping_sub(5) as usize) {
                *stale = word.0;
            }
            self.next = self.next.wrapping_add(1);
        }
        self
    }

    fn copy(&mut self, bytes: Word) -> &mut Self {
        self.push(&loops::<8, 32768>(bytes.0))
    }

    fn reduce(&mut self, bytes: Word) -> &mut Self {
        self.push(&loops::<16, 4096>(bytes.0))
    }
}

/// Splits a transfer into passes of `LOOPS` slices, whole slices that are left, and a last part of one.
fn loops<const LOOPS: u64, const SLICE: u64>(bytes: u64) -> [Word; 4] {
    let (passes, slices, part) = (bytes / (LOOPS * SLICE), bytes % (LOOPS * SLICE) / SLICE, bytes % SLICE);
    let pack = |repeats: u64, first: u64, kinds: u64| repeats << 55 | first << 48 | kinds << 41;
    let (parallel, last) = match (slices, part) {
        (0, 0) => (0, 0),
        (_, 0) => (pack(slices - 1, 0, 1), SLICE),
        (0, _) => (pack(0, 0, 1), part),
        _ => (pack(slices - 1, 1, 2), part),
    };
    [passes * LOOPS * SLICE, passes, parallel, last].map(Wrapping)
}
