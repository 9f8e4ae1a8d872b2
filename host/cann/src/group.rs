//! Communicators: which device is which rank of which group.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::failure::{Result, code, require};
use crate::handle::Handle;
use crate::runtime::Runtime;

/// What one `HcclCommInitAll` made.
pub(crate) struct Group {
    pub(crate) name: String,
    /// By rank.
    pub(crate) devices: Vec<i32>,
}

/// One rank's place in a group.
#[derive(Clone)]
pub(crate) struct Communicator {
    pub(crate) group: Arc<Group>,
    pub(crate) rank: usize,
}

impl Communicator {
    pub(crate) fn device(&self) -> i32 {
        self.group.devices[self.rank]
    }

    pub(crate) fn is(&self, group: &Arc<Group>, rank: usize) -> bool {
        Arc::ptr_eq(&self.group, group) && self.rank == rank
    }
}

impl Runtime {
    pub(crate) fn connect(&mut self, devices: &[i32]) -> Result<Vec<Handle>> {
        static GROUPS: AtomicU64 = AtomicU64::new(0);
        for (rank, device) in devices.iter().enumerate() {
            self.check_device(*device).map_err(|failure| failure.with_code(code::HCCL_PARA))?;
            require!(!devices[..rank].contains(device), code::HCCL_PARA, "device {device} is listed twice");
        }
        let name = format!("hccl_sched_group_{}", GROUPS.fetch_add(1, Ordering::Relaxed));
        let group = Arc::new(Group { name, devices: devices.to_vec() });
        Ok((0..devices.len())
            .map(|rank| self.communicators.insert(Communicator { group: group.clone(), rank }))
            .collect())
    }

    /// The calling thread's rank in the group of this name, or why it has none.
    pub(crate) fn find_rank(&self, name: &[u8]) -> std::result::Result<Communicator, String> {
        let device = self.current().map_err(|failure| failure.message)?.device;
        let mut communicators = self.communicators.live.values();
        let found = communicators.find(|place| place.group.name.as_bytes() == name && place.device() == device);
        found.cloned().ok_or_else(|| format!("device {device} has no communicator named \"{}\"", name.escape_ascii()))
    }

    /// Whether the rank's communicator has not been destroyed.
    pub(crate) fn is_connected(&self, group: &Arc<Group>, rank: usize) -> bool {
        self.communicators.live.values().any(|place| place.is(group, rank))
    }
}
