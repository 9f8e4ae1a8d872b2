//! The host's view of an operator's tiling struct: its cc tilings, sorted into communicators.

use heapless::Vec;

use super::{CC_BYTES, CcTiling, INIT_BYTES, InitTiling, MAX_CC_TILINGS, TEXT_BYTES, VERSION};
use crate::{
    Capabilities, Op, Platform, ServerType, Violation,
    bytes::Bytes,
    layout::{
        aicpu::MAX_QUEUES,
        tiling::{OLD_SERVER_AT, cc, init, old_cc, old_server},
    },
    rule::{require, violation},
};

const PAIRWISE: &[u8] = b"AlltoAll=level0:fullmesh;level1:pairwise";
const MAX_OLD_TILINGS: u32 = 3;

/// What a server needs of one cc tiling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Entry {
    pub(crate) offset: u32,
    pub(crate) op: u32,
    pub(crate) reduce: u32,
    pub(crate) group: u8,
    pub(crate) src_type: u8,
    pub(crate) dst_type: u8,
    pub(crate) step_size: u8,
    pub(crate) skip_local_copy: u8,
    pub(crate) skip_window_copy: u8,
    pub(crate) engine: u8,
    /// The op that `algConfig` names, where the platform reads it.
    pub(crate) algorithm: Option<Op>,
}

/// What a launch tells its servers. Each distinct group name is a communicator, numbered by first appearance.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TilingSet {
    pub(crate) entries: Vec<Entry, MAX_CC_TILINGS>,
    groups: u8,
    /// False for the deprecated formats, whose messages name no tiling.
    pub(crate) current: bool,
    pub(crate) debug_mode: u8,
    pub(crate) queues_per_core: u8,
    pub(crate) queues: u8,
}

impl TilingSet {
    /// Reads a tiling struct. One that starts with no known version number has no communicators.
    ///
    /// A struct of the operator's own may start with such a number by chance, so an error matters only once the
    /// kernel initialises an `Hccl` object.
    pub fn parse(bytes: &[u8], platform: Platform) -> Result<Self, Violation> {
        let mut set = Self::default();
        let count = bytes.u32_at(init::COUNT);
        match bytes.u32_at(init::VERSION) {
            VERSION => {
                let header: Option<&[u8; INIT_BYTES]> = bytes.first_chunk();
                let Some(header) = header.map(InitTiling) else {
                    return Err(violation!(BadTiling, "{} bytes cannot hold an Mc2InitTiling", bytes.len()));
                };
                require!(count as usize <= MAX_CC_TILINGS, BadTiling, "{} Mc2CcTiling are listed, over 8", count);
                (set.current, set.debug_mode) = (true, header.debug_mode());
                set.read_queues(header, platform)?;
                header.offsets().try_for_each(|offset| set.add(bytes, offset, platform))?;
            }
            2 => {
                require!(count <= MAX_OLD_TILINGS, BadTiling, "a version 2 tiling lists {} tasks, over 3", count);
                set.debug_mode = bytes.u8_at(OLD_SERVER_AT + old_server::DEBUG_MODE);
                let offset = |index| (OLD_SERVER_AT + old_server::BYTES + index as usize * old_cc::BYTES) as u32;
                (0..count).try_for_each(|index| set.add(bytes, offset(index), platform))?;
            }
            1 => {
                require!(platform != Platform::A3, BadTiling, "A3 does not take a version 1 tiling");
                set.groups = 1;
            }
            _ => {}
        }
        Ok(set)
    }

    /// The number of communicators, each of which has a server.
    pub const fn groups(&self) -> usize {
        self.groups as usize
    }

