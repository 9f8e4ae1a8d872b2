//! The mapping behind a local memory. Its pages cost nothing until they are touched, and serve the next core after that.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use memmap2::{Advice, MmapMut, MmapOptions};

use crate::fault::{Judged, refused};

/// The bytes that are hashed, saved and cleared together.
pub(super) const CHUNK: usize = 512;

const FEW_CHUNKS: usize = 64;
/// With more mappings than this, only those with few used chunks are kept. A mapping keeps all pages that any of its cores has
/// touched, and most of so many cores wait, having touched few.
const MOST_KEPT: usize = 512;

thread_local! {
    static MAPPINGS: Cell<usize> = const { Cell::new(0) };
    /// A system call and a fault for each page would cost more than many a kernel's work.
    static SPARE: RefCell<Vec<Pages>> = const { RefCell::new(Vec::new()) };
}

pub(super) struct Pages {
    /// The values, a bit for each that is initialised, and then addresses for pointers that stray past the end.
    pub(super) map: MmapMut,
    pub(super) capacity: usize,
}

impl Drop for Pages {
    fn drop(&mut self) {
        MAPPINGS.set(MAPPINGS.get().saturating_sub(1));
    }
}

impl Pages {
    /// All values are 0 and uninitialised.
    pub(super) fn new(capacity: u32) -> Judged<Self> {
        let capacity = (capacity as usize).next_multiple_of(CHUNK);
        let take =
            |spare: &mut Vec<Self>| Some(spare.swap_remove(spare.iter().rposition(|it| it.capacity == capacity)?));
        if let Some(pages) = SPARE.with_borrow_mut(take) {
            return Ok(pages);
        }
        match MmapOptions::new().len(2 * capacity + capacity / 8 + size_of::<u64>()).no_reserve_swap().map_anon() {
            Ok(map) => {
                // Neighbouring maps merge, and a huge page would back all of several cores. It is only advice.
                let _ = map.advise(Advice::NoHugePage);
                MAPPINGS.set(MAPPINGS.get() + 1);
                Ok(Self { map, capacity })
            }
            Err(cause) => refused!("cannot map a core's local memory: {cause}"),
        }
    }

    /// Where a chunk's values lie in the map, and its bits.
    pub(super) fn parts(&self, chunk: usize) -> [Range<usize>; 2] {
        let bits = self.capacity + chunk * CHUNK / 8;
        [chunk * CHUNK..(chunk + 1) * CHUNK, bits..bits + CHUNK / 8]
    }

    /// Keeps the mapping for another core. Only these chunks may have been changed.
    pub(super) fn recycle(mut self, used: impl Iterator<Item = usize>) {
        let used = Vec::from_iter(used);
        if MAPPINGS.get() > MOST_KEPT && used.len() > FEW_CHUNKS {
            return;
        }
        for chunk in used {
            self.parts(chunk).into_iter().for_each(|part| self.map[part].fill(0));
        }
        SPARE.with_borrow_mut(|spare| spare.push(self));
    }

    /// Returns the spare mappings to the system.
    pub(super) fn release() {
        // A thread that is ending has dropped them already.
        let _ = SPARE.try_with(RefCell::take);
    }
}
