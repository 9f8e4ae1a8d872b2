//! A communicator's context: written for a simulated rank, and read by clients and servers. Not part of the stable
//! interface.

use core::ops::Range;

use crate::{
    Memory, Platform, ServerType, Span,
    bytes::Bytes,
    layout::{
        self, AREA_ALIGN, at,
        context::{A2_ARRAY_RANKS, a2, a3, aicpu_950, ccu, peer, peer_link, region, verbs},
    },
    memory::Words,
};

/// Where [`write`] puts A3's `remoteRes` array, which `rWinStart` names.
pub const PEER_LINKS_AT: u32 = 256;
/// Where `rWinStart` ends. Up to here, all CANN releases agree on A3's context.
pub const A3_COMMON_BYTES: u32 = a3::PEERS_AT as u32 + 4;
const AICPU_950_AT: usize = ccu::BYTES.next_multiple_of(512);
/// Operators append fields to A2's context, and must find them zero.
const VERBS_AT: usize = a2::BYTES.next_multiple_of(512);

/// The room that [`write`] needs for up to 32 ranks on A2, 256 on A3, and any group on 950.
pub const BYTES: u64 = 12800;
/// The room for any server's message area, and for a table for every AlltoAllV round that CCU can be sent. Most of
/// it is never touched. It must start zeroed, as must the two CCU regions.
pub const WORKSPACE_BYTES: u64 =
    (layout::ccu::TABLES + layout::MAX_TASKS * 255 * layout::ccu::TABLE_BYTES).next_multiple_of(4096) as u64;
/// The room for CCU's argument words.
pub const XN_BYTES: u64 = layout::ccu::XN_BYTES as u64;
/// The room for CCU's flags.
pub const CKE_BYTES: u64 = layout::ccu::CKE_BYTES as u64;

static_assertions::const_assert!(BYTES as usize >= AICPU_950_AT + aicpu_950::BYTES);
static_assertions::const_assert!(WORKSPACE_BYTES as usize >= layout::aicpu::area::BYTES);

/// The room that [`write_with`] needs.
pub fn bytes(platform: Platform, ranks: u32, peer_links: &[u32]) -> u64 {
    let end = match platform {
        Platform::A2 if ranks > A2_ARRAY_RANKS => VERBS_AT + ranks as usize * verbs::BYTES,
        Platform::A3 => peers_at(ranks, peer_links) + ranks as usize * peer::BYTES,
        _ => 0,
    };
    BYTES.max(end.next_multiple_of(512) as u64)
}

/// A3's records of peers lie behind all links to them.
fn peers_at(ranks: u32, peer_links: &[u32]) -> usize {
    let last = peer_links.iter().copied().max().unwrap_or(PEER_LINKS_AT) as usize;
    last + ranks.max(256) as usize * peer_link::BYTES
}

/// The bytes of A3's context that a `remoteRes` array at this offset takes.
pub const fn links(ranks: u32, offset: u32) -> Range<u64> {
    offset as u64..offset as u64 + ranks as u64 * peer_link::BYTES as u64
}

/// Whether `remoteRes` arrays at both offsets can stand in one context. Only every other word of one is used.
pub const fn links_fit(ranks: u32, a: u32, b: u32) -> bool {
    let distance = a.abs_diff(b) as usize;
    distance == 0 || !distance.is_multiple_of(peer_link::BYTES) || distance >= ranks as usize * peer_link::BYTES
}

/// The windows of one rank in one group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Windows {
    /// The In window. The 950 has only this one.
    pub input: u64,
    /// The Out window.
    pub output: u64,
    /// A3's extra window, in which operators keep their flags.
    pub extra: u64,
}

