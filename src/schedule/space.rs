//! A rank's address space in a few kilobytes: only the protocol's words that are not zero are kept.

use heapless::Vec;

use super::{RankState, Schedule};
use crate::{
    Memory, ServerType, Span,
    context::{self, ContextSpec, Windows},
    layout::{aicpu, ccu},
};

const BASE: u64 = 0xF << 60;
pub(super) const CONTEXT: u64 = BASE;
pub(super) const TILING: u64 = BASE + (1 << 48);
pub(super) const ARRAYS: u64 = BASE + (2 << 48);
pub(super) const WINDOW: u64 = BASE + (3 << 48);

// Each rank has 4 GiB of its own from BASE on, and CONTEXT is the start of that of whoever reads it.
const RANK_SHIFT: u32 = 32;
const XN: u32 = 1 << 16;
const CKE: u32 = 2 << 16;
const WORKSPACE: u32 = 3 << 16;

/// Enough for 63 tasks, less the arrays of AlltoAllV.
const WORDS: usize = 1024;

/// Words by their offset, in ascending order.
#[derive(Debug)]
pub(super) struct Store {
    words: Vec<(u32, [u8; 8]), WORDS>,
    pub(super) overflowed: bool,
}

impl Store {
    pub(super) const fn new() -> Self {
        Self { words: Vec::new(), overflowed: false }
    }

    pub(super) fn clear(&mut self) {
        self.words.clear();
        self.overflowed = false;
    }

    fn get(&self, offset: u32) -> u8 {
        let index = self.words.binary_search_by_key(&(offset / 8), |word| word.0);
        index.ok().and_then(|index| self.words.get(index)).map_or(0, |word| word.1[offset as usize % 8])
    }

    fn set(&mut self, offset: u32, byte: u8) {
        let index = match self.words.binary_search_by_key(&(offset / 8), |word| word.0) {
            Ok(index) => index,
            Err(_) if byte == 0 => return,
            Err(index) if index <= self.words.len() && self.words.insert(index, (offset / 8, [0; 8])).is_ok() => index,
            Err(_) => return self.overflowed = true,
        };
        self.words.get_mut(index).into_iter().for_each(|word| word.1[offset as usize % 8] = byte);
    }
}

/// The rank that owns an address, if any, and the offset in its space.
fn locate(address: u64) -> (usize, u32) {
    let owner = (address.wrapping_sub(BASE) >> RANK_SHIFT).wrapping_sub(1);
    (owner.try_into().unwrap_or(usize::MAX), address as u32)
}

/// What the cores and the server of one rank see.
pub(super) struct Space<'a> {
    pub(super) schedule: &'a Schedule<'a>,
    pub(super) store: &'a mut Store,
    pub(super) rank: u32,
}

impl Space<'_> {
    pub(super) fn write_context(&mut self, ranks: usize) {
        const WINDOWS: &[Windows] = &[Windows { input: WINDOW, output: 0, extra: 0 }; Schedule::MAX_RANKS];
        let own = BASE + ((u64::from(self.rank) + 1) << RANK_SHIFT);
        let spec = ContextSpec {
            platform: self.schedule.platform,
            rank: self.rank,
            windows: WINDOWS.get(..ranks).unwrap_or_default(),
            window_bytes: self.schedule.window_bytes,
            extra_bytes: 0,
            workspace: Span { address: own + u64::from(WORKSPACE), bytes: context::WORKSPACE_BYTES },
            xn: own + u64::from(XN),
            cke: own + u64::from(CKE),
        };
        context::write(self, CONTEXT, &spec);
    }

    fn offset(&self, address: u64) -> Option<u32> {
        let (owner, offset) = locate(address);
        (owner == self.rank as usize || address.wrapping_sub(CONTEXT) < context::BYTES).then_some(offset)
    }

    /// Whether the model's server or a client ever reads the byte.
    fn matters(&self, offset: u32) -> bool {
        let unread = if self.schedule.server == ServerType::Ccu { ccu::TABLES } else { aicpu::area::STATS };
        match offset {
            XN..CKE => offset as usize % ccu::SLOT_BYTES < 8,
            _ => offset < WORKSPACE + unread as u32,
        }
    }
}

impl Memory for Space<'_> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) {
        let index = |address: u64, base| usize::try_from(address.wrapping_sub(base)).unwrap_or(usize::MAX);
        for (step, byte) in bytes.iter_mut().enumerate() {
            let address = address.wrapping_add(step as u64);
            let (in_tiling, in_arrays) = (index(address, TILING), index(address, ARRAYS));
            *byte = (self.offset(address).map(|offset| self.store.get(offset)))
                .or_else(|| self.schedule.tiling.get(in_tiling).copied())
                .or_else(|| Some(self.schedule.arrays.get(in_arrays / 8)?.to_le_bytes()[in_arrays % 8]))
                .unwrap_or(0);
        }
    }

    fn write(&mut self, address: u64, bytes: &[u8]) {
        for (step, byte) in bytes.iter().enumerate() {
            if let Some(offset) = self.offset(address.wrapping_add(step as u64)).filter(|offset| self.matters(*offset))
            {
                self.store.set(offset, *byte);
            }
        }
    }
}

/// The workspaces of all ranks, for comparing their rounds, which writes nothing.
pub(super) struct Workspaces<'a>(pub(super) &'a [RankState]);

impl Memory for Workspaces<'_> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) {
        for (step, byte) in bytes.iter_mut().enumerate() {
            let (owner, offset) = locate(address.wrapping_add(step as u64));
            *byte = self.0.get(owner).map_or(0, |rank| rank.store.get(offset));
        }
    }

    fn write(&mut self, _: u64, _: &[u8]) {}
}
