use std::{collections::BTreeSet, ops::Range};

use hccl_sched_core::{Call, CcuRevision, Client, CoreId, CoreType, Memory, Poll, ServerConfig, ServerType};
use serde_json::Value;

use crate::{list, load, number, sparse::Sparse, text};

/// Stands for the core's stack, which holds AlltoAllV's arrays and Iterate's result.
const STACK: u64 = 0x7000_0000_0000;
const ARRAY_BYTES: u64 = 4096;

#[test]
fn the_client_writes_the_measured_bytes() {
    let vectors = load("wire.json");
    for sequence in list(&vectors["sequences"]) {
        Replay::new(&vectors["regions"], sequence).run(sequence);
    }
}

struct Replay<'a> {
    regions: &'a Value,
    ours: Sparse,
    theirs: Sparse,
    undefined: Vec<Range<u64>>,
    /// Each core's client, and the step that it is blocked in.
    cores: Vec<(Client, Option<&'a Value>)>,
}

impl<'a> Replay<'a> {
    fn new(regions: &'a Value, sequence: &'a Value) -> Self {
        let server = if sequence["server"] == "CCU" { ServerType::Ccu } else { ServerType::Aicpu };
        let core_type = *CoreType::ALL.iter().find(|kind| sequence["config"]["type"] == kind.name()).unwrap();
        let config = ServerConfig { core_type, block_id: number(&sequence["config"]["blockId"]) as i64 };
        let cores = list(&sequence["cores"]).iter().map(|core| {
            let index = number(&core["blockIdx"]) as u16;
            let core = if core["type"] == "AIC" { CoreId::aic(index) } else { CoreId::aiv(index) };
            let platform = text(&sequence["device"]).parse().unwrap();
            (Client::new(platform, server, CcuRevision::B, core, config).lenient(), None)
        });
        let undefined = entries(&sequence["undefined"]).flat_map(|(region, ranges)| {
            let start = move |range: &Value| number(&regions[region]["base"]) + number(&range[0]);
            list(ranges).iter().map(move |range| start(range)..start(range) + number(&range[1]))
        });
        let mut ours = Sparse::default();
        apply(&mut ours, regions, &sequence["initial"]);
        Self { regions, theirs: ours.clone(), ours, undefined: undefined.collect(), cores: cores.collect() }
    }

    fn run(&mut self, sequence: &'a Value) {
        let name = text(&sequence["name"]);
        for (index, step) in list(&sequence["steps"]).iter().enumerate() {
            let place = format!("{name}, step {index} ({})", step["call"]);
            apply(&mut self.theirs, self.regions, &step["writes"]);
            if step.get("server").is_some() {
                apply(&mut self.ours, self.regions, &step["writes"]);
            } else if let Some(times) = step.get("times") {
                (0..number(times) as usize).for_each(|turn| self.call(step, &step["ret"][turn], &place));
            } else {
                self.call(step, &step["ret"], &place);
            }
            self.compare(0..STACK, &place);
        }
        self.theirs = Sparse::default();
        apply(&mut self.theirs, self.regions, &sequence["final"]);
        for region in ["workspace", "xn", "cke"].map(|name| &self.regions[name]) {
            let base = number(&region["base"]);
            self.compare(base..base + number(&region["size"]), &format!("{name}, at the end"));
        }
    }

    fn call(&mut self, step: &'a Value, expected: &Value, place: &str) {
        let (client, blocked) = &mut self.cores[number(&step["core"]) as usize];
        let origin = if step["call"] == "resume" { blocked.take().expect("a blocked call to resume") } else { step };
        let call = call_of(origin, &mut self.ours);
        let outcome = client.call(&mut self.ours, &mut (), &call);
        assert_eq!(matches!(outcome, Ok(Poll::Pending(_))), step["blocked"] == true, "{place}: {outcome:?}");
        let result = match outcome {
            Ok(Poll::Pending(_)) => return *blocked = Some(origin),
            Ok(Poll::Ready(result)) => result,
            Err(_) => -1,
        };
        assert!(expected.is_null() || result == number(expected) as i64, "{place}: {outcome:?}, not {expected}");
        assert!(step["checkFailed"] != true || outcome.is_err() || expected.is_null(), "{place}: not refused");
        for (index, peer) in (0..).zip(step["seqSlices"].as_array().into_iter().flatten()) {
            let mut ours = [0; 2];
            self.ours.read(STACK + 2 * index, &mut ours);
            assert_eq!(u64::from(u16::from_le_bytes(ours)), number(peer), "{place}: slice {index}");
        }
    }

