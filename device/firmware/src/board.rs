//! Two ranks with one core and one server each, in one address space, driven through the C interface.

#![expect(unsafe_code, reason = "calls the C interface")]

use core::{marker::PhantomData, ptr};

use hccl_sched_device::*;

/// The number of ranks.
pub const RANKS: usize = 2;
/// The memory that a [`Board`] needs.
pub const ROOM_WORDS: usize = 1 << 19;

const WINDOW_BYTES: usize = 4096;

/// `hccl_sched_client_call`, or one of its smaller forms.
pub type Entry = unsafe extern "C" fn(
    *mut HcclSchedClient,
    *const HcclSchedMemory,
    *const HcclSchedCall,
    u32,
    *mut i64,
    *mut HcclSchedFinding,
) -> HcclSchedStatus;

/// The ranks, and the memory that they live in.
pub struct Board<'a> {
    /// The latest error or warning.
    pub finding: HcclSchedFinding,
    /// What calls go through.
    pub entry: Entry,
    /// Each rank's In window.
    pub windows: [u64; RANKS],
    room: HcclSchedSpan,
    used: u64,
    clients: [HcclSchedClient; RANKS],
    servers: [HcclSchedServer; RANKS],
    borrowed: PhantomData<&'a mut [u64]>,
}

#[track_caller]
fn ok(status: HcclSchedStatus) {
    assert_eq!(status, HcclSchedStatus::Ok);
}

impl<'a> Board<'a> {
    /// Starts a launch, in which each core has selected every cc tiling that `tiling` lists.
    pub fn new(room: &'a mut [u64], target: HcclSchedTarget, tiling: &[u8]) -> Self {
        room.fill(0);
        let room =
            HcclSchedSpan { address: room.as_mut_ptr().expose_provenance() as u64, bytes: size_of_val(room) as u64 };
        let (finding, clients, servers) = Default::default();
        let mut board = Self {
            finding,
            entry: hccl_sched_client_call,
            windows: [0; RANKS],
            room,
            used: 0,
            clients,
            servers,
            borrowed: PhantomData,
        };
        board.windows = [(); RANKS].map(|()| board.allocate(WINDOW_BYTES));
        let windows = board.windows.map(|input| HcclSchedWindows { input, output: 0 });
        let placed = board.allocate(tiling.len());
        board.bytes(placed, tiling.len()).copy_from_slice(tiling);
        for rank in 0..RANKS {
            let ccu = target.server == HCCL_SCHED_SERVER_CCU;
            let bytes = if ccu { HCCL_SCHED_CCU_WORKSPACE_BYTES } else { HCCL_SCHED_AICPU_WORKSPACE_BYTES };
            let group = HcclSchedGroup {
                rank: rank as u32,
                ranks: RANKS as u32,
                windows: windows.as_ptr(),
                window_bytes: WINDOW_BYTES as u64,
                workspace: HcclSchedSpan { address: board.allocate(bytes), bytes: bytes as u64 },
                registers: board.allocate(HCCL_SCHED_CCU_REGISTER_BYTES),
            };
            let mut context = board.allocate(HCCL_SCHED_CONTEXT_BYTES);
            let (memory, start) = (HcclSchedMemory { regions: &room, count: 1 }, pointer(placed).cast());
            // SAFETY: the pointers come from references, or lie in the room.
            unsafe {
                ok(hccl_sched_context_write(&memory, &target, &group, context, &mut context));
                ok(hccl_sched_server_new(
                    &mut board.servers[rank],
                    &memory,
                    &target,
                    context,
                    start,
                    tiling.len(),
                    0,
                    ptr::null_mut(),
                ));
                ok(hccl_sched_client_new(&mut board.clients[rank], &target, false, 0));
            }
            board.run(rank, HcclSchedCall { kind: HCCL_SCHED_INIT, context, tiling: placed, ..Default::default() });
            for offset in hccl_sched_core::tiling::InitTiling(tiling.first_chunk().expect("an init tiling")).offsets() {
                board.run(
                    rank,
                    HcclSchedCall { kind: HCCL_SCHED_SET_CC_TILING, offset: offset.into(), ..Default::default() },
                );
            }
        }
        board
    }

    /// The address of zeroed memory.
    pub fn allocate(&mut self, bytes: usize) -> u64 {
        let address = self.room.address + self.used;
        self.used += (bytes as u64).next_multiple_of(8);
        assert!(self.used <= self.room.bytes, "the room is used up");
        address
    }

