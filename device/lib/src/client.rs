//! One core's `Hccl<>` object.

use core::mem::MaybeUninit;

use hccl_sched_core::{Client, CoreId, Poll};

use crate::{
    HcclSchedCall, HcclSchedFinding, HcclSchedMemory,
    abi::{self, HcclSchedStatus, HcclSchedTarget, Storage},
    finding::Report,
    memory::Volatile,
};

/// As `polls`: wait for as long as it takes.
pub const HCCL_SCHED_FOREVER: u32 = 0xFFFF_FFFF;

/// The state of one core, for one communicator and launch.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct HcclSchedClient {
    opaque: [MaybeUninit<u64>; 128],
}

impl Storage for HcclSchedClient {
    type Value = Client;
    const TAG: u64 = u64::from_le_bytes(*b"hcclcore");
}

impl Default for HcclSchedClient {
    fn default() -> Self {
        Self { opaque: [MaybeUninit::new(0); 128] }
    }
}

/// Makes the object of the vector core `block`, or of the cube core if `cube`. Its first call is `HCCL_SCHED_INIT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hccl_sched_client_new(
    client: *mut HcclSchedClient,
    target: *const HcclSchedTarget,
    cube: bool,
    block: u32,
) -> HcclSchedStatus {
    abi::status(|| {
        // SAFETY: the crate's contract.
        let (platform, server, revision, config) = unsafe { abi::input(target) }?.parse()?;
        let (cores, core): (_, fn(u16) -> _) =
            if cube { (platform.aic_cores(), CoreId::aic) } else { (platform.aiv_cores(), CoreId::aiv) };
        let core = abi::known((block < cores).then(|| core(block as u16)))?;
        // SAFETY: the crate's contract.
        unsafe { Storage::fill(client, Client::new(platform, server, revision, core, config)) }
    })
}

/// Makes a call. If it must wait, it looks `polls` more times and then returns `HCCL_SCHED_STATUS_PENDING`.
///
/// `result` gets what the vendor's call returns, and -1 after an error. It and `finding` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hccl_sched_client_call(
    client: *mut HcclSchedClient,
    memory: *const HcclSchedMemory,
    call: *const HcclSchedCall,
    polls: u32,
    result: *mut i64,
    finding: *mut HcclSchedFinding,
) -> HcclSchedStatus {
    // SAFETY: passes the contract on.
    unsafe { make::<true, true>(client, memory, call, polls, result, finding) }
}

/// As `hccl_sched_client_call`, in less code: only for AICPU, and without warnings or the rules on a task's types,
/// strides and sizes. It is for calls that `hccl_sched_validate` has passed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hccl_sched_client_call_aicpu(
    client: *mut HcclSchedClient,
    memory: *const HcclSchedMemory,
    call: *const HcclSchedCall,
    polls: u32,
    result: *mut i64,
    finding: *mut HcclSchedFinding,
) -> HcclSchedStatus {
    // SAFETY: passes the contract on.
    unsafe { make::<true, false>(client, memory, call, polls, result, finding) }
}

/// As `hccl_sched_client_call_aicpu`, for CCU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hccl_sched_client_call_ccu(
    client: *mut HcclSchedClient,
    memory: *const HcclSchedMemory,
    call: *const HcclSchedCall,
    polls: u32,
    result: *mut i64,
    finding: *mut HcclSchedFinding,
) -> HcclSchedStatus {
    // SAFETY: passes the contract on.
    unsafe { make::<false, true>(client, memory, call, polls, result, finding) }
}

unsafe fn make<const AICPU: bool, const CCU: bool>(
    client: *mut HcclSchedClient,
    memory: *const HcclSchedMemory,
    call: *const HcclSchedCall,
    mut polls: u32,
    result: *mut i64,
    finding: *mut HcclSchedFinding,
) -> HcclSchedStatus {
    abi::status(|| {
        // SAFETY: the crate's contract.
        let (result, mut report) =
            unsafe { (abi::optional(result)?.map(|result| result.write(-1)), Report::new(finding)?) };
        // SAFETY: the crate's contract.
        let (mut memory, call) = unsafe { (Volatile::new(memory)?, abi::input(call)?.parse()?) };
        let run = |client: &mut Client| loop {
            let outcome = match AICPU && CCU {
                true => client.call(&mut memory, &mut report, &call),
                false => client.call_with::<AICPU, CCU>(&mut memory, &mut (), &call),
            };
            memory.check()?;
            match outcome {
                Ok(Poll::Ready(value)) => return Ok(value),
                Ok(Poll::Pending(_)) if polls == 0 => return Err(HcclSchedStatus::Pending),
                Ok(Poll::Pending(_)) => polls -= u32::from(polls != HCCL_SCHED_FOREVER),
                Err(violation) => return Err(report.fail(&violation)),
            }
            core::hint::spin_loop();
        };
        // SAFETY: the crate's contract.
        let value = unsafe { Storage::with(client, run) }?;
        result.into_iter().for_each(|result| *result = value);
        Ok(())
    })
}
