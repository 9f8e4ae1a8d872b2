//! Dumps that the checker never writes: the vendor's own bytes, and what a release build leaves past a broken rule.

use hccl_sched_core::layout::aicpu::{self, Message};
use hccl_sched_core::layout::ccu;
use hccl_sched_core::postmortem::{self, Area, CCU_DUMP_BYTES, CCU_WORKSPACE_BYTES, Dump, Standing};
use hccl_sched_core::{Handle, Op, Rule};
use serde_json::Value;

fn decoded(dump: &[u8]) -> Area {
    match postmortem::decode(dump, 4) {
        Ok(Dump::Area(area)) => area,
        other => panic!("{other:?}"),
    }
}

fn put(dump: &mut [u8], at: u64, word: u64) {
    dump[at as usize..][..8].copy_from_slice(&word.to_le_bytes());
}

/// An area whose server has taken `messages`.
fn taken(messages: &[Message]) -> Vec<u8> {
    let mut dump = vec![0; aicpu::area::BYTES];
    for (slot, message) in dump.chunks_mut(aicpu::message::BYTES).zip(messages) {
        slot.copy_from_slice(&message.encode());
        slot[aicpu::VALID_AT..][..4].copy_from_slice(&aicpu::TAKEN.to_le_bytes());
    }
    dump
}

fn all_gather() -> Message {
    Message { kind: Op::AllGather.raw(), count: 8, repeat: 1, version: aicpu::version::OFFSET, ..Message::default() }
}

#[test]
fn a_64th_task_leaves_no_slot_for_finalize() {
    assert_eq!(postmortem::diagnose(&[decoded(&taken(&[all_gather(); 64]))]).rule, Some(Rule::TooManyTasks));
}

#[test]
fn a_committed_task_behind_a_group_sync_waits_for_the_other_group() {
    let sync = Message { kind: aicpu::GROUP_SYNC, after_group: 1, after_handle: 2, ..Message::default() };
    let mut dump = taken(&[sync, all_gather()]);
    put(&mut dump, aicpu::Area(0).committed(1), 1);
    assert_eq!(decoded(&dump).standing, Standing::GroupSync { group: 1, handle: Handle(2) });
}

#[test]
fn a_ccu_worker_that_skips_a_wait_sends_finalize_to_a_slot_already_served() {
    let xn = CCU_WORKSPACE_BYTES as u64;
    let (ring, mut dump) = (ccu::Ring { area: 0, xn, cke: xn + ccu::XN_BYTES as u64 }, vec![0; CCU_DUMP_BYTES]);
    // Two tasks have run, and only the second was waited for.
    for at in [ring.record(0), ring.record(1), ring.words(0)] {
        put(&mut dump, at, Op::AllGather.raw().into());
    }
    put(&mut dump, ring.done(0), 1);
    put(&mut dump, ring.words(1), ccu::STOP);
    put(&mut dump, ring.go(1), 1);
    assert_eq!(postmortem::diagnose(&[decoded(&dump)]).rule, Some(Rule::TooFewWaits));
}

/// The memory at the end of a measured sequence, as a dump.
fn final_dump(sequence: &Value) -> Vec<u8> {
    let mut dump = vec![0; 2 << 20];
    let starts = [("workspace", 0), ("xn", CCU_WORKSPACE_BYTES), ("cke", CCU_DUMP_BYTES - ccu::CKE_BYTES)];
    let unaligned =
        sequence["final"]["workspace"].get("512").is_some() && sequence["final"]["workspace"].get("0").is_none();
    for (region, start) in starts {
        for (offset, bytes) in sequence["final"][region].as_object().into_iter().flatten() {
            let at =
                start + offset.parse::<usize>().unwrap() - if region == "workspace" && unaligned { 512 } else { 0 };
            let bytes = hex::decode(bytes.as_str().unwrap()).unwrap();
            dump[at..][..bytes.len()].copy_from_slice(&bytes);
        }
        if sequence["server"] == "CCU" && region == "workspace" {
            dump[CCU_WORKSPACE_BYTES..].fill(0);
        }
    }
    dump.truncate(if sequence["server"] == "CCU" { CCU_DUMP_BYTES } else { aicpu::area::BYTES });
    dump
}

#[test]
fn the_vendors_bytes_show_the_tasks_that_were_prepared() {
    let wire: Value = serde_json::from_str(include_str!("../vectors/data/wire.json")).unwrap();
    let mut tasks = 0;
    for sequence in
        wire["sequences"].as_array().unwrap().iter().filter(|each| each["cores"].as_array().unwrap().len() == 1)
    {
        let area = decoded(&final_dump(sequence));
        let prepared = sequence["steps"].as_array().unwrap().iter().flat_map(|step| {
            let op = Op::ALL.iter().find(|op| step["call"] == op.name());
            let results = step["ret"].as_array().cloned().unwrap_or(vec![step["ret"].clone()]);
            results.into_iter().filter(|handle| *handle != -1).filter_map(move |_| op.copied())
        });
        let writes = area.queues.iter().flat_map(|queue| vec![Op::BatchWrite; queue.writes.into()]);
        let found: Vec<_> = area.tasks.iter().map(|task| task.op).chain(writes).collect();
        assert_eq!(found, prepared.collect::<Vec<_>>(), "{}", sequence["name"]);
        tasks += found.len();
    }
    assert!(tasks > 2 * 63);
}
