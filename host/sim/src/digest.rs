//! Hashes that stand for states.

use std::hash::{Hash, Hasher};

/// A hash that is good enough to stand for the value.
pub fn digest(value: impl Hash) -> u64 {
    /// Mixes every word in full, which hashers for tables do not.
    struct Mixer(u64);

    impl Hasher for Mixer {
        fn write(&mut self, bytes: &[u8]) {
            self.0 = xxhash_rust::xxh3::xxh3_64_with_seed(bytes, self.0);
        }

        fn write_u64(&mut self, word: u64) {
            // The finaliser of SplitMix64. It is a bijection, so inputs that differ in one word never collide.
            let mixed = [(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb), (31, 1)];
            let start = (self.0 ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
            self.0 = mixed.into_iter().fold(start, |bits, (shift, factor)| (bits ^ bits >> shift).wrapping_mul(factor));
        }

        fn write_u32(&mut self, word: u32) {
            self.write_u64(word.into());
        }

        fn write_u16(&mut self, word: u16) {
            self.write_u64(word.into());
        }

        fn write_u8(&mut self, word: u8) {
            self.write_u64(word.into());
        }

        fn write_usize(&mut self, word: usize) {
            self.write_u64(word as u64);
        }

        fn finish(&self) -> u64 {
            self.0
        }
    }

    let mut mixer = Mixer(0);
    value.hash(&mut mixer);
    mixer.0
}
