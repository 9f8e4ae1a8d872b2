//! The CCU protocol: a ring of 64 rounds that wraps around. Prepare sends nothing, and Commit sends one round.

use super::{Client, Outcome, Request, Selected, Stop, Task, advise};
use crate::{
    Awaiting, CcuRevision, Memory, Observer, Op, Signal,
    layout::{
        SLOTS, at,
        ccu::{Record, STOP, arrays, record},
    },
    memory::Words,
    rule::{require, violation},
    signal::What,
};

/// A core's place in the ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Cursors {
    /// The rounds that have been sent.
    pub(crate) head: u16,
    /// The Waits that have been completed.
    pub(crate) tail: u16,
    /// The first and the last round whose slot was still in use when the round before it was sent.
    pub(crate) crowded: Option<(u16, u16)>,
    /// The AlltoAllV rounds that have been sent.
    pub(super) tables: u16,
    /// The slots that have been sent and not waited for.
    busy: u64,
    /// Argument words 5 and 6 as they were last sent. ReduceScatter repeats them.
    pub(super) stale: [u64; 2],
}

impl Cursors {
    pub(super) const NEW: Self = Self { head: 0, tail: 0, crowded: None, tables: 0, busy: 0, stale: [0; 2] };

    const fn bit(round: u16) -> u64 {
        1 << (round as usize % SLOTS)
    }

    const fn has_room(&self) -> bool {
        self.busy & Self::bit(self.head) == 0
    }
}

impl Client {
    pub(super) fn prepare_ring(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        request: &Request,
        selected: Option<Selected>,
    ) -> Outcome {
        let handle = self.tasks.len() as u8;
        let first = self.tasks.last().map_or(0, |last| last.slot.wrapping_add(last.repeat.into()));
        let mut task = Task::new(request, first, 0);
        if self.worker {
            if request.commit && self.ring.has_room() {
                self.check_turn(observer, handle, task)?;
            }
            self.write_record(memory, request, selected, handle);
        }
        task.committed = if request.commit { request.repeat.into() } else { 0 };
        // `prepare` has checked that there is room.
        let _ = self.tasks.push(task);
        if self.worker {
            while self.send(memory, observer, handle)? {}
            self.advise_deferred(observer, handle);
        }
        Ok(())
    }

    fn write_record(&self, memory: &mut impl Memory, request: &Request, selected: Option<Selected>, handle: u8) {
        let Request { op, send, recv, count, stride, repeat, extra: [offsets, sizes, window_offset, _], .. } = *request;
        let (data_type, output_type, reduce) = match selected {
            Some(tiling) => (tiling.src_type.into(), tiling.dst_type.into(), tiling.reduce),
            None => (request.data_type, request.recv_type, request.reduce),
        };
        let (ring, op) = (self.context.ring(), op.raw());
        Record { op, send, recv, count, data_type, output_type, reduce, stride, repeat, offsets, sizes, window_offset }
            .write(memory, ring.record(handle));
        if !self.lenient {
            // The argument words hold only this rank's share of a round, so the model's server follows the records.
            memory.write(at(ring.record(handle), record::REPEAT), &[repeat]);
        }
        if request.op == Op::AlltoAllV {
            let fields = [arrays::SEND_COUNTS, arrays::SEND_DISPLS, arrays::RECV_COUNTS, arrays::RECV_DISPLS];
            for (field, source) in fields.into_iter().zip(request.extra) {
                for rank in 0..self.context.ranks {
                    let value = memory.entry(source, rank);
                    memory.set_entry(at(ring.arrays(handle), field), rank, value);
                }
            }
        }
    }

    /// Checks that the task's next round is the one that Waits expect in the next slot.
    fn check_turn(&self, observer: &mut impl Observer, handle: u8, task: Task) -> Outcome {
        if task.slot.wrapping_add(task.cursor) == self.ring.head {
            return Ok(());
        }
        let (earlier, skipped) = self.find(|task| task.cursor < task.repeat.into()).unwrap_or((handle, task));
        let round = skipped.cursor.saturating_add(1);
        let violation = if skipped.cursor < skipped.committed {
            violation!(
                RingOverrun,
                "handle {} overtakes round {} of handle {}, which a full ring deferred",
                handle,
                round,
                earlier
            )
        } else {
            violation!(CommitOrder, "handle {} is committed before round {} of handle {}", handle, round, earlier)
        };
        self.tolerate(observer, violation)
    }

    /// Sends the handle's next round if one is committed and its slot is free.
    fn send(&mut self, memory: &mut impl Memory, observer: &mut impl Observer, handle: u8) -> Outcome<bool> {
        let due = |task: &&Task| task.cursor < task.committed && self.ring.has_room();
        let Some(&task) = self.tasks.get(usize::from(handle)).filter(due) else { return Ok(false) };
        self.check_turn(observer, handle, task)?;
        let (ring, round) = (self.context.ring(), self.ring.head);
        self.write_words(memory, handle, task.cursor);
        observer.release(Signal::Granted { slot: round, turn: 1 });
        memory.set_u64(ring.go(round), 1);
        self.update(handle, |task| task.cursor += 1);
        self.ring.busy |= Cursors::bit(round);
        self.ring.head = round.wrapping_add(1);
        if !self.ring.has_room() {
            let next = self.ring.head;
            self.ring.crowded = Some((self.ring.crowded.map_or(next, |(first, _)| first), next));
        }
        Ok(true)
    }

