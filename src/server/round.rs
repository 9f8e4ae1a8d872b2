//! The geometry of one round on one rank: which bytes go to whom, and where what arrives is put.

use core::fmt;

use super::Server;
use crate::{
    Capabilities, DataType, Handle, Memory, Op, Platform, ReduceOp, ServerType, Span, Violation,
    context::{Context, is_decoupled},
    layout::{aicpu, at, ccu},
    memory::Words,
    rule::{require, violation},
};

/// A task's arguments as either server finds them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    pub(super) op: Op,
    pub(super) send: u64,
    pub(super) recv: u64,
    pub(super) count: u64,
    pub(super) stride: u64,
    pub(super) types: [u32; 2],
    pub(super) reduce: u32,
    /// AlltoAllV's four arrays, or AlltoAllvWrite's two.
    pub(super) arrays: u64,
    pub(super) steps: bool,
    pub(super) skip_local: bool,
    /// The input is declared to lie in the own window.
    pub(super) in_window: bool,
    /// Where AlltoAllvWrite writes in every window, or where an input in the window lies.
    pub(super) window_offset: u64,
}

/// One rank's part in a round, or in one step of a fine-grained round.
///
/// For every pair of ranks, the sender's [`send_block`](Self::send_block) goes to the receiver's
/// [`recv_block`](Self::recv_block). A reduction folds all that arrives there, in rank order. AlltoAllvWrite has
/// [`writes_to`](Self::writes_to) instead. The `memory` that a method takes must reach this rank's workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Round {
    /// The collective.
    pub op: Op,
    /// Its task.
    pub handle: Handle,
    /// The round or step in the task, from 1.
    pub turn: u16,
    /// The type of what is sent. INT8 for AlltoAllvWrite.
    pub data_type: DataType,
    /// The type of what is stored. It differs only in a widening ReduceScatter.
    pub output_type: DataType,
    /// The reduction, if any.
    pub reduce: Option<ReduceOp>,
    pub(super) shape: Shape,
    pub(super) context: Context,
    pub(super) window_bytes: u64,
    platform: Platform,
    server: ServerType,
}

impl Round {
    pub(super) fn new(memory: &mut impl Memory, server: &Server, mut shape: Shape) -> Result<Self, Violation> {
        let (op, context, platform) = (shape.op, server.context, server.platform);
        let [Some(data_type), Some(output_type)] = shape.types.map(DataType::from_raw) else {
            return Err(violation!(UnsupportedType, "the server is sent {op} of {type}", op, shape.types[0]));
        };
        let reduce = ReduceOp::from_raw(shape.reduce).filter(|_| op.reduces());
        require!(
            reduce.is_some() || !op.reduces(),
            UnsupportedOp,
            "the server is sent {op} with {reduce}",
            op,
            shape.reduce
        );
        let window_bytes = if is_decoupled(platform, server.kind) { 0 } else { context.window_bytes(memory) };
        if shape.in_window {
            shape.window_offset = shape.send.wrapping_sub(context.window(memory, platform, context.rank, false));
            let sentence = "skipBufferWindowCopy is 2, and the input of {op} is not in the rank's own In window";
            require!(shape.window_offset < window_bytes, WindowMisuse, sentence, op);
        }
        let (handle, turn, server) = (Handle(server.handle() as i8), server.turn.saturating_add(1), server.kind);
        let round =
            Self { op, handle, turn, data_type, output_type, reduce, shape, context, window_bytes, platform, server };
        if server == ServerType::Ccu {
            round.check_window(op, round.scratch_bytes())?;
        }
        Ok(round)
    }

    pub(super) fn check_window(&self, op: Op, end: u64) -> Result<(), Violation> {
        let sentence = "{op} needs {} bytes of a window of {}; HCCL_BUFFSIZE={} would do";
        require!(end <= self.window_bytes, WindowMisuse, sentence, op, end, self.window_bytes, end.div_ceil(1 << 20));
        Ok(())
    }

    /// Whether the ranks meet before data moves. They always meet afterwards.
    pub const fn meets_on_entry(&self) -> bool {
        !matches!(self.op, Op::AlltoAllvWrite)
    }

    /// The bytes that this rank sends to `peer`, which may be itself. `None` if there are none.
    pub fn send_block(&self, memory: &mut impl Memory, peer: u32) -> Option<Span> {
        self.block(memory, peer, Side::Send)
    }

    /// Where this rank stores what `peer` sends. `None` if there is nothing.
    pub fn recv_block(&self, memory: &mut impl Memory, peer: u32) -> Option<Span> {
        self.block(memory, peer, Side::Recv)
    }

    fn block(&self, memory: &mut impl Memory, peer: u32, side: Side) -> Option<Span> {
        let (shape, Context { rank, ranks, .. }) = (&self.shape, self.context);
        let mut round = u32::from(self.turn.saturating_sub(1));
        if shape.steps {
            let (from, to) = if side == Side::Send { (rank, peer) } else { (peer, rank) };
            if from.wrapping_add(round).checked_rem(ranks)? != to {
                return None;
            }
            round = round.checked_div(ranks)?;
        }
        let (base, size, spread) = match side {
            Side::Send => (shape.send, self.data_type.bytes(), self.op.scatters()),
            Side::Recv => (shape.recv, self.output_type.bytes(), self.op.gathers()),
        };
        let (count, start) = match self.op {
            _ if peer >= ranks || (shape.skip_local && peer == rank) => return None,
            Op::AlltoAllvWrite => return None,
            Op::AlltoAllV => self.entries(memory, peer, side),
            _ => (shape.count, if spread { self.pitch().wrapping_mul(peer.into()) } else { 0 }),
        };
        let start = start.wrapping_add(count.wrapping_mul(round.into()));
        (count != 0)
            .then(|| Span { address: base.wrapping_add(start.wrapping_mul(size)), bytes: count.saturating_mul(size) })
    }

