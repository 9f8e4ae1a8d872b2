//! Decodes an AICPU message area.
//!
//! The server marks a message as taken and leaves the rest of it, so a slot still shows its task after it ran, and
//! also after its launch ended.

use super::{Area, QUEUES, Queue, SLOTS, Standing, Task, Totals, Undecodable};
use crate::bytes::Bytes;
use crate::layout::aicpu::{
    BARRIER, COMMIT_VALID, FINALIZE, FINALIZED, GROUP_SYNC, Message, TAKEN, VALID, VALID_AT, area, arrays, counter,
    message, single, stats,
};
use crate::{DataType, Handle, Op, ReduceOp, ServerType};

/// The messages and both rows of counters.
const HEAD_BYTES: usize = single::FINISHED + SLOTS * counter::BYTES;

/// The place of one message.
#[derive(Clone, Copy)]
struct Slot([u8; message::BYTES]);

impl Slot {
    fn at(bytes: &[u8], index: usize) -> Self {
        Self(bytes.array_at(single::MESSAGES + index * message::BYTES))
    }

    fn is_empty(self) -> bool {
        self.0 == [0; message::BYTES]
    }

    fn is_marked(self) -> bool {
        matches!(self.0.u32_at(VALID_AT), VALID | TAKEN)
    }

    fn is_unread(self) -> bool {
        self.0.u32_at(VALID_AT) == VALID
    }

    fn command(self) -> u32 {
        self.0.u32_at(message::KIND)
    }

    fn message(self) -> Option<Message> {
        Message::decode(&self.0).filter(|_| self.is_marked())
    }
}

pub(super) fn starts_with_message(bytes: &[u8]) -> bool {
    Slot::at(bytes, 0).is_marked()
}

pub(super) fn decode(bytes: &[u8], ranks: u32) -> Result<Area, Undecodable> {
    let whole = bytes.len() >= area::BYTES;
    let cut_short = Undecodable::Size { what: "an AICPU message area", found: bytes.len(), expected: area::BYTES };
    let heads = (0..QUEUES).map(|queue| Slot::at(bytes, queue * SLOTS));
    if !heads.clone().any(Slot::is_marked) {
        return match bytes.iter().take(area::BYTES).all(|&byte| byte == 0) {
            true if whole || bytes.len() == HEAD_BYTES => Ok(Area::new(ServerType::Aicpu)),
            true => Err(Undecodable::Blank),
            false => Err(Undecodable::Foreign),
        };
    }
    // A BatchWrite is always committed, but only the single queue has a counter for it.
    let first = Slot::at(bytes, 0).command();
    let uncounted = first == Op::BatchWrite.raw() && bytes.u64_at(single::COMMITTED + counter::VALID) != COMMIT_VALID;
    let multi_queue = uncounted || first == BARRIER || heads.skip(1).any(Slot::is_marked);
    if !whole && (multi_queue || bytes.len() != HEAD_BYTES) {
        return Err(cut_short);
    }
    for index in 0..SLOTS * if multi_queue { QUEUES } else { 1 } {
        let slot = Slot::at(bytes, index);
        if !slot.is_empty() && slot.message().is_none() {
            return Err(Undecodable::Damaged { what: "a message fails its checksum", offset: index * message::BYTES });
        }
    }
    let mut area = if multi_queue { queues(bytes) } else { single_queue(bytes, ranks)? };
    area.totals = whole.then(|| totals(bytes));
    Ok(area)
}

fn count_at(bytes: &[u8], row: usize, index: usize) -> u64 {
    bytes.u64_at(row + index * counter::BYTES + counter::COUNT)
}

fn totals(bytes: &[u8]) -> Totals {
    let sum = |row| Op::ALL.iter().map(|op| count_at(bytes, row, op.raw() as usize)).fold(0, u64::saturating_add);
    let finalizes = count_at(bytes, area::STATS + stats::CONTROLS, 0);
    Totals { finalizes, commits: sum(area::STATS + stats::COMMITS), waits: sum(area::STATS + stats::WAITS) }
}

