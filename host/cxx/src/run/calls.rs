//! Serves the calls of the table. Each is described, passes [`issue`], and only then takes effect.

use std::rc::Rc;

use hccl_sched_core::Rule;
use hccl_sched_sim::guest::{Pieces, Request};

use super::actor::Caller;
use super::{cores, sync};
use crate::abi::Arguments;
use crate::fault::{Fault, Judged, broken, intact};
use crate::local::{Copying, Core, Guest, Instruction, Lent, Overrun, Pipe, Plan, Role, Run, Segment, Spelling};

impl Guest for Caller<'_> {
    fn bytes(&self, address: u64, count: u64) -> &[u8] {
        Caller::bytes(*self, address, count)
    }
}

/// Every access to local memory comes here before it changes anything: calls, copies, elements and pointers. So an
/// early return leaves the core as it was before the call.
#[inline]
pub(super) fn issue(caller: Caller, instruction: &Instruction) -> Judged<()> {
    let overrun = {
        let core = &mut *caller.core()?;
        if instruction.spelling == Spelling::Call && !instruction.footprints.is_empty() {
            core.state.lent = Lent::default();
        }
        core.state.overruns.judge(&core.memory, instruction, || caller.site())
    };
    if let Some(overrun) = overrun {
        report(caller, instruction, &overrun);
    }
    sync::issue(caller, instruction)
}

#[cold]
fn report(caller: Caller, reader: &Instruction, overrun: &Overrun) {
    match overrun {
        Overrun::Here(culprit) => caller.report(Rule::BufferOverrun, &culprit.deed()),
        Overrun::Earlier(culprit) => {
            let line = caller.source_line().map(|line| format!(" at {line}")).unwrap_or_default();
            let message = format!("{}, and destroys what {} reads later{line}", culprit.deed(), reader.name);
            caller.stop(&culprit.site, &Fault { rule: Some(Rule::OutOfBounds), message })
        }
    }
}

pub(super) fn call(caller: Caller, arguments: &Arguments) -> Judged<u64> {
    // The engine saves the stack of a core that polls, so the frame that waits for a copy is a small one.
    let answer = loop {
        match begin(caller, arguments)? {
            Begun::Done(answer) => break Some(answer),
            Begun::Copy => break None,
            Begun::Undecided(at, bytes) => {
                let element = cores::decide(caller, at, bytes)?;
                caller.core()?.memory.set(at, bytes, element);
            }
        }
    };
    sync::tell(caller);
    if let Some(answer) = answer {
        return Ok(answer);
    }
    let mut segment = 0;
    while transfer(caller, segment)? {
        segment += 1;
    }
    finish_copy(caller)
}

enum Begun {
    Done(u64),
    /// The core has a copy for the engine.
    Copy,
    /// The call is steered by an element that has several values, at this address and of this size.
    Undecided(u32, u32),
}

#[inline(never)]
fn begin(caller: Caller, arguments: &Arguments) -> Judged<Begun> {
    let (core, mut undecided) = (caller.core()?, None);
    let described = core.describe(&caller, arguments, &mut |at, bytes| {
        undecided = core.memory.undecided(at..at + bytes).map(|_| Begun::Undecided(at, bytes));
        intact(undecided.is_none().then(|| core.memory.get(at, bytes)))
    });
    if let Some(undecided) = undecided {
        return Ok(undecided);
    }
    let Some(plan) = described? else { return Ok(Begun::Done(0)) };
    drop(core);
    let segments = plan.transfer.iter().flat_map(|transfer| &transfer.segments);
    if let Some(stray) = segments.map(|segment| segment.device).find(|&address| !caller.program().is_device(address)) {
        let what = if stray == 0 { "has no buffer" } else { "does not point into device memory" };
        let Instruction { name, pipe, .. } = plan.instruction();
        return broken!(
            OutOfBounds,
            "the {} of {name} {what}",
            if pipe == Pipe::S { "address" } else { "GlobalTensor" }
        );
    }
    issue(caller, &plan.instruction())?;
    // Work burns fuel too, or a loop of long calls would take hours to reach the limit on steps.
    let bytes = plan.instruction().footprints.iter().map(|print| print.run.bytes * print.run.count).max();
    caller.program().link.burn(bytes.unwrap_or(0) / 16);
    for (rule, severity, message) in &plan.findings {
        caller.ask(Request::Finding { rule: *rule, severity: *severity, message });
    }
    if plan.transfer.is_none() {
        return finish(caller, &plan).map(Begun::Done);
    }
    let core = &mut *caller.core()?;
    plan.staging.iter().for_each(|work| work.run(&mut core.memory));
    let segments = plan.transfer.iter().flat_map(|transfer| &transfer.segments);
    let extent = segments.map(|it| it.count.saturating_sub(1) * it.local_pitch + it.bytes).max().unwrap_or(0);
    core.copying = Some(Rc::new(Copying { plan, flags: vec![0; extent as usize].into_boxed_slice().into() }));
    Ok(Begun::Copy)
}

