//! A whole address space, zero until written.

use std::collections::BTreeMap;

use hccl_sched_core::Memory;

/// Holds only the bytes that are not zero, so equal contents compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Sparse(pub(crate) BTreeMap<u64, u8>);

impl Memory for Sparse {
    fn read(&mut self, address: u64, bytes: &mut [u8]) {
        for (offset, byte) in (0..).zip(bytes) {
            *byte = self.0.get(&address.wrapping_add(offset)).copied().unwrap_or(0);
        }
    }

    fn write(&mut self, address: u64, bytes: &[u8]) {
        for (offset, byte) in (0..).zip(bytes) {
            match byte {
                0 => self.0.remove(&address.wrapping_add(offset)),
                _ => self.0.insert(address.wrapping_add(offset), *byte),
            };
        }
    }
}
