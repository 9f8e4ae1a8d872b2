//! Turns a guest's machine faults, and its loops that never call the engine, into the end of its fiber.
//!
//! That holds for compiled kernels. Safe Rust relies on its frames being unwound unless the process ends, as when it
//! lends them to scoped threads. So a closure's fault is left to the process, as in any Rust program.

use std::cell::Cell;
use std::mem::{MaybeUninit, zeroed};
use std::sync::{Mutex, PoisonError};
use std::{io, ptr};

use corosensei::trap::CoroutineTrapHandler;
use libc::{c_int, c_void, siginfo_t, ucontext_t};

use crate::error::Error;
use crate::runtime::guest::Program;

const SIGNALS: [c_int; 7] =
    [WATCHDOG, libc::SIGABRT, libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP];
/// Debuggers pass this signal on silently.
const WATCHDOG: c_int = libc::SIGURG;
/// Seconds of processor time for which one fiber may run without a switch.
const WATCHDOG_SECONDS: u32 = 3;
const SIGNAL_STACK_BYTES: usize = 128 << 10;

/// Where and why a fiber was stopped.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Trap {
    signal: c_int,
    address: usize,
    pub(crate) pc: usize,
    pub(crate) frame_pointer: usize,
}

impl Trap {
    pub(crate) fn is_endless_loop(&self) -> bool {
        self.signal == WATCHDOG
    }

    pub(crate) fn describe(&self, stack: &std::ops::Range<usize>) -> String {
        match self.signal {
            WATCHDOG => "is in a loop that can never end".into(),
            libc::SIGABRT => "aborts".into(),
            libc::SIGFPE => "divides by zero".into(),
            libc::SIGILL | libc::SIGTRAP => "executes a trap instruction".into(),
            _ if stack.contains(&self.address) => format!("overflows its stack of {} MiB", stack.len() >> 20),
            _ => format!("accesses the invalid address {:#x}", self.address),
        }
    }
}

thread_local! {
    /// The fiber that runs, and whether it must be unwound.
    static RUNNING: Cell<Option<(CoroutineTrapHandler<Option<Trap>>, bool)>> = const { Cell::new(None) };
    static TICKS_SINCE_SWITCH: Cell<u32> = const { Cell::new(0) };
    static PROGRAM: Cell<Option<*const dyn Program>> = const { Cell::new(None) };
}

/// How many checks are running, and the handlers that the first of them has replaced.
static EARLIER_HANDLERS: Mutex<(usize, Option<[libc::sigaction; SIGNALS.len()]>)> = Mutex::new((0, None));

#[inline(always)]
pub(super) fn guarded<T>(handler: CoroutineTrapHandler<Option<Trap>>, unwinds: bool, resume: impl FnOnce() -> T) -> T {
    TICKS_SINCE_SWITCH.set(0);
    RUNNING.set(Some((handler, unwinds)));
    let result = resume();
    RUNNING.set(None);
    result
}

/// While it lives, faults on this thread's fibers are caught.
pub(crate) struct TrapGuard<'a> {
    timer: libc::timer_t,
    earlier_stack: libc::stack_t,
    _stack: Vec<u8>,
    _program: &'a dyn Program,
}

impl<'a> TrapGuard<'a> {
    pub(crate) fn new(program: &'a dyn Program) -> Result<Self, Error> {
        if PROGRAM.get().is_some() {
            return Err(Error::Configuration("a check cannot run inside another on the same thread".into()));
        }
        let mut stack = Vec::<u8>::with_capacity(SIGNAL_STACK_BYTES);
        // SAFETY: plain system calls on zero-initialised C structs. `drop` takes back the signal stack and the
        // program's pointer before either ends.
        unsafe {
            let mut event: libc::sigevent = zeroed();
            event.sigev_notify = libc::SIGEV_THREAD_ID;
            event.sigev_signo = WATCHDOG;
            event.sigev_notify_thread_id = libc::syscall(libc::SYS_gettid) as c_int;
            let mut timer = ptr::null_mut();
            // Processor time, so that a pause in a debugger is no endless loop.
            if libc::timer_create(libc::CLOCK_THREAD_CPUTIME_ID, &mut event, &mut timer) != 0 {
                return Err(Error::system("a timer")(io::Error::last_os_error()));
            }
            let (checks, earlier) = &mut *EARLIER_HANDLERS.lock().unwrap_or_else(PoisonError::into_inner);
            earlier.get_or_insert_with(|| SIGNALS.map(install));
            *checks += 1;
            let second = libc::timespec { tv_sec: 1, tv_nsec: 0 };
            libc::timer_settime(timer, 0, &libc::itimerspec { it_interval: second, it_value: second }, ptr::null_mut());
            let own = libc::stack_t { ss_sp: stack.as_mut_ptr().cast(), ss_flags: 0, ss_size: SIGNAL_STACK_BYTES };
            let mut earlier_stack = zeroed();
            libc::sigaltstack(&own, &mut earlier_stack);
            PROGRAM.set(Some(std::mem::transmute::<&'a dyn Program, *const dyn Program>(program)));
            Ok(Self { timer, earlier_stack, _stack: stack, _program: program })
        }
    }
}

impl Drop for TrapGuard<'_> {
    fn drop(&mut self) {
        PROGRAM.set(None);
        RUNNING.set(None);
        // SAFETY: undoes `new`.
        unsafe {
            libc::timer_delete(self.timer);
            libc::sigaltstack(&self.earlier_stack, ptr::null_mut());
            let (checks, earlier) = &mut *EARLIER_HANDLERS.lock().unwrap_or_else(PoisonError::into_inner);
            *checks -= 1;
            for (&signal, earlier) in SIGNALS.iter().zip(earlier.take_if(|_| *checks == 0).iter().flatten()) {
                let mut present: libc::sigaction = zeroed();
                libc::sigaction(signal, ptr::null(), &mut present);
                if present.sa_sigaction == on_signal as *const () as usize {
                    libc::sigaction(signal, earlier, ptr::null_mut());
                }
            }
        }
    }
}

fn install(signal: c_int) -> libc::sigaction {
    // SAFETY: `on_signal` has the signature that SA_SIGINFO asks for.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        action.sa_sigaction = on_signal as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
        let mut earlier = MaybeUninit::zeroed();
        libc::sigaction(signal, &action, earlier.as_mut_ptr());
        earlier.assume_init()
    }
}

