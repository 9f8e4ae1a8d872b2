//! BatchWrite: one-sided copies, listed in records that the server reads when the task runs.

use super::Server;
use crate::{
    DataType, Handle, Memory, Platform, Span, Violation,
    bytes::Bytes,
    context::Context,
    layout::aicpu::{Message, a2_record, a3_record},
    memory::Words,
    rule::{require, violation},
};

/// The copies of one BatchWrite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Copies {
    /// The task, on the core that prepared it.
    pub handle: Handle,
    /// The number of records.
    pub count: u32,
    address: u64,
    platform: Platform,
    context: Context,
}

/// One copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfer {
    /// What is read.
    pub source: Span,
    /// Where it is written.
    pub target: u64,
    /// Why the server skips the record. The source is then empty.
    pub skipped: Option<Violation>,
}

impl Copies {
    pub(super) const fn new(server: &Server, message: &Message) -> Self {
        let Server { platform, context, .. } = *server;
        Self { handle: Handle(message.handle), count: message.count as u32, address: message.send, platform, context }
    }

    /// Whether the data has arrived when the step is completed. On A2 the writes have only been issued.
    pub const fn arrives_before_completion(&self) -> bool {
        !matches!(self.platform, Platform::A2)
    }

    /// The bytes of all records.
    pub const fn records(&self) -> Span {
        Span { address: self.address, bytes: self.record_bytes() * self.count as u64 }
    }

    const fn record_bytes(&self) -> u64 {
        (if matches!(self.platform, Platform::A2) { a2_record::BYTES } else { a3_record::BYTES }) as u64
    }

    /// Reads and judges record `index`.
    pub fn record(&self, memory: &mut impl Memory, index: u32) -> Result<Transfer, Violation> {
        let address = self.address.wrapping_add(self.record_bytes() * u64::from(index));
        if self.platform == Platform::A2 {
            return self.between_windows(memory, address, index);
        }
        let record: [u8; a3_record::BYTES] = memory.array(address);
        let kind = record.u64_at(a3_record::KIND);
        require!(kind == 0, BadBatchWrite, "record {} has type {}, not 0", index, kind);
        let source = Span { address: record.u64_at(a3_record::SOURCE), bytes: record.u32_at(a3_record::LENGTH).into() };
        let target = record.u64_at(a3_record::TARGET);
        require!(source.address != 0 && target != 0, BadBatchWrite, "record {} has a null address", index);
        Ok(Transfer { source, target, skipped: None })
    }

    fn between_windows(&self, memory: &mut impl Memory, address: u64, index: u32) -> Result<Transfer, Violation> {
        let record: [u8; a2_record::BYTES] = memory.array(address);
        let (peer, data_type) = (record.u32_at(a2_record::RANK), record.u32_at(a2_record::DATA_TYPE));
        let Context { rank, ranks, .. } = self.context;
        if peer == rank {
            let own = violation!(BadBatchWrite, "record {} is for the own rank, and is skipped", index).as_warning();
            return Ok(Transfer { source: Span { address: 0, bytes: 0 }, target: 0, skipped: Some(own) });
        }
        require!(peer < ranks, BadBatchWrite, "record {} is for rank {} in a group of {}", index, peer, ranks);
        let Some(size) = DataType::from_raw(data_type).map(DataType::bytes) else {
            return Err(violation!(BadBatchWrite, "record {} has the unknown {type}", index, data_type));
        };
        let (bytes, window_bytes) =
            (record.u64_at(a2_record::COUNT).saturating_mul(size), self.context.window_bytes(memory));
        let [source, target] =
            [a2_record::LOCAL, a2_record::REMOTE].map(|field| Span { address: record.u64_at(field), bytes });
        for (owner, span) in [(rank, source), (peer, target)] {
            let inside = [false, true].into_iter().any(|output| {
                Span { address: self.context.window(memory, self.platform, owner, output), bytes: window_bytes }
                    .contains(span)
            });
            require!(
                inside,
                BadBatchWrite,
                "record {} names {} bytes that are not in a window of rank {}",
                index,
                bytes,
                owner
            );
        }
        Ok(Transfer { source, target: target.address, skipped: None })
    }
}