fn finish(caller: Caller, plan: &Plan) -> Judged<u64> {
    caller.core()?.execute(plan);
    if let Some((address, bytes)) = &plan.reply {
        caller.copy(*address, bytes.as_ptr() as u64, bytes.len() as u64);
    }
    Ok(plan.answer)
}

#[inline(never)]
fn finish_copy(caller: Caller) -> Judged<u64> {
    let copying = intact(caller.core()?.copying.take())?;
    finish(caller, &copying.plan)
}

/// Has the engine move one segment of the core's copy, if it has that many.
fn transfer(caller: Caller, index: usize) -> Judged<bool> {
    let core = caller.core()?;
    let plan = &intact(core.copying.as_ref())?.plan;
    let (pipe, transfer) = (plan.instruction().pipe, intact(plan.transfer.as_ref())?);
    let Some(&Segment { local, local_pitch, device, device_pitch, bytes, count }) = transfer.segments.get(index) else {
        return Ok(false);
    };
    let (is_inward, atomic) = (transfer.is_inward, transfer.atomic);
    let each = || (0..count).map(|piece| piece * local_pitch).map(|at| (local + at..local + at + bytes, at as usize));
    let run = Run::strided(local, bytes, local_pitch, count);
    let reads_only_this = matches!(plan.instruction().footprints, [only] if (only.run, only.role) == (run, Role::Read));
    let is_whole = reads_only_this && transfer.segments.len() == 1;
    drop(core);
    if !is_inward {
        cores::require_plain(caller, run, true)?;
    }
    let mut core = caller.core()?;
    let Core { memory, copying, .. } = &mut *core;
    let mut flags = intact(copying.as_ref())?.flags.borrow_mut();
    if is_inward {
        memory.lend(run.extent());
    } else {
        flags[..if index == 0 { 0 } else { run.extent().len() }].fill(0);
        each().for_each(|(piece, first)| memory.export_flags(piece, &mut flags[first..]));
    }
    let (local, defined) = (memory.pointer(local) as *mut u8, flags.as_mut_ptr());
    drop(flags);
    let (local_pitch, bytes, count) = (local_pitch.into(), bytes.into(), count.into());
    let mut pieces = Pieces { device, device_pitch, local, defined, local_pitch, bytes, count, issue: None };
    pieces.issue = core.pipes.copy(pipe, &pieces, !is_inward);
    if is_whole {
        core.pipes.send(&pieces);
    }
    drop(core);
    if is_inward {
        caller.ask(Request::CopyIn(pieces));
        let Core { memory, copying, .. } = &mut *caller.core()?;
        let flags = intact(copying.as_ref())?.flags.borrow();
        each().for_each(|(piece, first)| memory.import_flags(piece, &flags[first..]));
        memory.end_copy();
    } else if caller.ask(Request::CopyOut(pieces, atomic)) != 0 {
        caller.core()?.pipes.echo(&pieces);
    }
    Ok(true)
}
