//! The host function: its start, its `Rank`, its tilings, and the kernels that it launches.

use hccl_sched_core::tiling::{CC_BYTES, INIT_BYTES, TilingConfig};
use hccl_sched_core::{CoreKind, KernelType, Rule, Severity};
use hccl_sched_sim::guest::Request;

use super::actor::Caller;
use crate::abi::{Arguments, ConfigCall, Service};
use crate::fault::{Fault, Judged, intact, refused};
use crate::image::Image;

/// The size of `Mc2CcTilingConfig::state_`.
const _: () = assert!(size_of::<TilingConfig>() <= 48 * 8);
/// What a kernel's parameters may take together.
const MAX_ARGUMENT_BYTES: u64 = 32 << 10;

pub(super) struct Launch {
    /// The kernel as built for an AIC and for an AIV.
    kernels: [u64; 2],
    /// `enter(copy of arguments, kernel)` calls it.
    enter: u64,
    arguments: Vec<u8>,
    /// Whether the kernel's own body names its type.
    declared: bool,
}

pub(super) fn run(caller: Caller) -> Judged<()> {
    let program = caller.program();
    if program.platform.npu_arch() != caller.me().platform.npu_arch() {
        return refused!(
            "the kernel was compiled for {}, but is checked on {}",
            program.platform,
            caller.me().platform
        );
    }
    if !program.constructed.replace(true) {
        program.initialising.set(1);
        while let Some((destructor, object)) = { program.destructors.borrow_mut().pop() } {
            caller.call(destructor, object, 0, 0);
        }
        program.images.iter().for_each(Image::restore_globals);
        program.link.connect();
        program.images.iter().flat_map(Image::constructors).for_each(|constructor| caller.call(constructor, 0, 0, 0));
        program.initialising.set(0);
        program.link.refuel();
    }
    caller.call(program.host_function, 0, 0, 0);
    Ok(())
}

pub(super) fn run_kernel(caller: Caller) -> Judged<()> {
    let kind = caller.core_id()?.kind;
    let launches = caller.program().launches.borrow();
    let Launch { kernels, enter, arguments, .. } = intact(launches.get(&caller.me().rank))?;
    let (enter, data, bytes, kernel) = (*enter, arguments.as_ptr() as u64, arguments.len(), kernels[kind as usize]);
    drop(launches);
    caller.call(enter, data, bytes, kernel);

    let Some((site, rule, message)) = caller.core_in_use().and_then(|core| core.events.unpaired()) else {
        return Ok(());
    };
    if rule == Rule::Deadlock {
        caller.stop(&site, &Fault { rule: Some(rule), message });
    }
    caller.ask_at(&site, Request::Finding { rule, severity: Severity::Warning, message: &message });
    Ok(())
}

/// A kernel type named in a function that the kernel calls was not known at the launch.
pub(super) fn confirm_type(caller: Caller, named: Option<KernelType>) -> Judged<()> {
    let declared = || caller.program().launches.borrow().get(&caller.me().rank).is_some_and(|launch| launch.declared);
    match named {
        Some(named) if named != caller.me().kernel_type && !declared() => {
            refused!("{named} must be declared in the body of the function that is launched")
        }
        _ => Ok(()),
    }
}

/// A static variable is initialised once for all ranks, so its value may not depend on one.
#[inline]
pub(super) fn outside_initialiser(caller: Caller) -> Judged<()> {
    match caller.program().initialising.get() {
        0 => Ok(()),
        _ => refused!("a static variable is initialised from one rank's state, but all ranks would share it"),
    }
}

pub(super) fn serve(caller: Caller, service: Service, arguments: &Arguments) -> Judged<u64> {
    if caller.me().core.is_some() {
        return refused!("only the host function can use its Rank");
    }
    outside_initialiser(caller)?;
    let &[a, b, c, ..] = arguments;
    Ok(match service {
        Service::Alloc => caller.ask(Request::Alloc { name: &caller.text(a, b), bytes: c }),
        Service::Tiling => caller.ask(Request::Tiling(caller.bytes(a, b))),
        Service::Launch => caller.ask(launch(caller, arguments)?),
        _ => caller.ask(Request::Barrier),
    })
}

