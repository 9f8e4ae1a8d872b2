//! An `Hccl` object of a core.

use hccl_sched_core::{Client, ServerType};

#[derive(Clone)]
pub(crate) struct Object {
    pub(crate) client: Client,
    pub(crate) server: ServerType,
    /// Known from its Init on.
    pub(crate) group: Option<u8>,
    /// Whether its Init had no tiling.
    pub(crate) bare: bool,
    /// Whether the ledger has seen the start of the present call.
    pub(crate) begun: bool,
}

impl Object {
    pub(crate) fn is_worker(&self) -> bool {
        self.client.is_worker()
    }
}
