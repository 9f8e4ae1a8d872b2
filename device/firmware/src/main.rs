//! The image for QEMU's RISC-V `virt` board. It logs through defmt over semihosting, and exits with 0 or 101.

#![no_std]
#![no_main]
#![expect(unsafe_code, reason = "there is no runtime")]

use hccl_sched_firmware::{ROOM_WORDS, all_to_all_v_write, case3, task_limit, validation};
use semihosting::io::Write;

// QEMU has loaded the image and zeroed the RAM.
core::arch::global_asm!(".section .text.start", ".global _start", "_start:", "la sp, _stack_top", "j {main}", main = sym main);

extern "C" fn main() -> ! {
    static mut ROOM: [u64; ROOM_WORDS] = [0; ROOM_WORDS];
    // SAFETY: `main` runs once, on one core.
    let room = unsafe { core::slice::from_raw_parts_mut((&raw mut ROOM).cast(), ROOM_WORDS) };

    let line = validation(room);
    defmt::info!("without its barrier, the schedule is refused at line {}; {} bytes of stack", line, stack_used());
    let [first, second] = all_to_all_v_write(room);
    defmt::info!("AlltoAllvWrite: the windows hold {=[u8]:a} and {=[u8]:a}", first, second);
    defmt::info!("{} tasks have run, and the next was refused", task_limit(room));
    let outputs = case3::run(room);
    defmt::info!("case 3: {:04x}", outputs[0]);
    assert!(outputs == [case3::HOST_OUTPUT; 2]);
    defmt::info!("case 3: both ranks have the host's bits");
    semihosting::process::exit(0)
}

/// How much of the stack has ever held something other than zero.
fn stack_used() -> usize {
    unsafe extern "C" {
        static _stack_bottom: u8;
        static _stack_top: u8;
    }
    let (bottom, top) = ((&raw const _stack_bottom).addr(), (&raw const _stack_top).addr());
    // SAFETY: the linker script has put the stack there.
    let used = |address: &usize| unsafe { core::ptr::with_exposed_provenance::<u8>(*address).read_volatile() } != 0;
    top - (bottom..top).find(used).unwrap_or(top)
}

/// The library's panic handler calls this. The checks of the firmware itself do panic.
#[unsafe(no_mangle)]
extern "C" fn hccl_sched_panic_is_reachable() -> ! {
    defmt::error!("a check has failed; `cargo test -p hccl-sched-device` makes the same ones with messages");
    semihosting::process::exit(101)
}

#[defmt::global_logger]
struct Logger;

fn with_encoder(action: impl FnOnce(&mut defmt::Encoder, fn(&[u8]))) {
    static mut ENCODER: defmt::Encoder = defmt::Encoder::new();
    let encoder = &raw mut ENCODER;
    // SAFETY: there is one core, no interrupt, and no logging from within a log.
    action(unsafe { &mut *encoder }, |bytes| drop(semihosting::io::stdout().and_then(|mut out| out.write_all(bytes))));
}

// SAFETY: with one core and no interrupt, frames cannot interleave.
unsafe impl defmt::Logger for Logger {
    fn acquire() {
        with_encoder(|encoder, sink| encoder.start_frame(sink));
    }

    unsafe fn flush() {}

    unsafe fn release() {
        with_encoder(|encoder, sink| encoder.end_frame(sink));
    }

    unsafe fn write(bytes: &[u8]) {
        with_encoder(|encoder, sink| encoder.write(bytes, sink));
    }
}
