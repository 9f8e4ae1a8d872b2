//! Device memory, and the host memory of `aclrtMallocHost`.
//!
//! A device address is not mapped in the process, so host code that dereferences one crashes, as it does beside a real
//! device. Every access goes through a [`Span`], which has been checked against its buffer.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use memmap2::MmapMut;

use crate::failure::{Failure, Result, code, require};

/// Above every host address and every handle.
const ADDRESSES: Range<usize> = 1 << 53..1 << 55;
/// The alignment of a buffer, and the least gap after it.
const GRANULE: usize = 4096;
const DEVICE_BYTES: usize = 64 << 30;

pub(crate) fn is_device_address(address: usize) -> bool {
    ADDRESSES.contains(&address)
}

/// Zeroes that cost nothing until they are touched. Unlike with a `Vec`, too large a request is an error.
pub(crate) fn pages(bytes: usize) -> Result<MmapMut> {
    let refusal = |error| Failure::new(code::OUT_OF_MEMORY, format!("the host cannot provide {bytes} bytes: {error}"));
    MmapMut::map_anon(bytes).map_err(refusal)
}

struct Buffer {
    address: usize,
    size: usize,
    device: i32,
    freed: AtomicBool,
    bytes: RwLock<MmapMut>,
}

pub(crate) struct Memory {
    device: BTreeMap<usize, Arc<Buffer>>,
    host: BTreeMap<usize, MmapMut>,
    used: BTreeMap<i32, usize>,
    next: usize,
}

impl Memory {
    pub(crate) const fn new() -> Self {
        Self { device: BTreeMap::new(), host: BTreeMap::new(), used: BTreeMap::new(), next: ADDRESSES.start }
    }

    pub(crate) fn allocate(&mut self, device: i32, size: usize) -> Result<usize> {
        require!(size > 0, code::INVALID_PARAM, "size is 0");
        let used = self.used.entry(device).or_default();
        let free = DEVICE_BYTES - *used;
        require!(size <= free, code::OUT_OF_MEMORY, "device {device} has {free} bytes free, not {size}");
        let (address, end) = (self.next, self.next + size.next_multiple_of(GRANULE) + GRANULE);
        require!(is_device_address(end), code::OUT_OF_MEMORY, "the process has used up the device addresses");
        let buffer = Buffer { address, size, device, freed: AtomicBool::new(false), bytes: RwLock::new(pages(size)?) };
        self.device.insert(address, Arc::new(buffer));
        *used += size;
        self.next = end;
        Ok(address)
    }

    pub(crate) fn free(&mut self, address: usize) -> Result {
        let stale = || Failure::new(code::INVALID_PARAM, "devPtr was freed already, or did not come from aclrtMalloc");
        let buffer = self.device.remove(&address).ok_or_else(stale)?;
        buffer.freed.store(true, Ordering::Relaxed);
        self.used.entry(buffer.device).and_modify(|used| *used -= buffer.size);
        Ok(())
    }

    pub(crate) fn free_devices(&mut self) {
        self.device.clear();
        self.used.clear();
    }

    pub(crate) fn allocate_host(&mut self, size: usize) -> Result<usize> {
        require!(size > 0, code::INVALID_PARAM, "size is 0");
        let mut pages = pages(size)?;
        let address = pages.as_mut_ptr().expose_provenance();
        self.host.insert(address, pages);
        Ok(address)
    }

    pub(crate) fn free_host(&mut self, address: usize) -> Result {
        let known = self.host.remove(&address).is_some();
        require!(known, code::INVALID_PARAM, "hostPtr was freed already, or did not come from aclrtMallocHost");
        Ok(())
    }

