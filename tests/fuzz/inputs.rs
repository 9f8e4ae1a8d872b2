//! A libFuzzer target for the readers of foreign bytes. `FUZZ_READER` chooses `dumps`, `hex` or `replay`.
#![no_main]

#[path = "../postmortem/exercise.rs"]
mod exercise;
#[path = "../../host/cli/src/inspect/hex.rs"]
mod hex_text;

use std::sync::LazyLock;

use hccl_sched_sim::Replay;

const LIMIT: usize = 1 << 16;

static READER: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_READER").expect("FUZZ_READER is set"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| match READER.as_str() {
    "dumps" => drop(exercise::exercise(bytes)),
    "hex" => {
        if let Ok(decoded) = hex_text::decode(&String::from_utf8_lossy(bytes), LIMIT) {
            assert!(decoded.len() <= LIMIT);
        }
    }
    "replay" => {
        if let Ok(replay) = Replay::from_json(&String::from_utf8_lossy(bytes)) {
            assert_eq!(Replay::from_json(&replay.to_json()).unwrap(), replay);
        }
    }
    other => panic!("there is no reader named {other}"),
});
