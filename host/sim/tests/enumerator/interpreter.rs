//! Runs a [`Program`] under the checker, as ordinary closures.

use std::time::Duration;

use hccl_sched_sim::{
    Call, Checker, Core, DataType, Gm, Handle, Hccl, Op as TilingOp, Platform, Rank, ReduceOp, Report,
};

use crate::program::{
    COPIED, Line, MAX_GROUPS, MAX_RANKS, MAX_TASKS, Node, Op, Poll, Probe, Program, REGISTERS, Source, Theme, Value,
    WINDOW_WORDS, WORDS, Word,
};
use crate::task::{Collective, Task};

const MAX_EXECUTIONS: u64 = 2_000;
const RING_SLOTS: u8 = 64;

type Registers = [Value; REGISTERS];

/// Where a rank's words are.
#[derive(Clone, Copy)]
struct Places {
    buffer: u64,
    /// The sizes and offsets of an AlltoAllvWrite: one word for each peer, in two halves.
    arrays: u64,
    /// By task: the records of a BatchWrite.
    records: [u64; MAX_TASKS],
    /// How many rounds stand for one of the program's. Each word of the buffer is then the last of as many.
    stretch: u8,
}

impl Places {
    fn address(self, gm: &Gm, word: Word) -> u64 {
        match word.index.checked_sub(WINDOW_WORDS) {
            None => gm.window(word.rank as u32) + 4 * u64::from(word.index),
            Some(index) => self.buffer + 4 * (u64::from(self.stretch) * (u64::from(index) + 1) - 1),
        }
    }

    /// The operations that hosts and cores share.
    fn access(self, gm: &Gm, registers: &mut Registers, op: &Op) {
        let at = |word| self.address(gm, word);
        match *op {
            Op::Load(register, word) => registers[register] = gm.load::<i32>(at(word)) as Value,
            Op::Store(word, value) => gm.store(at(word), i32::from(value)),
            Op::StoreRegister(word, register) => gm.store(at(word), i32::from(registers[register])),
            Op::StorePair(word, values) => gm.write(at(word), &values.map(i32::from)),
            Op::AtomicAdd(word, value) => gm.atomic_add(at(word), &[i32::from(value)]),
            Op::PollPair(word, tests) => loop {
                let mut values = [0i32; 2];
                gm.read(at(word), &mut values);
                if tests[0].holds(values[0] as Value) && tests[1].holds(values[1] as Value) {
                    break;
                }
            },
            Op::Fail => gm.expect(false, "this line is not reached"),
            _ => unreachable!("{op:?} is no access"),
        }
    }

    fn prepare(self, gm: &Gm, program: &Program, index: usize, commit: bool, arrays: [u64; 4]) -> Call {
        let (task, rank) = (&program.tasks[index], gm.rank() as usize);
        let own = |index| self.address(gm, Word { rank, index }) - 4 * u64::from(self.stretch - 1);
        let (send, recv, repeat) = (own(task.send), own(task.recv), task.repeat * self.stretch);
        let (count, data_type, stride) = (1, DataType::Int32.raw(), repeat.into());
        match task.collective {
            Collective::AllReduce => {
                Call::AllReduce { commit, send, recv, count, data_type, op: ReduceOp::Sum.raw(), repeat }
            }
            Collective::AllGather => Call::AllGather { commit, send, recv, count, data_type, stride, repeat },
            Collective::AlltoAll => Call::AlltoAll { commit, send, recv, count, data_type, stride, repeat },
            Collective::ReduceScatter => {
                Call::ReduceScatter { commit, send, recv, count, data_type, op: ReduceOp::Sum.raw(), stride, repeat }
            }
            Collective::AlltoAllV => Call::AlltoAllV {
                commit,
                send,
                send_counts: arrays[0],
                send_displs: arrays[1],
                send_type: data_type,
                recv,
                recv_counts: arrays[2],
                recv_displs: arrays[3],
                recv_type: data_type,
                repeat,
            },
            Collective::AlltoAllvWrite => Call::AlltoAllvWrite {
                commit,
                input: send,
                send_sizes: self.arrays,
                send_offsets: self.arrays + 16 * u64::from(gm.ranks()),
                window_offset: 4 * (u64::from(task.recv) + u64::from(gm.rank())),
                local_bytes: 4,
            },
            Collective::BatchWrite => {
                let count = task.counts[rank].iter().sum::<u8>().into();
                Call::BatchWrite { commit, records: self.records[index], count, queue: 0 }
            }
        }
    }

    /// The counts and displacements of an AlltoAllV: those for sending, then those for receiving.
    fn blocks(self, task: &Task, rank: usize) -> [[u64; MAX_RANKS]; 4] {
        let stretch = u64::from(self.stretch);
        [
            std::array::from_fn(|to| task.counts[rank][to].into()),
            std::array::from_fn(|to| stretch * u64::from(task.send_displacement(rank, to))),
            std::array::from_fn(|from| task.expected_count(from, rank).into()),
            std::array::from_fn(|from| stretch * u64::from(task.recv_displacement(from, rank))),
        ]
    }

