//! A running host function or core, and all that crosses between it, its C++ and the engine.
//!
//! The unsafe code here trusts pointers that the C++ passes, as a C library would. It runs on the coroutine, where
//! a bad one faults and becomes a `kernel-crash`.

#![allow(unsafe_code)]

use std::borrow::Cow;
use std::cell::{Cell, RefCell, RefMut, UnsafeCell};
use std::ffi::CStr;
use std::ops::Range;
use std::ptr::{self, NonNull};

use hccl_sched_core::{CoreId, Rule, Severity};
use hccl_sched_sim::guest::{self, Identity, LoadKind, Program, Request, Site};

use super::placement::Placement;
use super::{Compiled, cores, launch, placement, serve, sweeps};
use crate::Error;
use crate::abi::{Arguments, FULL_FUEL, Shared, Sweep};
use crate::fault::{Fault, Judged, intact, refused};
use crate::image::Image;
use crate::local::Core;

/// A coroutine's guard page is at most this large.
const GUARD_BYTES: usize = 64 << 10;

/// The basic blocks after an answer that clear the dead stack of a saved core: enough to pass a flag's value to its loop.
const WIPES: u64 = 32;

/// The connection to the runtime in each image.
pub(super) struct Link {
    shared: Box<UnsafeCell<Shared>>,
    run: u64,
}

impl Link {
    pub(super) fn new(main: &Image) -> Result<Self, Error> {
        let run = main.address_of("hccl_sched_run").ok_or_else(|| Error::load("it lacks the runtime"))?;
        let shared = Shared {
            fuel: FULL_FUEL,
            wipes: 0,
            stack_start: 0,
            stack_bytes: 0,
            last_block: 0,
            serve: enter,
            sweeps: Default::default(),
            actor: ptr::null(),
        };
        Ok(Self { shared: Box::new(shared.into()), run })
    }

    /// Needed before an image's code runs, and again after its globals are restored.
    pub(super) fn connect(&self, image: &Image) {
        // SAFETY: a pointer variable of a loaded image.
        unsafe { *(image.shared_pointer as *mut *mut Shared) = self.shared.get() };
    }

    pub(super) fn refuel(&self) {
        // SAFETY: `Shared` is only ever accessed through raw pointers, by one thread.
        unsafe { (*self.shared.get()).fuel = FULL_FUEL };
    }

    /// Takes fuel for so many basic blocks, but leaves the tick to the next one.
    pub(super) fn burn(&self, blocks: u32) {
        // SAFETY: as in `refuel`.
        unsafe { (*self.shared.get()).fuel = ((*self.shared.get()).fuel - i64::from(blocks)).max(1) };
    }

    pub(super) fn sweep(&self, slot: usize) -> Sweep {
        // SAFETY: as in `refuel`.
        unsafe { (*self.shared.get()).sweeps[slot] }
    }

    pub(super) fn set_sweep(&self, slot: usize, sweep: Sweep) {
        // SAFETY: as in `refuel`.
        unsafe { (*self.shared.get()).sweeps[slot] = sweep };
    }

    pub(super) fn last_block(&self) -> u64 {
        // SAFETY: as in `refuel`.
        unsafe { (*self.shared.get()).last_block }
    }
}

/// Lives on its coroutine's stack, so it is part of the state by which the engine knows a polling loop.
pub(super) struct Actor<'a> {
    pub(super) program: &'a Compiled,
    pub(super) me: &'a Identity,
    pub(super) contexts: Cell<[u64; 2]>,
    /// Counts stores to globals and the heap, so that a loop that makes any never seems to repeat.
    pub(super) outside_stores: Cell<u64>,
    /// The state of `rand`.
    pub(super) random: Cell<u32>,
    pub(super) placement: Cell<Option<Placement>>,
    /// Whether the engine holds other states of the core, to compare and to go back to.
    pub(super) is_saved: Cell<bool>,
    /// Whether it may have sweeps.
    pub(super) is_sweeping: Cell<bool>,
    /// Below it lies only the model's work on the present call, which follows from what lies above.
    floor: Cell<usize>,
    core: Cell<Option<NonNull<RefCell<Core>>>>,
}

impl<'a> Actor<'a> {
    pub(super) fn run(program: &'a Compiled, me: &'a Identity, body: fn(Caller) -> Judged<()>) {
        let (contexts, (outside_stores, placement, is_saved, is_sweeping, floor, core)) =
            (me.contexts.into(), Default::default());
        let actor = Self {
            program,
            me,
            contexts,
            outside_stores,
            random: 1.into(),
            placement,
            is_saved,
            is_sweeping,
            floor,
            core,
        };
        actor.take_turn();
        let caller = Caller { actor: &actor, frame: 0 };
        let finish = |()| actor.placement.get().map_or(Ok(()), |object| placement::review(caller, object));
        body(caller).and_then(finish).unwrap_or_else(|fault| caller.stop(&Site::default(), &fault));
        if actor.is_sweeping.get() {
            sweeps::announce(caller);
        }
    }

