//! How clients and servers reach memory, whether it is a device's or the checker's.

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

/// Numbers in a [`Memory`].
pub(crate) trait Words: Memory {
    fn array<const N: usize>(&mut self, address: u64) -> [u8; N] {
        let mut bytes = [0; N];
        self.read(address, &mut bytes);
        bytes
    }

    fn u8(&mut self, address: u64) -> u8 {
        u8::from_le_bytes(self.array(address))
    }

    fn u32(&mut self, address: u64) -> u32 {
        u32::from_le_bytes(self.array(address))
    }

    fn u64(&mut self, address: u64) -> u64 {
        u64::from_le_bytes(self.array(address))
    }

    /// Entry `index` of an array of `u64`.
    fn entry(&mut self, array: u64, index: u32) -> u64 {
        self.u64(array.wrapping_add(8 * u64::from(index)))
    }

    fn set_u32(&mut self, address: u64, value: u32) {
        self.write(address, &value.to_le_bytes());
    }

    fn set_u64(&mut self, address: u64, value: u64) {
        self.write(address, &value.to_le_bytes());
    }

    fn set_entry(&mut self, array: u64, index: u32, value: u64) {
        self.set_u64(array.wrapping_add(8 * u64::from(index)), value);
    }

    fn set_words(&mut self, array: u64, values: &[u64]) {
        values.iter().zip(0..=u32::MAX).for_each(|(value, index)| self.set_entry(array, index, *value));
    }

    /// Adds to a counter that only this core writes, and returns the old value.
    fn add(&mut self, address: u64, amount: u64) -> u64 {
        let old = self.u64(address);
        self.set_u64(address, old.wrapping_add(amount));
        old
    }
}

impl<M: Memory + ?Sized> Words for M {}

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

    /// Whether every byte of `other` lies in this range.
    pub const fn contains(self, other: Self) -> bool {
        self.address <= other.address && other.end() <= self.end()
    }

    /// Whether the two share a byte.
    pub const fn overlaps(self, other: Self) -> bool {
        self.bytes != 0 && other.bytes != 0 && self.address < other.end() && other.address < self.end()
    }
}
