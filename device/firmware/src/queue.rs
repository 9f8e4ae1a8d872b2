//! The queue on the 950's CCU. Each function panics if the library does not behave.

use hccl_sched_core::{Op, Rule};
use hccl_sched_device::*;

use crate::{Board, RANKS};

const CCU: HcclSchedTarget = HcclSchedTarget {
    platform: HCCL_SCHED_PLATFORM_950,
    server: HCCL_SCHED_SERVER_CCU,
    ccu_revision: 0,
    worker_type: 0,
    worker_block: 0,
};

fn plain(kind: u32) -> HcclSchedCall {
    HcclSchedCall { kind, ..Default::default() }
}

#[expect(unsafe_code, reason = "calls the C interface")]
fn tiling(op: Op) -> [u8; HCCL_SCHED_INIT_TILING_BYTES + HCCL_SCHED_CC_TILING_BYTES] {
    let config = HcclSchedTilingConfig {
        platform: CCU.platform,
        op: op.raw(),
        group_name: c"pair".as_ptr(),
        ..Default::default()
    };
    let mut tiling = [0u8; HCCL_SCHED_INIT_TILING_BYTES + HCCL_SCHED_CC_TILING_BYTES];
    let (start, bytes) = (tiling.as_mut_ptr().cast(), tiling.len());
    // SAFETY: the pointers come from references.
    let built = unsafe {
        [
            hccl_sched_tiling_init(&config, start, bytes),
            hccl_sched_tiling_add(&config, start, bytes, HCCL_SCHED_INIT_TILING_BYTES),
        ]
    };
    assert_eq!(built, [HcclSchedStatus::Ok; 2]);
    tiling
}

/// Each rank writes a message into both windows. Returns what they then hold.
#[inline(never)]
pub fn all_to_all_v_write(room: &mut [u64]) -> [[u8; 12]; RANKS] {
    let mut board = Board::new(room, CCU, &tiling(Op::AlltoAllvWrite));
    let mut waits = [HcclSchedStatus::Ok; RANKS];
    for (rank, messages) in [b"0 to 00 to 1", b"1 to 01 to 1"].into_iter().enumerate() {
        let (send, sizes) = (board.allocate(messages.len()), board.allocate(64));
        board.bytes(send, messages.len()).copy_from_slice(messages);
        // The sizes of both dies' halves for each rank, and then their offsets.
        let words = [3u64, 3, 3, 3, 0, 6, 3, 9].map(u64::to_le_bytes);
        board.bytes(sizes, 64).copy_from_slice(words.as_flattened());
        let (send_counts, send_displs, offset) = (sizes, sizes + 32, 6 * rank as u64);
        let write = plain(HCCL_SCHED_ALL_TO_ALL_V_WRITE);
        board.run(rank, HcclSchedCall { commit: true, send, send_counts, send_displs, offset, count: 6, ..write });
        waits[rank] = board.call(rank, plain(HCCL_SCHED_WAIT)).0;
    }
    assert_eq!(waits, [HcclSchedStatus::Pending; RANKS], "a bounded wait ends while no server runs");
    for rank in 0..RANKS {
        board.run(rank, plain(HCCL_SCHED_WAIT));
        board.run(rank, plain(HCCL_SCHED_FINALIZE));
    }
    let windows = board.windows.map(|window| board.bytes(window, 12).try_into().expect("12 bytes"));
    assert_eq!(windows, [*b"0 to 01 to 0", *b"0 to 11 to 1"]);
    windows
}

/// Prepares AllGathers until one is refused, and then runs those before it. Returns their number.
#[inline(never)]
pub fn task_limit(room: &mut [u64]) -> i8 {
    let mut board = Board::new(room, CCU, &tiling(Op::AllGather));
    board.entry = hccl_sched_client_call_ccu;
    let (send, recv) = (board.allocate(8), board.allocate(8));
    let gather = HcclSchedCall { commit: true, send, recv, count: 4, repeat: 1, ..plain(HCCL_SCHED_ALL_GATHER) };
    let mut tasks = 0;
    while board.call(0, gather) == (HcclSchedStatus::Ok, tasks.into()) {
        board.run(1, gather);
        tasks += 1;
    }
    assert_eq!((tasks, board.finding.rule), (63, Rule::TooManyTasks as u32 + 1));
    for rank in 0..RANKS {
        (0..tasks)
            .for_each(|handle| assert_eq!(board.run(rank, HcclSchedCall { handle, ..plain(HCCL_SCHED_WAIT) }), 0));
        board.run(rank, plain(HCCL_SCHED_FINALIZE));
    }
    tasks
}

/// Validates an AllGather on all 64 vector cores, with its barrier and without. Returns the line then at fault.
#[expect(unsafe_code, reason = "calls the C interface")]
#[inline(never)]
pub fn validation(room: &mut [u64]) -> i32 {
    let (tiling, mut finding) = (tiling(Op::AllGather), HcclSchedFinding::default());
    // SAFETY: any bytes are scratch memory.
    let (_, scratch, _) = unsafe { room.align_to_mut::<HcclSchedScratch>() };
    let verdicts = [HCCL_SCHED_SYNC_AIVS, HCCL_SCHED_GET_RANK_ID].map(|after_wait| {
        let lines = [
            HcclSchedCall { context: HCCL_SCHED_AT_CONTEXT, tiling: HCCL_SCHED_AT_TILING, ..plain(HCCL_SCHED_INIT) },
            HcclSchedCall { offset: HCCL_SCHED_INIT_TILING_BYTES as u64, ..plain(HCCL_SCHED_SET_CC_TILING) },
            HcclSchedCall { commit: true, send: 512, recv: 1024, count: 4, repeat: 1, ..plain(HCCL_SCHED_ALL_GATHER) },
            plain(HCCL_SCHED_WAIT),
            plain(after_wait),
            plain(HCCL_SCHED_FINALIZE),
        ]
        .map(|call| HcclSchedLine { ranks: HCCL_SCHED_ALL, aivs: HCCL_SCHED_ALL, aics: 0, call });
        let schedule = HcclSchedSchedule {
            target: CCU,
            ranks: RANKS as u32,
            blocks: 32,
            kernel_type: hccl_sched_core::KernelType::MixAic12.raw(),
            tiling: tiling.as_ptr().cast(),
            tiling_bytes: tiling.len(),
            lines: lines.as_ptr(),
            line_count: lines.len(),
            ..Default::default()
        };
        // SAFETY: the pointers come from references.
        unsafe { hccl_sched_validate(&schedule, scratch.as_mut_ptr(), scratch.len(), &mut finding) }
    });
    assert_eq!(
        (verdicts, finding.rule),
        ([HcclSchedStatus::Ok, HcclSchedStatus::BrokenRule], Rule::EarlyFinalize as u32 + 1)
    );
    finding.line
}
