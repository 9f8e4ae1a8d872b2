//! The opaque pointers of the C API, and the tables that give them meaning.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::failure::{Failure, Result, require};

/// Passed as a pointer. Later handles are greater, and none is used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub(crate) struct Handle(usize);

impl Handle {
    pub(crate) const NULL: Self = Self(0);

    pub(crate) fn fresh() -> Self {
        // Above every host address, so that no stray pointer is taken for a handle.
        static NEXT: AtomicUsize = AtomicUsize::new(1 << 52);
        Self(NEXT.fetch_add(16, Ordering::Relaxed))
    }
}

/// The live objects of one kind.
pub(crate) struct Table<T> {
    pub(crate) live: BTreeMap<Handle, T>,
    kind: &'static str,
    null_code: i32,
    stale_code: i32,
}

impl<T> Table<T> {
    pub(crate) const fn new(kind: &'static str, null_code: i32, stale_code: i32) -> Self {
        Self { live: BTreeMap::new(), kind, null_code, stale_code }
    }

    pub(crate) fn insert(&mut self, value: T) -> Handle {
        let handle = Handle::fresh();
        self.live.insert(handle, value);
        handle
    }

    /// `name` is what the message calls the handle.
    pub(crate) fn get(&mut self, name: &str, handle: Handle) -> Result<&mut T> {
        require!(handle != Handle::NULL, self.null_code, "{name} is null");
        let stale = || Failure::new(self.stale_code, format!("{name} was destroyed, or never was {}", self.kind));
        self.live.get_mut(&handle).ok_or_else(stale)
    }

    pub(crate) fn remove(&mut self, name: &str, handle: Handle) -> Result {
        self.get(name, handle)?;
        self.live.remove(&handle);
        Ok(())
    }
}
