//! `acl/acl.h`: allocation and copies. Addresses travel as integers, since a device's are not the host's to follow.

use std::ptr::{self, with_exposed_provenance_mut};

use super::{Out, call, give, release};
use crate::failure::code::INVALID_PARAM;
use crate::failure::{Result, require};
use crate::handle::Handle;
use crate::memory::{Memory, Span, is_device_address};
use crate::runtime::lock;
use crate::stream::Work;

/// The policy chooses a page size, which changes no result.
#[unsafe(no_mangle)]
extern "C" fn aclrtMalloc(address: Out<'_, usize>, size: usize, _policy: i32) -> i32 {
    call("aclrtMalloc", || {
        give("devPtr", address, INVALID_PARAM, || {
            let mut runtime = lock();
            let device = runtime.current()?.device;
            runtime.memory.allocate(device, size)
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn aclrtFree(address: usize) -> i32 {
    release("aclrtFree", None, || {
        require!(address != 0, INVALID_PARAM, "devPtr is null");
        lock().memory.free(address)
    })
}

#[unsafe(no_mangle)]
extern "C" fn aclrtMallocHost(address: Out<'_, usize>, size: usize) -> i32 {
    call("aclrtMallocHost", || give("hostPtr", address, INVALID_PARAM, || lock().memory.allocate_host(size)))
}

#[unsafe(no_mangle)]
extern "C" fn aclrtFreeHost(address: usize) -> i32 {
    release("aclrtFreeHost", None, || {
        require!(address != 0, INVALID_PARAM, "hostPtr is null");
        lock().memory.free_host(address)
    })
}

/// One end of a copy.
enum Place {
    Host(usize),
    Device(Span),
}

impl Place {
    fn new(memory: &Memory, name: &'static str, address: usize, on_device: bool, count: usize) -> Result<Self> {
        if on_device {
            return memory.span(name, address, 0, count).map(Self::Device);
        }
        memory.check_host(name, address, count).map(|()| Self::Host(address))
    }
}

/// A copy that has passed every check that can be made.
struct Transfer {
    to: Place,
    from: Place,
    count: usize,
}

impl Transfer {
    /// An empty copy is `None`, whatever its addresses.
    fn new(memory: &Memory, to: usize, room: usize, from: usize, count: usize, kind: i32) -> Result<Option<Self>> {
        require!((0..=3).contains(&kind), INVALID_PARAM, "kind is {kind}, which is no aclrtMemcpyKind");
        require!(count <= room, INVALID_PARAM, "the copy is out of bounds: count is {count}, but destMax is {room}");
        if count == 0 {
            return Ok(None);
        }
        let to = Place::new(memory, "dst", to, kind & 1 != 0, count)?;
        Ok(Some(Self { to, from: Place::new(memory, "src", from, kind & 2 != 0, count)?, count }))
    }

    /// # Safety
    /// The host addresses are valid for `count` bytes.
    unsafe fn run(&self) -> Result {
        let host = |address: &usize| with_exposed_provenance_mut::<u8>(*address);
        // SAFETY: a span has `count` bytes, and the caller vouches for the host's.
        let copy = |from: *const u8, to: *mut u8| unsafe { ptr::copy(from, to, self.count) };
        for place in [&self.to, &self.from] {
            if let Place::Device(span) = place {
                span.check_live()?;
            }
        }
        match (&self.from, &self.to) {
            (Place::Host(from), Place::Host(to)) => copy(host(from), host(to)),
            (Place::Host(from), Place::Device(to)) => to.write(|to| copy(host(from), to.as_mut_ptr())),
            (Place::Device(from), Place::Host(to)) => from.read(|from| copy(from.as_ptr(), host(to))),
            (Place::Device(from), Place::Device(to)) => {
                let from = from.snapshot()?;
                to.write(|to| to.copy_from_slice(&from));
            }
        }
        Ok(())
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn aclrtMemcpy(to: usize, room: usize, from: usize, count: usize, kind: i32) -> i32 {
    call("aclrtMemcpy", || {
        let transfer = Transfer::new(&lock().memory, to, room, from, count, kind)?;
        // SAFETY: the caller vouches for its host memory.
        transfer.map_or(Ok(()), |transfer| unsafe { transfer.run() })
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn aclrtMemcpyAsync(to: usize, room: usize, from: usize, count: usize, kind: i32, on: Handle) -> i32 {
    call("aclrtMemcpyAsync", || {
        let mut runtime = lock();
        let (stream, _) = runtime.usable_stream(on)?;
        let Some(transfer) = Transfer::new(&runtime.memory, to, room, from, count, kind)? else { return Ok(()) };
        // SAFETY: the caller keeps its host memory until the stream is synchronised or destroyed, and both wait for
        // what is in flight.
        runtime.enqueue(stream, "aclrtMemcpyAsync", Work::Local(Box::new(move || unsafe { transfer.run() })))
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn aclrtMemset(address: usize, room: usize, value: i32, count: usize) -> i32 {
    call("aclrtMemset", || {
        require!(count <= room, INVALID_PARAM, "the fill is out of bounds: count is {count}, but maxCount is {room}");
        let place = Place::new(&lock().memory, "devPtr", address, is_device_address(address), count)?;
        match place {
            Place::Device(span) => span.write(|bytes| bytes.fill(value as u8)),
            // SAFETY: the caller vouches for its host memory.
            Place::Host(address) => unsafe {
                with_exposed_provenance_mut::<u8>(address).write_bytes(value as u8, count)
            },
        }
        Ok(())
    })
}