/// One rank's view of one group.
#[derive(Clone, Copy, Debug)]
pub struct ContextSpec<'a> {
    /// The chip.
    pub platform: Platform,
    /// The own rank.
    pub rank: u32,
    /// The windows of every rank.
    pub windows: &'a [Windows],
    /// The size of each In and Out window.
    pub window_bytes: u64,
    /// The size of each extra window.
    pub extra_bytes: u64,
    /// The message area.
    pub workspace: Span,
    /// CCU's argument words.
    pub xn: u64,
    /// CCU's flags.
    pub cke: u64,
}

/// Fills the zeroed [`bytes`] at `address`.
pub fn write(memory: &mut impl Memory, address: u64, spec: &ContextSpec<'_>) {
    write_with(memory, address, spec, spec.windows.iter().copied(), &[PEER_LINKS_AT]);
}

/// As [`write`], with `windows` in place of the spec's, and A3's `remoteRes` at each offset of `peer_links`: every
/// CANN release has it somewhere else.
pub fn write_with(
    memory: &mut impl Memory,
    address: u64,
    spec: &ContextSpec<'_>,
    windows: impl ExactSizeIterator<Item = Windows> + Clone,
    peer_links: &[u32],
) {
    let field = |offset| at(address, offset);
    let ranks = windows.len().min(spec.platform.max_ranks() as usize) as u32;
    let own = windows.clone().nth(spec.rank as usize).unwrap_or_default();
    let windows = (0..ranks).zip(windows);
    memory.set_words(field(a2::WORKSPACE), &[spec.workspace.address, spec.workspace.bytes]);
    memory.set_u32(field(a2::RANK), spec.rank);
    memory.set_u32(field(a2::RANKS), ranks);
    memory.set_u64(field(a2::WINDOW_BYTES), spec.window_bytes);
    match spec.platform {
        Platform::A2 if ranks > A2_ARRAY_RANKS => {
            memory.write(field(a2::MULTI_FLAG), &[1]);
            memory.set_u64(field(a2::VERBS), field(VERBS_AT));
            for (rank, Windows { input, output, .. }) in windows {
                let record = field(VERBS_AT + rank as usize * verbs::BYTES);
                for (place, window) in [
                    (verbs::REMOTE_IN, input),
                    (verbs::REMOTE_OUT, output),
                    (verbs::LOCAL_IN, own.input),
                    (verbs::LOCAL_OUT, own.output),
                ] {
                    memory.set_words(at(record, place + region::SIZE), &[spec.window_bytes, window]);
                }
            }
        }
        Platform::A2 => windows.for_each(|(rank, windows)| {
            memory.set_entry(field(a2::WINDOWS_IN), rank, windows.input);
            memory.set_entry(field(a2::WINDOWS_OUT), rank, windows.output);
        }),
        Platform::A3 => {
            memory.set_words(field(a3::WINDOW_IN), &[own.input, own.output]);
            memory.set_words(field(a3::EXTRA_BYTES), &[spec.extra_bytes, own.extra]);
            memory.set_u32(field(a3::PEERS_AT), peer_links.first().copied().unwrap_or_default());
            for (rank, windows) in windows {
                let record = field(peers_at(ranks, peer_links) + rank as usize * peer::BYTES);
                for &links in peer_links {
                    let link = links as usize + rank as usize * peer_link::BYTES;
                    memory.set_u64(field(link + peer_link::DEVICE), record);
                }
                memory.set_u32(at(record, peer::RANK), rank);
                memory.set_u32(at(record, peer::WORLD_RANK), rank);
                memory.set_words(at(record, peer::WINDOW_IN), &[windows.input, windows.output, windows.extra]);
            }
        }
        Platform::Ascend950 => {
            windows.for_each(|(rank, windows)| memory.set_entry(field(ccu::WINDOWS_IN), rank, windows.input));
            memory.set_u64(field(ccu::WINDOWS_OUT), own.input);
            memory.set_words(field(ccu::XN), &[spec.xn, spec.cke]);
            let header = [spec.workspace.address, spec.workspace.bytes, spec.rank.into(), ranks.into()];
            memory.set_words(field(AICPU_950_AT + aicpu_950::WORKSPACE), &header);
        }
    }
}

