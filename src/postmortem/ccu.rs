//! Decodes a CCU's workspace, XN registers and CKE flags.
//!
//! The ring holds rounds, not tasks, and never names a handle. A round is matched to its task by its call and buffers.

use super::{Area, SLOTS, Standing, Task, Undecodable};
use crate::bytes::Bytes;
use crate::layout::MAX_TASKS;
use crate::layout::ccu::{self, arrays, record};
use crate::{DataType, Handle, Op, ReduceOp, ServerType};

/// The part of a CCU's workspace that a dump starts with: up to the end of the last task's AlltoAllV arrays.
pub const CCU_WORKSPACE_BYTES: usize = ccu::TABLES;
/// The size of a CCU dump.
pub const CCU_DUMP_BYTES: usize = CKE + ccu::CKE_BYTES;

const XN: usize = CCU_WORKSPACE_BYTES;
const CKE: usize = XN + ccu::XN_BYTES;
const RING: u64 = SLOTS as u64;

/// A round of a task, counted from 0.
type Turn = (usize, u64);

#[derive(Clone, Copy)]
struct Words<'a>(&'a [u8]);

impl<'a> Words<'a> {
    fn record(self, handle: usize) -> &'a [u8] {
        self.0.get(ccu::RECORDS + handle * record::BYTES..).unwrap_or_default()
    }

    fn xn(self, round: u64, word: usize) -> u64 {
        self.0.u64_at(XN + (round % RING) as usize * ccu::SLOT_BYTES + 8 * word)
    }

    fn go(self, round: u64) -> bool {
        self.0.u64_at(CKE + 8 * (round % RING) as usize) != 0
    }

    fn done(self, round: u64) -> bool {
        self.0.u8_at(CKE + ccu::DONE + 8 * (round % RING) as usize) != 0
    }

    fn stops(self, round: u64) -> bool {
        self.xn(round, 0) == ccu::STOP
    }

    /// Which round of `task` a slot holds, if any.
    fn turn_of(self, round: u64, task: &Task) -> Option<u64> {
        let record = self.record(task.handle.0 as usize);
        let [sent, received] = [(1, record::SEND), (2, record::RECV)]
            .map(|(word, at)| self.xn(round, word).wrapping_sub(record.u64_at(at)));
        let fixed = matches!(task.op, Op::AlltoAllV | Op::AlltoAllvWrite);
        let size = ccu::VENDOR_SIZES.get(record.u32_at(record::DATA_TYPE) as usize);
        let step = task.count.wrapping_mul(size.copied().unwrap_or(0).into());
        match self.xn(round, 0) & 0x7f == u64::from(task.op.raw()) && !self.stops(round) {
            true if fixed || step == 0 => (sent == 0).then_some(0),
            true => Some(sent / step).filter(|&turn| sent == received && sent % step == 0 && turn <= u8::MAX.into()),
            false => None,
        }
    }

    /// The turn that a slot holds, if it can follow `previous`: a later task's first, or the same task's next.
    fn successor(self, round: u64, tasks: &[Task], previous: Option<Turn>) -> Option<Turn> {
        let mut turns = tasks.iter().enumerate().filter_map(|(index, task)| Some((index, self.turn_of(round, task)?)));
        let Some((task, turn)) = previous else { return turns.min_by_key(|&(_, turn)| turn) };
        let current = tasks.get(task)?;
        // AlltoAllV's rounds differ only in their tables.
        let again = self.turn_of(round, current).is_some_and(|found| found == turn + 1 || current.op == Op::AlltoAllV);
        let next = turns.find(|&(index, turn)| index > task && turn == 0);
        next.filter(|&(index, _)| index == task + 1 || !again).or(again.then_some((task, turn + 1)))
    }
}

pub(super) fn starts_with_record(bytes: &[u8]) -> bool {
    let gap = bytes.get(8..ccu::RECORDS).is_some_and(|gap| gap.iter().all(|&byte| byte == 0));
    gap && Op::from_raw(Words(bytes).record(0).u32_at(record::OP)).is_some()
}

