//! A compiled library in memory: its symbols, its globals and its source lines.
//!
//! Loading runs none of its code. Constructors run in each execution, on a coroutine, where a fault is a finding.

#![allow(unsafe_code)]

mod contexts;
mod coverage;
mod handlers;
mod lines;
mod liveness;
mod set;
mod symbols;
mod variables;

use std::cell::OnceCell;
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use hccl_sched_core::KernelType;
use libloading::Library;
use object::{Object, ObjectSection, elf};
use tempfile::NamedTempFile;

pub use self::coverage::CallSite;
use self::coverage::Marks;
pub(crate) use self::lines::{Sources, locate_in};
pub(crate) use self::set::{Builds, Images};
pub(crate) use self::symbols::{Symbol, Symbols, demangled};
use crate::Error;
use crate::compile::undefined;

const MAX_GLOBAL_BYTES: u64 = 256 << 20;
/// Imports that would run the user's code beside the checker's only thread.
const THREAD_STARTERS: [&str; 3] = ["pthread_create", "thrd_create", "_ZNSt6thread15_M_start_thread"];
/// Imports that return twice, which the machine code does not show.
const RETURNING_TWICE: [&str; 5] = ["setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "getcontext"];
/// The one symbol that the runtime exports.
const SHARED_POINTER: &str = "hccl_sched_shared";
/// Tells the runtime where to mark the basic blocks that run.
const MARKS: &str = "hccl_sched_marks";

/// One use of `KERNEL_TASK_TYPE_DEFAULT` or `KERNEL_TASK_TYPE`.
struct Declaration {
    place: u64,
    kernel_type: KernelType,
    key: Option<u64>,
}

pub(crate) struct Image {
    /// What to add to an offset in the file's address space to get an address.
    pub(crate) base: u64,
    /// The addresses of all sections.
    pub(crate) span: Range<u64>,
    pub(crate) code: Range<u64>,
    pub(crate) symbols: Symbols,
    /// The same number for both builds of the same files.
    pub(crate) family: usize,
    /// The address of the runtime's pointer to what it shares with the checker.
    pub(crate) shared_pointer: u64,
    marks: Marks,
    marks_variable: u64,
    /// Each `ORIG_DTYPE_*` that an `#if` has found undefined, and the offset of code on that line.
    pub(crate) undefined_types: Vec<(String, u64)>,
    /// The offsets of the `__BLOCK_LOCAL__` variables.
    pub(crate) block_locals: Vec<Range<u64>>,
    declarations: Vec<Declaration>,
    /// The place and the value of each `__schedmode__`.
    modes: Vec<(u64, u32)>,
    constructors: Range<u64>,
    /// The address of `.data`, and its bytes after relocation.
    data: (u64, Vec<u8>),
    zeroed: Range<u64>,
    bytes: Vec<u8>,
    sources: Sources,
    lines: OnceCell<Option<lines::Lines>>,
    peer_links: OnceCell<Vec<u32>>,
    frames: OnceCell<variables::Frames>,
    _library: Library,
    /// A copy of its own, so that programs share no globals, and a debugger finds the file.
    _file: NamedTempFile,
}

impl Image {
    pub(crate) fn load(bytes: Vec<u8>, folder: &Path, sources: Sources) -> Result<Self, Error> {
        let parsed = object::File::parse(&*bytes).map_err(Error::load)?;
        let section = |name| parsed.section_by_name(name).map_or(0..0, |s| s.address()..s.address() + s.size());
        let content = |name| parsed.section_by_name(name).and_then(|section| section.data().ok()).unwrap_or_default();
        let (code, data, zeroed, constructors) =
            (section(".text"), section(".data"), section(".bss"), section(".init_array"));
        let symbols = Symbols::new(&parsed);
        if symbols.imports(&THREAD_STARTERS) {
            return Err(Error::Refused("the code starts threads, which a check cannot follow".into()));
        }
        if !section(".tdata").is_empty() || !section(".tbss").is_empty() {
            return Err(Error::Refused(
                "the code has a thread_local variable, which all cores and ranks would share".into(),
            ));
        }
        if (data.end - data.start) + (zeroed.end - zeroed.start) > MAX_GLOBAL_BYTES {
            return Err(Error::Refused(format!(
                "the global variables pass the limit of {} MiB",
                MAX_GLOBAL_BYTES >> 20
            )));
        }
        let declarations = declarations(section(".hccl_sched_types").start, content(".hccl_sched_types"))?;
        let modes = modes(section(".hccl_sched_modes").start, content(".hccl_sched_modes"));

        let marks = symbols.starting(undefined::MARK);
        let undefined_types = marks.map(|(symbol, name)| (name.to_owned(), symbol.range.start)).collect();
        let is_variable = |symbol: &&Symbol| [&data, &zeroed].iter().any(|all| all.contains(&symbol.range.start));
        let block_locals = symbols.all().iter().filter(is_variable).filter(|symbol| symbol.is_block_local());
        let block_locals = block_locals.map(|symbol| symbol.range.clone()).collect();

        let mut inert = bytes.clone();
        let (start, size) =
            parsed.section_by_name(".dynamic").and_then(|section| section.file_range()).unwrap_or_default();
        for entry in inert[start as usize..][..size as usize].as_chunks_mut::<16>().0 {
            if [elf::DT_INIT_ARRAYSZ, elf::DT_FINI_ARRAYSZ].iter().any(|&tag| entry[..8] == tag.0.to_le_bytes()) {
                entry[8..].fill(0);
            }
        }
        let mut file = tempfile::Builder::new()
            .prefix("kernel-")
            .suffix(".so")
            .tempfile_in(folder)
            .map_err(Error::cache(folder))?;
        file.write_all(&inert).map_err(Error::cache(folder))?;
        // SAFETY: the library has no initialisers or finalisers left, so loading it only maps and relocates it.
        let library = unsafe { Library::new(file.path()) }.map_err(Error::load)?;
        // SAFETY: only the symbol's address is used.
        let anchor = *unsafe { library.get::<*const u8>(SHARED_POINTER) }.map_err(Error::load)? as u64;
        let base =
            anchor - symbols.named(SHARED_POINTER).next().ok_or_else(|| Error::load("it has no symbols"))?.range.start;
        let marks_variable =
            symbols.named(MARKS).next().ok_or_else(|| Error::load("it lacks the runtime"))?.range.start;

        let placed = |range: Range<u64>| base + range.start..base + range.end;
        // SAFETY: a section of the library, which is mapped.
        let first_data =
            unsafe { std::slice::from_raw_parts((base + data.start) as *const u8, (data.end - data.start) as usize) };
        Ok(Self {
            base,
            span: placed(0..zeroed.end.max(data.end)),
            marks_variable: base + marks_variable,
            marks: Marks::new(&code),
            code: placed(code),
            symbols,
            family: 0,
            shared_pointer: anchor,
            undefined_types,
            block_locals,
            declarations,
            modes,
            constructors: placed(constructors),
            data: (base + data.start, first_data.to_vec()),
            zeroed: placed(zeroed),
            bytes,
            sources,
            lines: OnceCell::new(),
            peer_links: OnceCell::new(),
            frames: OnceCell::new(),
            _library: library,
            _file: file,
        })
    }

    pub(crate) fn address_of(&self, name: &str) -> Option<u64> {
        self.symbols.named(name).next().map(|symbol| self.base + symbol.range.start)
    }

    /// The address of this image's build of the function that `other` has at `address`.
    pub(crate) fn twin_of(&self, other: &Self, address: u64) -> Option<u64> {
        let original = other.symbols.at(address.wrapping_sub(other.base))?;
        let namesakes = other.symbols.named(&original.name).zip(self.symbols.named(&original.name));
        namesakes
            .into_iter()
            .find(|(theirs, _)| theirs.range == original.range)
            .map(|(_, ours)| self.base + ours.range.start)
    }

    /// The type that the function at `address` declares for this tiling key.
    pub(crate) fn kernel_type(&self, address: u64, key: u64) -> Option<KernelType> {
        let body = &self.symbols.at(address.wrapping_sub(self.base))?.range;
        // Of several, the last counts: a statement in the body overrides `__vector__` and its kin.
        let declared = |key| self.declarations.iter().rfind(|found| body.contains(&found.place) && found.key == key);
        declared(Some(key)).or_else(|| declared(None)).map(|found| found.kernel_type)
    }

    /// The schedule mode that the function at `address` declares.
    pub(crate) fn schedule_mode(&self, address: u64) -> Option<u32> {
        let body = &self.symbols.at(address.wrapping_sub(self.base))?.range;
        self.modes.iter().find(|(place, _)| body.contains(place)).map(|&(_, mode)| mode)
    }

    /// The offsets at which its structs for A3's context have `remoteRes`.
    pub(crate) fn peer_links(&self) -> &[u32] {
        let find = || contexts::peer_links(&lines::dwarf(&self.bytes)?).ok();
        self.peer_links.get_or_init(|| find().unwrap_or_default())
    }

    /// The variables that the function will not read when a call returns to this offset, counted from its frame pointer.
    pub(crate) fn dead_variables(&self, offset: u64) -> Option<Vec<Range<i64>>> {
        let is_readable = cfg!(target_arch = "x86_64") && !self.symbols.imports(&RETURNING_TWICE);
        let code = self.symbols.at(offset).filter(|_| is_readable)?.range.clone();
        let find = || variables::frames(&lines::dwarf(&self.bytes)?).ok();
        let frame = self.frames.get_or_init(|| find().unwrap_or_default()).get(&code.start)?;
        let file = object::File::parse(&*self.bytes).ok()?;
        let bytes = file.section_by_name(".text")?.data_range(code.start, code.end - code.start).ok()??;
        let function = liveness::Function::new(code.start, bytes, &handlers::handlers(&file, code.start)?)?;
        let in_scope = frame.scalars.iter().filter(|it| it.scope.iter().any(|part| part.contains(&(offset - 1))));
        let slots = in_scope.map(|it| it.slot.clone()).chain(function.spills(frame.floor));
        Some(slots.filter(|slot| function.is_dead(slot, offset)).collect())
    }

    /// Whether `address` lies in a variable that is not constant.
    pub(crate) fn is_variable(&self, address: u64) -> bool {
        address.wrapping_sub(self.data.0) < self.data.1.len() as u64 || self.zeroed.contains(&address)
    }

    pub(crate) fn constructors(&self) -> impl Iterator<Item = u64> {
        // SAFETY: the slots of `.init_array`, which is mapped and relocated.
        self.constructors.clone().step_by(8).map(|slot| unsafe { *(slot as *const u64) })
    }

    /// Gives the globals the values that they had before any constructor ran.
    pub(crate) fn restore_globals(&self) {
        // SAFETY: two writable sections of the library, which no Rust reference points into.
        unsafe {
            std::ptr::copy_nonoverlapping(self.data.1.as_ptr(), self.data.0 as *mut u8, self.data.1.len());
            std::ptr::write_bytes(self.zeroed.start as *mut u8, 0, (self.zeroed.end - self.zeroed.start) as usize);
        }
        // SAFETY: the runtime's variable of three words. The marks are cells, and live as long as the library.
        unsafe { *(self.marks_variable as *mut [u64; 3]) = self.marks.for_runtime(self.code.start) };
    }
}

/// Reads the records that `HCCL_SCHED_SCHEDULE_MODE` in kernel.h leaves in the section at `start`.
fn modes(start: u64, section: &[u8]) -> Vec<(u64, u32)> {
    let records = section.as_chunks().0.iter().map(|record| u64::from_le_bytes(*record));
    let read = |(record, at): (u64, u64)| (at.wrapping_add_signed((record as i32).into()), (record >> 32) as u32);
    records.zip((start..).step_by(8)).map(read).collect()
}

/// Reads the records that `HCCL_SCHED_TASK_TYPE` in kernel.h leaves in the section at `start`.
fn declarations(start: u64, section: &[u8]) -> Result<Vec<Declaration>, Error> {
    let read = |(record, at): (&[u8; 16], u64)| {
        let record = u128::from_le_bytes(*record);
        let (distance, raw, keyed, key) =
            (record as i32, (record >> 32) as u16, (record >> 48) as u16, (record >> 64) as u64);
        let kernel_type =
            KernelType::from_raw(raw.into()).ok_or_else(|| Error::Refused(format!("{raw} is not a kernel type")))?;
        Ok(Declaration {
            place: at.wrapping_add_signed(distance.into()),
            kernel_type,
            key: (keyed != 0).then_some(key),
        })
    };
    section.as_chunks().0.iter().zip((start..).step_by(16)).map(read).collect()
}
