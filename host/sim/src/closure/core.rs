//! The kernel's side of a check in Rust.

use std::cell::{OnceCell, RefCell};
use std::ops::Deref;

use hccl_sched_core::tiling::{CcTiling, InitTiling};
use hccl_sched_core::{Call, CoreId, CoreKind, ReduceOp, ServerConfig, ServerType};

use super::gm::{bytes_of, type_of};
use super::rank::MAX_TILING_BYTES;
use super::{Gm, Hccl, Scalar};
use crate::order::{Pipe, Pipes};
use crate::runtime::guest::{LoadKind, Request};

/// One core, as its kernel sees it. It reaches device memory as a [`Gm`].
#[derive(Debug)]
pub struct Core<'a> {
    gm: Gm<'a>,
    tiling: (u64, usize),
    /// The core's own copy of the tiling, as `GET_TILING_DATA` makes it.
    copy: OnceCell<[u8; MAX_TILING_BYTES]>,
    /// With no local memory and no open events, all its state lies on the stack.
    pipes: RefCell<Pipes>,
}

/// A copy from [`Core::start_read`], which keeps its values out of reach until [`Core::finish_read`].
#[derive(Debug)]
#[must_use = "only `finish_read` gives the values"]
pub struct Reading<T, const N: usize>([T; N]);

impl<'a> Deref for Core<'a> {
    type Target = Gm<'a>;

    fn deref(&self) -> &Gm<'a> {
        &self.gm
    }
}

impl<'a> Core<'a> {
    pub(super) fn new(gm: Gm<'a>, tiling: (u64, usize)) -> Self {
        let kind = gm.link.me.core.map_or(CoreKind::Aiv, |core| core.kind);
        Self { gm, tiling, copy: OnceCell::new(), pipes: Pipes::new(gm.platform(), kind, false).into() }
    }

    /// The core's kind and its `GetBlockIdx()`.
    pub fn id(&self) -> CoreId {
        self.link.me.core.expect("only a core is given a `Core`")
    }

    /// `GetBlockIdx()`.
    pub fn index(&self) -> u32 {
        self.id().index.into()
    }

    /// `ASCEND_IS_AIV`.
    pub fn is_aiv(&self) -> bool {
        self.id().kind == CoreKind::Aiv
    }

    /// `GetBlockNum()`.
    pub fn blocks(&self) -> u32 {
        self.link.me.blocks
    }

    /// Starts a `DataCopy` of `N` initialised values on MTE2. Unlike [`Gm::read`], it may read them after later calls.
    #[track_caller]
    pub fn start_read<T: Scalar, const N: usize>(&self, address: u64) -> Reading<T, N> {
        let mut values = [T::from_bytes(&[0; 8]); N];
        self.read_on(address, &mut values, Some(&self.pipes));
        Reading(values)
    }

    /// Orders MTE2 before the scalar unit, which can then use the values.
    #[track_caller]
    pub fn finish_read<T: Scalar, const N: usize>(&self, reading: Reading<T, N>) -> [T; N] {
        self.order(Pipe::Mte2, Pipe::S);
        reading.0
    }

    /// Starts a `DataCopy` of `values` on MTE3. Unlike [`Gm::write`], it may finish after later calls, and its aligned
    /// blocks of 512 bytes land in no order.
    #[track_caller]
    pub fn start_write<T: Scalar>(&self, address: u64, values: &[T]) {
        self.link.copy_out(address, &mut bytes_of(values), None, Some(&self.pipes));
    }

    /// Like [`start_write`](Self::start_write), but adds `values` to memory atomically.
    #[track_caller]
    pub fn start_atomic_add<T: Scalar>(&self, address: u64, values: &[T]) {
        self.link.copy_out(address, &mut bytes_of(values), Some((type_of::<T>(), ReduceOp::Sum)), Some(&self.pipes));
    }

    /// Makes the later work of `to` wait for the earlier work of `from`: an event, or for one pipe a `PipeBarrier`.
    /// Every call that does not name a pipe runs on [`Pipe::S`].
    #[track_caller]
    pub fn order(&self, from: Pipe, to: Pipe) {
        self.pipes.borrow_mut().order(from, to);
        let news = self.pipes.borrow_mut().news();
        if let Some(lag) = news {
            self.link.note_lag(lag);
            self.link.ask(Request::Waited(lag));
        }
    }

