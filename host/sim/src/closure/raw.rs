//! A closure's link to the engine: the only place where the binding handles raw addresses.

#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::panic::Location;

use hccl_sched_core::{Call, DataType, KernelType, ReduceOp, Rule, Severity};

use super::{Core, Gm, Lags, Lines};
use crate::order::{Lag, Pipe, Pipes};
use crate::runtime::guest::{self, Identity, LoadKind, Pieces, Queued, Request, Site};
use crate::runtime::{is_abandoned, room_on};

/// A closure with less of its stack left panics at its next step. Unwinding and destructors need some too.
const STACK_RESERVE_BYTES: usize = 64 << 10;

/// What a launch hands to its cores. It lies on the stack of the host function, which outlasts them.
pub(super) struct Kernel<'a> {
    pub(super) body: &'a dyn Fn(&Core),
    /// The device address and size of the tiling.
    pub(super) tiling: (u64, usize),
    pub(super) kernel_type: KernelType,
    pub(super) blocks: u32,
    pub(super) queued: Queued,
}

/// Exists only on the fiber that it was made on: `Closures` lends it to the user's closure, and it is not `Sync`.
pub(super) struct Link<'a> {
    pub(super) me: &'a Identity,
    lines: &'a Lines,
    lags: &'a Lags,
    site: Cell<Site>,
    /// Whether the thread was panicking for another's sake when this fiber last got its turn.
    others_panic: Cell<bool>,
    _on_one_fiber: PhantomData<*const ()>,
}

impl<'a> Link<'a> {
    pub(super) fn new(me: &'a Identity, lines: &'a Lines, lags: &'a Lags) -> Self {
        Self {
            me,
            lines,
            lags,
            site: Cell::default(),
            others_panic: Cell::new(std::thread::panicking()),
            _on_one_fiber: PhantomData,
        }
    }

    /// For [`guest::Program::lag`].
    pub(super) fn note_lag(&self, lag: Lag) {
        let core = self.me.core.filter(|_| !is_abandoned());
        self.lags.borrow_mut().extend(core.map(|core| ((self.me.rank, self.me.stream, core), lag)));
    }

    /// With `pipes`, the copy runs on MTE2 or MTE3.
    fn issue(&self, pieces: &mut Pieces, pipes: Option<&RefCell<Pipes>>, stores: bool) {
        let Some(mut pipes) = pipes.map(RefCell::borrow_mut) else { return };
        pieces.issue = pipes.copy(if stores { Pipe::Mte3 } else { Pipe::Mte2 }, pieces, stores);
        self.note_lag(pipes.lag());
    }

    /// For a request that gives the engine no private memory to write.
    #[track_caller]
    pub(super) fn ask(&self, request: Request) -> u64 {
        let writes_privately = matches!(
            request,
            Request::CopyIn(_) | Request::CopyOut(..) | Request::Hccl { call: Call::Iterate { .. }, .. }
        );
        assert!(!writes_privately, "Iterate must be called through `Hccl::iterate`");
        // SAFETY: the engine checks every other address before it reads it.
        unsafe { self.ask_unchecked(request) }
    }

    /// # Safety
    /// The request's private pointers must be valid.
    #[track_caller]
    unsafe fn ask_unchecked(&self, request: Request) -> u64 {
        self.site.set(self.lines.site(Location::caller()));
        let is_unwinding = std::thread::panicking() && !self.others_panic.get();
        // The cores that a Join waits for borrow from this stack.
        if room_on(&self.me.stack) < STACK_RESERVE_BYTES && !is_unwinding && !matches!(request, Request::Join) {
            self.unwind(format!("it overflows its stack of {} MiB", self.me.stack.len() >> 20));
        }
        // SAFETY: a `Link` is on its fiber.
        let answer = if is_abandoned() { 0 } else { unsafe { guest::request(&self.site.get(), request) } };
        // The steps that destructors take on the way out do nothing.
        if is_abandoned() && !is_unwinding {
            self.unwind(String::new());
        }
        self.others_panic.set(std::thread::panicking() && !is_unwinding);
        answer
    }

