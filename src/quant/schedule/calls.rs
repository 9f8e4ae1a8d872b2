//! The schedule in the queue's terms: its tiling struct, and the `Hccl<>` call of each step.

use super::{Collective, Method, Region, Schedule, Step, Task};
use crate::bytes::Bytes;
use crate::quant::OutputType;
use crate::tiling::{CC_BYTES, INIT_BYTES, Refused, TilingConfig};
use crate::{Call, CoreType, DataType, Op, ReduceOp, ServerConfig};

/// The value of `skipBufferWindowCopy` which says that the input already lies in the window.
const INPUT_IN_WINDOW: u8 = 2;

impl Schedule {
    /// The worker: the core that talks to the server, which is the AICPU on both platforms.
    pub const LEADER: ServerConfig = ServerConfig { core_type: CoreType::OnAiv, block_id: 0 };
    /// The size of [`tiling`](Self::tiling).
    pub const TILING_BYTES: usize = INIT_BYTES + 2 * CC_BYTES;

    fn wire_type(&self) -> DataType {
        match (self.problem.int8_comm, self.problem.output) {
            (true, _) => DataType::Int8,
            (false, OutputType::Float16) => DataType::Fp16,
            (false, OutputType::Bf16) => DataType::Bfp16,
        }
    }

    /// Each op that is used, with the offset of its `Mc2CcTiling`.
    fn ops(&self) -> impl Iterator<Item = (Op, usize)> + use<> {
        let ops: &[Op] = match Method::of(&self.problem) {
            Method::AllReduce => &[Op::AllReduce],
            Method::Int8 | Method::Float32 => &[Op::AlltoAll, Op::AllGather],
        };
        ops.iter().copied().zip([INIT_BYTES, INIT_BYTES + CC_BYTES])
    }

    /// An `Mc2InitTiling` for the communicator `group`, followed by an `Mc2CcTiling` for each collective.
    ///
    /// # Errors
    /// The name is too long.
    pub fn tiling(&self, group: &[u8]) -> Result<[u8; Self::TILING_BYTES], Refused> {
        let (mut bytes, mut init) = ([0; Self::TILING_BYTES], [0; INIT_BYTES]);
        let ty = self.wire_type().raw() as u8;
        let mut config = TilingConfig::new(self.problem.platform(), group, Op::AllReduce.raw(), b"");
        config.set_reduce_type(ReduceOp::Sum.raw(), ty, ty)?;
        config.write_init(&mut init)?;
        for (op, offset) in self.ops() {
            let mut cc = [0; CC_BYTES];
            let staged = self.stages_in_window() && op != Op::AllGather;
            config.set_op_type(op.raw())?;
            config.set_skip_buffer_window_copy(if staged { INPUT_IN_WINDOW } else { 0 })?;
            config.write_cc(&mut init, &mut cc, offset as u32)?;
            bytes.put(offset, &cc);
        }
        bytes.put(0, &init);
        Ok(bytes)
    }

    /// The calls that the worker makes before the first step, given the addresses of its context and of its own copy
    /// of the [`tiling`](Self::tiling).
    pub fn set_up(&self, context: u64, tiling: u64) -> impl Iterator<Item = Call> + use<> {
        let select = self.ops().map(|(_, offset)| Call::SetCcTilingV2 { offset: offset as u64 });
        [Call::InitV2 { context, tiling }].into_iter().chain(select)
    }

    /// The call that the worker makes for `step`, if any. `address` tells where a region starts.
    pub fn call(&self, step: &Step, address: impl Fn(Region) -> u64) -> Option<Call> {
        Some(match *step {
            Step::Prepare(Task { collective, send, recv, count, repeat, .. }) => {
                let (commit, send, recv, data_type) = (false, address(send), address(recv), self.wire_type().raw());
                match collective {
                    Collective::AllReduce => {
                        Call::AllReduce { commit, send, recv, count, data_type, op: ReduceOp::Sum.raw(), repeat }
                    }
                    Collective::AlltoAll => Call::AlltoAll { commit, send, recv, count, data_type, stride: 0, repeat },
                    Collective::AllGather => {
                        Call::AllGather { commit, send, recv, count, data_type, stride: 0, repeat }
                    }
                }
            }
            Step::Commit(handle) => Call::Commit { handle: handle as i8 },
            Step::Wait(handle) => Call::Wait { handle: handle as i8 },
            Step::Finalize => Call::Finalize { sync: true },
            Step::Sync(_) | Step::Compute(_) => return None,
        })
    }
}
