//! The rules that the worker's arguments to a Prepare call must meet.

use super::{Client, Outcome, Request, Selected, advise};
use crate::{
    DataType, Memory, Observer, Op, Platform, ReduceOp, ServerType, Span, Violation,
    layout::{
        aicpu,
        ccu::{MAX_ARRAY_RANKS, MAX_BLOCK_BYTES},
    },
    memory::Words,
    rule::{require, violation},
};

type Verdict = Result<(), Violation>;

const A3_EXCHANGE_RANKS: u32 = 128;
const CCU_MASK_RANKS: u32 = 16;
const A3_MAX_RECORDS: u64 = 2047;
/// No device has this much memory, and below it no size computed from a count overflows.
const MAX_ELEMENTS: u64 = 1 << 44;

impl Client {
    pub(super) fn check_arguments(
        &self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        request: &Request,
        selected: Option<Selected>,
    ) -> Outcome {
        let verdict = match request.op {
            Op::BatchWrite => self.check_batch(request),
            _ if self.queues != 0 => Err(violation!(UnsupportedCall, "with queueNum set, only BatchWrite is served")),
            Op::AlltoAllvWrite => self.check_write(request, selected),
            _ => self.check_collective(memory, observer, request, selected),
        };
        verdict.or_else(|violation| self.tolerate(observer, violation))
    }

    pub(super) fn check_as_debug_builds_do(&self, request: &Request) -> Verdict {
        let Request { op, data_type, reduce, .. } = *request;
        let arrays = match op {
            Op::AlltoAllV => 4,
            Op::AlltoAllvWrite => 2,
            _ => 0,
        };
        let null = request.send == 0 || request.recv == 0 || request.extra.iter().take(arrays).any(|array| *array == 0);
        require!(!null, NullBuffer, "{op} is given a null pointer", op);
        match op {
            Op::BatchWrite => require!(request.count != 0, BadBatchWrite, "BatchWrite is given no records"),
            Op::AlltoAllV | Op::AlltoAllvWrite => {}
            _ => require!(request.count != 0, ZeroCount, "{op} is given a count of 0", op),
        }
        let typed = op == Op::BatchWrite || DataType::from_raw(data_type).is_some();
        require!(typed, UnsupportedType, "{op} is given the unknown {type}", op, data_type);
        let known = !op.reduces() || ReduceOp::from_raw(reduce).is_some();
        require!(known, UnsupportedOp, "{op} is given the unknown {reduce}", op, reduce);
        if op == Op::AlltoAllV {
            let (recv_type, ranks) = (request.recv_type, self.context.ranks);
            require!(
                data_type == recv_type,
                AlltoallvTypeMismatch,
                "{type} is sent and {type} received",
                data_type,
                recv_type
            );
            let fits = self.server != ServerType::Ccu || ranks <= MAX_ARRAY_RANKS;
            require!(fits, TooManyRanks, "AlltoAllV on CCU takes 32 ranks, and the group has {}", ranks);
        }
        let (exchanges, ranks) = (matches!(op, Op::AlltoAll | Op::AlltoAllV), self.context.ranks);
        let fits = !exchanges || ranks <= aicpu::MAX_ARRAY_RANKS;
        require!(fits, TooManyRanks, "{op} takes 256 ranks, and the group has {}", op, ranks);
        Ok(())
    }

    fn check_batch(&self, request: &Request) -> Verdict {
        if self.platform == Platform::A2 {
            require!(request.queue == 0, BadBatchWrite, "A2 has only queue 0, not queue {}", request.queue);
            return Ok(());
        }
        require!(self.queues != 0, BadQueue, "BatchWrite on A3 needs a tiling with queueNum and commBlockNum");
        require!(
            request.count <= A3_MAX_RECORDS,
            BadBatchWrite,
            "{} records are over the limit of 2047",
            request.count
        );
        Ok(())
    }

    fn check_write(&self, request: &Request, selected: Option<Selected>) -> Verdict {
        check_no_reduce(request.op, selected)?;
        let ([offsets, sizes, ..], wanted) = (request.extra, 16 * u64::from(self.context.ranks));
        require!(
            offsets.wrapping_sub(sizes) == wanted,
            WriteArrayLayout,
            "sendOffsets is {signed} bytes from sendSizes, and the server reads it {} bytes behind",
            offsets.wrapping_sub(sizes),
            wanted
        );
        check_block(request.count)
    }

