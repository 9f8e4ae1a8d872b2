//! Coroutines for host functions and cores. All of the engine runs on the thread's own stack, so a guest's stack
//! holds the guest's state and nothing else.

#![allow(unsafe_code)]

mod trap;

use std::cell::Cell;
use std::io;
use std::mem::ManuallyDrop;
use std::ops::Range;

use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, CoroutineResult, Yielder};
use xxhash_rust::xxh3::xxh3_64;

use crate::runtime::guest::Request;
use crate::sites::Site;
pub(crate) use trap::{Trap, TrapGuard};

const CORE_STACK_BYTES: usize = 1 << 20;
const HOST_STACK_BYTES: usize = 8 << 20;
/// A switch saves two registers below the stack pointer. They may hold a loop's counter.
const SWITCH_FRAME_BYTES: usize = if cfg!(target_arch = "x86_64") { 16 } else { 32 };

/// More than a switch and the red zone take below the stack pointer.
const MARGIN_BYTES: usize = 512;
/// The top of a stack links to the engine's frame, which differs from one switch to the next.
const LINK_BYTES: usize = 16;

type Guest = Coroutine<u64, Message, Option<Trap>>;

struct Message {
    site: *const Site,
    request: *const Request<'static>,
    stack_pointer: usize,
    floor: usize,
}

thread_local! {
    static YIELDER: Cell<*const Yielder<u64, Message>> = const { Cell::new(std::ptr::null()) };
    static IS_ABANDONED: Cell<bool> = const { Cell::new(false) };
}

/// Stacks that earlier fibers left behind: mapping one costs more than most cores' whole run.
#[derive(Default)]
pub(crate) struct Stacks {
    free: [Vec<DefaultStack>; 2],
}

/// Why a fiber came back.
#[derive(Clone, Copy)]
pub(crate) enum Event {
    /// What the request borrows lives until the fiber is resumed or retired.
    Request(Site, Request<'static>),
    Returned,
    Trapped(Trap),
}

pub(crate) struct Fiber<'a> {
    coroutine: Option<Guest>,
    host: bool,
    /// Whether its frames are Rust's, which must be unwound before their stack is used again.
    unwinds: bool,
    /// The lowest stack pointer of any switch.
    deepest: usize,
    pub(crate) stack: Range<usize>,
    stack_pointer: usize,
    floor: usize,
    body: std::marker::PhantomData<&'a ()>,
}

/// A copy of a suspended fiber.
pub(crate) struct Image {
    coroutine: ManuallyDrop<Option<Guest>>,
    stack_pointer: usize,
    floor: usize,
    stack: Box<[u8]>,
}

impl<'a> Fiber<'a> {
    pub(crate) fn new(
        stacks: &mut Stacks,
        host: bool,
        unwinds: bool,
        body: impl FnOnce(Range<usize>) + 'a,
    ) -> io::Result<Self> {
        let bytes = if host { HOST_STACK_BYTES } else { CORE_STACK_BYTES };
        let stack = stacks.free[usize::from(host)].pop().map_or_else(|| DefaultStack::new(bytes), Ok)?;
        let bounds = stack.limit().get()..stack.base().get();
        let own = bounds.clone();
        let start = move |yielder: &Yielder<u64, Message>, _| {
            YIELDER.set(yielder);
            body(own);
            None
        };
        // SAFETY: `body` outlives the fiber, whose type carries its lifetime.
        let coroutine = Some(unsafe { Coroutine::with_stack_unchecked(stack, start) });
        let (stack_pointer, deepest) = (bounds.end - LINK_BYTES, bounds.end - MARGIN_BYTES);
        Ok(Self {
            coroutine,
            host,
            unwinds,
            deepest,
            stack_pointer,
            floor: stack_pointer,
            stack: bounds,
            body: Default::default(),
        })
    }

    pub(crate) fn resume(&mut self, answer: u64) -> Event {
        let Some(coroutine) = &mut self.coroutine else { return Event::Returned };
        match trap::guarded(coroutine.trap_handler(), self.unwinds, || coroutine.resume(answer)) {
            CoroutineResult::Yield(message) => {
                self.stack_pointer = message.stack_pointer - SWITCH_FRAME_BYTES;
                self.floor = message.floor.clamp(self.stack_pointer, self.stack.end - LINK_BYTES);
                self.deepest = self.deepest.min(self.stack_pointer);
                // SAFETY: both point into the frame of the suspended `suspend`'s caller.
                unsafe { Event::Request(*message.site, *message.request) }
            }
            CoroutineResult::Return(None) => Event::Returned,
            CoroutineResult::Return(Some(trap)) => Event::Trapped(trap),
        }
    }

    fn bytes(&self, range: Range<usize>) -> &[u8] {
        // SAFETY: callers name a mapped part of the stack, which nothing writes while the fiber is suspended.
        unsafe { std::slice::from_raw_parts(range.start as *const u8, range.len()) }
    }