    fn compare(&self, range: Range<u64>, place: &str) {
        let [ours, theirs] =
            [&self.ours, &self.theirs].map(|memory| memory.0.range(range.clone()).collect::<BTreeSet<_>>());
        let mut differences = ours.symmetric_difference(&theirs).map(|(address, _)| *address);
        if let Some(at) = differences.find(|at| !self.undefined.iter().any(|range| range.contains(at))) {
            panic!(
                "{place}: at {at:#x} we have {:x?} and the vendor {:x?}",
                self.ours.0.get(at),
                self.theirs.0.get(at)
            );
        }
    }
}

fn entries(map: &Value) -> impl Iterator<Item = (&String, &Value)> {
    map.as_object().into_iter().flatten()
}

fn apply(memory: &mut Sparse, regions: &Value, writes: &Value) {
    for (region, pieces) in entries(writes) {
        for (offset, bytes) in entries(pieces) {
            let address = number(&regions[region]["base"]) + offset.parse::<u64>().unwrap();
            memory.write(address, &hex::decode(text(bytes)).unwrap());
        }
    }
}

fn call_of(step: &Value, memory: &mut Sparse) -> Call {
    let args = &step["args"];
    let arg = |name: &str| number(&args[name]);
    let or_zero = |name: &str| args.get(name).map_or(0, number);
    let (commit, sync) = (args["commit"] == true, args["sync"] != false);
    let (send, recv, stride) = (or_zero("sendBuf"), or_zero("recvBuf"), or_zero("strideCount"));
    let (data_type, op) = (or_zero("dataType") as u32, or_zero("op") as u32);
    let (repeat, handle) = (args.get("repeat").map_or(1, number) as u8, or_zero("handle") as i8);
    let mut array = |index: u64, name: &str| {
        let words: Vec<u8> = list(&args[name]).iter().flat_map(|entry| number(entry).to_le_bytes()).collect();
        memory.write(STACK + index * ARRAY_BYTES, &words);
        STACK + index * ARRAY_BYTES
    };
    match text(&step["call"]) {
        "InitV2" => Call::InitV2 { context: arg("context"), tiling: arg("initTiling") },
        "Init" => Call::Init { context: arg("context"), tiling: arg("initTiling") },
        "SetCcTilingV2" => Call::SetCcTilingV2 { offset: arg("offset") },
        "SetCcTiling" => Call::SetCcTiling { tiling: arg("ccTiling") },
        "AllReduce" => Call::AllReduce { commit, send, recv, count: arg("count"), data_type, op, repeat },
        "AllGather" => Call::AllGather { commit, send, recv, count: arg("sendCount"), data_type, stride, repeat },
        "AlltoAll" => Call::AlltoAll { commit, send, recv, count: arg("dataCount"), data_type, stride, repeat },
        "ReduceScatter" => {
            Call::ReduceScatter { commit, send, recv, count: arg("recvCount"), data_type, op, stride, repeat }
        }
        "AlltoAllV" => Call::AlltoAllV {
            commit,
            send,
            send_counts: array(1, "sendCounts"),
            send_displs: array(2, "sdispls"),
            send_type: arg("sendType") as u32,
            recv,
            recv_counts: array(3, "recvCounts"),
            recv_displs: array(4, "rdispls"),
            recv_type: arg("recvType") as u32,
            repeat,
        },
        "AlltoAllvWrite" => Call::AlltoAllvWrite {
            commit,
            input: arg("usrIn"),
            send_offsets: arg("sendOffsets"),
            send_sizes: arg("sendSizes"),
            window_offset: arg("remoteWinOffset"),
            local_bytes: arg("localDataSize"),
        },
        "BatchWrite" => Call::BatchWrite {
            commit,
            records: arg("batchWriteInfo"),
            count: arg("itemNum") as u32,
            queue: arg("queueID") as u16,
        },
        "Commit" => Call::Commit { handle },
        "Wait" => Call::Wait { handle },
        "Query" => Call::Query { handle },
        "Iterate" => Call::Iterate { sync, handle, slices: STACK, len: arg("seqSliceLen") as u16 },
        "InterHcclGroupSync" => {
            Call::InterHcclGroupSync { group: arg("srcGroupID") as i8, handle: arg("srcHandleID") as i8 }
        }
        "QueueBarrier" => Call::QueueBarrier { scope: 0, queue: arg("queueID") as u16 },
        "Finalize" => Call::Finalize { sync },
        "GetRankId" => Call::GetRankId,
        "GetRankDim" => Call::GetRankDim,
        "GetQueueNum" => Call::GetQueueNum,
        "GetWindowsInAddr" => Call::GetWindowsInAddr { rank: arg("rankId") as u32 },
        "GetWindowsOutAddr" => Call::GetWindowsOutAddr { rank: arg("rankId") as u32 },
        unknown => panic!("unknown call {unknown}"),
    }
}