fn single_queue(bytes: &[u8], ranks: u32) -> Result<Area, Undecodable> {
    let mut area = Area::new(ServerType::Aicpu);
    // The server works in order, so it stands at the first slot that it is not done with.
    let (mut stop, mut group_sync, mut end) = (None, None, Standing::RingFull);
    for slot in 0..SLOTS {
        let Some(message) = Slot::at(bytes, slot).message() else {
            end = Standing::Drained;
            break;
        };
        let unread = Slot::at(bytes, slot).is_unread().then_some(Standing::Unread(slot as u8));
        match message.kind {
            FINALIZE => {
                // A Finalize that ran to its end has zeroed the counters. If one is set, a later launch is under way.
                let counted = (0..slot)
                    .any(|at| count_at(bytes, single::COMMITTED, at) | count_at(bytes, single::FINISHED, at) != 0);
                let answered = count_at(bytes, single::FINISHED, slot) == FINALIZED;
                let restarted = (0..slot).any(|at| Slot::at(bytes, at).is_unread());
                let abandoned = area.tasks.last().is_some_and(|task| task.committed < task.rounds);
                if unread.is_none() && (answered || !(counted || restarted || abandoned)) {
                    area.tasks.iter_mut().for_each(|task| task.finished = task.committed);
                    (stop, group_sync) = (None, None);
                    end = Standing::Finalized;
                } else {
                    end = unread.unwrap_or(Standing::Drained);
                }
                break;
            }
            GROUP_SYNC => {
                group_sync =
                    Some(Standing::GroupSync { group: message.after_group, handle: Handle(message.after_handle) });
                stop = stop.or(unread);
            }
            _ => {
                let handle = Handle(area.tasks.len() as i8);
                let task = task(bytes, slot, &message, handle, ranks)?;
                let (held, round) = (group_sync.take(), task.finished.unwrap_or(0).saturating_add(1));
                if task.finished < task.rounds || unread.is_some() {
                    let waiting = match task.committed > task.finished {
                        true => Standing::InRound { handle, round },
                        false => Standing::Uncommitted { handle, round },
                    };
                    let never_started = round == 1 && (unread.is_some() || task.committed > task.finished);
                    stop = stop.or(held.filter(|_| never_started)).or(unread).or(Some(waiting));
                }
                // There is room: each task has a slot.
                let _ = area.tasks.push(task);
            }
        }
    }
    area.standing = if end == Standing::RingFull { end } else { stop.or(group_sync).unwrap_or(end) };
    let mut task_slots = (0..SLOTS).filter(|&slot| Op::from_raw(Slot::at(bytes, slot).command()).is_some());
    if let Some(slot) = area.current_task().and_then(|task| task_slots.nth(task.handle.0 as usize)) {
        let start = single::ARRAYS + slot * arrays::BYTES;
        area.read_exchange(bytes, [start + arrays::SEND_COUNTS, start + arrays::RECV_COUNTS], ranks);
    }
    Ok(area)
}

fn task(bytes: &[u8], slot: usize, message: &Message, handle: Handle, ranks: u32) -> Result<Task, Undecodable> {
    let unknown = Undecodable::Damaged { what: "a message has an unknown command", offset: slot * message::BYTES };
    let op = message.op().ok_or(unknown)?;
    let (allowed, finished) = (count_at(bytes, single::COMMITTED, slot), count_at(bytes, single::FINISHED, slot));
    let repeat = u64::from(message.repeat);
    // `stepSize` is in the tiling. Here it shows only once a counter has passed `repeat`.
    let fine_grained = op == Op::AlltoAllV && allowed.max(finished) > repeat;
    let rounds = if fine_grained { repeat * u64::from(ranks) } else { repeat };
    // The server clears the count, but not its mark, when it starts the last round.
    let cleared =
        allowed == 0 && bytes.u64_at(single::COMMITTED + slot * counter::BYTES + counter::VALID) == COMMIT_VALID;
    Ok(Task {
        handle,
        op,
        count: message.count,
        data_type: DataType::from_raw(message.data_type).filter(|_| op != Op::BatchWrite),
        reduce: ReduceOp::from_raw(message.reduce).filter(|_| op.reduces()),
        rounds: Some(rounds),
        committed: Some(finished.max(if cleared { rounds } else { allowed })),
        finished: Some(finished),
    })
}

fn queues(bytes: &[u8]) -> Area {
    let mut area = Area::new(ServerType::Aicpu);
    let used = |index| (0..SLOTS).map(move |slot| Slot::at(bytes, index * SLOTS + slot)).filter(|one| !one.is_empty());
    // A queue that is unused between two others is served all the same.
    for index in 0..(0..QUEUES).rfind(|&index| used(index).next().is_some()).map_or(0, |last| last + 1) {
        let count = |command| used(index).filter(|message| message.command() == command).count() as u8;
        // There is room: the loop stays below `QUEUES`.
        let _ = area.queues.push(Queue {
            index: index as u8,
            writes: count(Op::BatchWrite.raw()),
            barriers: count(BARRIER),
            unread: used(index).filter(|message| message.is_unread()).count() as u8,
            finalized: count(FINALIZE) > 0,
        });
    }
    let barriers = area.queues.iter().map(|queue| queue.barriers).max();
    let behind = area.queues.iter().find(|queue| Some(queue.barriers) < barriers);
    let behind = behind.or(area.queues.iter().find(|queue| !queue.finalized));
    let unread = area.queues.iter().find_map(|queue| used(queue.index.into()).position(Slot::is_unread));
    let unread = unread.map(|slot| Standing::Unread(slot as u8));
    area.standing = behind.map(|queue| Standing::QueueBehind(queue.index)).or(unread).unwrap_or(Standing::Finalized);
    area
}
