//! `InitV2`, `SetCcTilingV2` and their deprecated forms.

use super::{Client, Outcome, Stage, advise};
use crate::{
    Capabilities, Memory, Observer, Op,
    bytes::Bytes,
    context::{Context, is_decoupled},
    layout::{
        aicpu::{MAX_QUEUES, version},
        at,
        tiling::cc,
    },
    memory::Words,
    rule::{require, violation},
    tiling::{INIT_BYTES, InitTiling, VERSION},
};

/// What the client takes from the cc tiling that is current for an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Selected {
    /// The distance from the init tiling; 0 if there is none.
    pub(super) offset: i32,
    pub(super) reduce: u32,
    pub(super) src_type: u8,
    pub(super) dst_type: u8,
    pub(super) step_size: u8,
}

impl Selected {
    pub(super) const NONE: Self = Self { offset: 0, reduce: 0, src_type: 0, dst_type: 0, step_size: 0 };
}

fn index_of(op: u32) -> usize {
    Op::ALL.iter().position(|known| known.raw() == op).unwrap_or(usize::MAX)
}

impl Client {
    pub(super) fn init(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        context: u64,
        tiling: u64,
        v2: bool,
    ) -> Outcome {
        if self.stage != Stage::New {
            let same = v2 == self.is_v2() && (tiling == 0) == (self.version == version::NO_TILING);
            require!(same, MixedInitApi, "the Hccl object is initialised again, in another way");
            return Err(violation!(DoubleInit, "the Hccl object is initialised twice").into());
        }
        require!(context != 0, BadInit, "the context is null");
        require!(!v2 || tiling != 0, BadInit, "the init tiling is null");
        require!(
            !v2 || !memory.is_device(tiling),
            BadInit,
            "InitV2 needs a local copy of the tiling, not global memory"
        );
        let context = Context::read(memory, self.platform, self.server, context);
        require!(context.is_plausible(self.platform), BadInit, "the context is not that of a communicator");
        if tiling != 0 {
            self.read_init_tiling(memory, observer, tiling)?;
        }
        let documented = self.platform.default_server() == self.server;
        advise!(observer, documented, UnsupportedCall, "the manual gives 950 no AICPU server");
        self.version = match (v2, tiling) {
            (false, 0) => version::NO_TILING,
            (false, _) => version::ADDRESS,
            _ if is_decoupled(self.platform, self.server) => version::PARAMETERS,
            _ => version::OFFSET,
        };
        (self.context, self.tiling, self.stage) = (context, tiling, Stage::Open);
        if self.resets_progress_at_init() {
            memory.set_u64(context.ring().progress(), 0);
        }
        Ok(())
    }

    fn read_init_tiling(&mut self, memory: &mut impl Memory, observer: &mut impl Observer, address: u64) -> Outcome {
        let bytes: [u8; INIT_BYTES] = memory.array(address);
        let tiling = InitTiling(&bytes);
        if tiling.version() != VERSION {
            self.tolerate(observer, violation!(BadTiling, "the init tiling is not a filled Mc2InitTiling"))?;
        }
        if self.supports(Capabilities::WINDOW_STAGING) {
            let queues = tiling.queues();
            require!(usize::from(queues) <= MAX_QUEUES, BadQueue, "queueNum is {}, over 40", queues);
            (self.queues, self.comm_blocks) = (queues as u8, tiling.comm_blocks());
        }
        self.compute_only = tiling.debug_mode() == 1;
        advise!(observer, !self.compute_only, BadTiling, "debugMode 1 turns communication off");
        Ok(())
    }

    /// `place` is an offset for `SetCcTilingV2`, and an address for `SetCcTiling`.
    pub(super) fn select(
        &mut self,
        memory: &mut impl Memory,
        observer: &mut impl Observer,
        place: u64,
        v2: bool,
    ) -> Outcome {
        require!(!v2 || self.is_v2(), MixedInitApi, "SetCcTilingV2 follows the deprecated Init");
        require!(v2 || !self.is_v2(), MixedInitApi, "the deprecated SetCcTiling follows InitV2");
        require!(self.version != version::NO_TILING, MixedInitApi, "SetCcTiling follows an Init without a tiling");
        require!(v2 || place != 0, BadInit, "the cc tiling is null");
        let offset = if v2 { place } else { place.wrapping_sub(self.tiling) };
        let init: [u8; INIT_BYTES] = memory.array(self.tiling);
        // This also keeps a wild offset from being followed.
        if !InitTiling(&init).offsets().any(|listed| i64::from(listed as i32) == offset as i64) {
            let unlisted =
                "the Mc2InitTiling lists no Mc2CcTiling at offset {signed}: GetTiling did not fill one there";
            self.tolerate(observer, violation!(BadTiling, unlisted, offset))?;
        }
        let address = self.tiling.wrapping_add(offset);
        let head: [u8; cc::GROUP_NAME] = memory.array(address);
        let skips = head.u8_at(cc::SKIP_LOCAL_COPY) != 0 || head.u8_at(cc::SKIP_WINDOW_COPY) != 0;
        let ignored = skips && !self.supports(Capabilities::SKIP_FLAGS);
        advise!(observer, !ignored, UnsupportedCall, "{platform} ignores the tiling's skip settings", self.platform);
        if let Some(selected) = self.selected.get_mut(index_of(memory.u32(at(address, cc::OP)))) {
            *selected = Selected {
                offset: offset as i32,
                reduce: memory.u32(at(address, cc::REDUCE)),
                src_type: head.u8_at(cc::SRC_TYPE),
                dst_type: head.u8_at(cc::DST_TYPE),
                step_size: head.u8_at(cc::STEP_SIZE),
            };
        }
        Ok(())
    }

    /// The tiling for a Prepare call; `None` where the object works without tilings.
    pub(super) fn selected_for(&self, observer: &mut impl Observer, op: Op) -> Outcome<Option<Selected>> {
        let selected = self.selected.get(index_of(op.raw())).copied().filter(|selected| selected.offset != 0);
        if selected.is_none() && self.version != version::NO_TILING {
            let missing = violation!(MissingCcTiling, "{op} is prepared, and no Mc2CcTiling is selected for it", op);
            if self.is_worker() {
                return Err(missing.into());
            }
            observer.warn(missing.as_warning());
        }
        Ok(selected)
    }

    const fn is_v2(&self) -> bool {
        self.version >= version::OFFSET
    }
}
