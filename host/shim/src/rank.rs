//! One rank of a run: its context, stream and communicator, and the waiting that every launch shares.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{CStr, CString};
use std::marker::PhantomData;
use std::ptr::null_mut;

use crate::api::Raw;
use crate::runtime::{Owned, Release, Run};
use crate::{Cann, Error};

/// Ties a value to the thread whose current context it needs.
pub(crate) type OnThread = PhantomData<Raw>;

/// One device of a [`Cann::run`], current on the calling thread.
#[derive(Debug)]
pub struct Rank<'a> {
    /// Released first, by `drop`; then the communicator and the context, in this order.
    stream: Cell<Option<Raw>>,
    pub(crate) communicator: Owned<'a>,
    _context: Owned<'a>,
    group: CString,
}

impl<'a> Rank<'a> {
    pub(crate) fn new(run: &'a Run<'a>, rank: usize, communicator: Owned<'a>) -> Result<Self, Error> {
        let (cann, runtime) = (run.cann, &run.cann.runtime);
        let mut raw = null_mut();
        // SAFETY: `raw` is writable.
        let code = unsafe { (runtime.aclrtCreateContext)(&mut raw, run.devices[rank].cast_signed()) };
        cann.check("aclrtCreateContext", code)?;
        let context = Owned { raw, release: ("aclrtDestroyContext", runtime.aclrtDestroyContext), run, rank };
        let mut this = Self { stream: Cell::new(None), communicator, _context: context, group: CString::default() };
        // SAFETY: the context is alive.
        cann.check("aclrtSetCurrentContext", unsafe { (runtime.aclrtSetCurrentContext)(raw) })?;
        // SAFETY: `raw` is writable.
        cann.check("aclrtCreateStream", unsafe { (runtime.aclrtCreateStream)(&mut raw) })?;
        this.stream.set(Some(raw));

        let mut name = [0u8; 128];
        // SAFETY: the communicator is alive, and the buffer has the size that HCCL asks for.
        let code = unsafe { (cann.hccl.HcclGetCommName)(this.communicator.raw, name.as_mut_ptr().cast()) };
        cann.check("HcclGetCommName", code)?;
        let name = CStr::from_bytes_until_nul(&name);
        this.group = name.map_err(|_| Error::Invalid("HcclGetCommName gave an unterminated name".into()))?.into();
        Ok(this)
    }

    /// This rank: its device's index in the list given to [`Cann::run`].
    pub fn id(&self) -> usize {
        self.communicator.rank
    }

    /// The number of ranks.
    pub fn count(&self) -> usize {
        self.communicator.run.devices.len()
    }

    /// The communicator's name, which a fused operator takes as its `group`.
    pub fn group(&self) -> &CStr {
        &self.group
    }

    /// Waits for all ranks. Fails when one of them has ended, or when the time-out has passed.
    pub fn barrier(&self) -> Result<(), Error> {
        let run = self.communicator.run;
        run.meeting.wait(self.id(), run.timeout)
    }

    pub(crate) fn cann(&self) -> &'a Cann {
        self.communicator.run.cann
    }

    pub(crate) fn own(&self, raw: Raw, release: Release) -> Owned<'a> {
        Owned { raw, release, run: self.communicator.run, rank: self.id() }
    }

    /// Meets the other ranks, lets `queue` put work on the stream, and waits for that work.
    ///
    /// Without the meeting, one rank's failure to set up would leave the others waiting on their devices.
    pub(crate) fn submit(&self, function: &str, queue: impl FnOnce(Raw) -> i32) -> Result<(), Error> {
        let cann = self.cann();
        let stream =
            self.stream.get().ok_or_else(|| Error::Invalid("an earlier launch failed and ended the stream".into()))?;
        self.barrier()?;
        let outcome = cann.check(function, queue(stream)).and_then(|()| {
            let milliseconds = i32::try_from(self.communicator.run.timeout.as_millis()).unwrap_or(i32::MAX).max(1);
            // SAFETY: the stream is alive.
            let code = unsafe { (cann.runtime.aclrtSynchronizeStreamWithTimeout)(stream, milliseconds) };
            cann.check("aclrtSynchronizeStreamWithTimeout", code)
        });
        // Work may still be queued. It must be gone before its buffers are, and a plain destroy would wait for it.
        if outcome.is_err() {
            self.end_stream(("aclrtDestroyStreamForce", cann.runtime.aclrtDestroyStreamForce));
        }
        outcome
    }

    fn end_stream(&self, release: Release) {
        drop(self.stream.take().map(|stream| self.own(stream, release)));
    }
}

impl Drop for Rank<'_> {
    fn drop(&mut self) {
        self.end_stream(("aclrtDestroyStream", self.cann().runtime.aclrtDestroyStream));
    }
}