    /// The records of a BatchWrite, in the chip's layout.
    fn records(self, gm: &Gm, task: &Task) -> Vec<u64> {
        let (rank, peer) = (gm.rank() as usize, (gm.rank() as usize + 1) % gm.ranks() as usize);
        let record = |(source, target)| {
            let source = self.address(gm, Word { rank, index: source });
            let target = self.address(gm, Word { rank: peer, index: target });
            match gm.platform() {
                Platform::A2 => vec![source, target, 1, u64::from(DataType::Int32.raw()) | (peer as u64) << 32],
                _ => vec![0, 0, 0, 4 << 32, source, target, 0, 0],
            }
        };
        task.inputs(0, rank, peer).zip(task.outputs(0, rank, peer)).flat_map(record).collect()
    }
}

struct Kernel<'a> {
    program: &'a Program,
    core: &'a Core<'a>,
    places: Places,
    clients: [Option<Hccl<'a>>; MAX_GROUPS],
    handles: [Handle; MAX_TASKS],
    registers: Registers,
    copied: [i32; COPIED],
}

impl<'a> Kernel<'a> {
    fn client(&mut self, group: usize) -> &Hccl<'a> {
        self.clients[group].get_or_insert_with(|| self.core.new_hccl(self.program.target.server, self.program.config))
    }

    fn client_of(&mut self, task: usize) -> (&Hccl<'a>, Handle) {
        let handle = self.handles[task];
        (self.client(self.program.tasks[task].group), handle)
    }

    fn sample(&mut self, source: Source) -> Value {
        match source {
            Source::Flag(word) => self.core.load_flag::<i32>(self.places.address(self.core, word)) as Value,
            Source::Query(task) => {
                let (client, handle) = self.client_of(task);
                client.query(handle) as Value
            }
        }
    }

    fn poll(&mut self, poll: &Poll) {
        loop {
            for (index, &(source, test)) in poll.until.iter().enumerate() {
                let value = self.sample(source);
                if test.holds(value) && (poll.any || index + 1 == poll.until.len()) {
                    return poll.keep.into_iter().for_each(|register| self.registers[register] = value);
                } else if !test.holds(value) && (!poll.any || index + 1 == poll.until.len()) {
                    poll.previous.into_iter().for_each(|register| self.registers[register] = value);
                    break;
                }
            }
            poll.waited.into_iter().for_each(|register| self.registers[register] = 1);
        }
    }

    fn automaton(&mut self, nodes: &[Node]) {
        let mut place = 0;
        while let Some(node) = nodes.get(place) {
            let value = match node.probe {
                Probe::Sample(source) => self.sample(source),
                Probe::Copy { first, words, summed, .. } => {
                    self.core.read(self.places.address(self.core, first), &mut self.copied[..words.into()]);
                    self.copied[..summed.into()].iter().sum::<i32>() as Value
                }
                Probe::Beat(word, value) => {
                    self.core.write(self.places.address(self.core, word), &[i32::from(value)]);
                    value
                }
            };
            place = node.follow(value, &mut self.registers);
        }
    }

    fn perform(&mut self, op: &Op) {
        let (program, core, stretch) = (self.program, self.core, self.places.stretch);
        match *op {
            Op::Init { group } => {
                self.clients[group] = Some(core.hccl_with(group, program.target.server, program.config));
            }
            Op::Prepare { task, commit } => {
                let arrays = self.places.blocks(&program.tasks[task], core.rank() as usize);
                let pointers = arrays.each_ref().map(|array| array.as_ptr() as u64);
                let call = self.places.prepare(core, program, task, commit, pointers);
                self.handles[task] = self.client_of(task).0.prepare(call);
            }
            Op::Commit(task) => {
                let (client, handle) = self.client_of(task);
                (0..stretch).for_each(|_| client.commit(handle));
            }
            Op::Wait(task) => {
                let (client, handle) = self.client_of(task);
                (0..stretch).for_each(|_| client.wait(handle));
            }
            Op::Iterate { task, sync, register } => {
                let (client, handle) = self.client_of(task);
                let peers = &mut [0; MAX_RANKS][..program.tasks[task].unit.into()];
                let has_more = client.iterate(sync, handle, peers);
                self.registers[register] = if has_more { peers[peers.len() - 1] as Value } else { -1 };
            }
            Op::QueueBarrier => _ = self.client(0).call(Call::QueueBarrier { scope: 0, queue: 0 }),
            Op::GroupSync { group, after } => {
                let (source, handle) = (program.tasks[after].group as i8, self.handles[after].0);
                self.client(group).call(Call::InterHcclGroupSync { group: source, handle });
            }
            Op::Finalize { group, sync } => _ = self.client(group).call(Call::Finalize { sync }),
            Op::SyncAll { aiv_only: true } => core.sync_all(),
            Op::SyncAll { aiv_only: false } => core.sync_both_kinds(),
            Op::SetFlag { mode, id } => core.set_flag(mode, id.into()),
            Op::WaitFlag { mode, id } => core.wait_flag(mode, id.into()),
            Op::Sample(register, source) => self.registers[register] = self.sample(source),
            Op::Poll(ref poll) => self.poll(poll),
            Op::Automaton(ref nodes) => self.automaton(nodes),
            Op::Recall(register, word) => self.registers[register] = self.copied[usize::from(word)] as Value,
            _ => self.places.access(core, &mut self.registers, op),
        }
    }
}

