//! `SetFlag` and `WaitFlag` between a core's pipes. They order nothing here, but they must pair up.

use std::collections::BTreeMap;

use hccl_sched_core::Rule;
use hccl_sched_sim::guest::Site;

use crate::fault::{Judged, broken};

/// The ids of each event.
const IDS: u64 = 8;
/// An event is 16 times its source pipe plus its destination, numbered as in `pipe_t`.
const PIPES: [&str; 11] = ["S", "V", "M", "MTE1", "MTE2", "MTE3", "ALL", "", "", "", "FIX"];

#[derive(Default, Hash)]
pub(crate) struct Events {
    /// Sets minus waits where that is not 0, and the first call without a partner.
    open: BTreeMap<(u8, u64), (i64, Site)>,
    /// A bit for each id that `AllocEventID` has given out.
    allocated: BTreeMap<u8, u8>,
}

fn name(event: u8) -> String {
    [event >> 4, event & 15].map(|pipe| PIPES.get(usize::from(pipe)).copied().unwrap_or_default()).join("_")
}

fn check_id(id: u64) -> Judged<()> {
    if id < IDS { Ok(()) } else { broken!(FlagMisuse, "event id {} is outside 0 to {}", id as i64, IDS - 1) }
}

impl Events {
    pub(crate) fn set(&mut self, event: u8, id: u64, site: Site) -> Judged<()> {
        self.add(event, id, 1, site).map(drop)
    }

    /// Only the scalar pipe stops the program. Another pipe's wait can still be met by a later set.
    pub(crate) fn wait(&mut self, event: u8, id: u64, site: Site) -> Judged<()> {
        match self.add(event, id, -1, site)? {
            ..0 if event & 15 == 0 => broken!(Deadlock, "WaitFlag<{}>({id}) has no SetFlag before it", name(event)),
            _ => Ok(()),
        }
    }

    fn add(&mut self, event: u8, id: u64, step: i64, site: Site) -> Judged<i64> {
        check_id(id)?;
        let (balance, first) = self.open.remove(&(event, id)).unwrap_or((0, site));
        if balance + step != 0 {
            self.open.insert((event, id), (balance + step, first));
        }
        Ok(balance + step)
    }

    /// What is left open when the kernel returns: a wait if there is one, or else a set.
    pub(crate) fn unpaired(&self) -> Option<(Site, Rule, String)> {
        let (&(event, id), &(balance, site)) = self.open.iter().min_by_key(|(_, (balance, _))| *balance)?;
        Some(match balance {
            ..0 => (site, Rule::Deadlock, format!("WaitFlag<{}>({id}) has no SetFlag", name(event))),
            _ => (
                site,
                Rule::FlagMisuse,
                format!("SetFlag<{}>({id}) has no WaitFlag, so the next kernel finds it set", name(event)),
            ),
        })
    }

    pub(crate) fn first_free(&self, event: u8) -> Judged<u64> {
        match self.allocated.get(&event).map_or(0, |ids| ids.trailing_ones().into()) {
            IDS => broken!(FlagMisuse, "all {IDS} ids of {} are allocated: a ReleaseEventID is missing", name(event)),
            id => Ok(id),
        }
    }

    pub(crate) fn allocate(&mut self, event: u8) -> Judged<u64> {
        self.first_free(event).inspect(|id| *self.allocated.entry(event).or_default() |= 1 << id)
    }

    pub(crate) fn release(&mut self, event: u8, id: u64) -> Judged<()> {
        check_id(id).map(|()| *self.allocated.entry(event).or_default() &= !(1 << id))
    }

    pub(crate) fn release_all(&mut self) {
        self.allocated.clear();
    }
}
