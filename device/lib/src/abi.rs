//! Status codes, and the checked way from raw pointers to references.

use core::{ffi::c_char, mem::MaybeUninit};

use hccl_sched_core::{CcuRevision, CoreType, Platform, ServerConfig, ServerType};

/// What a function returns. Errors are negative.
#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[must_use]
#[non_exhaustive]
pub enum HcclSchedStatus {
    /// Done.
    Ok = 0,
    /// Not yet. Make the same call again.
    Pending = 1,
    /// A rule is broken. The finding says which.
    BrokenRule = -1,
    /// A pointer is null or misaligned.
    BadPointer = -2,
    /// A number is out of range, or a buffer is too small.
    BadArgument = -3,
    /// The object was never made, or is spoilt by a bad address.
    BadObject = -4,
    /// An address lies in none of the memory's regions. The object must be made anew.
    BadAddress = -5,
    /// The schedule cannot be judged in fixed memory.
    TooLarge = -6,
    /// The operator refuses its arguments. The refusal says why.
    Refused = -7,
}

/// Atlas A2.
pub const HCCL_SCHED_PLATFORM_A2: u32 = 0;
/// Atlas A3.
pub const HCCL_SCHED_PLATFORM_A3: u32 = 1;
/// Ascend 950.
pub const HCCL_SCHED_PLATFORM_950: u32 = 2;
/// `HCCL_SERVER_TYPE_AICPU`.
pub const HCCL_SCHED_SERVER_AICPU: u32 = 0;
/// `HCCL_SERVER_TYPE_CCU`.
pub const HCCL_SCHED_SERVER_CCU: u32 = 5;

/// The chip, and the template arguments of `Hccl<>`. All zeros are A2 with `DEFAULT_CFG`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct HcclSchedTarget {
    /// A `HCCL_SCHED_PLATFORM_` value.
    pub platform: u32,
    /// A `HCCL_SCHED_SERVER_` value.
    pub server: u32,
    /// The CCU client: 0 for revision A, 1 for revision B.
    pub ccu_revision: u32,
    /// The worker's `CoreType`: 0 for either kind, 1 for an AIV, 2 for an AIC.
    pub worker_type: u32,
    /// The worker's block.
    pub worker_block: i64,
}

pub(crate) type Outcome<T = ()> = Result<T, HcclSchedStatus>;

pub(crate) fn status(body: impl FnOnce() -> Outcome) -> HcclSchedStatus {
    body().err().unwrap_or(HcclSchedStatus::Ok)
}

pub(crate) fn known<T>(value: Option<T>) -> Outcome<T> {
    value.ok_or(HcclSchedStatus::BadArgument)
}

pub(crate) fn narrow<T: TryFrom<U>, U>(value: U) -> Outcome<T> {
    known(value.try_into().ok())
}

pub(crate) fn platform(raw: u32) -> Outcome<Platform> {
    known(Platform::ALL.get(raw as usize).copied())
}

impl HcclSchedTarget {
    pub(crate) fn parse(&self) -> Outcome<(Platform, ServerType, CcuRevision, ServerConfig)> {
        let (platform, server) = (platform(self.platform)?, known(ServerType::from_raw(self.server))?);
        known(platform.capabilities(server))?;
        let revision = known([CcuRevision::A, CcuRevision::B].get(self.ccu_revision as usize).copied())?;
        let config =
            ServerConfig { core_type: known(CoreType::from_raw(self.worker_type))?, block_id: self.worker_block };
        Ok((platform, server, revision, config))
    }
}

fn usable<T>(pointer: *const T, len: usize) -> Outcome {
    let bytes = len.checked_mul(size_of::<T>()).filter(|bytes| isize::try_from(*bytes).is_ok());
    let fits = bytes.is_some_and(|bytes| pointer.addr().checked_add(bytes).is_some());
    if !pointer.is_null() && pointer.is_aligned() && fits { Ok(()) } else { Err(HcclSchedStatus::BadPointer) }
}

