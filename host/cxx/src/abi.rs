//! The values that pass between the headers and the model. `hccl_sched/abi.h` is the other side.

use zerocopy::FromBytes;

/// Defines enums that count from 0, as their namesakes in the header do.
macro_rules! mirrored {
    ($($name:ident { $($variant:ident)* })*) => {
        $(
            #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
            #[allow(clippy::enum_variant_names, reason = "the names are the header's")]
            pub(crate) enum $name { $($variant,)* }

            impl $name {
                pub(crate) fn from_raw(raw: u64) -> Option<Self> {
                    [$(Self::$variant),*].get(raw as usize).copied()
                }
            }
        )*

        #[cfg(test)]
        const MIRRORED: &[(&str, &[&str])] = &[$((stringify!($name), &[$(stringify!($variant)),*]),)*];
    };
}

mirrored! {
    Service {
        Load Fetch Identity Cycle Flush GetValue Lend Convert Call Pipe Event NewClient Hccl SetContext KernelType
        TilingConfig Print Fail Refuse Heap StaticInit AtExit Update RandomState BadIndex Placement CopyClient
        Store Move SetValue Claim SyncAll SoftSyncAll SetFlag WaitFlag Alloc Tiling Launch Barrier Host Expect Tick
        Matmul
    }
    Identity {
        Rank Ranks Blocks BlockIndex SubBlockIndex SubBlocks TilingKey TilingKeyIs Context Window WindowBytes
    }
    HostCall {
        Group NamedWindow NewTensor Run NextStep TakeStep Join
    }
    Access {
        Plain Volatile Bulk
    }
    HcclCall {
        InitV2 SetCcTilingV2 Init SetCcTiling AllReduce AllGather ReduceScatter AlltoAll AlltoAllV AlltoAllvWrite
        BatchWrite Commit Wait Query Iterate InterHcclGroupSync QueueBarrier Finalize GetRankId GetRankDim GetQueueNum
        GetWindowsInAddr GetWindowsOutAddr
    }
    ConfigCall {
        NewConfig SetOpType SetGroupName SetAlgConfig SetReduceType SetStepSize SetSkipLocalRankCopy
        SetSkipBufferWindowCopy SetDebugMode SetQueueNum SetCommBlockNum SetCommEngine WriteInit WriteCc
    }
    PipeCall {
        InitPipe Reset Destroy DestroyWithoutPipeAll Destruct ResetPool Carve Place Split Stack InitQueue AllocTensor EnQue
        DeQue FreeTensor FreeAllEvent Queued FreeBuffers HasRoom Address CurrentPipe
    }
    MatmulCall {
        Construct InitMatmul SetOrgShape SetTail SetTensor SetBias SetScale SetWorkspace IterateOnce IterateAll GetTensorC TakeSlot
        WaitIterateAll End Register Serve Quit Lacks Mmad Fixpipe
    }
    EventCall {
        SetEvent WaitEvent FetchEvent AllocEvent ReleaseEvent PipeBarrier DataSync Lock Unlock AllocMutex ReleaseMutex
    }
    Type {
        Int8 Int16 Int32 Half Float Int64 Uint64 Uint8 Uint16 Uint32 Double Bfloat16 Int4 Bit Hifloat8 E4M3 E5M2 E8M0
        E2M1 E1M2 Opaque
    }
    Form {
        Count StoredCount Leading Bits StoredMask
    }
    Operand {
        Tensor Scalar Single Device
    }
}

pub(crate) type Arguments = [u64; 12];

/// The basic blocks between two ticks, at most.
pub(crate) const FULL_FUEL: i64 = 1 << 20;

/// What the runtime knows of the running host function or core. `runtime.h` declares all but the last field.
#[repr(C)]
pub(crate) struct Shared {
    pub(crate) fuel: i64,
    pub(crate) wipes: u64,
    pub(crate) stack_start: usize,
    pub(crate) stack_bytes: usize,
    pub(crate) last_block: u64,
    pub(crate) serve: unsafe extern "C" fn(*mut Shared, u32, *const Arguments, usize, usize) -> u64,
    pub(crate) sweeps: [Sweep; SWEEPS],
    pub(crate) actor: *const (),
}

pub(crate) const SWEEPS: usize = 16;

/// A line of a host function that may go on through memory from `next` to `end` without asking.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) struct Sweep {
    /// Twice the return address, plus one for a store.
    pub(crate) line: u64,
    pub(crate) frame: u64,
    pub(crate) next: u64,
    pub(crate) end: u64,
}

impl Sweep {
    /// Where `runtime.h` looks for a line's sweep. A helper's line may serve several arrays.
    pub(crate) fn slot(line: u64, address: u64) -> usize {
        ((line + (address >> 20)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SWEEPS.ilog2())) as usize
    }
}

/// A `TBuffAddr`, which is all that a `LocalTensor` holds.
#[repr(C)]
#[derive(Clone, Copy, Debug, FromBytes)]
pub(crate) struct Local {
    pub(crate) bytes: u32,
    /// An offset in the position's memory, or a pointer into it.
    pub(crate) address: u64,
    /// The buffer that the tensor lies in, or 0.
    pub(crate) handle: u64,
    /// A `TPosition`, or 0 if the tensor has no memory.
    pub(crate) position: u8,
}

#[cfg(test)]
mod tests {
    #[test]
    fn enums_match_the_header() {
        let (_, header) = hccl_sched_ascendc::files().find(|(path, _)| path.ends_with("abi.h")).unwrap();
        for (name, variants) in super::MIRRORED {
            let body = header.split_once(&format!("enum {name} :")).unwrap().1.split_once('}').unwrap().0;
            let theirs: Vec<_> =
                body.lines().filter_map(|line| line.trim().strip_prefix('k')?.strip_suffix(',')).collect();
            assert_eq!(&theirs, variants, "{name}");
        }
    }
}
