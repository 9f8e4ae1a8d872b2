//! The values that pass between the headers and the model. `hccl_sched/abi.h` is the other side.

use std::ffi::c_char;

/// Defines enums that count from 0, as their namesakes in the header do.
macro_rules! mirrored {
    ($($name:ident { $($variant:ident)* })*) => {
        $(
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
        Load Fetch Identity Cycle Flush GetValue Copy Vector Pipe Event NewClient Hccl SetContext SetAtomic KernelType
        TilingConfig Print Fail Refuse Heap StaticInit AtExit Update RandomState BadIndex CopyClient
        Store Move SetValue SyncAll SoftSyncAll SetFlag WaitFlag Alloc Tiling Launch Barrier Host Expect Tick
    }
    Identity {
        Rank Ranks Blocks BlockIndex SubBlockIndex SubBlocks TilingKey TilingKeyIs Context Window WindowBytes LocalBytes
    }
    HostCall {
        Group NamedWindow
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
        Reset Carve Place Split InitQueue AllocTensor EnQue DeQue FreeTensor Queued FreeBuffers HasRoom Address
        CurrentPipe SetCurrentPipe
    }
    EventCall {
        SetEvent WaitEvent FetchEvent AllocEvent ReleaseEvent
    }
}

pub(crate) type Arguments = [u64; 12];

/// The basic blocks between two ticks, at most.
pub(crate) const FULL_FUEL: i64 = 1 << 20;

/// What the runtime knows of the running host function or core. `runtime.h` declares all but the last field.
#[repr(C)]
pub(crate) struct Shared {
    pub(crate) fuel: i64,
    pub(crate) stack_start: usize,
    pub(crate) stack_bytes: usize,
    pub(crate) last_block: u64,
    pub(crate) serve: unsafe extern "C" fn(*mut Shared, u32, *const Arguments, usize) -> u64,
    pub(crate) actor: *const (),
}

/// A place in local memory, and the buffer that it lies in. A tensor without a buffer has `end` 0.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Local {
    pub(crate) at: i64,
    pub(crate) begin: u32,
    pub(crate) end: u32,
    pub(crate) position: u32,
    pub(crate) bytes: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Side {
    pub(crate) local: u64,
    pub(crate) device: u64,
    pub(crate) gap: u64,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct DataCopy {
    pub(crate) name: *const c_char,
    pub(crate) to: Side,
    pub(crate) from: Side,
    pub(crate) pieces: u64,
    pub(crate) bytes: u64,
    pub(crate) element_bytes: u64,
    pub(crate) left: u64,
    pub(crate) right: u64,
    pub(crate) padding: u64,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Operand {
    pub(crate) local: u64,
    pub(crate) scalar: u64,
    pub(crate) data_type: u32,
    pub(crate) block_stride: u32,
    pub(crate) repeat_stride: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Walk {
    pub(crate) form: u32,
    pub(crate) count: i64,
    pub(crate) bits: u64,
    pub(crate) repeats: i64,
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