    /// The part of the stack that is the C++'s own: what lies below this actor.
    fn stack(&self) -> Range<usize> {
        self.me.stack.start..ptr::from_ref(self) as usize
    }

    #[inline]
    fn take_turn(&self) {
        if self.program.has_block_locals.get() {
            super::block_locals::take_over(Caller { actor: self, frame: 0 });
        }
        let shared = self.program.link.shared.get();
        // SAFETY: as in `Link::refuel`.
        unsafe {
            if (*shared).actor != ptr::from_ref(self).cast() && self.program.has_sweeps.take() {
                sweeps::end(self.program);
            }
            ((*shared).stack_start, (*shared).stack_bytes) = (self.stack().start, self.stack().len());
            (*shared).actor = ptr::from_ref(self).cast();
        }
    }
}

/// What the runtime calls. `frame` is that of the runtime's function that the user's code called, and the C++ has no
/// state below `floor`.
unsafe extern "C" fn enter(
    shared: *mut Shared,
    service: u32,
    arguments: *const Arguments,
    frame: usize,
    floor: usize,
) -> u64 {
    // SAFETY: C++ runs only inside `Actor::run`, and each actor names itself in `shared` whenever it is resumed.
    let (actor, arguments) = unsafe { (&*(*shared).actor.cast::<Actor>(), &*arguments) };
    let outer = actor.floor.replace(floor);
    let answer = answer(Caller { actor, frame }, service, arguments);
    actor.floor.set(outer);
    if actor.is_saved.get() {
        wipe_stack();
    }
    answer
}

#[inline(never)]
fn answer(caller: Caller, service: u32, arguments: &Arguments) -> u64 {
    // The model's own code must not be the one that hits the guard page: it may hold the allocator's lock.
    let answer = match caller.frame.wrapping_sub(caller.actor.me.stack.start) {
        ..=0x2_0000 => serve::stack_overflow(caller),
        _ => serve::serve(caller, service, arguments),
    };
    answer.unwrap_or_else(|fault| caller.stop(&caller.site(), &fault))
}

/// The model leaves addresses of the heap on the stack. They would show in the gaps of the C++'s later frames, and tell
/// equal states apart.
#[inline(never)]
fn wipe_stack() {
    std::hint::black_box(&mut [0u8; 6 << 10]);
}

/// The return addresses in a chain of frames, as far as it stays on `stack`.
pub(super) fn return_addresses(frame: usize, stack: &Range<usize>) -> impl Iterator<Item = u64> + Clone + use<> {
    callers(frame, stack).map(|(address, _)| address)
}

/// The same, each with the frame of the function that it returns to.
pub(super) fn callers(mut frame: usize, stack: &Range<usize>) -> impl Iterator<Item = (u64, usize)> + Clone + use<> {
    let mut readable = stack.start + GUARD_BYTES..stack.end - 15;
    std::iter::from_fn(move || {
        (readable.contains(&frame) && frame.is_multiple_of(8)).then(|| {
            // SAFETY: both words lie in the mapped part of the stack.
            let [outer, address] = unsafe { *(frame as *const [usize; 2]) };
            (readable.start, frame) = (frame + 1, outer);
            (address as u64, outer)
        })
    })
}

/// An actor in the middle of one call from its C++.
#[derive(Clone, Copy)]
pub(super) struct Caller<'a> {
    pub(super) actor: &'a Actor<'a>,
    pub(super) frame: usize,
}