    /// A hash of the suspended guest's frames and registers.
    pub(crate) fn digest(&self) -> u64 {
        xxh3_64(self.bytes(self.floor..self.stack.end - LINK_BYTES))
    }

    /// Only for a guest whose frames own nothing.
    pub(crate) fn save(&self) -> Image {
        assert!(!self.unwinds, "a closure's frames may own memory");
        // SAFETY: the copy is never dropped or run, but only written back over the original.
        let coroutine = ManuallyDrop::new(unsafe { std::ptr::read(&self.coroutine) });
        let stack = self.bytes(self.stack_pointer - MARGIN_BYTES..self.stack.end).into();
        Image { coroutine, stack_pointer: self.stack_pointer, floor: self.floor, stack }
    }

    pub(crate) fn restore(&mut self, image: &Image) {
        let start = image.stack_pointer - MARGIN_BYTES;
        assert_eq!(start + image.stack.len(), self.stack.end, "the image is of another stack");
        self.wipe(start);
        // SAFETY: the image is of this stack, on which nothing runs, and of the coroutine that owns it. The frames that
        // are overwritten own nothing.
        unsafe {
            std::ptr::copy_nonoverlapping(image.stack.as_ptr(), start as *mut u8, image.stack.len());
            std::ptr::copy_nonoverlapping(&*image.coroutine, &mut self.coroutine, 1);
        }
        (self.stack_pointer, self.floor) = (image.stack_pointer, image.floor);
    }

    /// Clears the dead frames below `end`. They would show through the padding of later ones, and tell equal states apart.
    fn wipe(&mut self, end: usize) {
        // SAFETY: a guest has been suspended at `deepest`, so all from there is mapped.
        unsafe { std::ptr::write_bytes(self.deepest as *mut u8, 0, end.saturating_sub(self.deepest)) };
    }

    /// Ends the fiber wherever it stands, and keeps its stack.
    pub(crate) fn retire(mut self, stacks: &mut Stacks) {
        if let Some(stack) = self.abandon() {
            stacks.free[usize::from(self.host)].push(stack);
        }
    }

    fn abandon(&mut self) -> Option<DefaultStack> {
        let is_suspended = self.coroutine.as_ref().is_some_and(|it| it.started() && !it.done());
        if self.unwinds && is_suspended && cfg!(panic = "unwind") {
            IS_ABANDONED.set(true);
            self.resume(0);
            IS_ABANDONED.set(false);
        }
        let mut coroutine = self.coroutine.take()?;
        if self.unwinds && coroutine.started() && !coroutine.done() {
            // Something may still point into its frames.
            std::mem::forget(coroutine);
            return None;
        }
        // SAFETY: unwinding through C++ frames may abort, so the frames are leaked instead. Kernels lend their stack
        // to no one but the engine, which is done with them.
        unsafe { coroutine.force_reset() };
        let stack = coroutine.into_stack();
        self.wipe(self.stack.end);
        Some(stack)
    }
}

/// The room that the running fiber has left on `stack`, its own.
#[inline(always)]
pub(crate) fn room_on(stack: &Range<usize>) -> usize {
    stack_pointer().saturating_sub(stack.start)
}

/// Whether the running fiber has been resumed only to unwind.
pub(crate) fn is_abandoned() -> bool {
    IS_ABANDONED.get()
}

impl Drop for Fiber<'_> {
    fn drop(&mut self) {
        self.abandon();
    }
}

/// The guest's side of a switch.
///
/// # Safety
/// Must be called on a fiber.
#[inline(never)]
pub(crate) unsafe fn suspend(floor: usize, site: &Site, request: &Request<'_>) -> u64 {
    let yielder = YIELDER.get();
    let message = Message { site, request: std::ptr::from_ref(request).cast(), stack_pointer: stack_pointer(), floor };
    // SAFETY: on a fiber, YIELDER points at that fiber's yielder; it is set at the start and after every switch.
    let answer = unsafe { &*yielder }.suspend(message);
    YIELDER.set(yielder);
    clear_scratch_registers();
    answer
}

#[inline(always)]
fn stack_pointer() -> usize {
    let pointer;
    // SAFETY: reads a register.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov {}, rsp", out(reg) pointer, options(nomem, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mov {}, sp", out(reg) pointer, options(nomem, preserves_flags));
    }
    pointer
}

/// Compilers align the stack by pushing whatever a scratch register holds. If that were one of the engine's
/// counters, the state of a polling core would never repeat.
#[inline(always)]
fn clear_scratch_registers() {
    // SAFETY: an empty instruction sequence that only names registers.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("", in("rax") 0, in("rcx") 0, in("rdx") 0, in("rsi") 0, in("rdi") 0, in("r8") 0, in("r9") 0,
            in("r10") 0, in("r11") 0, options(nomem, nostack, preserves_flags));
    }
}
