//! What a check runs on, and what its user has asked of it.

use std::rc::Rc;
use std::time::Duration;

use hccl_sched_core::{CcuRevision, Platform, Rule};

use crate::activity::Activity;
use crate::error::Error;

const MAX_WINDOW_BYTES: u64 = 64 << 30;
/// The size of A3's extra window in HCCL's public source.
pub(crate) const EXTRA_WINDOW_BYTES: u64 = 1 << 20;

/// The hardware that a check models.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Machine {
    pub(crate) platform: Platform,
    pub(crate) ranks: u32,
    pub(crate) blocks: u32,
    pub(crate) window_bytes: u64,
    pub(crate) extra_window_bytes: u64,
    pub(crate) revision: CcuRevision,
    pub(crate) skip_products: bool,
}

impl Machine {
    pub(crate) fn validate(&self) -> Result<(), Error> {
        let Self { platform, ranks, blocks, window_bytes, extra_window_bytes, .. } = *self;
        let most = platform.max_ranks();
        // A kernel that does not communicate needs no peer.
        let reason = if !(1..=most).contains(&ranks) {
            format!("{ranks} ranks: a check on {platform} takes 1 to {most}")
        } else if !(1..=platform.aiv_cores()).contains(&blocks) {
            let (aics, aivs) = (platform.aic_cores(), platform.aiv_cores());
            format!("{blocks} blocks: {platform} runs 1 to {aics}, or 1 to {aivs} in a kernel without AICs")
        } else if let Some(bytes) =
            [window_bytes, extra_window_bytes].iter().find(|bytes| !(1..=MAX_WINDOW_BYTES).contains(bytes))
        {
            format!("windows of {bytes} bytes: the model takes 1 byte to {} GiB", MAX_WINDOW_BYTES >> 30)
        } else {
            return Ok(());
        };
        Err(Error::Configuration(reason))
    }
}

#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) machine: Machine,
    pub(crate) max_executions: u64,
    pub(crate) time_budget: Duration,
    pub(crate) max_steps: u64,
    pub(crate) allowed: Vec<Rule>,
    pub(crate) denied: Vec<Rule>,
    pub(crate) deny_warnings: bool,
    pub(crate) record: bool,
    pub(crate) progress: Option<Rc<dyn Fn(u64)>>,
    pub(crate) activity: Option<Rc<dyn Fn(Activity)>>,
}