    /// The name of a communicator, in the `bytes` that this was parsed from.
    #[doc(hidden)]
    pub fn group_name<'a>(&self, bytes: &'a [u8], group: u8) -> Option<&'a [u8]> {
        let entry = self.entries.iter().find(|entry| entry.group == group)?;
        let field = bytes.get(entry.offset as usize + cc::GROUP_NAME..)?.get(..TEXT_BYTES)?;
        field.split(|byte| *byte == 0).next()
    }

    fn read_queues(&mut self, header: InitTiling<'_>, platform: Platform) -> Result<(), Violation> {
        let (each, cores) = (header.queues(), header.comm_blocks());
        if each == 0 || platform == Platform::Ascend950 {
            return Ok(());
        }
        let known = platform.supports(ServerType::Aicpu, Capabilities::MULTI_QUEUE);
        require!(known, UnsupportedCall, "the tiling sets queueNum, which {platform} does not have", platform);
        let all = usize::from(each) * usize::from(cores);
        require!(
            (1..=MAX_QUEUES).contains(&all),
            BadQueue,
            "queueNum {} times commBlockNum {} is not between 1 and 40",
            each,
            cores
        );
        (self.queues_per_core, self.queues) = (each as u8, all as u8);
        Ok(())
    }

    fn add(&mut self, bytes: &[u8], offset: u32, platform: Platform) -> Result<(), Violation> {
        let own = copy_of(bytes, offset);
        let inside = bytes.len().saturating_sub(offset as usize) >= old_cc::BYTES;
        require!(
            inside && (!self.current || offset as usize >= INIT_BYTES),
            BadTiling,
            "the Mc2CcTiling at offset {signed} is not in the tiling struct, behind its Mc2InitTiling",
            offset as i32
        );
        let tiling = CcTiling(&own);
        let filled = !self.current || own.u8_at(cc::VERSION) == 1;
        require!(filled && tiling.op() != 0, BadTiling, "the Mc2CcTiling at offset {} was never filled", offset);

        let named_alike = |entry: &&Entry| CcTiling(&copy_of(bytes, entry.offset)).group_name() == tiling.group_name();
        let group = self.entries.iter().find(named_alike).map_or(self.groups, |entry| entry.group);
        self.groups = self.groups.max(group + 1);
        let entry = Entry {
            offset,
            op: tiling.op(),
            reduce: tiling.reduce(),
            group,
            src_type: tiling.src_type(),
            dst_type: tiling.dst_type(),
            step_size: tiling.step_size(),
            skip_local_copy: tiling.skip_local_copy(),
            skip_window_copy: tiling.skip_window_copy(),
            engine: tiling.comm_engine(),
            algorithm: algorithm(tiling, offset, platform)?,
        };
        // The callers have limited the count.
        let _ = self.entries.push(entry);
        Ok(())
    }
}

fn copy_of(bytes: &[u8], offset: u32) -> [u8; CC_BYTES] {
    let mut tiling = [0; CC_BYTES];
    tiling.put(0, bytes.get(offset as usize..).unwrap_or_default());
    tiling
}

/// Checks `stepSize` and `algConfig`, and returns the op that the latter names.
fn algorithm(tiling: CcTiling<'_>, offset: u32, platform: Platform) -> Result<Option<Op>, Violation> {
    let (text, steps) = (tiling.alg_config(), tiling.step_size() != 0);
    if !platform.supports(ServerType::Aicpu, Capabilities::ALG_CONFIG) {
        require!(!steps, UnsupportedCall, "the tiling sets stepSize, which {platform} does not have", platform);
        return Ok(None);
    }
    require!(
        !steps || tiling.op() != Op::AlltoAllV.raw() || text == PAIRWISE,
        BadStepSize,
        "stepSize needs the algConfig AlltoAll=level0:fullmesh;level1:pairwise"
    );
    let takes_any_topology = |op: &Op| {
        let topology = text.strip_prefix(op.name().as_bytes()).and_then(|rest| rest.strip_prefix(b"=level0:"));
        matches!(topology, Some(b"doublering" | b"ring" | b"fullmesh"))
    };
    let op = match text {
        PAIRWISE => Some(Op::AlltoAll),
        b"BatchWrite=level0:fullmesh" => Some(Op::BatchWrite),
        _ => [Op::AllReduce, Op::AllGather, Op::ReduceScatter].into_iter().find(takes_any_topology),
    };
    require!(op.is_some(), BadTiling, "A3 does not know the algConfig of the Mc2CcTiling at offset {}", offset);
    Ok(op)
}