    /// Memory in the room.
    pub fn bytes(&mut self, address: u64, len: usize) -> &mut [u8] {
        assert!(address >= self.room.address && address + len as u64 <= self.room.address + self.room.bytes);
        // SAFETY: the range is in the room, which the board has borrowed.
        unsafe { core::slice::from_raw_parts_mut(pointer(address), len) }
    }

    /// Makes a call on the rank's core, with a bounded wait.
    pub fn call(&mut self, rank: usize, call: HcclSchedCall) -> (HcclSchedStatus, i64) {
        let (memory, mut result) = (HcclSchedMemory { regions: &self.room, count: 1 }, 0);
        // SAFETY: the pointers come from references.
        let status =
            unsafe { (self.entry)(&mut self.clients[rank], &memory, &call, 10, &mut result, &mut self.finding) };
        (status, result)
    }

    /// Makes a call that must succeed, with the servers' help if it waits.
    #[track_caller]
    pub fn run(&mut self, rank: usize, call: HcclSchedCall) -> i64 {
        let mut outcome = self.call(rank, call);
        while outcome.0 == HcclSchedStatus::Pending {
            let moved = self.serve();
            outcome = self.call(rank, call);
            assert!(moved || outcome.0 != HcclSchedStatus::Pending, "the call hangs");
        }
        ok(outcome.0);
        outcome.1
    }

    /// Steps both servers, and runs their round if both have one. Says whether they had.
    pub fn serve(&mut self) -> bool {
        let room = self.room;
        let memory = HcclSchedMemory { regions: &room, count: 1 };
        let mut steps = [HcclSchedStep::default(); RANKS];
        for (server, step) in self.servers.iter_mut().zip(&mut steps) {
            // SAFETY: the pointers come from references.
            let status = unsafe { hccl_sched_server_step(server, &memory, 0, step, &mut self.finding) };
            assert!(matches!(status, HcclSchedStatus::Ok | HcclSchedStatus::Pending), "a server has failed");
        }
        if steps.iter().any(|step| step.kind != HCCL_SCHED_STEP_ROUND) {
            return false;
        }
        let servers = (&raw mut self.servers).cast::<HcclSchedServer>();
        for (from, to) in (0..RANKS).flat_map(|from| (0..RANKS).map(move |to| (from, to))) {
            let (mut sent, mut received) = (HcclSchedBlocks::default(), HcclSchedBlocks::default());
            // SAFETY: the pointers come from references, and both ranks are in the array.
            unsafe {
                ok(hccl_sched_server_agrees(servers.add(from), servers.add(to), &memory, ptr::null_mut()));
                ok(hccl_sched_server_blocks(servers.add(from), &memory, to as u32, &mut sent));
                ok(hccl_sched_server_blocks(servers.add(to), &memory, from as u32, &mut received));
            }
            self.deliver(&steps[to], from, to, &sent, received.recv);
        }
        // SAFETY: the pointers come from references.
        self.servers.iter_mut().for_each(|server| ok(unsafe { hccl_sched_server_complete(server, &memory, 0) }));
        true
    }

    fn deliver(&mut self, step: &HcclSchedStep, from: usize, to: usize, sent: &HcclSchedBlocks, target: HcclSchedSpan) {
        for (piece, offset) in sent.pieces.into_iter().zip(sent.window_offsets) {
            self.copy(piece, self.windows[to] + offset);
        }
        if step.reduce < 0 {
            return self.copy(sent.send, target.address);
        }
        let [sum, block] = [target, sent.send].map(|span| self.bytes(span.address, span.bytes as usize).as_mut_ptr());
        // SAFETY: both ranges are in the room, and no reduction here is in place.
        ok(unsafe { hccl_sched_reduce(step, from == 0, sum.cast(), block.cast(), sent.send.bytes as usize) });
    }

    fn copy(&mut self, source: HcclSchedSpan, target: u64) {
        if source.bytes != 0 {
            let [from, to] = [source.address, target].map(|address| (address - self.room.address) as usize);
            self.bytes(self.room.address, self.room.bytes as usize).copy_within(from..from + source.bytes as usize, to);
        }
    }
}

fn pointer(address: u64) -> *mut u8 {
    ptr::with_exposed_provenance_mut(address as usize)
}
