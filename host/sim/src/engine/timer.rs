//! The time that a kernel reads.

use super::serve::is_quiet;
use crate::runtime::guest::Request;

const CYCLES_PER_EFFECT: u64 = 1000;

/// `GetSystemCycle`. Time stands still while a core polls, so that its time-out never fires. It races in a loop that
/// only waits for time to pass.
#[derive(Clone, Copy, Default, Hash)]
pub(super) struct Timer {
    cycles: u64,
    /// How often it has been read with no other request between.
    reads: u32,
    /// It starts when it is first read, so that it tells no states apart in a kernel that never does.
    is_running: bool,
}

impl Timer {
    pub(super) fn begin_launch(&mut self) {
        self.reads = 0;
    }

    pub(super) fn read(&mut self) -> u64 {
        (self.reads, self.is_running) = (self.reads + 1, true);
        if self.reads > 2 {
            self.cycles = self.cycles.wrapping_add(1 << self.reads.min(32));
        }
        self.cycles
    }

    pub(super) fn pass(&mut self, request: &Request) {
        if self.is_running && !matches!(request, Request::Tick { .. } | Request::Cycle) {
            self.reads = 0;
            self.cycles = self.cycles.wrapping_add(if is_quiet(request) { 0 } else { CYCLES_PER_EFFECT });
        }
    }
}
