//! Ranks in one sparse memory, whose servers move only when a test says so.

use hccl_sched_core::{
    Call, CcuRevision, Client, CoreId, DataType, Memory, Observer, Op, Platform, Poll, Round, Server, ServerConfig,
    ServerSpec, ServerType, Signal, Span, Step, Violation,
    context::{self, ContextSpec, Windows},
    reduce,
    tiling::{TilingConfig, TilingSet},
};

use crate::sparse::Sparse;

pub(crate) const A2: (Platform, ServerType) = (Platform::A2, ServerType::Aicpu);
pub(crate) const A3: (Platform, ServerType) = (Platform::A3, ServerType::Aicpu);
pub(crate) const CCU: (Platform, ServerType) = (Platform::Ascend950, ServerType::Ccu);
pub(crate) const AICPU_950: (Platform, ServerType) = (Platform::Ascend950, ServerType::Aicpu);

pub(crate) const INT32: u32 = DataType::Int32.raw();
pub(crate) const TILING: u64 = 1 << 20;
pub(crate) const WINDOW_BYTES: u64 = 1 << 20;

/// The places of a rank.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Context,
    Xn,
    Cke,
    Workspace,
    Window,
    Send,
    Recv,
    Arrays,
}

pub(crate) const fn address(rank: u32, place: Place) -> u64 {
    (rank as u64 + 1) << 40 | (place as u64) << 32
}

/// An init tiling and one cc tiling for INT32 and SUM, after `change`.
pub(crate) fn tiling(platform: Platform, op: Op, change: impl FnOnce(&mut TilingConfig)) -> Vec<u8> {
    let algorithm = match op {
        Op::AlltoAll | Op::AlltoAllV => "AlltoAll=level0:fullmesh;level1:pairwise".into(),
        _ => format!("{op}=level0:fullmesh"),
    };
    let mut config = TilingConfig::new(platform, b"group", op.raw(), algorithm.as_bytes()).with_types(0, 2, 2);
    change(&mut config);
    let (mut init, mut cc) = ([0; 64], [0; 512]);
    config.write_init(&mut init).unwrap();
    config.write_cc(&mut init, &mut cc, 64).unwrap();
    [&init[..], &cc].concat()
}

#[derive(Default)]
pub(crate) struct Log {
    pub(crate) released: Vec<Signal>,
    pub(crate) acquired: Vec<Signal>,
    pub(crate) warnings: Vec<Violation>,
}

impl Observer for Log {
    fn release(&mut self, signal: Signal) {
        self.released.push(signal);
    }

    fn acquire(&mut self, signal: Signal) {
        assert!(self.released.contains(&signal), "{signal:?} is acquired before it is released");
        self.acquired.push(signal);
    }

    fn warn(&mut self, violation: Violation) {
        self.warnings.push(violation);
    }
}

pub(crate) struct Rank {
    /// AIV0, the worker, and AIV1.
    pub(crate) cores: [Client; 2],
    pub(crate) server: Server,
    pub(crate) log: Log,
}

pub(crate) struct Rig {
    pub(crate) memory: Sparse,
    pub(crate) ranks: Vec<Rank>,
}

impl Rig {
    /// Every core has made its set-up calls.
    pub(crate) fn new(target: (Platform, ServerType), ranks: u32, tiling: &[u8]) -> Self {
        Self::launch(Sparse::default(), target, CcuRevision::A, ranks, tiling)
    }

    pub(crate) fn launch(
        mut memory: Sparse,
        (platform, server): (Platform, ServerType),
        revision: CcuRevision,
        count: u32,
        tiling: &[u8],
    ) -> Self {
        let window = |rank| address(rank, Place::Window);
        let windows: Vec<_> = (0..count)
            .map(|rank| Windows { input: window(rank), output: window(rank) + WINDOW_BYTES, extra: 0 })
            .collect();
        let tilings = &TilingSet::parse(tiling, platform).unwrap();
        memory.write(TILING, tiling);
        let ranks = (0..count).map(|rank| {
            let [context, xn, cke, workspace] =
                [Place::Context, Place::Xn, Place::Cke, Place::Workspace].map(|place| address(rank, place));
            let workspace = Span { address: workspace, bytes: context::WORKSPACE_BYTES };
            let spec = ContextSpec {
                platform,
                rank,
                windows: &windows,
                window_bytes: WINDOW_BYTES,
                extra_bytes: 0,
                workspace,
                xn,
                cke,
            };
            context::write(&mut memory, context, &spec);
            let context = context::for_server(platform, server, context);
            let cores = [0, 1].map(|index| {
                let mut client = Client::new(platform, server, revision, CoreId::aiv(index), ServerConfig::DEFAULT);
                for call in [Call::InitV2 { context, tiling: TILING }, Call::SetCcTilingV2 { offset: 64 }] {
                    assert_eq!(client.call(&mut memory, &mut (), &call), Ok(Poll::Ready(0)));
                }
                client
            });
            let spec = ServerSpec { platform, server, context, tilings, tiling_address: TILING, group: 0 };
            Rank { cores, server: Server::new(&mut memory, spec).unwrap(), log: Log::default() }
        });
        Self { ranks: ranks.collect(), memory }
    }

