//! The commands for `aclnnQuantMatmulAllReduceV3`: running it, and planning its tiles.

pub(crate) mod plan;
pub(crate) mod run;

use hccl_sched_operator::quant::Plan;

use crate::output::counted;

/// As in "5 tiles (512,4x896)".
fn describe_tiles(plan: Plan) -> String {
    format!("{} ({plan})", counted(plan.count(), "tile"))
}
