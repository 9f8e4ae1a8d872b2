//! Finalize erases the completion signals, so every look at them must come before it.

use super::{Breach, Ledger};
use crate::{Client, CoreId, ServerType, Violation, rule::violation};

impl<M: Copy, const CORES: usize> Ledger<M, CORES> {
    /// A follower starts a Wait, Iterate or Query.
    pub(super) fn begin_look(&mut self, client: &Client, handle: u8, mark: M) -> Option<Breach<M>> {
        let account = self.account_mut(client.core)?;
        (account.look, account.waiting) = (Some((mark, handle)), true);
        Breach::new(self.too_late(client, client.core, handle), self.reset?, Some(mark))
    }

    /// The owner's Finalize has returned.
    pub(super) fn record_reset(
        &mut self,
        client: &Client,
        mark: M,
        ordered: impl Fn(M, M) -> bool,
    ) -> Option<Breach<M>> {
        if client.compute_only && client.server == ServerType::Aicpu {
            return None;
        }
        self.reset = Some(mark);
        if let Some(look) = self.dependent.filter(|look| !ordered(*look, mark)) {
            return Breach::new(finalized_too_soon(), mark, Some(look));
        }
        let late = self.accounts.iter().find_map(|account| {
            let (look, handle) = account.look?;
            (account.waiting || !ordered(look, mark)).then_some((account.core, look, handle))
        });
        let (core, look, handle) = late?;
        Breach::new(self.too_late(client, core, handle), mark, Some(look))
    }

    /// Another group's server on this rank passes an InterHcclGroupSync on this group. Call it before that server
    /// signals anything, and also if it is found waiting after this group's Finalize.
    pub fn depend(&mut self, mark: M) -> Option<Breach<M>> {
        self.dependent = Some(mark);
        Breach::new(finalized_too_soon(), self.reset?, Some(mark))
    }

    fn too_late(&self, client: &Client, follower: CoreId, handle: u8) -> Violation {
        let (worker, tasks) = self.owner.map_or((client.core, 0), |owner| (owner.core, owner.tasks));
        if handle >= tasks {
            let sentence = "{core} waits for handle {}, and the worker {core} finalizes after {} task{s}";
            return violation!(NoWorker, sentence, follower, handle, worker, tasks);
        }
        let sentence = "{core} can finalize while {core} has yet to see handle {} finish";
        let early = violation!(EarlyFinalize, sentence, worker, follower, handle);
        if client.is_revision_b() { early.as_warning() } else { early }
    }
}

fn finalized_too_soon() -> Violation {
    violation!(BadGroupSync, "this communicator can be finalized before the other's server has seen its task finish")
}