    /// The outcome as text: a result, what the call waits for, or the rule that it breaks.
    pub(crate) fn call(&mut self, rank: u32, core: usize, call: Call) -> String {
        let Rank { cores, log, .. } = &mut self.ranks[rank as usize];
        match cores[core].call(&mut self.memory, log, &call) {
            Ok(Poll::Ready(result)) => result.to_string(),
            Ok(Poll::Pending(awaiting)) => format!("waits for {awaiting}"),
            Err(violation) => violation.rule.to_string(),
        }
    }

    /// Makes the call on one core of every rank.
    #[track_caller]
    pub(crate) fn expect(&mut self, core: usize, call: impl Fn(u32) -> Call, outcome: &str) {
        for rank in 0..self.ranks.len() as u32 {
            assert_eq!(self.call(rank, core, call(rank)), outcome, "rank {rank}, {}", call(rank));
        }
    }

    pub(crate) fn step(&mut self, rank: u32, queue: u8) -> Result<Step, Violation> {
        let Rank { server, log, .. } = &mut self.ranks[rank as usize];
        server.step(&mut self.memory, log, queue)
    }

    pub(crate) fn complete(&mut self, rank: u32, queue: u8) {
        let Rank { server, log, .. } = &mut self.ranks[rank as usize];
        server.complete(&mut self.memory, log, queue);
    }

    /// Runs rounds, with their data, until a server has none. Returns how many.
    pub(crate) fn serve(&mut self) -> usize {
        let count = self.ranks.len() as u32;
        let rounds: Vec<Round> = (0..count)
            .filter_map(|rank| if let Step::Round(round) = self.step(rank, 0).unwrap() { Some(round) } else { None })
            .collect();
        if rounds.len() < self.ranks.len() {
            return 0;
        }
        for (to, receiver) in (0..).zip(&rounds) {
            for (from, sender) in (0..).zip(&rounds) {
                sender.agrees_with(&mut self.memory, receiver).unwrap();
                self.deliver(sender, from, receiver, to);
            }
        }
        (0..count).for_each(|rank| self.complete(rank, 0));
        1 + self.serve()
    }

    fn deliver(&mut self, sender: &Round, from: u32, receiver: &Round, to: u32) {
        for piece in sender.writes_to(&mut self.memory, to) {
            let bytes = self.bytes(piece.source);
            self.memory.write(address(to, Place::Window) + piece.window_offset, &bytes);
        }
        let (source, target) = (sender.send_block(&mut self.memory, to), receiver.recv_block(&mut self.memory, from));
        assert_eq!(source.is_some(), target.is_some());
        if let Some((source, target)) = source.zip(target) {
            let (addend, mut sum) = (self.bytes(source), self.bytes(target));
            match receiver.reduce.filter(|_| from != 0) {
                Some(op) => reduce::fold(receiver.data_type, receiver.output_type, op, &mut sum, &addend),
                None => reduce::first(receiver.data_type, receiver.output_type, &mut sum, &addend),
            }
            self.memory.write(target.address, &sum);
        }
    }

    pub(crate) fn bytes(&mut self, span: Span) -> Vec<u8> {
        let mut bytes = vec![0; span.bytes as usize];
        self.memory.read(span.address, &mut bytes);
        bytes
    }

    pub(crate) fn set_words(&mut self, address: u64, words: &[u64]) {
        self.memory.write(address, &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
    }
}

/// An AllReduce of 8 INT32s a round.
pub(crate) const fn all_reduce(rank: u32, commit: bool, repeat: u8) -> Call {
    let (send, recv) = (address(rank, Place::Send), address(rank, Place::Recv));
    Call::AllReduce { commit, send, recv, count: 8, data_type: INT32, op: 0, repeat }
}

/// An AlltoAllV whose four arrays of `ranks` words follow each other at `arrays`.
pub(crate) const fn all_to_all_v(rank: u32, arrays: u64, ranks: u32, commit: bool, repeat: u8) -> Call {
    let each = 8 * ranks as u64;
    Call::AlltoAllV {
        commit,
        send: address(rank, Place::Send),
        send_counts: arrays,
        send_displs: arrays + each,
        send_type: INT32,
        recv: address(rank, Place::Recv),
        recv_counts: arrays + 2 * each,
        recv_displs: arrays + 3 * each,
        recv_type: INT32,
        repeat,
    }
}
