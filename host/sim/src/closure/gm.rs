//! Device memory, as host functions and kernels in Rust see it.

use std::cell::RefCell;
use std::fmt;

use hccl_sched_core::{DataType, Platform, ReduceOp, Rule, Severity};
use smallvec::{SmallVec, smallvec};

use super::raw::Link;
use crate::order::Pipes;
use crate::runtime::guest::{LoadKind, Request};

/// Small copies stay on the stack, so that a loop of them comes back to the same state.
type Bytes = SmallVec<[u8; 256]>;

mod sealed {
    pub trait Sealed: Copy {
        const TYPE: hccl_sched_core::DataType;
        fn from_bytes(bytes: &[u8]) -> Self;
        fn to_bytes(self, bytes: &mut [u8]);
    }
}

/// A number that can lie in device memory.
pub trait Scalar: sealed::Sealed {}

macro_rules! scalars {
    ($($type:ty => $name:ident),*) => {$(
        impl Scalar for $type {}

        impl sealed::Sealed for $type {
            const TYPE: DataType = DataType::$name;

            fn from_bytes(bytes: &[u8]) -> Self {
                Self::from_le_bytes(std::array::from_fn(|index| bytes[index]))
            }

            fn to_bytes(self, bytes: &mut [u8]) {
                bytes.copy_from_slice(&self.to_le_bytes());
            }
        }
    )*};
}
scalars!(i8 => Int8, u8 => Uint8, i16 => Int16, u16 => Uint16, i32 => Int32, u32 => Uint32, i64 => Int64, u64 => Uint64, f32 => Fp32, f64 => Fp64);

pub(super) fn type_of<T: Scalar>() -> DataType {
    T::TYPE
}

pub(super) fn bytes_of<T: Scalar>(values: &[T]) -> Bytes {
    let mut bytes = smallvec![0; size_of_val(values)];
    values.iter().zip(bytes.chunks_mut(size_of::<T>())).for_each(|(value, bytes)| value.to_bytes(bytes));
    bytes
}

/// What a [`Rank`](crate::Rank) and a [`Core`](crate::Core) have in common: who they are, and device memory.
///
/// Addresses are numbers, in bytes. Every access is judged, and a finding names the caller's line.
#[derive(Clone, Copy)]
pub struct Gm<'a> {
    pub(super) link: &'a Link<'a>,
}

impl<'a> Gm<'a> {
    pub(super) fn new(link: &'a Link<'a>) -> Self {
        Self { link }
    }

    /// The chip.
    pub fn platform(&self) -> Platform {
        self.link.me.platform
    }

    /// The own rank.
    pub fn rank(&self) -> u32 {
        self.link.me.rank
    }

    /// The number of ranks.
    pub fn ranks(&self) -> u32 {
        self.link.me.ranks
    }

    /// The In window of any rank in group 0. It starts zeroed and outlives launches.
    pub fn window(&self, rank: u32) -> u64 {
        let me = self.link.me;
        assert!(rank < me.ranks, "there is no rank {rank}");
        me.windows[0] - u64::from(me.rank) * me.rank_stride + u64::from(rank) * me.rank_stride
    }

    /// The size of each window.
    pub fn window_bytes(&self) -> u64 {
        self.link.me.window_bytes
    }

    #[track_caller]
    fn scalar<T: Scalar>(&self, address: u64, kind: LoadKind) -> T {
        let mut bytes = [0; 8];
        self.link.load(address, &mut bytes[..size_of::<T>()], kind);
        T::from_bytes(&bytes)
    }

    /// A scalar load.
    #[track_caller]
    pub fn load<T: Scalar>(&self, address: u64) -> T {
        self.scalar(address, LoadKind::Plain)
    }

    /// A volatile load. It may meet a store, and orders this core after the one that it sees.
    #[track_caller]
    pub fn load_flag<T: Scalar>(&self, address: u64) -> T {
        self.scalar(address, LoadKind::Volatile)
    }

    /// A scalar store. On a core it stays in the cache until [`flush`](Self::flush).
    #[track_caller]
    pub fn store<T: Scalar>(&self, address: u64, value: T) {
        self.link.store(address, &bytes_of(&[value]));
    }

    /// `DataCacheCleanAndInvalid` of the 64-byte line at `address`.
    #[track_caller]
    pub fn flush(&self, address: u64) {
        self.link.ask(Request::Flush(Some(address)));
    }

    /// Fills `values` with one `DataCopy`. They must all be initialised. A small copy in a loop can poll flags.
    #[track_caller]
    pub fn read<T: Scalar>(&self, address: u64, values: &mut [T]) {
        self.read_on(address, values, None);
    }

    #[track_caller]
    pub(super) fn read_on<T: Scalar>(&self, address: u64, values: &mut [T], pipes: Option<&RefCell<Pipes>>) {
        let (mut bytes, mut defined): (Bytes, Bytes) =
            (smallvec![0; size_of_val(values)], smallvec![0; size_of_val(values)]);
        self.link.copy_in(address, &mut bytes, &mut defined, pipes);
        if let Some(offset) = defined.iter().position(|&defined| defined == 0) {
            let message = format!("element {} of the copy holds no initialised value", offset / size_of::<T>());
            self.link.finding(Rule::UninitialisedRead, Severity::Error, &message);
        }
        values.iter_mut().zip(bytes.chunks(size_of::<T>())).for_each(|(value, bytes)| *value = T::from_bytes(bytes));
    }

    /// Stores `values` with one `DataCopy`, which needs no flush.
    #[track_caller]
    pub fn write<T: Scalar>(&self, address: u64, values: &[T]) {
        self.link.copy_out(address, &mut bytes_of(values), None, None);
    }

    /// Adds `values` to memory with an atomic `DataCopy`.
    #[track_caller]
    pub fn atomic_add<T: Scalar>(&self, address: u64, values: &[T]) {
        self.link.copy_out(address, &mut bytes_of(values), Some((T::TYPE, ReduceOp::Sum)), None);
    }

    /// Moves bytes through local memory, initialised or not.
    #[track_caller]
    pub fn copy(&self, to: u64, from: u64, bytes: u64) {
        self.link.ask(Request::Transfer { to, from, bytes });
    }

    /// Reports `expectation-failed` with this message unless `condition` holds.
    #[track_caller]
    pub fn expect(&self, condition: bool, message: &str) {
        if !condition {
            self.link.ask(Request::Finding { rule: Rule::ExpectationFailed, severity: Severity::Error, message });
        }
    }
}

impl fmt::Debug for Gm<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gm").field("rank", &self.rank()).field("core", &self.link.me.core).finish_non_exhaustive()
    }
}