    const fn pitch(&self) -> u64 {
        if self.shape.stride == 0 { self.shape.count } else { self.shape.stride }
    }

    /// AlltoAllV's count and displacement for `peer`.
    fn entries(&self, memory: &mut impl Memory, peer: u32, side: Side) -> (u64, u64) {
        let (counts, displs) = match (self.server, side) {
            (ServerType::Aicpu, Side::Send) => (aicpu::arrays::SEND_COUNTS, aicpu::arrays::SEND_DISPLS),
            (ServerType::Aicpu, Side::Recv) => (aicpu::arrays::RECV_COUNTS, aicpu::arrays::RECV_DISPLS),
            (ServerType::Ccu, Side::Send) => (ccu::arrays::SEND_COUNTS, ccu::arrays::SEND_DISPLS),
            (ServerType::Ccu, Side::Recv) => (ccu::arrays::RECV_COUNTS, ccu::arrays::RECV_DISPLS),
        };
        (memory.entry(at(self.shape.arrays, counts), peer), memory.entry(at(self.shape.arrays, displs), peer))
    }

    /// Checks that `other`, the round that another rank runs at the same time, is the same collective.
    ///
    /// Comparing every rank with one is enough, except for AlltoAllV. There it checks what this rank sends to the
    /// other, and so is needed for every ordered pair.
    pub fn agrees_with(&self, memory: &mut impl Memory, other: &Self) -> Result<(), Violation> {
        let (a, b, own, its) = (self.context.rank, other.context.rank, &self.shape, &other.shape);
        let op = self.op;
        require!(op == other.op, RankMismatch, "rank {} runs {op} while rank {} runs {op}", a, op, b, other.op);
        let mut types = own.types.into_iter().zip(its.types);
        if let Some((one, another)) = types.find(|(one, another)| one != another) {
            return Err(violation!(
                RankMismatch,
                "{op} has {type} on rank {} and {type} on rank {}",
                op,
                one,
                a,
                another,
                b
            ));
        }
        let differs = "{op} has {reduce} on rank {} and {reduce} on rank {}";
        require!(self.reduce == other.reduce, RankMismatch, differs, op, own.reduce, a, its.reduce, b);
        let alike = own.steps == its.steps && own.in_window == its.in_window;
        require!(alike, RankMismatch, "ranks {} and {} differ in stepSize or skipBufferWindowCopy", a, b);
        match op {
            Op::AlltoAllvWrite => return Ok(()),
            Op::AlltoAllV => {
                let (sent, expected) = (self.entries(memory, b, Side::Send).0, other.entries(memory, a, Side::Recv).0);
                let differs = "rank {} sends {} element{s} to rank {}, which expects {}";
                require!(sent == expected, AlltoallvCountMismatch, differs, a, sent, b, expected);
            }
            _ => {
                let differs = "{op} has count {} on rank {} and {} on rank {}";
                require!(own.count == its.count, RankMismatch, differs, op, own.count, a, its.count, b);
            }
        }
        // CCU applies one rank's stride to the other's buffer.
        let same = self.server != ServerType::Ccu || self.pitch() == other.pitch();
        require!(
            same,
            RankMismatch,
            "{op} has stride {} on rank {} and {} on rank {}",
            op,
            self.pitch(),
            a,
            other.pitch(),
            b
        );
        let differs = "the input is at offset {} of rank {}'s window and at {} of rank {}'s, and must be at the same";
        require!(
            own.window_offset == its.window_offset,
            WindowMisuse,
            differs,
            own.window_offset,
            a,
            its.window_offset,
            b
        );
        Ok(())
    }

    /// Whether this round also reads the input of `next`, the round that the same server runs after it, provided
    /// that `next` has been prepared by then.
    pub fn prefetches(&self, next: &Self) -> bool {
        self.platform.supports(self.server, Capabilities::ALL_GATHER_PREFETCH)
            && (self.op, next.op) == (Op::AllGather, Op::AllGather)
            && matches!(self.data_type, DataType::Fp16 | DataType::Bfp16)
            && self.data_type == next.data_type
            && self.shape.count.saturating_mul(self.data_type.bytes()) < self.window_bytes / 2
    }

    /// How much of the start of the own window a device overwrites while it runs this round.
    pub fn staged_bytes(&self, memory: &mut impl Memory) -> u64 {
        if !self.platform.supports(self.server, Capabilities::WINDOW_STAGING) {
            return self.scratch_bytes().min(self.window_bytes);
        }
        let blocks = if matches!(self.op, Op::AllReduce | Op::AllGather) { 0..1 } else { 0..self.context.ranks };
        let sizes = blocks.map(|peer| match self.op {
            Op::AlltoAllV => self.entries(memory, peer, Side::Send).0,
            _ => self.shape.count,
        });
        let input = sizes.fold(0, u64::saturating_add).saturating_mul(self.data_type.bytes());
        if self.shape.in_window { 0 } else { input.min(self.window_bytes) }
    }

    /// CCU gathers the pieces that a rank reduces at the start of its window.
    fn scratch_bytes(&self) -> u64 {
        let ranks = u64::from(self.context.ranks.max(1));
        let piece = match self.op {
            Op::AllReduce => self.shape.count.div_ceil(ranks),
            Op::ReduceScatter => self.shape.count,
            _ => 0,
        };
        piece.saturating_mul(ranks * self.data_type.bytes())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Send,
    Recv,
}

/// "round 2 of handle 0 (AllReduce)".
impl fmt::Display for Round {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = if self.shape.steps { "step" } else { "round" };
        write!(f, "{unit} {} of handle {} ({})", self.turn, self.handle, self.op)
    }
}
