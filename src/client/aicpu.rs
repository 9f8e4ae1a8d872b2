//! The AICPU protocol: a message for each task, and two counters of turns beside it.

use super::{Client, Outcome, Request, Selected, Stage, Stop, Task};
use crate::{
    Awaiting, Memory, Observer, Op, Signal,
    context::is_decoupled,
    layout::{
        MAX_TASKS,
        aicpu::{
            COMMIT_VALID, FINALIZE, FINALIZED, GROUP_SYNC, LOG_ENTRIES, Message, VALID, VALID_AT, arrays, control,
            stats, version,
        },
        at,
        context::{SEARCHED_ALGORITHMS, aicpu_950, algorithm},
    },
    memory::Words,
    rule::{require, violation},
    signal::What,
};

impl Client {
    pub(super) fn prepare_message(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        request: &Request,
        selected: Option<Selected>,
    ) -> Outcome {
        let (queue, handle) = (request.queue, self.tasks.len() as u8);
        let (row, slot) = self.claim(memory, queue, false)?;
        let step = selected.filter(|_| request.op == Op::AlltoAllV).map_or(0, |tiling| tiling.step_size);
        let mut task = Task::new(request, slot.into(), step);
        let turns = if request.commit { self.turns(task) } else { 0 };
        let grants = request.commit && self.queues == 0;
        if grants {
            self.await_counter(memory, task, turns)?;
        }
        if self.is_worker() {
            let tiling = self.name_tiling(memory, observer, selected)?;
            if request.op == Op::AlltoAllV {
                self.write_arrays(memory, request, slot);
            }
            let message = Message {
                kind: request.op.raw(),
                reduce: if request.op == Op::BatchWrite { row.into() } else { request.reduce },
                send: request.send,
                recv: request.recv,
                count: request.count,
                stride: request.stride,
                data_type: request.data_type,
                tiling,
                repeat: request.repeat,
                handle: handle as i8,
                sequence: self.next_sequence(memory),
                version: self.version,
                ..Message::default()
            };
            self.post(memory, observer, row, slot, &message);
        }
        if grants {
            self.grant(memory, observer, task, turns);
        }
        task.committed = turns;
        self.advance(queue);
        self.unfenced |= 1u64.wrapping_shl(queue.into());
        // `prepare` has checked that there is room.
        let _ = self.tasks.push(task);
        Ok(())
    }

    /// The `ccOpTilingData` of a message.
    fn name_tiling(
        &self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        selected: Option<Selected>,
    ) -> Outcome<u64> {
        let offset = selected.map_or(0, |tiling| tiling.offset as u64);
        match self.version {
            version::ADDRESS => Ok(self.tiling.wrapping_add(offset)),
            version::PARAMETERS => {
                for index in 0..SEARCHED_ALGORITHMS {
                    let entry = at(self.context.address, aicpu_950::ALGORITHMS + index * algorithm::BYTES);
                    if memory.u64(at(entry, algorithm::OFFSET)) == offset {
                        return Ok(memory.u64(at(entry, algorithm::PARAMETERS)));
                    }
                }
                let unseen =
                    "the AICPU client of 950 finds only a group's first two Mc2CcTiling, not that at offset {}";
                self.tolerate(observer, violation!(BadTiling, unseen, offset)).map(|()| 0)
            }
            _ => Ok(offset),
        }
    }

    fn write_arrays(&self, memory: &mut impl Memory, request: &Request, slot: u8) {
        let target = self.context.messages().arrays(slot);
        let fields = [arrays::SEND_COUNTS, arrays::SEND_DISPLS, arrays::RECV_COUNTS, arrays::RECV_DISPLS];
        let mut checksum = u64::from(VALID);
        for (field, source) in fields.into_iter().zip(request.extra) {
            for rank in 0..self.context.ranks {
                let value = memory.entry(source, rank);
                memory.set_entry(at(target, field), rank, value);
                checksum ^= value;
            }
        }
        memory.set_u64(at(target, arrays::CHECKSUM), checksum);
        memory.set_u64(at(target, arrays::VALID), VALID.into());
    }

    pub(super) fn next_sequence(&mut self, memory: &mut impl Memory) -> u8 {
        if is_decoupled(self.platform, self.server) {
            let address = self.context.messages().control(control::SEQUENCE);
            self.sequence = memory.u8(address);
            memory.write(address, &[self.sequence.wrapping_add(1)]);
        }
        let sequence = self.sequence;
        self.sequence = sequence.wrapping_add(1);
        sequence
    }