/// Hands a signal that is no guest's to its earlier owner.
unsafe fn pass_on(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let place = SIGNALS.iter().position(|&other| other == signal);
    let earlier = EARLIER_HANDLERS.try_lock().ok().and_then(|handlers| Some(handlers.1?[place?]));
    // SAFETY: the earlier handler is called with the arguments that its flags ask for.
    unsafe {
        let earlier = earlier.unwrap_or(zeroed());
        match earlier.sa_sigaction {
            libc::SIG_DFL | libc::SIG_IGN if signal == WATCHDOG => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::sigaction(signal, &earlier, ptr::null_mut());
                libc::raise(signal);
            }
            handler if earlier.sa_flags & libc::SA_SIGINFO == 0 => {
                std::mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal)
            }
            handler => std::mem::transmute::<usize, extern "C" fn(c_int, *mut siginfo_t, *mut c_void)>(handler)(
                signal, info, context,
            ),
        }
    }
}

unsafe extern "C" fn on_signal(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes valid `info` and `context`. PROGRAM is set only while its referent lives. The frames
    // that the trap handler discards are a guest's, which is never resumed.
    unsafe {
        let is_tick = signal == WATCHDOG && (*info).si_code == libc::SI_TIMER;
        if let Some((handler, true)) = RUNNING.get()
            && signal == libc::SIGSEGV
            && handler.stack_ptr_in_bounds((*info).si_addr() as usize)
        {
            let message = "\nhccl-sched: a closure has overflowed its stack and cannot be unwound, aborting\n";
            libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
            libc::abort();
        }
        let Some((handler, false)) = RUNNING.get().filter(|_| is_tick || signal != WATCHDOG) else {
            if !is_tick {
                pass_on(signal, info, context);
            }
            return;
        };
        let machine = &mut (*context.cast::<ucontext_t>()).uc_mcontext;
        #[cfg(target_arch = "x86_64")]
        let (pc, frame_pointer) =
            (machine.gregs[libc::REG_RIP as usize] as usize, machine.gregs[libc::REG_RBP as usize] as usize);
        #[cfg(target_arch = "aarch64")]
        let (pc, frame_pointer) = (machine.pc as usize, machine.regs[29] as usize);
        if signal == WATCHDOG {
            TICKS_SINCE_SWITCH.set(TICKS_SINCE_SWITCH.get() + 1);
            if TICKS_SINCE_SWITCH.get() < WATCHDOG_SECONDS || !PROGRAM.get().is_some_and(|program| (*program).owns(pc))
            {
                return;
            }
        }
        let trap = Trap { signal, address: (*info).si_addr() as usize, pc, frame_pointer };
        let to = handler.setup_trap_handler(move || Some(trap));
        #[cfg(target_arch = "x86_64")]
        for (register, value) in [
            (libc::REG_RIP, to.rip),
            (libc::REG_RSP, to.rsp),
            (libc::REG_RBP, to.rbp),
            (libc::REG_RDI, to.rdi),
            (libc::REG_RSI, to.rsi),
        ] {
            machine.gregs[register as usize] = value as i64;
        }
        #[cfg(target_arch = "aarch64")]
        {
            (machine.pc, machine.sp) = (to.pc, to.sp);
            (machine.regs[0], machine.regs[1], machine.regs[29], machine.regs[30]) = (to.x0, to.x1, to.x29, to.lr);
        }
    }
}
