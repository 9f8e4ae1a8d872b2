//! What one core has to itself: its memories, the queues in them, its events, and the Ascend C calls that work on them.
//!
//! A call is first described, then judged, then carried out. [`Core::describe`] looks it up in the table of `calls`
//! and changes nothing. Its [`Plan`] gives an [`Instruction`] for the rules, and [`Core::execute`] then does the
//! `work` at once: pipes only order calls, and never delay them.

mod bank;
pub(crate) mod buffers;
mod calls;
mod events;
mod instruction;
mod memory;
mod mutexes;
mod number;
mod origins;
mod overrun;
pub(crate) mod queues;
mod registers;
mod work;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use hccl_sched_core::{CoreKind, Platform};
use hccl_sched_sim::guest::digest;
use hccl_sched_sim::guest::pipes::Pipes;

pub(crate) use self::bank::{Bank, Buffer, Place, generation};
use self::buffers::Buffers;
pub(crate) use self::calls::{Guest, Plan, Segment};
use self::events::Events;
pub(crate) use self::events::{Event, Order, Orders, Pipe, Token, event_id};
pub(crate) use self::instruction::{Footprint, Inside, Instruction, Role, Run, Spelling};
pub(crate) use self::memory::{Memory, Value};
pub(crate) use self::mutexes::Mutexes;
pub(crate) use self::number::{Element, Number, Overflow, Rounding, Type};
use self::origins::Origins;
pub(crate) use self::overrun::Overrun;
use self::overrun::Overruns;
use self::queues::Queues;
use self::registers::Registers;
use crate::cube::{Modes, Unit};
use crate::fault::Judged;

/// The unit of local memory, in bytes.
pub(crate) const BLOCK: u64 = 32;

/// All of a core's state but the bytes of its memory. Nothing in it grows in a loop that only polls.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct State {
    pub(crate) registers: Registers,
    pub(crate) buffers: Buffers,
    pub(crate) queues: Queues,
    pub(crate) events: Events,
    pub(crate) mutexes: Mutexes,
    pub(crate) overruns: Overruns,
    pub(crate) lent: Lent,
    pub(crate) cube: Modes,
}

/// The elements that `operator()` has returned references to since the last call, latest first. A load or store of
/// one is the tensor's, and any other a pointer's. The length is more than one expression holds open.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Lent([(u64, Buffer); 4]);

impl Lent {
    pub(crate) fn add(&mut self, pointer: u64, buffer: Buffer) {
        let last = self.0.iter().position(|entry| entry.0 == pointer).unwrap_or(self.0.len() - 1);
        self.0.copy_within(..last, 1);
        self.0[0] = (pointer, buffer);
    }

    #[inline]
    pub(crate) fn find(&self, pointer: u64) -> Option<Buffer> {
        self.0.iter().find(|entry| entry.0 == pointer).map(|entry| entry.1)
    }
}

pub(crate) struct Copying {
    pub(crate) plan: Plan,
    /// Which bytes of the present segment are initialised. A saved core points into it, so it never grows.
    pub(crate) flags: RefCell<Box<[u8]>>,
}

pub(crate) struct Core {
    pub(crate) platform: Platform,
    pub(crate) kind: CoreKind,
    pub(crate) memory: Memory,
    pub(crate) state: State,
    pub(crate) pipes: Pipes,
    pub(crate) origins: Origins,
    /// The copy that the engine is serving. It lies here because an abandoned coroutine drops nothing.
    pub(crate) copying: Option<Rc<Copying>>,
    /// The address and size of the element that the core has last asked about.
    pub(crate) question: (u32, u32),
    /// The bytes of an object that placement `new` is building, but for those that the kernel has announced.
    pub(crate) placed: Vec<Option<u8>>,
    /// The sums follow from the products that the core has made, so they are no part of the digest.
    pub(crate) cube: Unit,
    /// The size of each block that the kernel has allocated, by address.
    pub(crate) heap: BTreeMap<u64, u64>,
}

pub(crate) struct SavedCore {
    memory: memory::Snapshot,
    state: State,
    pipes: Pipes,
    copying: Option<Rc<Copying>>,
    cube: Unit,
}

impl Core {
    pub(crate) fn new(platform: Platform, kind: CoreKind, auto_sync: bool) -> Judged<Self> {
        let memory = Memory::new(Bank::end_for(kind))?;
        let pipes = Pipes::new(platform, kind, auto_sync);
        let (state, copying, question, placed, cube, heap, origins) = Default::default();
        Ok(Self { platform, kind, memory, state, pipes, copying, question, placed, cube, heap, origins })
    }

    /// A hash of all that is saved. The plan of a copy follows from the rest and the stack.
    pub(crate) fn digest(&mut self) -> u64 {
        digest((self.memory.digest(), &self.state, &self.pipes))
    }

    pub(crate) fn save(&mut self) -> SavedCore {
        let (state, pipes, copying) = (self.state.clone(), self.pipes.clone(), self.copying.clone());
        SavedCore { memory: self.memory.save(), state, pipes, copying, cube: self.cube.clone() }
    }

    pub(crate) fn restore(&mut self, saved: &SavedCore) {
        self.memory.restore(&saved.memory);
        self.state.clone_from(&saved.state);
        self.pipes.clone_from(&saved.pipes);
        self.copying.clone_from(&saved.copying);
        self.cube.clone_from(&saved.cube);
    }
}
