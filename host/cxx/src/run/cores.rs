//! Lets the engine save a core, put it back, and hand it several values at once.

use std::any::Any;
use std::cell::RefCell;
use std::ops::Range;

use hccl_sched_sim::guest::pipes::Lag;
use hccl_sched_sim::guest::{Alternatives, CoreKey, Cores, Request, Views, digest};

use super::Compiled;
use super::actor::{Caller, callers};
use crate::fault::{Judged, intact};
use crate::local::{Core, Element, Run, SavedCore, Value};

impl Compiled {
    /// A core that has trapped may still count as borrowed, so this does not ask.
    fn with_core<T: Default>(&self, key: CoreKey, act: impl FnOnce(&mut Core) -> T) -> T {
        self.cores.borrow_mut().get_mut(&key).map(|core| act(core.get_mut())).unwrap_or_default()
    }
}

impl Cores for Compiled {
    fn can_save(&self, core: CoreKey) -> bool {
        // `free` cannot be undone.
        self.with_core(core, |core| core.heap.is_empty())
    }

    fn save(&self, core: CoreKey) -> Box<dyn Any> {
        Box::new(self.with_core(core, |core| Some(core.save())))
    }

    fn restore(&self, key: CoreKey, saved: &dyn Any) {
        let Some(Some(saved)) = saved.downcast_ref::<Option<SavedCore>>() else { return };
        if self.cores.borrow().get(&key).is_some_and(|core| core.try_borrow_mut().is_err()) {
            let cores = &mut *self.cores.borrow_mut();
            let cleared = cores.remove(&key).map(|mut boxed| {
                *boxed = RefCell::new((*boxed).into_inner());
                (key, boxed)
            });
            cores.extend(cleared);
        }
        self.with_core(key, |core| core.restore(saved));
        self.link.refuel();
    }

    fn end(&self, core: CoreKey) {
        self.with_core(core, |core| core.memory.end_saving());
    }

    fn retire(&self, core: CoreKey) {
        self.cores.borrow_mut().remove(&core).into_iter().for_each(|core| core.into_inner().memory.recycle());
    }

    fn digest(&self, core: CoreKey) -> u64 {
        self.with_core(core, Core::digest)
    }

    fn lag(&self, core: CoreKey) -> Lag {
        self.with_core(core, |core| core.pipes.lag())
    }

    fn offer(&self, core: CoreKey, alternatives: &[Alternatives]) {
        self.with_core(core, |core| alternatives.iter().for_each(|part| core.memory.offer(part)));
    }

    fn question(&self, core: CoreKey) -> (u32, Vec<(Views, u64)>) {
        self.with_core(core, |core| match core.memory.value(core.question.0, core.question.1) {
            Value::Open(source, values) => (source, values.iter().map(|&(views, it)| (views, digest(it))).collect()),
            _ => Default::default(),
        })
    }

    fn settle(&self, core: CoreKey, views: Views) -> bool {
        self.with_core(core, |core| core.memory.settle(views))
    }
}

/// Asks which of its values an element of up to eight bytes has.
#[cold]
pub(super) fn decide(caller: Caller, at: u32, bytes: u32) -> Judged<Element> {
    let mut place = None;
    loop {
        match choose(caller, at, bytes, place)? {
            Ok(element) => return Ok(element),
            Err(None) => place = Some(caller.ask(Request::Question) as usize),
            Err(Some(source)) => _ = caller.ask(Request::Lost { source, is_copied: false }),
        }
    }
}

/// The value at a place among an element's alternatives, or else the source of an element that is lost.
#[inline(never)]
fn choose(caller: Caller, at: u32, bytes: u32, place: Option<usize>) -> Judged<Result<Element, Option<u32>>> {
    let mut core = caller.core()?;
    core.question = (at, bytes);
    Ok(match (core.memory.value(at, bytes), place) {
        (Value::Known(element), _) => Ok(element),
        (Value::Open(_, values), Some(place)) => Ok(intact(values.get(place))?.1),
        (Value::Open(..), None) => Err(None),
        (Value::Lost(source), _) => Err(Some(source)),
    })
}

/// Makes bytes ready for the scalar unit's load. True if they are initialised.
#[inline]
pub(super) fn before_load(caller: Caller, range: Range<u32>) -> Judged<bool> {
    if caller.core()?.memory.undecided(range.clone()).is_some() {
        let bytes = range.len() as u32;
        if bytes <= 8 {
            let element = decide(caller, range.start, bytes)?;
            caller.core()?.memory.show(range.start, bytes, element);
            return Ok(!element.known.to_le_bytes()[..bytes as usize].contains(&0));
        }
        require_plain(caller, Run::of(range.clone()), false)?;
    }
    Ok(caller.core()?.memory.is_usable(range))
}

/// Returns only if these bytes have one value in all views that lead here.
#[inline]
pub(super) fn require_plain(caller: Caller, run: Run, is_copied: bool) -> Judged<()> {
    let undecided = || {
        let core = caller.core()?;
        let any =
            core.memory.undecided(run.extent()).and_then(|_| run.pieces().find_map(|it| core.memory.undecided(it)));
        Judged::Ok(any.and_then(|value| Some((value.source()?, matches!(value, Value::Lost(_))))))
    };
    while let Some((source, is_lost)) = undecided()? {
        caller.ask(if is_lost { Request::Lost { source, is_copied } } else { Request::Settle });
    }
    Ok(())
}

/// Sets the variables to zero that the kernel will not read again, so that they tell no states apart.
#[inline(never)]
pub(super) fn forget_dead(caller: Caller) {
    let (program, mut known) = (caller.program(), caller.program().dead.borrow_mut());
    for (address, frame) in callers(caller.frame, &caller.me().stack) {
        let Some((image, offset)) = program.place(address).and_then(|place| program.images.at(place)) else { return };
        for slot in known.entry(address).or_insert_with(|| image.dead_variables(offset).unwrap_or_default()) {
            let bytes = slot.clone().map(|at| (frame as u64).wrapping_add_signed(at));
            bytes.filter(|&at| caller.is_on_stack(at, 1)).for_each(|at| caller.write(at, 0u8));
        }
    }
}

/// Before the core changes memory that is not saved with it.
pub(super) fn before_private(caller: Caller) {
    if caller.actor.is_saved.get() {
        caller.ask(Request::Private);
    }
}