    /// The row and slot for the next message of `queue`, once it is free. Only Finalize may take the last slot.
    pub(super) fn claim(&self, memory: &mut impl Memory, queue: u16, finalizes: bool) -> Outcome<(u8, u8)> {
        let (row, queue) = if self.queues == 0 { (0, 0) } else { (self.row(queue)?, queue) };
        let slot = self.positions.get(usize::from(queue)).copied().unwrap_or_default();
        let fits = usize::from(slot) < MAX_TASKS + usize::from(finalizes);
        require!(fits, TooManyTasks, "this is the 64th message of its queue, which leaves no slot for Finalize");
        let valid = at(self.context.messages().message(row, slot), VALID_AT);
        if self.is_worker() && !self.compute_only && memory.u32(valid) == VALID {
            return Err(Stop::Pending(Awaiting::new(valid, None, What::FreeSlot(slot))));
        }
        Ok((row, slot))
    }

    pub(super) fn advance(&mut self, queue: u16) {
        let queue = if self.queues == 0 { 0 } else { usize::from(queue) };
        self.positions.get_mut(queue).into_iter().for_each(|slot| *slot = slot.saturating_add(1));
    }

    /// Stores a message, with `valid` last.
    pub(super) fn post(
        &self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        row: u8,
        slot: u8,
        message: &Message,
    ) {
        let (address, bytes) = (self.context.messages().message(row, slot), message.encode());
        memory.write(address, &bytes[..VALID_AT]);
        memory.write(at(address, VALID_AT + 4), &bytes[VALID_AT + 4..]);
        observer.release(Signal::Posted { queue: row, slot: slot.into() });
        memory.set_u32(at(address, VALID_AT), VALID);
    }

    /// Waits while a count from an earlier launch stands in the way of committing up to `total`.
    fn await_counter(&self, memory: &mut impl Memory, task: Task, total: u16) -> Outcome {
        let counter = self.context.messages().committed(task.slot as u8);
        if self.worker && !self.compute_only && memory.u64(counter) >= total.into() {
            return Err(Stop::Pending(Awaiting::new(counter, None, What::FreeSlot(task.slot as u8))));
        }
        Ok(())
    }

    fn grant(&self, memory: &mut impl Memory, observer: &mut impl Observer, task: Task, total: u16) {
        if !self.worker {
            return;
        }
        let area = self.context.messages();
        (task.committed..total).for_each(|turn| observer.release(Signal::Granted { slot: task.slot, turn: turn + 1 }));
        memory.set_u64(area.committed(task.slot as u8), total.into());
        memory.set_u64(area.commit_valid(task.slot as u8), COMMIT_VALID);
        memory.add(area.stat(stats::COMMITS, task.op as u8), total.wrapping_sub(task.committed).into());
    }

    pub(super) fn commit_turns(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        handle: u8,
        task: Task,
    ) -> Outcome {
        if task.committed >= self.turns(task) {
            // BatchWrite commits itself, even where the kernel asked it not to.
            if task.op != Op::BatchWrite {
                observer.warn(self.too_many_commits(handle, task).as_warning());
            }
            return Ok(());
        }
        let total = task.committed.saturating_add(task.unit());
        self.await_counter(memory, task, total)?;
        self.grant(memory, observer, task, total);
        self.update(handle, |task| task.committed = total);
        Ok(())
    }

    pub(super) fn wait_turns(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        handle: u8,
        task: Task,
    ) -> Outcome<i64> {
        if task.waited >= self.turns(task) {
            observer.warn(self.too_many_waits(handle, task).as_warning());
            return Ok(-1);
        }
        if task.waited >= task.committed {
            return self.tolerate(observer, self.wait_before_commit(handle, task)).map(|()| -1);
        }
        if self.worker && !self.resumed {
            if let Some((earlier, _)) =
                self.uncommitted().filter(|(earlier, _)| *earlier < handle && !self.compute_only)
            {
                let stuck = "handle {} is waited for while handle {}, which runs before it, still lacks a Commit";
                self.tolerate(observer, violation!(WaitOrder, stuck, handle, earlier))?;
            }
            memory.add(self.context.messages().stat(stats::WAITS, task.op as u8), 1);
        }
        let turn = task.waited.saturating_add(task.unit());
        self.await_turn(memory, observer, handle, task, turn)?;
        self.update(handle, |task| task.waited = turn);
        Ok(0)
    }

    fn await_turn(
        &self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        handle: u8,
        task: Task,
        turn: u16,
    ) -> Outcome {
        if self.compute_only {
            return Ok(());
        }
        let counter = self.context.messages().finished(task.slot as u8);
        let signal = Signal::Finished { slot: task.slot, turn };
        if memory.u64(counter) < turn.into() {
            let what = What::Round { handle, turn, steps: task.step != 0 };
            return Err(Stop::Pending(Awaiting::new(counter, Some(signal), what)));
        }
        observer.acquire(signal);
        Ok(())
    }

    pub(super) fn query(&self, memory: &mut impl Memory, handle: i8) -> Outcome<i64> {
        self.task(handle)?;
        Ok(self.query_slot(handle).map_or(0, |(_, counter)| memory.u64(counter) as i32).into())
    }

