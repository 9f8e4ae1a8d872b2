//! The C interface as a C caller meets it: results, refusals and bad input.

#![expect(unsafe_code, clippy::undocumented_unsafe_blocks, reason = "the pointers come from references, or are null")]

use std::{
    ffi::CStr,
    mem::MaybeUninit,
    ptr::{null, null_mut},
};

use HcclSchedStatus::*;
use hccl_sched_device::*;

fn config() -> HcclSchedTilingConfig {
    HcclSchedTilingConfig { op: 6, group_name: c"group".as_ptr(), ..Default::default() }
}

fn tiling() -> Vec<u8> {
    let mut tiling = vec![0u8; 64 + 2 * 512];
    let (start, bytes) = (tiling.as_mut_ptr().cast(), tiling.len());
    assert_eq!(
        unsafe {
            [hccl_sched_tiling_init(&config(), start, bytes), hccl_sched_tiling_add(&config(), start, bytes, 64)]
        },
        [Ok; 2]
    );
    tiling
}

fn call(kind: u32) -> HcclSchedCall {
    HcclSchedCall {
        kind,
        commit: true,
        send: 1 << 20,
        recv: 1 << 21,
        count: 8,
        repeat: 1,
        offset: 64,
        ..Default::default()
    }
}

fn text(finding: &HcclSchedFinding, bytes: usize) -> String {
    let mut text = vec![1; bytes];
    assert_eq!(unsafe { hccl_sched_finding_text(finding, text.as_mut_ptr(), bytes) }, Ok);
    unsafe { CStr::from_ptr(text.as_ptr()) }.to_str().unwrap().into()
}

#[test]
fn a_refused_tiling_is_left_as_it_was() {
    let long = std::ffi::CString::new([b'x'; 128]).unwrap();
    let (mut tiling, before) = (tiling(), tiling());
    for (config, offset, expected) in [
        (HcclSchedTilingConfig { group_name: null(), ..config() }, 576, BadPointer),
        (HcclSchedTilingConfig { group_name: long.as_ptr(), ..config() }, 576, BadArgument),
        (HcclSchedTilingConfig { platform: 3, ..config() }, 576, BadArgument),
        (HcclSchedTilingConfig { platform: HCCL_SCHED_PLATFORM_950, step_size: 1, ..config() }, 576, BadArgument),
        (HcclSchedTilingConfig { op: 0, ..config() }, 576, BadArgument),
        (config(), 32, BadArgument),
        (config(), 575, BadArgument),
        (config(), 577, BadArgument),
        (config(), usize::MAX, BadArgument),
    ] {
        assert_eq!(
            unsafe { hccl_sched_tiling_add(&config, tiling.as_mut_ptr().cast(), tiling.len(), offset) },
            expected
        );
        assert_eq!(tiling, before);
    }
    assert_eq!(unsafe { hccl_sched_tiling_init(&config(), null_mut(), 64) }, BadPointer);
    assert_eq!(unsafe { hccl_sched_tiling_add(&config(), tiling.as_mut_ptr().cast(), tiling.len(), 576) }, Ok);
}

#[test]
fn a_client_refuses_bad_pointers_objects_and_addresses() {
    let (mut client, mut finding, mut result) = (HcclSchedClient::default(), HcclSchedFinding::default(), 0);
    let (target, memory, client) =
        (HcclSchedTarget::default(), HcclSchedMemory { regions: null(), count: 0 }, &raw mut client);
    let mut make = |client, call: HcclSchedCall| unsafe {
        hccl_sched_client_call(client, &memory, &call, 0, &mut result, &mut finding)
    };
    assert_eq!(make(client, call(HCCL_SCHED_WAIT)), BadObject);
    unsafe {
        assert_eq!(hccl_sched_client_new(null_mut(), &target, false, 0), BadPointer);
        assert_eq!(hccl_sched_client_new(client.byte_add(1), &target, false, 0), BadPointer);
        assert_eq!(hccl_sched_client_new(client, null(), false, 0), BadPointer);
        assert_eq!(hccl_sched_client_new(client, &target, true, 24), BadArgument);
        assert_eq!(
            hccl_sched_client_new(client, &HcclSchedTarget { server: HCCL_SCHED_SERVER_CCU, ..target }, false, 0),
            BadArgument
        );
        assert_eq!(hccl_sched_client_new(client, &target, false, 47), Ok);
    }
    assert_eq!(make(client, call(HCCL_SCHED_SYNC_ALL)), BadArgument);
    assert_eq!(make(client, call(HCCL_SCHED_WAIT)), BrokenRule);
    assert_eq!(make(client, HcclSchedCall { context: 4096, tiling: 8192, ..call(HCCL_SCHED_INIT) }), BadAddress);
    assert_eq!(make(client, call(HCCL_SCHED_WAIT)), BadObject);
    assert_eq!(result, -1);
    assert_eq!(unsafe { hccl_sched_server_complete(client.cast(), &memory, 0) }, BadObject);
    assert_eq!(unsafe { hccl_sched_finding_text(&finding, [0; 8].as_mut_ptr(), 8) }, BadObject);
}

