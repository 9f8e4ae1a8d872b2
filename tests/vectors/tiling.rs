use std::collections::HashMap;

use hccl_sched_core::tiling::{CC_BYTES, INIT_BYTES, Refused, TilingConfig};
use serde_json::Value;

use crate::{list, load, number, text};

#[test]
fn the_builder_writes_the_measured_bytes() {
    list(&load("tiling.json")["cases"]).iter().for_each(replay);
}

fn replay(case: &Value) {
    let name = text(&case["name"]);
    let mut buffer = vec![number(&case["fill"]) as u8; number(&case["size"]) as usize];
    let mut objects = HashMap::new();
    for step in list(&case["steps"]) {
        let (object, args) = (number(&step["obj"]), &step["args"]);
        if step["call"] == "new" {
            let [op, reduce, dst, src, engine] =
                ["opType", "reduceType", "dstDataType", "srcDataType", "commEngine"].map(|key| number(&args[key]));
            let [group, algorithm] = ["groupName", "algConfig"].map(|key| text(&args[key]).as_bytes());
            let mut config = TilingConfig::new(text(&case["device"]).parse().unwrap(), group, op as u32, algorithm)
                .with_types(reduce as u32, dst as u8, src as u8);
            config.set_comm_engine(engine as u8);
            objects.insert(object, (config, 0));
            continue;
        }
        let (config, init_at) = objects.get_mut(&object).unwrap();
        let result = match text(&step["call"]) {
            "GetInitTiling" => {
                let at = number(&step["at"]) as usize;
                config.write_init(buffer[at..].first_chunk_mut().unwrap()).map(|()| *init_at = at)
            }
            "GetCcTiling" => {
                let at = number(&step["at"]) as usize;
                let mut init: [u8; INIT_BYTES] = *buffer[*init_at..].first_chunk().unwrap();
                let tiling: &mut [u8; CC_BYTES] = buffer[at..].first_chunk_mut().unwrap();
                config
                    .write_cc(&mut init, tiling, at.wrapping_sub(*init_at) as u32)
                    .map(|()| buffer[*init_at..][..INIT_BYTES].copy_from_slice(&init))
            }
            setter => set(config, setter, args),
        };
        assert_eq!(u64::from(result.is_err()), number(&step["ret"]), "{name}: {step}");
    }
    for tiling in list(&case["tilings"]) {
        let (at, expected) = (number(&tiling["at"]) as usize, text(&tiling["hex"]));
        assert_eq!(hex::encode(&buffer[at..][..expected.len() / 2]), expected, "{name}: the tiling at {at}");
    }
}

fn set(config: &mut TilingConfig, setter: &str, args: &Value) -> Result<(), Refused> {
    let arg = |index: usize| args.get(index).map_or(0, number);
    match setter {
        "SetOpType" => config.set_op_type(arg(0) as u32)?,
        "SetGroupName" => config.set_group_name(text(&args[0]).as_bytes())?,
        "SetAlgConfig" => config.set_alg_config(text(&args[0]).as_bytes())?,
        "SetReduceType" => config.set_reduce_type(arg(0) as u32, arg(1) as u8, arg(2) as u8)?,
        "SetStepSize" => config.set_step_size(arg(0) as u8)?,
        "SetSkipLocalRankCopy" => config.set_skip_local_rank_copy(arg(0) as u8)?,
        "SetSkipBufferWindowCopy" => config.set_skip_buffer_window_copy(arg(0) as u8)?,
        "SetDebugMode" => config.set_debug_mode(arg(0) as u8)?,
        "SetQueueNum" => config.set_queue_num(arg(0) as u16),
        "SetCommBlockNum" => config.set_comm_block_num(arg(0) as u16),
        "SetCommEngine" => config.set_comm_engine(arg(0) as u8),
        _ => panic!("unknown setter {setter}"),
    }
    Ok(())
}
