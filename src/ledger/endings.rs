//! What is left undone when a launch ends or hangs.

use super::{Breach, Ledger};
use crate::{Awaiting, Client, Signal, rule::violation};

impl<M: Copy, const CORES: usize> Ledger<M, CORES> {
    /// Names the cause, where it lies in this communicator, of `client` waiting for ever in the call at `mark`.
    ///
    /// Ask only when nothing can run any more. `None` means that the cores of this rank have done their part.
    pub fn diagnose(&self, client: &Client, awaiting: &Awaiting, mark: M) -> Option<Breach<M>> {
        if let Some(breach) = self.unsettled() {
            return Some(breach);
        }
        let (core, handle) = (client.core, awaiting.handle()?.0 as u8);
        let Some(owner) = self.owner else {
            let worker = self.accounts.iter().find(|account| account.worker);
            let violation = match worker {
                Some(worker) => violation!(
                    NoWorker,
                    "{core} waits for handle {}, and the worker {core} prepares nothing",
                    core,
                    handle,
                    worker.core
                ),
                None => violation!(
                    NoWorker,
                    "{core} waits for handle {}, and no core that uses the communicator is the worker",
                    core,
                    handle
                ),
            };
            return Breach::new(violation, mark, worker.map(|worker| worker.latest));
        };
        let violation = match owner.uncommitted {
            _ if handle >= owner.tasks => {
                let sentence = "{core} waits for handle {}, and the worker {core} prepares {} task{s}";
                violation!(NoWorker, sentence, core, handle, owner.core, owner.tasks)
            }
            Some((earlier, task, _))
                if earlier < handle && client.task(earlier as i8).is_ok_and(|own| own.committed <= task.committed) =>
            {
                let sentence = "handle {} is waited for while handle {}, which runs before it, still lacks a Commit";
                violation!(WaitOrder, sentence, handle, earlier)
            }
            Some((earlier, _, lacking)) if earlier < handle => lacking,
            Some((same, task, lacking)) if same == handle => {
                let Signal::Finished { slot, turn } = awaiting.signal()? else { return None };
                (slot.wrapping_sub(task.slot).saturating_add(turn) > task.committed).then_some(lacking)?
            }
            _ => return None,
        };
        Breach::new(violation, mark, Some(owner.latest))
    }

    /// Judges the launch once all its cores on this rank have returned.
    pub fn close(&self) -> Option<Breach<M>> {
        if let Some(breach) = self.unsettled() {
            return Some(breach);
        }
        let first = self.accounts.first().filter(|_| self.served)?;
        if self.queues.0 != 0 {
            return self.close_queues(first.latest);
        }
        let worker = match self.owner {
            Some(owner) => self.account(owner.core),
            None => self.accounts.iter().find(|account| account.worker),
        };
        match worker {
            Some(worker) if worker.finalized => None,
            Some(worker) => Breach::new(
                violation!(MissingFinalize, "the worker {core} returns without Finalize", worker.core),
                worker.latest,
                None,
            ),
            None => {
                let sentence = "no core that uses the communicator is the worker, so the server is sent nothing";
                Breach::new(violation!(NoWorker, sentence), first.latest, None)
            }
        }
    }

    /// Names the cause of a QueueBarrier that some queue never reaches. Ask when nothing can run any more.
    pub fn diagnose_queues(&self) -> Option<Breach<M>> {
        let (each, cores) = self.queues;
        let counts = (0..u16::MAX).zip(self.barriers).take(usize::from(each) * usize::from(cores));
        let (fewest, most) = (counts.clone().min_by_key(|(_, count)| *count)?, counts.max_by_key(|(_, count)| *count)?);
        let latest = |(row, _): (u16, u8)| {
            let index = row.checked_div(each.into())?;
            self.accounts
                .iter()
                .find(|account| account.worker && account.core.index == index)
                .map(|account| account.latest)
        };
        let sentence = "queue {} of the rank gets {} barrier{s}, and queue {} gets {}";
        let uneven = violation!(QueueIncomplete, sentence, fewest.0, fewest.1, most.0, most.1);
        Breach::new(uneven, latest(most).filter(|_| fewest.1 != most.1)?, latest(fewest))
    }

    fn close_queues(&self, anywhere: M) -> Option<Breach<M>> {
        self.diagnose_queues().or_else(|| {
            let of = |index| self.accounts.iter().filter(move |account| account.core.index == index);
            let index = (0..self.queues.1).find(|index| !of(*index).any(|account| account.finalized))?;
            let sentence = "the queues of block {} get no Finalize, and commBlockNum is {}";
            let here = of(index).next().map_or(anywhere, |account| account.latest);
            Breach::new(violation!(QueueIncomplete, sentence, index, self.queues.1), here, None)
        })
    }
}
