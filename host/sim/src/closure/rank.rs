//! The host function's side of a check in Rust.

use std::ops::Deref;

use hccl_sched_core::tiling::{CC_BYTES, INIT_BYTES, MAX_CC_TILINGS, TilingConfig};
use hccl_sched_core::{DataType, KernelType, Op, ReduceOp, Rule, Severity};

use super::raw::Kernel;
use super::{Core, Gm, Scalar};
use crate::runtime::guest::{Queued, Request};

pub(super) const MAX_TILING_BYTES: usize = INIT_BYTES + MAX_CC_TILINGS * CC_BYTES;

/// One rank, as its host function sees it. Between launches it reaches device memory as a [`Gm`].
#[derive(Debug)]
pub struct Rank<'a> {
    gm: Gm<'a>,
    blocks: u32,
    tiling: (u64, usize),
}

impl<'a> Deref for Rank<'a> {
    type Target = Gm<'a>;

    fn deref(&self) -> &Gm<'a> {
        &self.gm
    }
}

impl<'a> Rank<'a> {
    pub(super) fn new(gm: Gm<'a>) -> Self {
        Self { gm, blocks: gm.link.me.blocks, tiling: (0, 0) }
    }

    /// The blocks of the next launches.
    pub fn blocks(&self) -> u32 {
        self.blocks
    }

    /// Sets the blocks of the next launches.
    pub fn set_blocks(&mut self, blocks: u32) {
        self.blocks = blocks;
    }

    /// Returns the address of named, uninitialised device memory. It costs nothing until it is touched.
    #[track_caller]
    pub fn alloc(&self, name: &str, bytes: u64) -> u64 {
        self.link.ask(Request::Alloc { name, bytes })
    }

    /// Returns the address of named device memory that holds `values`.
    #[track_caller]
    pub fn alloc_with<T: Scalar>(&self, name: &str, values: &[T]) -> u64 {
        let address = self.alloc(name, size_of_val(values) as u64);
        self.write(address, values);
        address
    }

    /// The usual configuration of a sum or copy of this type, in the communicator `group`.
    pub fn config(&self, op: Op, data_type: DataType) -> TilingConfig {
        let algorithm = match op {
            Op::AllReduce | Op::AllGather | Op::ReduceScatter => format!("{op}=level0:doublering"),
            Op::BatchWrite => "BatchWrite=level0:fullmesh".into(),
            _ => "AlltoAll=level0:fullmesh;level1:pairwise".into(),
        };
        let raw_type = data_type.raw() as u8;
        TilingConfig::new(self.platform(), b"group", op.raw(), algorithm.as_bytes()).with_types(
            ReduceOp::Sum.raw(),
            raw_type,
            raw_type,
        )
    }

    /// Gives the next launches a tiling with an `Mc2CcTiling` for each of `configs`. The first also fills the
    /// `Mc2InitTiling`. Each distinct group name is a communicator.
    #[track_caller]
    pub fn tiling(&mut self, configs: &[TilingConfig]) {
        let (mut init, mut tasks) = ([0; INIT_BYTES], Vec::new());
        for (index, config) in configs.iter().enumerate() {
            let (mut config, mut task) = (*config, [0; CC_BYTES]);
            let mut unused = [0; INIT_BYTES];
            let written = config.write_init(if index == 0 { &mut init } else { &mut unused });
            if let Err(refused) =
                written.and_then(|()| config.write_cc(&mut init, &mut task, (INIT_BYTES + tasks.len()) as u32))
            {
                let message = format!("configuration {index} is refused: {refused}");
                self.link.ask(Request::Finding { rule: Rule::BadTiling, severity: Severity::Error, message: &message });
            }
            tasks.extend(task);
        }
        self.tiling_bytes(&[&init[..], &tasks].concat());
    }

    /// Gives the next launches a ready-made tiling, of which kernels see the first 4160 bytes.
    #[track_caller]
    pub fn tiling_bytes(&mut self, bytes: &[u8]) {
        self.tiling = (self.link.ask(Request::Tiling(bytes)), bytes.len().min(MAX_TILING_BYTES));
    }

    /// Runs `kernel` on every core, and returns when this rank's cores and servers have exited.
    ///
    /// Cores must share nothing but device memory, and a loop that polls must keep its variables on the stack.
    #[track_caller]
    pub fn launch(&mut self, kernel_type: KernelType, kernel: impl Fn(&Core) + Sync) {
        self.link.launch(&[Kernel {
            body: &kernel,
            tiling: self.tiling,
            kernel_type,
            blocks: self.blocks,
            queued: Queued::default(),
        }]);
    }

    /// Waits for the host functions of all ranks.
    #[track_caller]
    pub fn barrier(&self) {
        self.link.ask(Request::Barrier);
    }
}
