//! The phrase in which every core of A3 has a queue, and BatchWrite hands a word and then a flag to the next rank.

use super::queue::Queue;
use super::{Draft, Place, beat, expect, until};
use crate::program::{Op, Source, Test, Word};
use crate::task::{Collective, Task};

impl Draft {
    /// A task that copies `words` of each rank's window to the next rank's.
    pub(super) fn batch_write(&mut self, words: u8) -> Task {
        self.note("BatchWrite");
        let (ranks, send) = (self.ranks(), self.window_words(0, 2 * words).index);
        let counts = std::array::from_fn(|from| std::array::from_fn(|to| words * u8::from(to == (from + 1) % ranks)));
        Task { send, recv: send + words, counts, ..Task::new(0, Collective::BatchWrite, 1) }
    }

    pub(super) fn core_queues(&mut self) -> Queue {
        let cores = self.all_cores();
        let tasks: Vec<_> = self.pick::<&[u8]>(&[&[2], &[1, 1]]).iter().map(|&words| self.batch_write(words)).collect();
        self.program.tasks.clone_from(&tasks);
        let everyone = self.everywhere(&cores);
        let mut queue = Queue {
            opening: vec![beat(everyone.clone(), Op::Init { group: 0 })],
            body: Vec::new(),
            closing: [Op::QueueBarrier, Op::Finalize { group: 0, sync: false }]
                .map(|op| beat(everyone.clone(), op))
                .into(),
            callers: Vec::new(),
        };
        for (index, &task) in tasks.iter().enumerate() {
            queue.callers = vec![self.pick(&cores)];
            if index > 0 && self.chance(60) {
                self.note("QueueBarrier between two tasks");
                queue.body.push(beat(everyone.clone(), Op::QueueBarrier));
            }
            self.provide(&mut queue, task, 0..1);
            let sender = self.everywhere(&queue.callers);
            queue.body.push(beat(sender.clone(), Op::Prepare { task: index, commit: false }));
            queue.body.extend(self.chance(30).then(|| beat(sender, Op::Wait(index))));
        }
        let (reader, data, flag) = (self.pick(&cores), tasks[0], tasks[tasks.len() - 1]);
        let last = flag.inputs(0, 0, 1).len() as u8 - 1;
        for rank in 0..self.ranks() {
            let (place, from) = (Place { rank, core: Some(reader) }, (rank + self.ranks() - 1) % self.ranks());
            let raised = Test::Is(self.input_value(from, flag.send + last));
            queue.body.push(beat([place], until(Source::Flag(Word { rank, index: flag.recv + last }), raised, None)));
            queue.body.push(expect(place, &[], Word { rank, index: data.recv }, self.input_value(from, data.send)));
        }
        queue
    }
}