    fn check_collective(
        &self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        request: &Request,
        selected: Option<Selected>,
    ) -> Verdict {
        let Request { op, count, stride, repeat, .. } = *request;
        let (input, output) = self.check_types(observer, request, selected)?;
        let ranks = self.context.ranks;
        let documented = match (self.server, op) {
            (ServerType::Ccu, _) => CCU_MASK_RANKS,
            (_, Op::AlltoAll | Op::AlltoAllV) => A3_EXCHANGE_RANKS,
            _ => ranks,
        };
        advise!(
            observer,
            ranks <= documented,
            TooManyRanks,
            "{op} over {} ranks is known to work up to {}",
            op,
            ranks,
            documented
        );
        if op == Op::AlltoAllV {
            return self.check_arrays(memory, observer, request, input.bytes(), selected);
        }
        let block = count.saturating_mul(input.bytes());
        if self.server == ServerType::Ccu {
            check_block(block)?;
            advise_total(observer, if op == Op::AllReduce { block } else { block.saturating_mul(ranks.into()) });
        }
        check_elements(count.max(stride))?;
        let rounds = count * u64::from(repeat);
        if op != Op::AllReduce && ranks > 1 {
            let overlap = "strideCount is {}, and with repeat {} and count {} the blocks overlap below {}";
            require!(stride == 0 || stride >= rounds, StrideOverlap, overlap, stride, repeat, count, rounds);
            advise!(observer, stride != 0 || repeat == 1, StrideOverlap, overlap, stride, repeat, count, rounds);
        }
        let pitch = if stride == 0 { count } else { stride };
        let spread = |many: bool| rounds + if many { pitch * u64::from(ranks.saturating_sub(1)) } else { 0 };
        let send = Span { address: request.send, bytes: spread(op.scatters()) * input.bytes() };
        let recv = Span { address: request.recv, bytes: spread(op.gathers()) * output.bytes() };
        let own_block = recv.address.wrapping_add(pitch * u64::from(self.context.rank) * input.bytes());
        // The vendor's own operators work in place in these three ways, and in the last two only on AICPU.
        let in_place = match op {
            Op::AllGather => send.address == own_block,
            Op::AllReduce | Op::AlltoAll => {
                self.server == ServerType::Aicpu && (send.address, send.bytes) == (recv.address, recv.bytes)
            }
            _ => false,
        };
        let apart = in_place || !send.overlaps(recv);
        advise!(observer, apart, StrideOverlap, "the input and the output of {op} overlap", op);
        Ok(())
    }

    /// Returns the types of the input and the output.
    fn check_types(
        &self,
        observer: &mut impl Observer,
        request: &Request,
        selected: Option<Selected>,
    ) -> Result<(DataType, DataType), Violation> {
        use DataType::*;
        let Request { op, data_type, reduce, .. } = *request;
        let ccu = self.server == ServerType::Ccu;
        let (mut from, mut to) = (data_type, data_type);
        if let Some(tiling) = selected.filter(|_| ccu) {
            (from, to) = (tiling.src_type.into(), tiling.dst_type.into());
            let size = |raw| DataType::from_raw(raw).map(DataType::bytes);
            let differs = "{op} is called with {type}, and its tiling says {type}";
            let harmless = !op.reduces() && size(from) == size(data_type);
            require!(from == data_type || harmless, TilingArgMismatch, differs, op, data_type, from);
            advise!(observer, from == data_type, TilingArgMismatch, differs, op, data_type, from);
            let same = !op.reduces() || tiling.reduce == reduce;
            require!(
                same,
                TilingArgMismatch,
                "{op} is called with {reduce}, and its tiling says {reduce}",
                op,
                reduce,
                tiling.reduce
            );
            check_no_reduce(op, selected)?;
        }
        require!(!op.reduces() || reduce != ReduceOp::Prod.raw(), UnsupportedOp, "{op} does not take PROD", op);
        let types = DataType::from_raw(from).zip(DataType::from_raw(to)).filter(|types| match *types {
            (Int8 | Hif8 | Fp8E4M3 | Fp8E5M2, Fp16 | Bfp16 | Fp32) => op == Op::ReduceScatter,
            (input, output) if input != output => false,
            (Int16 | Int32 | Fp16 | Fp32 | Bfp16, _) => true,
            (Int8, _) => !op.reduces() || !ccu,
            (Int128 | Mxfp8, _) => false,
            (Uint64 | Fp8E8M0, _) => !op.reduces() && !ccu,
            _ => !op.reduces(),
        });
        let Some((input, output)) = types else {
            require!(
                from == to,
                UnsupportedType,
                "{op} cannot turn {type} into {type}, as its tiling asks",
                op,
                from,
                to
            );
            return Err(violation!(
                UnsupportedType,
                "{op} does not take {type} on {platform}",
                op,
                from,
                self.platform
            ));
        };
        advise!(observer, !ccu || input != Uint16, UnsupportedType, "the vendor's CCU client sizes UINT16 as 8 bytes");
        advise!(
            observer,
            input == output || request.repeat == 1,
            UnsupportedType,
            "the vendor's CCU client advances a widening ReduceScatter's output by the input's element size"
        );
        Ok((input, output))
    }