fn run_kernel(program: &Program, core: &Core, places: Places, listings: &[Vec<Line>]) {
    let index = program.cores.iter().position(|&id| id == core.id()).expect("the program lists every core");
    let (handles, registers) = ([Handle(-1); MAX_TASKS], [0; REGISTERS]);
    let mut kernel = Kernel { program, core, places, clients: [None, None], handles, registers, copied: [0; COPIED] };
    for line in &listings[index] {
        if line.applies(&kernel.registers) {
            kernel.perform(&line.op);
        }
    }
}

fn give_tiling(program: &Program, rank: &mut Rank) {
    let mut configs = Vec::new();
    for group in 0..program.groups {
        let ops = [
            (TilingOp::AllReduce, Collective::AllReduce),
            (TilingOp::AllGather, Collective::AllGather),
            (TilingOp::ReduceScatter, Collective::ReduceScatter),
            (TilingOp::AlltoAll, Collective::AlltoAll),
            (TilingOp::AlltoAllV, Collective::AlltoAllV),
            (TilingOp::AlltoAllvWrite, Collective::AlltoAllvWrite),
            (TilingOp::BatchWrite, Collective::BatchWrite),
        ];
        for (op, collective) in ops {
            if program.tasks.iter().any(|task| (task.group, task.collective) == (group, collective)) {
                let mut config = rank.config(op, DataType::Int32);
                config.set_group_name(format!("group{group}").as_bytes()).expect("the name is short");
                match program.theme {
                    Some(Theme::Steps { size }) if op == TilingOp::AlltoAllV => {
                        config.set_step_size(size).expect("A3 has steps");
                    }
                    Some(Theme::Queues) => {
                        config.set_queue_num(1);
                        config.set_comm_block_num(program.blocks as u16);
                    }
                    _ => {}
                }
                configs.push(config);
            }
        }
    }
    if !configs.is_empty() {
        rank.tiling(&configs);
    }
}

fn run_host(program: &Program, rank: &mut Rank) {
    let peers = 0..u64::from(rank.ranks());
    let offsets = peers.clone().map(|peer| 4 * peer).chain(peers.clone().map(|peer| 4 * peer + 2));
    let arrays: Vec<u64> = std::iter::repeat_n(2, 2 * peers.count()).chain(offsets).collect();
    let stretch = if let Some(Theme::Ring { slots }) = program.theme { RING_SLOTS / slots } else { 1 };
    let buffer = rank.alloc("buffer", 4 * WORDS as u64 * u64::from(stretch));
    let mut places = Places { buffer, arrays: rank.alloc_with("arrays", &arrays), records: [0; MAX_TASKS], stretch };
    for (index, task) in program.tasks.iter().enumerate().filter(|(_, task)| task.collective == Collective::BatchWrite)
    {
        places.records[index] = rank.alloc_with("records", &places.records(rank, task));
    }
    give_tiling(program, rank);
    let (code, mut registers) = (&program.ranks[rank.rank() as usize], [0; REGISTERS]);
    for line in &code.host {
        match line.op {
            _ if !line.applies(&registers) => {}
            Op::Launch(launch) => {
                rank.launch(program.kernel_type, |core| run_kernel(program, core, places, &code.kernels[launch]));
            }
            Op::HostBarrier => rank.barrier(),
            _ => places.access(rank, &mut registers, &line.op),
        }
    }
}

pub(crate) fn checker(program: &Program) -> Checker {
    Checker::new(program.target.platform)
        .ccu_revision(program.target.revision)
        .ranks(program.ranks.len() as u32)
        .blocks(program.blocks)
        .max_steps(1_000_000)
        // Only the budget of executions is left, so that no verdict depends on the machine's load.
        .time_budget(Duration::MAX)
        .max_executions(MAX_EXECUTIONS)
}

pub(crate) fn check(program: &Program) -> Report {
    let checked = checker(program).check(|rank| run_host(program, rank));
    checked.unwrap_or_else(|error| panic!("the checker refuses the program: {error}\n{program}"))
}