    /// `CrossCoreSetFlag<mode, pipe>(id)`, which follows that pipe's earlier work.
    #[track_caller]
    pub fn set_flag_after(&self, pipe: Pipe, mode: u8, id: u16) {
        let after = Some(self.pipes.borrow_mut().signal(pipe, None));
        self.link.ask(Request::SetFlag { mode, id, after });
    }

    #[track_caller]
    fn drain(&self) {
        self.order(Pipe::Mte2, Pipe::S);
        self.order(Pipe::Mte3, Pipe::S);
    }

    /// `SyncAll<true>()`: the barrier of the AIVs.
    #[track_caller]
    pub fn sync_all(&self) {
        self.drain();
        self.link.ask(Request::SyncAll { aiv_only: true, after: None, holds: Pipe::S });
    }

    /// `SyncAll<false>()`: the barrier of all AICs and AIVs.
    #[track_caller]
    pub fn sync_both_kinds(&self) {
        self.drain();
        self.link.ask(Request::SyncAll { aiv_only: false, after: None, holds: Pipe::S });
    }

    /// `CrossCoreSetFlag<mode>(id)`.
    #[track_caller]
    pub fn set_flag(&self, mode: u8, id: u16) {
        self.link.ask(Request::SetFlag { mode, id, after: None });
    }

    /// `CrossCoreWaitFlag<mode>(id)`.
    #[track_caller]
    pub fn wait_flag(&self, mode: u8, id: u16) {
        self.link.ask(Request::WaitFlag { mode, id, holds: Pipe::S });
    }

    /// An `Hccl` object for the platform's usual server and the default worker, initialised for group 0.
    #[track_caller]
    pub fn hccl(&self) -> Hccl<'_> {
        self.hccl_with(0, self.platform().default_server(), ServerConfig::DEFAULT)
    }

    /// An `Hccl` object after `InitV2` for `group`, and `SetCcTilingV2` for each of that group's tilings.
    #[track_caller]
    pub fn hccl_with(&self, group: usize, server: ServerType, config: ServerConfig) -> Hccl<'_> {
        let hccl = self.new_hccl(server, config);
        hccl.call(Call::InitV2 { context: self.context(group), tiling: self.tiling() });
        let copy = self.copy.get().map_or(&[][..], |copy| copy);
        let offsets = || copy.first_chunk().into_iter().flat_map(|init| InitTiling(init).offsets());
        let tasks = || {
            offsets()
                .filter_map(|offset| Some((offset, CcTiling(copy.get(offset as usize..)?.first_chunk()?).group_name())))
        };
        let mut names = tasks().filter(|(offset, name)| tasks().all(|(other, same)| same != *name || other >= *offset));
        let wanted = names.nth(group).map(|(_, name)| name);
        for (offset, _) in tasks().filter(|(_, name)| Some(*name) == wanted) {
            hccl.call(Call::SetCcTilingV2 { offset: offset.into() });
        }
        hccl
    }

    /// An `Hccl` object that is not initialised, to be set up through [`Hccl::call`].
    #[track_caller]
    pub fn new_hccl(&self, server: ServerType, config: ServerConfig) -> Hccl<'_> {
        Hccl::new(self.link, self.link.ask(Request::NewClient { server, config }))
    }

    /// `GetHcclContext<group>()`, or 0 if there is no such group.
    pub fn context(&self, group: usize) -> u64 {
        self.link.me.contexts.get(group).copied().unwrap_or(0)
    }

    /// The address of the core's own copy of the tiling, for `InitV2`.
    #[track_caller]
    pub fn tiling(&self) -> u64 {
        if self.copy.get().is_none() {
            let mut copy = [0; MAX_TILING_BYTES];
            self.link.load(self.tiling.0, &mut copy[..self.tiling.1], LoadKind::Bulk);
            self.copy.get_or_init(|| copy);
        }
        self.copy.get().map_or(0, |copy| copy.as_ptr() as u64)
    }
}
