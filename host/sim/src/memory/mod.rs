//! Device memory: named buffers in one sparse arena, with what each byte holds and who touched it.

mod arena;
mod cache;
mod content;
mod history;
mod ranges;
mod reduce;
mod shadow;

use std::borrow::Cow;
use std::cell::Cell;
use std::ops::{Index, IndexMut, Range};

use crate::settings::Machine;
pub(crate) use arena::{Arena, with_local};
pub(crate) use cache::{CacheFault, Caches, LINE};
pub(crate) use content::{Cells, Content, DEFINED, Parcel};
pub(crate) use history::{History, Version};
use ranges::RangeMap;
pub(crate) use reduce::{reduce_cells, reduce_parcels};
pub(crate) use shadow::{Access, Race, Shadow, Via};

/// What all ranks' memories may take of the process's 128 TiB of addresses.
const ADDRESS_BYTES: u64 = 40 << 40;
/// The space for one rank's allocations, unless there are too many ranks for that.
const HEAP_BYTES: u64 = 128 << 30;
/// The communicators that a rank can be in, unless their windows are too large for that.
const SEATS: u64 = 12;
/// The data that all ranks together may hold.
pub(crate) const MAX_DATA_BYTES: u64 = 8 << 30;
/// Unused space around buffers, so that a stray access lands in none and can be blamed on the nearest.
const HEAP_GAP: u64 = 1 << 20;
const WINDOW_GAP: u64 = 4 << 30;
const ALIGNMENT: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Allocation,
    /// The copy of a tiling struct.
    Tiling,
    Window,
    /// A context or message area. Only the client and server write it.
    Runtime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct BufferId {
    pub(crate) rank: u16,
    /// The place among the rank's buffers. Ranks that run the same host function agree on it.
    pub(crate) ordinal: u32,
}

/// Bytes that lie in one buffer.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub(crate) buffer: BufferId,
    pub(crate) range: Range<u64>,
}

pub(crate) struct Buffer {
    pub(crate) name: Cow<'static, str>,
    pub(crate) role: Role,
    pub(crate) range: Range<u64>,
    pub(crate) shadow: Shadow,
    content: RangeMap<Content>,
}

/// How each rank's addresses are divided.
#[derive(Clone, Copy)]
pub(crate) struct Plan {
    /// All of them.
    pub(crate) stride: u64,
    pub(crate) heap_bytes: u64,
    /// The sets of windows, one for each communicator that the rank is in.
    pub(crate) seats: usize,
    window_gap: u64,
}

impl Plan {
    fn of(machine: &Machine) -> Self {
        let share = ADDRESS_BYTES / u64::from(machine.ranks);
        let [heap_bytes, window_gap] = [HEAP_BYTES.min(share / 2), WINDOW_GAP.min(share / (12 * SEATS))]
            .map(|bytes| bytes.next_multiple_of(ALIGNMENT));
        let windows = [machine.window_bytes, machine.window_bytes, machine.extra_window_bytes];
        let seat: u64 = windows.iter().map(|bytes| bytes.next_multiple_of(ALIGNMENT) + window_gap).sum();
        let seats = ((share - heap_bytes) / seat).clamp(2, SEATS);
        Self { stride: heap_bytes + seats * seat + 2 * window_gap, heap_bytes, seats: seats as usize, window_gap }
    }
}

pub(crate) struct DeviceMemory<'a> {
    pub(crate) arena: &'a mut Arena,
    pub(crate) history: History,
    /// How many bytes have come to hold data, which is what costs the host memory.
    pub(crate) data_bytes: u64,
    /// How many stores have been made.
    pub(crate) stores: u64,
    pub(crate) plan: Plan,
    /// The buffer that was found last, where a loop's next access is likely to be.
    latest: Cell<Option<BufferId>>,
    /// By rank, in ascending order of address.
    buffers: Vec<Vec<Buffer>>,
}

impl<'a> DeviceMemory<'a> {
    pub(crate) fn arena_bytes(machine: &Machine) -> u64 {
        u64::from(machine.ranks) * Plan::of(machine).stride
    }

    pub(crate) fn new(arena: &'a mut Arena, machine: &Machine) -> Self {
        let buffers = (0..machine.ranks).map(|_| Vec::new()).collect();
        Self {
            arena,
            history: History::default(),
            data_bytes: 0,
            stores: 0,
            latest: Cell::new(None),
            plan: Plan::of(machine),
            buffers,
        }
    }