fn launch(
    caller: Caller,
    &[kernel, enter, data, bytes, blocks, tiling_key, ..]: &Arguments,
) -> Judged<Request<'static>> {
    let program = caller.program();
    let [for_aic, for_aiv] = [CoreKind::Aic, CoreKind::Aiv].map(|kind| program.image_for(kind));
    let Some(function) = for_aiv.symbols.at(kernel.wrapping_sub(for_aiv.base)) else {
        return refused!("Launch needs a kernel function that is defined in the checked files");
    };
    if bytes > MAX_ARGUMENT_BYTES {
        return refused!("a kernel's parameters pass the limit of {} KiB", MAX_ARGUMENT_BYTES >> 10);
    }
    let twin = for_aic.twin_of(for_aiv, kernel);
    let declared = for_aiv.kernel_type(kernel, tiling_key).or_else(|| for_aic.kernel_type(twin?, tiling_key));
    let kernel_type = declared.unwrap_or(KernelType::MixAic12);
    if twin.is_none() && kernel_type.cores(1).0 > 0 {
        return refused!("`{}` runs on AICs too, but is not compiled for them", function.readable());
    }
    let (kernels, arguments) = ([twin.unwrap_or(kernel), kernel], caller.bytes(data, bytes).to_vec());
    program
        .launches
        .borrow_mut()
        .insert(caller.me().rank, Launch { kernels, enter, arguments, declared: declared.is_some() });
    Ok(Request::Launch { kernel: function.range.start as usize, kernel_type, blocks: blocks as u32, tiling_key })
}

/// A method of `Mc2CcTilingConfig`, whose object holds the core's builder.
pub(super) fn configure(caller: Caller, &[call, state, a, b, c, d, e, f, g, h, i, _]: &Arguments) -> Judged<u64> {
    let call = intact(ConfigCall::from_raw(call))?;
    let mut config = match call {
        ConfigCall::NewConfig => {
            TilingConfig::new(caller.me().platform, caller.bytes(a, b), c as u32, caller.bytes(d, e))
                .with_types(f as u32, g as u8, h as u8)
        }
        _ => caller.read(state),
    };
    if [ConfigCall::WriteInit, ConfigCall::WriteCc].contains(&call)
        && [a, b].iter().any(|&at| caller.program().is_device(at))
    {
        return refused!("fill a tiling in the host's own memory, and copy it to the device with Tiling");
    }
    let mut result = Ok(());
    match call {
        ConfigCall::NewConfig => config.set_comm_engine(i as u8),
        ConfigCall::SetOpType => result = config.set_op_type(a as u32),
        ConfigCall::SetGroupName => result = config.set_group_name(caller.bytes(a, b)),
        ConfigCall::SetAlgConfig => result = config.set_alg_config(caller.bytes(a, b)),
        ConfigCall::SetReduceType => result = config.set_reduce_type(a as u32, b as u8, c as u8),
        ConfigCall::SetStepSize => {
            result = config.set_step_size(a as u8);
            if result.is_err() && a != 0 {
                let message = format!("SetStepSize is refused on {}: only A3 has steps", caller.me().platform);
                caller.report(Rule::UnsupportedCall, &message);
            }
        }
        ConfigCall::SetSkipLocalRankCopy => result = config.set_skip_local_rank_copy(a as u8),
        ConfigCall::SetSkipBufferWindowCopy => result = config.set_skip_buffer_window_copy(a as u8),
        ConfigCall::SetDebugMode => result = config.set_debug_mode(a as u8),
        ConfigCall::SetQueueNum => config.set_queue_num(a as u16),
        ConfigCall::SetCommBlockNum => config.set_comm_block_num(a as u16),
        ConfigCall::SetCommEngine => config.set_comm_engine(a as u8),
        ConfigCall::WriteInit => {
            let mut init = caller.read(a);
            result = config.write_init(&mut init);
            caller.write(a, init);
        }
        ConfigCall::WriteCc => {
            let (mut init, mut cc) =
                (if a == 0 { [0; INIT_BYTES] } else { caller.read(a) }, caller.read::<[u8; CC_BYTES]>(b));
            result = config.write_cc(&mut init, &mut cc, b.wrapping_sub(a) as u32);
            caller.write(b, cc);
            if a != 0 {
                caller.write(a, init);
            }
        }
    }
    caller.write(state, config);
    Ok(result.is_err().into())
}
