//! Little-endian fields in byte slices, with no way to panic: what lies outside reads as 0 and is not written.

pub(crate) trait Bytes {
    fn array_at<const N: usize>(&self, at: usize) -> [u8; N];
    fn put(&mut self, at: usize, bytes: &[u8]);

    fn u8_at(&self, at: usize) -> u8 {
        u8::from_le_bytes(self.array_at(at))
    }

    fn u16_at(&self, at: usize) -> u16 {
        u16::from_le_bytes(self.array_at(at))
    }

    fn u32_at(&self, at: usize) -> u32 {
        u32::from_le_bytes(self.array_at(at))
    }

    fn u64_at(&self, at: usize) -> u64 {
        u64::from_le_bytes(self.array_at(at))
    }
}

impl Bytes for [u8] {
    #[inline]
    fn array_at<const N: usize>(&self, at: usize) -> [u8; N] {
        self.get(at..).and_then(<[u8]>::first_chunk).copied().unwrap_or([0; N])
    }

    #[inline]
    fn put(&mut self, at: usize, bytes: &[u8]) {
        self.iter_mut().skip(at).zip(bytes).for_each(|(to, from)| *to = *from);
    }
}