pub(crate) unsafe fn input<'a, T>(pointer: *const T) -> Outcome<&'a T> {
    // SAFETY: the crate's contract covers what `usable` cannot check.
    usable(pointer, 1).map(|()| unsafe { &*pointer })
}

/// A null pointer gives `None`.
pub(crate) unsafe fn optional<'a, T>(pointer: *mut T) -> Outcome<Option<&'a mut MaybeUninit<T>>> {
    // SAFETY: passes the contract on.
    if pointer.is_null() { Ok(None) } else { unsafe { output(pointer) }.map(Some) }
}

pub(crate) unsafe fn output<'a, T>(pointer: *mut T) -> Outcome<&'a mut MaybeUninit<T>> {
    // SAFETY: the crate's contract covers what `usable` cannot check.
    usable(pointer, 1).map(|()| unsafe { &mut *pointer.cast() })
}

/// The pointer may be null if `len` is 0.
pub(crate) unsafe fn slice<'a, T>(pointer: *const T, len: usize) -> Outcome<&'a [T]> {
    // SAFETY: the crate's contract covers what `usable` cannot check.
    if len == 0 { Ok(&[]) } else { usable(pointer, len).map(|()| unsafe { core::slice::from_raw_parts(pointer, len) }) }
}

pub(crate) unsafe fn slice_mut<'a, T>(pointer: *mut T, len: usize) -> Outcome<&'a mut [T]> {
    // SAFETY: the crate's contract covers what `usable` cannot check.
    usable(pointer, len).map(|()| unsafe { core::slice::from_raw_parts_mut(pointer, len) })
}

/// A C string without its terminator, cut off at `most` bytes. A null pointer gives `None`.
pub(crate) unsafe fn text<'a>(pointer: *const c_char, most: usize) -> Option<&'a [u8]> {
    (!pointer.is_null()).then(|| {
        // SAFETY: the string is valid up to its terminator, and nothing behind that is read.
        let len = (0..most).find(|index| unsafe { *pointer.add(*index) } == 0).unwrap_or(most);
        // SAFETY: these bytes have just been read.
        unsafe { core::slice::from_raw_parts(pointer.cast(), len) }
    })
}

/// A Rust value in storage that C owns. The tag tells whether it is there.
#[repr(C)]
pub(crate) struct Tagged<T> {
    tag: u64,
    value: MaybeUninit<T>,
}

/// An opaque C type, and the value that it stores.
pub(crate) trait Storage: Sized {
    type Value;
    const TAG: u64;

    unsafe fn open<'a>(storage: *mut Self) -> Outcome<&'a mut Tagged<Self::Value>> {
        const {
            assert!(
                size_of::<Tagged<Self::Value>>() <= size_of::<Self>()
                    && align_of::<Tagged<Self::Value>>() <= align_of::<Self>()
            )
        };
        // SAFETY: the storage is large enough, and any bytes are a `Tagged`.
        usable(storage, 1).map(|()| unsafe { &mut *storage.cast() })
    }

    unsafe fn fill(storage: *mut Self, value: Self::Value) -> Outcome {
        // SAFETY: passes the contract on.
        let tagged = unsafe { Self::open(storage) }?;
        tagged.value.write(value);
        tagged.tag = Self::TAG;
        Ok(())
    }

    /// Runs `body` on the value. A bad address leaves it half way through a step, so that spoils it.
    unsafe fn with<R>(storage: *mut Self, body: impl FnOnce(&mut Self::Value) -> Outcome<R>) -> Outcome<R> {
        // SAFETY: passes the contract on.
        let tagged = unsafe { Self::open(storage) }?;
        if tagged.tag != Self::TAG {
            return Err(HcclSchedStatus::BadObject);
        }
        // SAFETY: only `fill` sets the tag.
        let outcome = body(unsafe { tagged.value.assume_init_mut() });
        if matches!(outcome, Err(HcclSchedStatus::BadAddress)) {
            tagged.tag = 0;
        }
        outcome
    }
}