    fn advise_deferred(&self, observer: &mut impl Observer, handle: u8) {
        let sent = self.tasks.get(usize::from(handle)).is_some_and(|task| task.cursor >= task.committed);
        advise!(
            observer,
            sent,
            RingOverrun,
            "64 rounds are in flight, so more are sent only as Waits free their slots"
        );
    }

    pub(super) fn commit_ring(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        handle: u8,
        task: Task,
    ) -> Outcome {
        if task.committed >= task.repeat.into() {
            let surplus = self.too_many_commits(handle, task);
            if self.worker { self.tolerate(observer, surplus)? } else { observer.warn(surplus.as_warning()) }
        }
        if self.worker && self.ring.has_room() {
            self.check_turn(observer, handle, task)?;
        }
        self.update(handle, |task| task.committed = task.committed.saturating_add(1));
        if self.worker {
            self.send(memory, observer, handle)?;
            self.advise_deferred(observer, handle);
        }
        Ok(())
    }

    pub(super) fn wait_ring(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        handle: u8,
        task: Task,
    ) -> Outcome {
        if task.committed == 0 {
            return Err(self.wait_before_commit(handle, task).into());
        }
        if !self.resumed {
            self.check_wait(observer, handle, task)?;
        }
        let (ring, round, tail) = (self.context.ring(), task.slot.wrapping_add(task.waited), self.ring.tail);
        let signal = Signal::Finished { slot: round, turn: 1 };
        let passed = memory.u8(ring.done(round)) != 0 || (!self.worker && memory.u64(ring.progress()) > tail.into());
        if !passed {
            let words = [ring.done(round), if self.worker { ring.done(round) } else { ring.progress() }];
            let what = What::Round { handle, turn: task.waited.saturating_add(1), steps: false };
            return Err(Stop::Pending(Awaiting { words, signal: Some(signal), what }));
        }
        observer.acquire(signal);
        self.update(handle, |task| task.waited = task.waited.saturating_add(1));
        self.ring.tail = tail.wrapping_add(1);
        if self.worker {
            // In this order, a follower sees one of the two at every moment.
            memory.set_u64(ring.progress(), self.ring.tail.into());
            memory.set_u64(ring.done(round), 0);
            self.ring.busy &= !Cursors::bit(round);
            if !self.send(memory, observer, handle)? {
                self.send(memory, observer, handle.wrapping_add(1))?;
            }
        }
        Ok(())
    }

    fn check_wait(&self, observer: &mut impl Observer, handle: u8, task: Task) -> Outcome {
        if task.waited >= task.repeat.into() {
            return self.tolerate(observer, self.too_many_waits(handle, task));
        }
        if task.waited >= task.committed {
            // A follower just blocks until the worker's Commit has had its effect.
            let early = self.wait_before_commit(handle, task);
            if self.worker { self.tolerate(observer, early)? } else { observer.warn(early.as_warning()) }
        } else if self.worker && task.waited >= task.cursor {
            let unsent = "round {} of handle {} is waited for, and a full ring has kept it from being sent";
            self.tolerate(observer, violation!(RingOverrun, unsent, task.waited + 1, handle))?;
        }
        Ok(())
    }

    pub(super) fn finalize_ring(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        sync: bool,
    ) -> Outcome {
        require!(!self.tasks.is_empty(), EmptyFinalize, "the worker finalizes without having prepared a task");
        let last = (self.tasks.len() - 1) as u8;
        if !self.resumed {
            advise!(observer, sync, AsyncFinalize, "CCU treats Finalize<false> as Finalize<true>");
            if let Some((handle, task)) = self.uncommitted() {
                self.tolerate(observer, self.too_few_commits(handle, task))?;
            }
            match self.find(|task| task.waited < task.repeat.into()) {
                Some((handle, task)) if handle != last => self.tolerate(observer, self.too_few_waits(handle, task))?,
                Some((handle, task)) => observer.warn(self.too_few_waits(handle, task).as_warning()),
                None => {}
            }
        }
        while let Some(&task) = self.tasks.last().filter(|task| task.waited < task.cursor) {
            self.wait_ring(memory, observer, last, task)?;
        }
        if let Some((handle, _)) = self.find(|task| task.cursor < task.committed) {
            let dropped =
                violation!(RingOverrun, "a full ring deferred rounds of handle {}, and they are never sent", handle);
            self.tolerate(observer, dropped)?;
        }
        let (ring, round) = (self.context.ring(), self.ring.tail);
        memory.set_u64(ring.words(round), STOP);
        observer.release(Signal::Posted { queue: 0, slot: round });
        memory.set_u64(ring.go(round), 1);
        if self.revision == CcuRevision::A {
            memory.set_u64(ring.progress(), 0);
        }
        Ok(())
    }
}