    /// Places a buffer behind the rank's others. `None` if the rank's space is used up.
    pub(crate) fn place(&mut self, rank: u16, name: Cow<'static, str>, role: Role, bytes: u64) -> Option<BufferId> {
        let floor = self.arena.range().start + u64::from(rank) * self.plan.stride;
        let buffers = &mut self.buffers[usize::from(rank)];
        let near_window = role == Role::Window || buffers.last().is_some_and(|last| last.role == Role::Window);
        let gap = if near_window { self.plan.window_gap } else { HEAP_GAP };
        let start = (buffers.last().map_or(floor, |last| last.range.end) + gap).next_multiple_of(ALIGNMENT);
        let range = start..start.checked_add(bytes).filter(|end| *end <= floor + self.plan.stride - HEAP_GAP)?;
        let mut content = RangeMap::default();
        content.insert(
            range.clone(),
            match role {
                Role::Allocation | Role::Tiling => Content::Undefined,
                Role::Window => Content::Zero,
                Role::Runtime => Content::Data,
            },
        );
        buffers.push(Buffer { name, role, range, shadow: Shadow::default(), content });
        Some(BufferId { rank, ordinal: buffers.len() as u32 - 1 })
    }

    /// The buffer that holds `address`, or else the closest. `None` outside device memory.
    pub(crate) fn nearest(&self, address: u64) -> Option<BufferId> {
        let rank = address.checked_sub(self.arena.range().start)? / self.plan.stride;
        let buffers = self.buffers.get(rank as usize)?;
        let above = buffers.partition_point(|buffer| buffer.range.start <= address);
        let below = above.saturating_sub(1);
        let excess = address.saturating_sub(buffers.get(below)?.range.end);
        let just_before = buffers.get(above).is_some_and(|next| next.range.start - address < excess.min(HEAP_GAP / 2));
        Some(BufferId { rank: rank as u16, ordinal: if just_before { above } else { below } as u32 })
    }

    /// The buffer that holds all of these bytes.
    pub(crate) fn find(&self, address: u64, bytes: u64) -> Option<(BufferId, Range<u64>)> {
        let end = address.checked_add(bytes)?;
        let holds = |id: &BufferId| self[*id].range.start <= address && end <= self[*id].range.end;
        let id = self.latest.get().filter(holds).or_else(|| self.nearest(address).filter(holds))?;
        self.latest.set(Some(id));
        Some((id, address..end))
    }

    /// `bytes 0..64 of "x" on rank 1`.
    pub(crate) fn describe(&self, id: BufferId, range: &Range<u64>) -> String {
        let offset = |address: u64| i128::from(address) - i128::from(self[id].range.start);
        format!("bytes {}..{} of {}", offset(range.start), offset(range.end), self.name(id))
    }

    pub(crate) fn name(&self, id: BufferId) -> String {
        match self[id].role {
            Role::Allocation => format!("`{}` on rank {}", self[id].name, id.rank),
            _ => format!("rank {}'s {}", id.rank, self[id].name),
        }
    }

    /// The ranges in `range` that were never written.
    pub(crate) fn undefined(&self, id: BufferId, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        self[id].content.overlaps(range).filter(|(_, content)| **content == Content::Undefined).map(|(piece, _)| piece)
    }

    pub(crate) fn take(&self, id: BufferId, range: Range<u64>) -> Parcel {
        let mut parcel = Parcel::default();
        for (piece, &content) in self[id].content.overlaps(range) {
            let data = if content == Content::Data { self.arena.bytes(piece.clone()) } else { &[] };
            parcel.push(piece.end - piece.start, content, data);
        }
        parcel
    }

    pub(crate) fn put(&mut self, id: BufferId, address: u64, parcel: &Parcel) {
        let map = &mut self.buffers[usize::from(id.rank)][id.ordinal as usize].content;
        for (offsets, content, data) in parcel.parts() {
            let range = address + offsets.start..address + offsets.end;
            if content == Content::Data {
                self.data_bytes += without_data(map, range.clone());
                self.arena.bytes_mut(range.clone()).copy_from_slice(data);
            } else {
                let stale = map.overlaps(range.clone()).filter(|(_, old)| **old == Content::Data);
                stale.for_each(|(piece, _)| self.arena.bytes_mut(piece).fill(0));
            }
            map.insert(range, content);
        }
    }

    /// Notes that a guest has stored these bytes itself.
    pub(crate) fn mark_data(&mut self, id: BufferId, range: Range<u64>) {
        let fresh = without_data(&self[id].content, range.clone());
        if fresh > 0 {
            self.data_bytes += fresh;
            self[id].content.insert(range, Content::Data);
        }
    }
}

fn without_data(content: &RangeMap<Content>, range: Range<u64>) -> u64 {
    content.overlaps(range).filter(|(_, old)| **old != Content::Data).map(|(piece, _)| piece.end - piece.start).sum()
}

impl Index<BufferId> for DeviceMemory<'_> {
    type Output = Buffer;

    fn index(&self, id: BufferId) -> &Buffer {
        &self.buffers[usize::from(id.rank)][id.ordinal as usize]
    }
}

impl IndexMut<BufferId> for DeviceMemory<'_> {
    fn index_mut(&mut self, id: BufferId) -> &mut Buffer {
        &mut self.buffers[usize::from(id.rank)][id.ordinal as usize]
    }
}
