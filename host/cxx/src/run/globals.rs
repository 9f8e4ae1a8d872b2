//! Refuses global variables through which cores or ranks could talk behind the checker's back.
//!
//! All coroutines live in one process, so they share every global. That is harmless while each byte is either only
//! read, or used by one of them alone.

use hccl_sched_core::CoreKind;
use rustc_hash::FxHashMap;

use super::actor::Caller;
use crate::fault::{Judged, broken, refused};
use crate::image::Image;

/// Flags a byte that its one user has written.
const WRITTEN: u32 = 1 << 31;
/// In place of a user's number: several have read the byte.
const SEVERAL: u32 = WRITTEN - 1;

/// For each byte of each variable, 0 or the number of its user. Variables go by family and name, since each build
/// has a copy.
#[derive(Default)]
pub(super) struct Globals(FxHashMap<usize, FxHashMap<String, Vec<u32>>>);

pub(super) fn access(caller: Caller, image: &Image, address: u64, bytes: u64, writes: bool) -> Judged<()> {
    let (program, me, offset) = (caller.program(), caller.me(), address - image.base);
    let Some(variable) = image.symbols.at(offset).filter(|variable| bytes <= variable.range.end - offset) else {
        return if writes {
            broken!(OutOfBounds, "{} stores past the end of a global variable", caller.subject())
        } else {
            Ok(())
        };
    };
    if program.initialising.get() > 0 || image.block_locals.contains(&variable.range) {
        return Ok(());
    }
    let core = me.core.map_or(0, |core| 1 + core.index + if core.kind == CoreKind::Aic { 64 } else { 0 });
    let user = 1 + (2 * me.rank + u32::from(me.stream)) * 97 + u32::from(core);

    let mut globals = program.globals.borrow_mut();
    let globals = globals.0.entry(image.family).or_default();
    let (start, size) =
        ((offset - variable.range.start) as usize, (variable.range.end - variable.range.start) as usize);
    let users = match globals.get_mut(&variable.name) {
        Some(users) => users,
        None => globals.entry(variable.name.clone()).or_insert_with(|| vec![0; size]),
    };
    users.resize(size.max(users.len()), 0);
    for byte in &mut users[start..][..bytes as usize] {
        if *byte == 0 || *byte & !WRITTEN == user {
            *byte |= user | if writes { WRITTEN } else { 0 };
        } else if writes || *byte & WRITTEN != 0 {
            return refused!(
                "the global `{}` is written by one core or rank and used by another, which the model cannot judge; \
                 make it local or constant, or put it in device memory",
                variable.readable()
            );
        } else {
            *byte = SEVERAL;
        }
    }
    Ok(())
}
