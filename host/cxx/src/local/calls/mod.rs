//! The Ascend C calls. `table` has a row for each, and the other modules turn a call's arguments into a [`Plan`].

mod compare;
mod convert;
mod copy;
mod cube;
mod decoder;
mod direct;
mod elementwise;
#[cfg(test)]
mod generated;
mod library;
mod modes;
mod overlap;
mod rearrange;
mod reduce;
mod register;
mod reshape;
mod sort;
mod table;
#[cfg(test)]
mod tests;
mod types;

use hccl_sched_core::{DataType, ReduceOp, Rule, Severity};
use smallvec::SmallVec;

use self::decoder::Call;
use self::elementwise::Elementwise;
use self::types::Types;
use super::registers::Registers;
use super::work::Work;
use super::{Core, Element, Footprint, Inside, Instruction, Pipe, Spelling, generation};
use crate::abi::Arguments;
use crate::fault::{Judged, intact};

/// The kernel's own memory, where its tensors and parameters lie.
pub(crate) trait Guest {
    fn bytes(&self, address: u64, count: u64) -> &[u8];
}

/// Reads one to eight bytes of local memory that steer a call. It may abandon the call.
pub(crate) type Decide<'a> = &'a mut dyn FnMut(u32, u32) -> Judged<Element>;

struct Row {
    /// The current name, then former ones and variants.
    names: &'static [&'static str],
    /// `None` for a copy, whose operands decide.
    pipe: Option<Pipe>,
    /// On A2 and A3, and on the 950.
    types: [Types; 2],
    meaning: Meaning,
}

enum Meaning {
    Elementwise(Elementwise),
    Own(fn(&mut Call) -> Judged<()>),
}

/// `count` pieces of a copy between local and device memory. Pitches are start to start.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Segment {
    pub(crate) local: u32,
    pub(crate) local_pitch: u32,
    pub(crate) device: u64,
    pub(crate) device_pitch: u64,
    pub(crate) bytes: u32,
    pub(crate) count: u32,
}

/// The part of a call that the engine carries out.
#[derive(Debug)]
pub(crate) struct Transfer {
    /// Whether local memory is the destination.
    pub(crate) is_inward: bool,
    pub(crate) atomic: Option<(DataType, ReduceOp)>,
    pub(crate) segments: SmallVec<[Segment; 1]>,
}

/// All that a call will do.
pub(crate) struct Plan {
    name: &'static str,
    pipe: Pipe,
    inside: Inside,
    footprints: SmallVec<[Footprint; 4]>,
    /// Findings after which the call goes on.
    pub(crate) findings: Vec<(Rule, Severity, String)>,
    /// What puts a transfer's bytes in place, if the kernel has not.
    pub(crate) staging: Option<Work>,
    /// It comes before the work.
    pub(crate) transfer: Option<Transfer>,
    pub(crate) work: SmallVec<[Work; 1]>,
    registers: Registers,
    /// What the call returns, and bytes that it puts in the kernel's own memory.
    pub(crate) answer: u64,
    pub(crate) reply: Option<(u64, Vec<u8>)>,
}

impl Plan {
    pub(crate) fn instruction(&self) -> Instruction<'_> {
        let Self { name, pipe, inside, .. } = *self;
        Instruction { name, pipe, inside, spelling: Spelling::Call, footprints: &self.footprints }
    }
}

impl Core {
    /// Works out what a call will do, or `None` if this kind of core skips it, as the vendor's library has an AIC skip
    /// vector calls.
    pub(crate) fn describe(&self, guest: &dyn Guest, words: &Arguments, decide: Decide) -> Judged<Option<Plan>> {
        let (row, name) = intact(table::find(words[0] as u16))?;
        if row.pipe.is_some_and(|pipe| !pipe.is_on(self.kind)) {
            return Ok(None);
        }
        let mut call = Call::new(self, guest, decide, words, name, row.pipe.unwrap_or(Pipe::V))?;
        let types = &row.types[generation(self.platform)];
        match &row.meaning {
            Meaning::Elementwise(elementwise) => elementwise.describe(&mut call, types)?,
            Meaning::Own(describe) => types.check(&call).and_then(|()| describe(&mut call))?,
        }
        Ok(Some(call.finish()))
    }

    /// Does the plan's work in local memory, and sets the registers.
    pub(crate) fn execute(&mut self, plan: &Plan) {
        plan.work.iter().for_each(|work| work.run(&mut self.memory));
        self.state.registers = plan.registers;
    }
}