pub(super) fn decode(bytes: &[u8], ranks: u32) -> Result<Area, Undecodable> {
    let (words, mut area) = (Words(bytes), Area::new(ServerType::Ccu));
    if !starts_with_record(bytes) {
        return if bytes.iter().take(XN).all(|&byte| byte == 0) { Ok(area) } else { Err(Undecodable::Foreign) };
    }
    if let Some(offset) = (CKE..CCU_DUMP_BYTES).step_by(8).find(|&at| bytes.u64_at(at) > 1) {
        return Err(Undecodable::Damaged { what: "a CKE flag is neither 0 nor 1", offset });
    }
    let waits = bytes.u64_at(ccu::PROGRESS);
    if waits > u64::from(u32::MAX) {
        return Err(Undecodable::Damaged { what: "the count of Waits is out of range", offset: ccu::PROGRESS });
    }
    for handle in (0..MAX_TASKS).take_while(|&handle| words.record(handle).u32_at(record::OP) != 0) {
        let offset = ccu::RECORDS + handle * record::BYTES;
        let unknown = Undecodable::Damaged { what: "a task has an unknown command", offset };
        // There is room: there are fewer handles than slots.
        let _ = area.tasks.push(task(words.record(handle), Handle(handle as i8)).ok_or(unknown)?);
    }

    // The worker's Waits have cleared the flags of the first rounds, and the server has set those of the next.
    let served = (waits..waits + RING).rfind(|&round| words.done(round)).map_or(waits, |last| last + 1);
    let stop = (0..RING).find(|&slot| words.stops(slot));
    // Revision A's Finalize zeroes the count of Waits, and revision B's leaves it.
    let ended = stop.filter(|&slot| words.go(slot) || (served == waits && (waits == 0 || waits % RING == slot)));
    let (served, sent) = match ended {
        Some(slot) if waits == 0 => {
            let wrapped = (slot..RING).all(|round| words.xn(round, 0) != 0);
            let served = if wrapped { slot + RING } else { served.max(slot) };
            (served, served)
        }
        Some(_) => (served, served),
        // The server clears a slot's flag when it starts, so its own round may be sent though the flag is clear.
        None => (served, (served + 1..served + RING).find(|&round| !words.go(round)).unwrap_or(served + RING)),
    };
    let (last, current) = count_rounds(words, &mut area.tasks, served, sent);
    let unsent = area.tasks.get(last.map_or(0, |(task, _)| task + 1));
    area.standing = match (ended, current, unsent) {
        // Finalize takes the slot after as many rounds as there were Waits. A done flag that is left had no Wait.
        (Some(slot), ..) if words.go(slot) && (0..RING).any(|round| words.done(round)) => {
            Standing::StopLost(slot as u8)
        }
        _ if words.go(served) => Standing::Unread((served % RING) as u8),
        (Some(_), ..) => Standing::Finalized,
        (None, Some((task, turn)), _) => Standing::InRound { handle: Handle(task as i8), round: turn + 1 },
        (None, None, Some(task)) => Standing::Uncommitted { handle: task.handle, round: 1 },
        (None, None, None) => Standing::Drained,
    };
    let start = ccu::ARRAYS + current.map_or(0, |(task, _)| task) * arrays::BYTES;
    area.read_exchange(
        bytes,
        [start + arrays::SEND_COUNTS, start + arrays::RECV_COUNTS],
        ranks.min(ccu::MAX_ARRAY_RANKS),
    );
    Ok(area)
}

fn task(record: &[u8], handle: Handle) -> Option<Task> {
    let op = Op::from_raw(record.u32_at(record::OP))?;
    Some(Task {
        handle,
        op,
        count: record.u64_at(record::COUNT),
        data_type: DataType::from_raw(record.u32_at(record::DATA_TYPE)),
        reduce: ReduceOp::from_raw(record.u32_at(record::REDUCE)).filter(|_| op.reduces()),
        rounds: None,
        committed: Some(0),
        finished: Some(0),
    })
}

/// Fills in the tasks' counts from the rounds before `sent` that the ring still holds. Returns the last turn among
/// them, and the turn that is round `served`.
fn count_rounds(words: Words, tasks: &mut [Task], served: u64, sent: u64) -> (Option<Turn>, Option<Turn>) {
    let (oldest, mut last, mut current) = (sent.saturating_sub(RING), None, None);
    for round in oldest..sent {
        let Some((index, turn)) = words.successor(round, tasks, last) else { continue };
        if last.is_none() && oldest > 0 {
            tasks.iter_mut().take(index).for_each(|task| (task.committed, task.finished) = (None, None));
        }
        if let Some(task) = tasks.get_mut(index) {
            task.committed = Some(turn + 1);
            task.finished = task.finished.max(Some(if round <= served { turn + u64::from(round < served) } else { 0 }));
        }
        last = Some((index, turn));
        current = current.or(last.filter(|_| round == served));
    }
    (last, current)
}