/// The address to give a client or server of this type, for a context that [`write`] filled at `address`.
///
/// The 950's two servers have different contexts, and only the kernel's code says which it wants. So `write` stores
/// both, one behind the other.
pub const fn for_server(platform: Platform, server: ServerType, address: u64) -> u64 {
    if is_decoupled(platform, server) { at(address, AICPU_950_AT) } else { address }
}

/// Whether the context is an `OpResCtx`.
pub(crate) const fn is_decoupled(platform: Platform, server: ServerType) -> bool {
    matches!((platform, server), (Platform::Ascend950, ServerType::Aicpu))
}

/// What every context says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Context {
    pub(crate) address: u64,
    pub(crate) area: u64,
    pub(crate) xn: u64,
    pub(crate) cke: u64,
    pub(crate) rank: u32,
    pub(crate) ranks: u32,
}

impl Context {
    pub(crate) fn read(memory: &mut impl Memory, platform: Platform, server: ServerType, address: u64) -> Self {
        let header: [u8; aicpu_950::ALGORITHMS] = memory.array(address);
        let (workspace, rank, ranks) = match is_decoupled(platform, server) {
            true => (aicpu_950::WORKSPACE, aicpu_950::RANK, aicpu_950::RANKS),
            false => (a2::WORKSPACE, a2::RANK, a2::RANKS),
        };
        let mut region = |field| if server == ServerType::Ccu { memory.u64(at(address, field)) } else { 0 };
        Self {
            address,
            area: header.u64_at(workspace).wrapping_add(AREA_ALIGN - 1) & !(AREA_ALIGN - 1),
            xn: region(ccu::XN),
            cke: region(ccu::CKE),
            rank: header.u32_at(rank),
            ranks: header.u32_at(ranks),
        }
    }

    pub(crate) const fn is_plausible(&self, platform: Platform) -> bool {
        self.area != 0 && self.rank < self.ranks && self.ranks <= platform.max_ranks()
    }

    pub(crate) const fn messages(&self) -> layout::aicpu::Area {
        layout::aicpu::Area(self.area)
    }

    pub(crate) const fn ring(&self) -> layout::ccu::Ring {
        layout::ccu::Ring { area: self.area, xn: self.xn, cke: self.cke }
    }

    /// Not for an `OpResCtx`, which has no windows.
    pub(crate) fn window_bytes(&self, memory: &mut impl Memory) -> u64 {
        memory.u64(at(self.address, a2::WINDOW_BYTES))
    }

    /// The In or Out window of `rank`, which must be in the group, on A2 or A3.
    pub(crate) fn window(&self, memory: &mut impl Memory, platform: Platform, rank: u32, output: bool) -> u64 {
        let field = |offset| at(self.address, offset);
        let side = |input, other| if output { other } else { input };
        let own = rank == self.rank;
        if platform == Platform::A2 {
            if memory.u8(field(a2::MULTI_FLAG)) == 0 {
                return memory.entry(field(side(a2::WINDOWS_IN, a2::WINDOWS_OUT)), rank);
            }
            let record = at(memory.u64(field(a2::VERBS)), rank as usize * verbs::BYTES);
            let window =
                if own { side(verbs::LOCAL_IN, verbs::LOCAL_OUT) } else { side(verbs::REMOTE_IN, verbs::REMOTE_OUT) };
            return memory.u64(at(record, window + region::ADDRESS));
        }
        if own {
            return memory.u64(field(side(a3::WINDOW_IN, a3::WINDOW_OUT)));
        }
        let links = field(memory.u32(field(a3::PEERS_AT)) as usize);
        match memory.u64(at(links, rank as usize * peer_link::BYTES + peer_link::DEVICE)) {
            0 => 0,
            record => memory.u64(at(record, side(peer::WINDOW_IN, peer::WINDOW_OUT))),
        }
    }
}