    /// Checks host memory as far as that is possible: only the buffers of `aclrtMallocHost` have a known size.
    pub(crate) fn check_host(&self, name: &str, address: usize, bytes: usize) -> Result {
        require!(address != 0, code::INVALID_PARAM, "{name} is null");
        require!(!is_device_address(address), code::INVALID_PARAM, "{name} is device memory, but kind says host");
        match self.host.range(..=address).next_back() {
            Some((start, pages)) if address - start < pages.len() => {
                within(name, (address - start) as i128, bytes, pages.len()).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// The `bytes` that start `offset` bytes from `address`, within the buffer that `address` points into.
    pub(crate) fn span(&self, name: &'static str, address: usize, offset: i128, bytes: usize) -> Result<Span> {
        require!(address != 0, code::INVALID_PARAM, "{name} is at a null address");
        require!(is_device_address(address), code::INVALID_PARAM, "{name} is not in device memory");
        let nearest = self.device.range(..=address).next_back().map(|(_, buffer)| buffer);
        let Some(buffer) = nearest.filter(|buffer| address - buffer.address < buffer.size + GRANULE) else {
            let message = format!("{name} is in device memory that was freed or never allocated");
            return Err(Failure::new(code::INVALID_PARAM, message));
        };
        let range = within(name, (address - buffer.address) as i128 + offset, bytes, buffer.size)?;
        Ok(Span { name, buffer: buffer.clone(), range })
    }

    pub(crate) fn device_buffers(&self) -> usize {
        self.device.len()
    }

    pub(crate) fn host_buffers(&self) -> usize {
        self.host.len()
    }
}

fn within(name: &str, start: i128, bytes: usize, size: usize) -> Result<Range<usize>> {
    let end = start + bytes as i128;
    let fits = start >= 0 && end <= size as i128;
    require!(fits, code::INVALID_PARAM, "{name} is out of bounds: bytes {start} to {end} of a buffer of {size}");
    Ok(start as usize..end as usize)
}

/// Bytes of one device buffer. It keeps them alive, so a buffer that is freed too early harms nothing but the result.
pub(crate) struct Span {
    name: &'static str,
    buffer: Arc<Buffer>,
    range: Range<usize>,
}

impl Span {
    pub(crate) fn on_device(self, device: i32) -> Result<Self> {
        let (name, found) = (self.name, self.buffer.device);
        require!(
            found == device,
            code::INVALID_PARAM,
            "{name} is on device {found}, but the stream on device {device}"
        );
        Ok(self)
    }

    pub(crate) fn check_live(&self) -> Result {
        let freed = self.buffer.freed.load(Ordering::Relaxed);
        require!(!freed, code::CORE_EXCEPTION, "{} was freed before the stream was synchronised", self.name);
        Ok(())
    }

    pub(crate) fn read<T>(&self, reader: impl FnOnce(&[u8]) -> T) -> T {
        reader(Reading::new([self]).bytes(self))
    }

    /// The thread must hold no other buffer meanwhile.
    pub(crate) fn write<T>(&self, writer: impl FnOnce(&mut [u8]) -> T) -> T {
        writer(&mut self.buffer.bytes.write().unwrap_or_else(PoisonError::into_inner)[self.range.clone()])
    }

    pub(crate) fn snapshot(&self) -> Result<MmapMut> {
        let mut copy = pages(self.range.len())?;
        self.read(|bytes| copy.copy_from_slice(bytes));
        Ok(copy)
    }
}

/// Read access to several spans, which may share buffers.
pub(crate) struct Reading<'a>(BTreeMap<usize, RwLockReadGuard<'a, MmapMut>>);

impl<'a> Reading<'a> {
    pub(crate) fn new(spans: impl IntoIterator<Item = &'a Span>) -> Self {
        let mut guards = BTreeMap::new();
        for Span { buffer, .. } in spans {
            guards.entry(buffer.address).or_insert_with(|| buffer.bytes.read().unwrap_or_else(PoisonError::into_inner));
        }
        Self(guards)
    }

    pub(crate) fn bytes(&self, span: &Span) -> &[u8] {
        &self.0[&span.buffer.address][span.range.clone()]
    }
}
