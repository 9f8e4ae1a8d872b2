//! The commands for `aclnnQuantMatmulAllReduceV3`: running it, and planning its tiles.

pub(crate) mod plan;
pub(crate) mod run;

use hccl_sched_operator::quant::Plan;

/// As in "5 tiles (512,4x896)".
fn describe_tiles(plan: Plan) -> String {
    format!("{} ({plan})", counted(plan.count().into(), "tile"))
}

fn counted(count: u32, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