    #[cold]
    fn unwind(&self, reason: String) -> ! {
        self.others_panic.set(false);
        std::panic::resume_unwind(Box::new(reason))
    }

    /// Reports at the site of the latest request.
    pub(super) fn finding(&self, rule: Rule, severity: Severity, message: &str) {
        // SAFETY: a `Link` is on its fiber, and the request has no pointers.
        unsafe { guest::request(&self.site.get(), Request::Finding { rule, severity, message }) };
    }

    #[track_caller]
    pub(super) fn load(&self, address: u64, bytes: &mut [u8], kind: LoadKind) {
        self.ask(Request::Load { address, bytes: bytes.len() as u64, kind });
        if is_abandoned() {
            return;
        }
        // SAFETY: the engine answers only if all these bytes lie in device memory, which no reference points into.
        unsafe { std::ptr::copy_nonoverlapping(address as *const u8, bytes.as_mut_ptr(), bytes.len()) };
    }

    #[track_caller]
    pub(super) fn store(&self, address: u64, bytes: &[u8]) {
        self.ask(Request::Store { address, bytes: bytes.len() as u64 });
        if is_abandoned() {
            return;
        }
        // SAFETY: as in `load`.
        unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), address as *mut u8, bytes.len()) };
    }

    /// Copies into `local`, and marks in `defined` which of its bytes are initialised.
    #[track_caller]
    pub(super) fn copy_in(&self, device: u64, local: &mut [u8], defined: &mut [u8], pipes: Option<&RefCell<Pipes>>) {
        let mut pieces = pieces(device, local, defined);
        self.issue(&mut pieces, pipes, false);
        // SAFETY: `pieces` points at two live slices.
        unsafe { self.ask_unchecked(Request::CopyIn(pieces)) };
    }

    #[track_caller]
    pub(super) fn copy_out(
        &self,
        device: u64,
        local: &mut [u8],
        atomic: Option<(DataType, ReduceOp)>,
        pipes: Option<&RefCell<Pipes>>,
    ) {
        let mut defined = vec![1; local.len()];
        let mut pieces = pieces(device, local, &mut defined);
        self.issue(&mut pieces, pipes, true);
        // SAFETY: as in `copy_in`.
        unsafe { self.ask_unchecked(Request::CopyOut(pieces, atomic)) };
    }

    #[track_caller]
    pub(super) fn iterate(&self, client: u64, sync: bool, handle: i8, peers: &mut [u16]) -> u64 {
        let call = Call::Iterate {
            sync,
            handle,
            slices: peers.as_mut_ptr() as u64,
            len: peers.len().min(u16::MAX.into()) as u16,
        };
        // SAFETY: the client writes at most `len` entries.
        unsafe { self.ask_unchecked(Request::Hccl { client, call: &call }) }
    }

    #[track_caller]
    pub(super) fn launch(&self, kernels: &[Kernel]) {
        for kernel @ &Kernel { kernel_type, blocks, queued, .. } in kernels {
            let (kernel, contexts) = (std::ptr::from_ref(kernel) as usize, Default::default());
            self.ask(Request::Launch { kernel, kernel_type, blocks, tiling_key: 0, queued, contexts });
        }
        self.ask(Request::Join);
    }

    pub(super) fn run_kernel(&self, kernel: usize) {
        // SAFETY: `launch` made the number, and does not return before the launch's cores have.
        let kernel = unsafe { &*(kernel as *const Kernel) };
        (kernel.body)(&Core::new(Gm::new(self), kernel.tiling));
    }
}

fn pieces(device: u64, local: &mut [u8], defined: &mut [u8]) -> Pieces {
    let bytes = local.len().min(defined.len()) as u64;
    Pieces {
        device,
        device_pitch: 0,
        local: local.as_mut_ptr(),
        defined: defined.as_mut_ptr(),
        local_pitch: 0,
        bytes,
        count: 1,
        issue: None,
    }
}
