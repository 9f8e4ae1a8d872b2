//! How clients and servers reach memory: volatile pointers on a device, simulated memory on the host.

/// The address space that one core or server sees. All protocol words are little-endian.
pub trait Memory {
    /// Fills `bytes` from `address`.
    fn read(&mut self, address: u64, bytes: &mut [u8]);

    /// Stores `bytes` at `address`.
    fn write(&mut self, address: u64, bytes: &[u8]);

    /// Whether `address` is known to lie in global memory, as opposed to a core's own stack. It serves only to
    /// refuse an `InitV2` tiling in global memory, so the default, which knows nothing, is safe.
    fn is_device(&self, address: u64) -> bool {
        let _ = address;
        false
    }
}

/// A range of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Span {
    /// The first byte.
    pub address: u64,
    /// The length.
    pub bytes: u64,
}

impl Span {
    /// The address behind the last byte.
    pub const fn end(self) -> u64 {
        self.address.saturating_add(self.bytes)
    }

    /// Whether the two share a byte.
    pub const fn overlaps(self, other: Self) -> bool {
        self.bytes != 0 && other.bytes != 0 && self.address < other.end() && other.address < self.end()
    }
}
