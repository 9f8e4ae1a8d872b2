//! Replays bytes measured from the vendor's code through the core's own client and tiling builder.
//!
//! `HCCL_SCHED_VECTORS` names another folder of vectors.

mod layouts;
#[path = "../support/sparse.rs"]
mod sparse;
mod tiling;
mod wire;

use std::path::PathBuf;

use serde_json::Value;

fn load(name: &str) -> Value {
    let own = || concat!(env!("CARGO_MANIFEST_DIR"), "/tests/vectors/data").into();
    let path = std::env::var_os("HCCL_SCHED_VECTORS").map_or_else(own, PathBuf::from).join(name);
    let text = std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// A number, or a string of hex digits for a large one. Negative numbers wrap.
fn number(value: &Value) -> u64 {
    match value {
        Value::String(text) => u64::from_str_radix(text.trim_start_matches("0x"), 16).ok(),
        _ => value.as_u64().or(value.as_i64().map(i64::cast_unsigned)),
    }
    .unwrap_or_else(|| panic!("{value} is not a number"))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

/// A list that must have entries, so that an empty file cannot pass.
fn list(value: &Value) -> &[Value] {
    value.as_array().filter(|items| !items.is_empty()).unwrap_or_else(|| panic!("{value} is not a list with entries"))
}