    pub(super) fn iterate(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        sync: bool,
        handle: i8,
        slices: u64,
        len: u16,
    ) -> Outcome<i64> {
        let mut task = self.task(handle)?;
        require!(task.step != 0, BadIterate, "handle {} is not an AlltoAllV whose tiling has a stepSize", handle);
        require!(slices != 0 && len != 0, BadIterate, "Iterate is given no array to fill");
        if !self.resumed {
            if len != task.unit() {
                self.tolerate(
                    observer,
                    violation!(BadIterate, "the array's length is {}, and stepSize {}", len, task.step),
                )?;
            }
            if task.cursor >= self.turns(task) {
                return Ok(0);
            }
            if sync && task.waited > task.cursor {
                self.tolerate(observer, violation!(BadIterate, "Iterate<true> on handle {} follows a Wait", handle))?;
            }
        }
        let (rank, ranks) = (self.context.rank, self.context.ranks.max(1));
        while self.partial < len {
            let (distance, next) = (u32::from(task.cursor) % ranks, task.cursor.saturating_add(1));
            if sync && next.is_multiple_of(task.unit()) {
                self.wait_turns(memory, observer, handle as u8, task)?;
                self.resumed = false;
            }
            let peer = rank.wrapping_add(if sync { ranks - distance } else { distance }) % ranks;
            memory.write(at(slices, 2 * usize::from(self.partial)), &(peer as u16).to_le_bytes());
            self.update(handle as u8, |task| (task.cursor, task.iterate_waits) = (next, task.iterate_waits || sync));
            task = self.task(handle)?;
            self.partial += 1;
        }
        Ok(len.into())
    }

    pub(super) fn group_sync(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        group: i8,
        handle: i8,
    ) -> Outcome {
        require!(self.queues == 0, UnsupportedCall, "with queueNum set, InterHcclGroupSync is not served");
        let (row, slot) = self.claim(memory, 0, false)?;
        if self.worker {
            let message = Message { kind: GROUP_SYNC, after_group: group, after_handle: handle, ..Message::default() };
            self.post(memory, observer, row, slot, &message);
            self.count_control(memory, GROUP_SYNC);
        }
        self.advance(0);
        Ok(())
    }

    pub(super) fn finalize_single(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        sync: bool,
    ) -> Outcome {
        let (area, [slot, ..]) = (self.context.messages(), self.positions);
        if self.stage != Stage::Closing {
            if !self.resumed {
                self.check_finalize(observer, sync)?;
            }
            if let Some(last) = self.tasks.last().filter(|_| sync) {
                self.await_turn(memory, observer, (self.tasks.len() - 1) as u8, *last, last.repeat.into())?;
            }
            self.claim(memory, 0, true)?;
            self.post(memory, observer, 0, slot, &Message { kind: FINALIZE, ..Message::default() });
            if is_decoupled(self.platform, self.server) {
                memory.write(area.control(control::SEQUENCE), &[0]);
            }
            self.stage = Stage::Closing;
        }
        if sync {
            if !self.compute_only {
                if memory.u64(area.finished(slot)) != FINALIZED {
                    return Err(Stop::Pending(Awaiting::new(area.finished(slot), Some(Signal::Drained), What::Answer)));
                }
                observer.acquire(Signal::Drained);
            }
            (0..=slot).for_each(|slot| memory.set_u64(area.finished(slot), 0));
        }
        for task in &self.tasks {
            let logged = memory.add(area.stat(stats::LOG, 0), 1);
            // 256 is 1 modulo 15, so the bytes' sum spares small processors a 64-bit division.
            let entry = logged.to_le_bytes().into_iter().map(u32::from).sum::<u32>() % LOG_ENTRIES as u32;
            memory.set_u64(area.stat(stats::LOG, 1 + entry as u8), task.op.raw().into());
        }
        self.count_control(memory, FINALIZE);
        Ok(())
    }

    fn check_finalize(&self, observer: &mut impl Observer, sync: bool) -> Outcome {
        if self.compute_only {
            return Ok(());
        }
        if let Some((handle, task)) = self.uncommitted() {
            self.tolerate(observer, self.too_few_commits(handle, task))?;
        }
        if !sync {
            let stale =
                violation!(AsyncFinalize, "Finalize<false> leaves its counters set, for the next launch to find");
            self.tolerate(observer, stale)?;
        }
        // No Wait at all is what the manual itself shows for Query, BatchWrite and chained groups.
        if let Some((handle, task)) = self.find(|task| task.waited != 0 && task.waited < self.turns(task)) {
            observer.warn(self.too_few_waits(handle, task).as_warning());
        }
        Ok(())
    }

    fn count_control(&self, memory: &mut impl Memory, kind: u32) {
        memory.add(self.context.messages().stat(stats::CONTROLS, (kind - FINALIZE) as u8), 1);
    }
}