impl<'a> Caller<'a> {
    pub(super) fn program(self) -> &'a Compiled {
        self.actor.program
    }

    pub(super) fn me(self) -> &'a Identity {
        self.actor.me
    }

    pub(super) fn is_on_stack(self, address: u64, bytes: u64) -> bool {
        let stack = self.actor.stack();
        stack.contains(&(address as usize)) && bytes <= stack.end as u64 - address
    }

    pub(super) fn subject(self) -> &'static str {
        if self.me().core.is_some() { "the kernel" } else { "the host function" }
    }

    #[inline]
    pub(super) fn site(self) -> Site {
        let program = self.program();
        program.site_of(
            return_addresses(self.frame, &self.me().stack).map(|address| program.place(address.wrapping_sub(1))),
        )
    }

    /// The user's file and line of this call.
    pub(super) fn source_line(self) -> Option<String> {
        self.program().locate(&self.site()).first().map(|place| format!("{}:{}", place.file.display(), place.line))
    }

    #[inline]
    pub(super) fn ask(self, request: Request) -> u64 {
        self.ask_at(&self.site(), request)
    }

    #[inline]
    pub(super) fn ask_at(self, site: &Site, request: Request) -> u64 {
        if self.actor.is_sweeping.get() {
            self.before_request(&request);
        }
        if self.actor.is_saved.get() && !matches!(request, Request::Tick { .. } | Request::Waited(_)) {
            cores::forget_dead(self);
        }
        // SAFETY: actors exist only on the checker's coroutines. Pointers to local memory are checked by `local`.
        let answer = unsafe { guest::request_above(self.actor.floor.get(), site, request) };
        self.actor.take_turn();
        // SAFETY: as in `core_in_use`.
        let core = self.actor.core.get().and_then(|core| unsafe { core.as_ref() }.try_borrow().ok());
        let is_saved = core.is_some_and(|core| core.memory.is_saving());
        self.actor.is_saved.set(is_saved);
        // SAFETY: as in `Link::refuel`.
        unsafe { (*self.program().link.shared.get()).wipes = if is_saved { WIPES } else { 0 } };
        answer
    }

    #[inline(never)]
    fn before_request(self, request: &Request) {
        sweeps::announce(self);
        // After any other, what was initialised may have been overwritten. And a loop that polls must announce its stores
        // to the heap in each lap, or it would seem to repeat.
        if !matches!(
            request,
            Request::Load { kind: LoadKind::Plain | LoadKind::Bulk, .. }
                | Request::Store { .. }
                | Request::Reach { .. }
                | Request::Tick { .. }
        ) {
            sweeps::end(self.program());
            self.actor.is_sweeping.set(false);
        }
    }

    /// Where the user's code goes on after this call.
    pub(super) fn return_address(self) -> u64 {
        return_addresses(self.frame, &self.me().stack).next().unwrap_or(0)
    }

    /// For a request that may be a look. The engine can save a core only if it has its local state.
    #[inline]
    pub(super) fn observe(self, request: Request) -> Judged<u64> {
        if self.me().core.is_some() {
            self.core()?;
        }
        Ok(self.ask(request))
    }

    /// Reports a finding after which the code can go on.
    pub(super) fn report(self, rule: Rule, message: &str) {
        self.ask(Request::Finding { rule, severity: rule.severity(), message });
    }

    #[cold]
    pub(super) fn stop(self, site: &Site, Fault { rule, message }: &Fault) -> ! {
        if let Some(rule) = *rule {
            self.ask_at(site, Request::Finding { rule, severity: Severity::Error, message });
        }
        loop {
            self.ask_at(site, Request::Refuse(message));
        }
    }

    pub(super) fn core_id(self) -> Judged<CoreId> {
        self.me()
            .core
            .map_or_else(|| refused!("only a kernel can make this call, not host code or a global's constructor"), Ok)
    }

    /// The core's local memory and the like, if it has used any.
    pub(super) fn core_in_use(self) -> Option<RefMut<'a, Core>> {
        // SAFETY: its box stays in the map until `retire` or `reset`, which come after this actor's last step.
        self.actor.core.get().map(|core| unsafe { core.as_ref() }.borrow_mut())
    }

    #[inline]
    pub(super) fn core(self) -> Judged<RefMut<'a, Core>> {
        self.core_in_use().map_or_else(|| self.new_core(), Ok)
    }

    #[cold]
    #[inline(never)]
    fn new_core(self) -> Judged<RefMut<'a, Core>> {
        let id = self.core_id()?;
        let boxed = Box::new(RefCell::new(Core::new(self.program().platform, id.kind, launch::auto_sync(self))?));
        let mut cores = self.program().cores.borrow_mut();
        self.actor
            .core
            .set(Some(NonNull::from(&**cores.entry((self.me().rank, self.me().stream, id)).insert_entry(boxed).get())));
        intact(self.core_in_use())
    }

    /// Calls the C++ `function(data, extra)`. If `bytes` is not 0, it gets a copy of `data` on this stack.
    pub(super) fn call(self, function: u64, data: u64, bytes: usize, extra: u64) {
        // SAFETY: this is the signature of `hccl_sched_run`. What the user's code then does is at the user's risk.
        unsafe {
            std::mem::transmute::<u64, extern "C" fn(u64, u64, usize, u64)>(self.program().link.run)(
                function, data, bytes, extra,
            )
        }
    }

    pub(super) fn read<T: Copy>(self, address: u64) -> T {
        // SAFETY: see the module's comment. Every `T` used is plain data.
        unsafe { (address as *const T).read_unaligned() }
    }

    pub(super) fn write<T: Copy>(self, address: u64, value: T) {
        // SAFETY: see the module's comment.
        unsafe { (address as *mut T).write_unaligned(value) }
    }

    pub(super) fn copy(self, to: u64, from: u64, bytes: u64) {
        // SAFETY: see the module's comment.
        unsafe { ptr::copy(from as *const u8, to as *mut u8, bytes as usize) }
    }

    pub(super) fn bytes(self, address: u64, count: u64) -> &'a [u8] {
        // SAFETY: see the module's comment.
        if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(address as *const u8, count as usize) } }
    }

    pub(super) fn text(self, address: u64, bytes: u64) -> Cow<'a, str> {
        String::from_utf8_lossy(self.bytes(address, bytes))
    }

    pub(super) fn c_text(self, address: u64) -> Cow<'a, str> {
        // SAFETY: see the module's comment.
        unsafe { CStr::from_ptr(address as *const _) }.to_string_lossy()
    }
}
