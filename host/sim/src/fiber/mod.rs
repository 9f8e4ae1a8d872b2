//! Coroutines for host functions and cores. All of the engine runs on the thread's own stack, so a guest's stack
//! holds the guest's state and nothing else.

#![allow(unsafe_code)]

mod trap;

use std::cell::Cell;
use std::io;
use std::ops::Range;

use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, CoroutineResult, Yielder};
use xxhash_rust::xxh3::xxh3_64;

use crate::guest::{Request, Site};
pub(crate) use trap::{Trap, TrapGuard};

const CORE_STACK_BYTES: usize = 1 << 20;
const HOST_STACK_BYTES: usize = 8 << 20;
/// A switch saves two registers below the stack pointer. They may hold a loop's counter.
const SWITCH_FRAME_BYTES: usize = if cfg!(target_arch = "x86_64") { 16 } else { 32 };

struct Message {
    site: *const Site,
    request: *const Request<'static>,
    stack_pointer: usize,
}

thread_local! {
    static YIELDER: Cell<*const Yielder<u64, Message>> = const { Cell::new(std::ptr::null()) };
}

/// Stacks that earlier fibers left behind: mapping one costs more than most cores' whole run.
#[derive(Default)]
pub(crate) struct Stacks {
    free: [Vec<DefaultStack>; 2],
}

/// Why a fiber came back.
pub(crate) enum Event {
    /// What the request borrows lives until the fiber is resumed or retired.
    Request(Site, Request<'static>),
    Returned,
    Trapped(Trap),
}

pub(crate) struct Fiber<'a> {
    coroutine: Option<Coroutine<u64, Message, Option<Trap>>>,
    host: bool,
    pub(crate) stack: Range<usize>,
    stack_pointer: usize,
    body: std::marker::PhantomData<&'a ()>,
}

impl<'a> Fiber<'a> {
    pub(crate) fn new(stacks: &mut Stacks, host: bool, body: impl FnOnce(Range<usize>) + 'a) -> io::Result<Self> {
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
        Ok(Self { coroutine, host, stack_pointer: bounds.end, stack: bounds, body: Default::default() })
    }

    pub(crate) fn resume(&mut self, answer: u64) -> Event {
        let Some(coroutine) = &mut self.coroutine else { return Event::Returned };
        match trap::guarded(coroutine.trap_handler(), || coroutine.resume(answer)) {
            CoroutineResult::Yield(message) => {
                self.stack_pointer = message.stack_pointer - SWITCH_FRAME_BYTES;
                // SAFETY: both point into the frame of the suspended `suspend`'s caller.
                unsafe { Event::Request(*message.site, *message.request) }
            }
            CoroutineResult::Return(None) => Event::Returned,
            CoroutineResult::Return(Some(trap)) => Event::Trapped(trap),
        }
    }

    /// A hash of all that decides what the suspended guest does next.
    pub(crate) fn state(&self) -> u64 {
        // SAFETY: the live part of a mapped stack, which nothing writes while the fiber is suspended.
        let stack =
            unsafe { std::slice::from_raw_parts(self.stack_pointer as *const u8, self.stack.end - self.stack_pointer) };
        xxh3_64(stack)
    }

    /// Ends the fiber wherever it stands, and keeps its stack.
    pub(crate) fn retire(mut self, stacks: &mut Stacks) {
        if let Some(stack) = self.abandon() {
            stacks.free[usize::from(self.host)].push(stack);
        }
    }

    fn abandon(&mut self) -> Option<DefaultStack> {
        let mut coroutine = self.coroutine.take()?;
        // SAFETY: unwinding through C++ frames may abort, so the frames are leaked instead. Guests lend their stack
        // to no one but the engine, which is done with them.
        unsafe { coroutine.force_reset() };
        Some(coroutine.into_stack())
    }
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
pub(crate) unsafe fn suspend(site: &Site, request: &Request<'_>) -> u64 {
    let yielder = YIELDER.get();
    let message = Message { site, request: std::ptr::from_ref(request).cast(), stack_pointer: stack_pointer() };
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