    fn check_arrays(
        &self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        request: &Request,
        size: u64,
        selected: Option<Selected>,
    ) -> Verdict {
        let [send_counts, send_displs, recv_counts, recv_displs] = request.extra;
        let (own, ranks) = (self.context.rank, self.context.ranks);
        let ccu = self.server == ServerType::Ccu;
        let step = selected.filter(|_| !ccu).map_or(0, |tiling| tiling.step_size);
        require!(
            step == 0 || ranks.is_multiple_of(step.into()),
            BadStepSize,
            "stepSize {} does not divide {} ranks",
            step,
            ranks
        );
        advise!(
            observer,
            step <= 1 || request.commit,
            BadStepSize,
            "with stepSize {}, the vendor's server may start a step before its Commit",
            step
        );
        let staging = if step == 0 { u64::MAX } else { self.context.window_bytes(memory) };
        let (mut sent, mut received) = (0u64, 0u64);
        for peer in 0..ranks {
            let [to, from] = [send_counts, recv_counts].map(|array| memory.entry(array, peer));
            require!(
                peer != own || to == from,
                AlltoallvCountMismatch,
                "rank {} sends {} element{s} to itself and expects {}",
                own,
                to,
                from
            );
            let block = to.max(from).saturating_mul(size);
            require!(
                block <= staging,
                BadStepSize,
                "a block of {} bytes exceeds the staging buffer of {}",
                block,
                staging
            );
            if ccu {
                check_block(block)?;
                let wraps = peer == own && block == MAX_BLOCK_BYTES;
                require!(
                    !wraps,
                    TransferTooLarge,
                    "a rank's block for itself is taken modulo 256 MB, so nothing is copied"
                );
            }
            for (count, displs) in [(to, send_displs), (from, recv_displs)] {
                check_elements(if count == 0 { 0 } else { count.max(memory.entry(displs, peer)) })?;
            }
            (sent, received) = (sent.saturating_add(to), received.saturating_add(from));
        }
        if ccu {
            advise_total(observer, sent.max(received).saturating_mul(size));
        }
        if let Some((a, b)) = first_overlap(memory, recv_counts, recv_displs, request.repeat, ranks) {
            return Err(violation!(StrideOverlap, "the blocks from ranks {} and {} overlap in the output", a, b));
        }
        if let Some((a, b)) = first_overlap(memory, send_counts, send_displs, request.repeat, ranks) {
            advise!(observer, false, StrideOverlap, "the blocks for ranks {} and {} overlap in the input", a, b);
        }
        Ok(())
    }
}

fn check_no_reduce(op: Op, selected: Option<Selected>) -> Verdict {
    let reduce = selected.map_or(0, |tiling| tiling.reduce);
    require!(
        op.reduces() || reduce == 0,
        StrayReduceType,
        "{op} does not reduce, and its tiling says {reduce}",
        op,
        reduce
    );
    Ok(())
}

pub(crate) fn check_block(bytes: u64) -> Verdict {
    let sentence = "{} bytes go to one peer in one round, over the limit of 268435456";
    require!(bytes <= MAX_BLOCK_BYTES, TransferTooLarge, sentence, bytes);
    Ok(())
}

pub(crate) fn advise_total(observer: &mut impl Observer, bytes: u64) {
    let sentence = "one round moves {} bytes for this rank, and the manual's limit of 256 MB may count all peers";
    advise!(observer, bytes <= MAX_BLOCK_BYTES, TransferTooLarge, sentence, bytes);
}

fn check_elements(elements: u64) -> Verdict {
    require!(elements < MAX_ELEMENTS, OutOfBounds, "a count or offset of {signed} elements fits no buffer", elements);
    Ok(())
}

/// Two ranks whose ranges, over all rounds, share an element.
fn first_overlap(memory: &mut impl Memory, counts: u64, displs: u64, repeat: u8, ranks: u32) -> Option<(u32, u32)> {
    let mut range = |rank| Span {
        address: memory.entry(displs, rank),
        bytes: memory.entry(counts, rank).saturating_mul(repeat.into()),
    };
    let mut furthest = 0;
    (0..ranks).find_map(|rank| {
        let own = range(rank);
        // Ranges nearly always ascend, and then none needs comparing.
        let suspects = if own.bytes == 0 || own.address >= furthest { 0 } else { rank };
        furthest = furthest.max(own.end());
        (0..suspects).find(|earlier| range(*earlier).overlaps(own)).map(|earlier| (earlier, rank))
    })
}
