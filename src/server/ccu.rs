//! The CCU server. It takes its cue from the flags, and a round's arguments from the handle's record.

use super::{Round, Server, Step, round::Shape};
use crate::{
    Awaiting, Memory, Observer, Op, Signal, Violation,
    layout::ccu::{Record, STOP},
    memory::Words,
    rule::{require, violation},
    signal::What,
    tiling::Entry,
};

impl Server {
    pub(super) fn step_ring(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
    ) -> Result<Step, Violation> {
        let ring = self.context.ring();
        loop {
            let (round, handle) = (self.rounds, self.handle());
            if self.running == 0 {
                let signal = Signal::Granted { slot: round, turn: 1 };
                if memory.u64(ring.go(round)) == 0 {
                    let turn = self.turn.saturating_add(1);
                    let what = if turn == 1 { What::Message } else { What::Commit { handle, turn, steps: false } };
                    return Ok(Step::Pending(Awaiting::new(ring.go(round), Some(signal), what)));
                }
                memory.set_u64(ring.go(round), 0);
                if memory.u64(ring.words(round)) == STOP {
                    observer.acquire(Signal::Posted { queue: 0, slot: round });
                    return Ok(Step::Exited);
                }
                observer.acquire(signal);
            }
            require!(!self.finished.is_full(), TooManyTasks, "the server is sent a 64th task");
            let record = Record::read(memory, ring.record(handle));
            let expected = record.repeat != 0 && memory.u64(ring.words(round)) == record.first_word();
            let Some(op) = Op::from_raw(record.op).filter(|op| expected && *op != Op::BatchWrite) else {
                return Err(violation!(CommitOrder, "the server is sent a round that is not handle {}'s", handle));
            };
            self.check_tiling(&record, op)?;
            self.turns = record.repeat.into();
            if self.compute_only() {
                self.complete_ring(memory, observer);
                continue;
            }
            let shape = Shape {
                op,
                send: record.send,
                recv: record.recv,
                count: record.count,
                stride: record.stride,
                types: if op == Op::AlltoAllvWrite { [0; 2] } else { [record.data_type, record.output_type] },
                reduce: record.reduce,
                arrays: if op == Op::AlltoAllvWrite { record.sizes } else { ring.arrays(handle) },
                steps: false,
                skip_local: false,
                in_window: false,
                window_offset: if op == Op::AlltoAllvWrite { record.window_offset } else { 0 },
            };
            return Round::new(memory, self, shape).map(Step::Round);
        }
    }

    /// The real server has code only for the host's tilings, and exits at any other round.
    fn check_tiling(&self, record: &Record, op: Op) -> Result<(), Violation> {
        let first_word = |entry: &Entry| {
            let (data_type, output_type) = (entry.src_type.into(), entry.dst_type.into());
            Record { op: entry.op, data_type, output_type, reduce: entry.reduce, ..*record }.first_word()
        };
        let known = self.tilings.entries.iter().any(|entry| first_word(entry) == record.first_word());
        require!(
            known || !self.tilings.current,
            BadTiling,
            "the host gave this launch no tiling for {op} of {type}",
            op,
            record.data_type
        );
        Ok(())
    }

    pub(super) fn complete_ring(&mut self, memory: &mut impl Memory, observer: &mut impl Observer) {
        let round = self.rounds;
        observer.release(Signal::Finished { slot: round, turn: 1 });
        memory.set_u64(self.context.ring().done(round), 1);
        self.finish_turn(round, 1);
        self.rounds = round.wrapping_add(1);
    }
}