fn validate(kinds: &[u32], ranks: u32, finding: &mut HcclSchedFinding) -> HcclSchedStatus {
    let (tiling, mut scratch) = (tiling(), vec![MaybeUninit::<HcclSchedScratch>::uninit(); 4]);
    let at = |kind: &u32| HcclSchedCall { context: HCCL_SCHED_AT_CONTEXT, tiling: HCCL_SCHED_AT_TILING, ..call(*kind) };
    let lines: Vec<_> = kinds
        .iter()
        .map(|kind| HcclSchedLine { ranks: HCCL_SCHED_ALL, aivs: HCCL_SCHED_ALL, aics: 0, call: at(kind) })
        .collect();
    let schedule = HcclSchedSchedule {
        ranks,
        blocks: 24,
        kernel_type: 5,
        tiling: tiling.as_ptr().cast(),
        tiling_bytes: tiling.len(),
        lines: lines.as_ptr(),
        line_count: lines.len(),
        ..Default::default()
    };
    unsafe { hccl_sched_validate(&schedule, scratch.as_mut_ptr().cast(), scratch.len(), finding) }
}

#[test]
fn validation_names_both_lines_of_an_early_finalize() {
    let mut kinds = vec![
        HCCL_SCHED_INIT,
        HCCL_SCHED_SET_CC_TILING,
        HCCL_SCHED_ALL_GATHER,
        HCCL_SCHED_WAIT,
        HCCL_SCHED_SYNC_AIVS,
        HCCL_SCHED_FINALIZE,
    ];
    let mut finding = HcclSchedFinding::default();
    assert_eq!((validate(&kinds, 4, &mut finding), finding.rule), (Ok, 0));
    assert_eq!([0, 5].map(|ranks| validate(&kinds, ranks, &mut finding)), [BadArgument; 2]);
    assert_eq!(validate(&[HCCL_SCHED_INIT, 99], 4, &mut finding), BadArgument);
    kinds.remove(4);
    assert_eq!(validate(&kinds, 4, &mut finding), BrokenRule);
    assert_eq!((finding.error, finding.rank, finding.line, finding.other_line), (true, 0, 4, 3));
    assert_eq!(
        text(&finding, 200),
        "error[early-finalize]: AIV0 can finalize while AIV1 has yet to see handle 0 finish"
    );
    assert_eq!(text(&finding, 6), "error");
}

#[test]
fn the_operator_is_validated_and_planned() {
    let tensor = |data_type, shape: &'static [i64]| HcclSchedTensor {
        data_type,
        dims: shape.len(),
        shape: shape.as_ptr(),
        ..Default::default()
    };
    let [x1, x2, scale, output, narrow] = [
        tensor(2, &[4096, 8192]),
        tensor(2, &[8192, 4096]),
        tensor(10, &[1]),
        tensor(1, &[4096, 4096]),
        tensor(1, &[4096, 8]),
    ];
    let mut arguments = HcclSchedQuantArguments {
        ranks: 8,
        x1: &x1,
        x2: &x2,
        dequant_scale: &scale,
        output: &output,
        reduce_op: c"sum".as_ptr(),
        stream_mode: 1,
        ..Default::default()
    };
    let (mut plan, mut refusal) =
        (HcclSchedQuantPlan::default(), HcclSchedQuantRefusal { status: 0, rule: 0, message: [0; 160] });
    assert_eq!(unsafe { hccl_sched_quant_plan(&arguments, &mut plan, &mut refusal) }, Ok);
    assert_eq!(plan.tile_count * plan.tile_rows + plan.tail_count * plan.tail_rows, 4096);
    assert!(plan.predicted_overlapped < plan.predicted_serial);

    arguments.output = &narrow;
    assert_eq!((unsafe { hccl_sched_quant_validate(&arguments, &mut refusal) }, refusal.status), (Refused, 161002));
    assert!(unsafe { CStr::from_ptr(refusal.message.as_ptr()) }.to_bytes().starts_with(b"output "));
    arguments.x1 = null();
    assert_eq!((unsafe { hccl_sched_quant_validate(&arguments, &mut refusal) }, refusal.status), (Refused, 161001));
    assert_eq!(unsafe { hccl_sched_quant_plan(&arguments, null_mut(), null_mut()) }, BadPointer);
}
