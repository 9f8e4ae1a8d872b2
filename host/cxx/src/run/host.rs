//! The host function: its start, its `Rank` and its tilings.

use hccl_sched_core::Rule;
use hccl_sched_core::tiling::{CC_BYTES, INIT_BYTES, TilingConfig};
use hccl_sched_sim::guest::Request;
use rustc_hash::FxHashMap;

use super::actor::Caller;
use super::groups::{self, Groups};
use super::launch::{self, Launch};
use crate::abi::{Arguments, ConfigCall, HostCall, Service};
use crate::fault::{Judged, intact, refused};

/// The size of `Mc2CcTilingConfig::state_`.
const _: () = assert!(size_of::<TilingConfig>() <= 48 * 8);

/// What the host functions of one execution have set up.
#[derive(Default)]
pub(super) struct Hosts {
    /// The latest launch of each rank.
    pub(super) launches: FxHashMap<u32, Launch>,
    pub(super) groups: Groups,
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
    if program.constructed.get() == 0 {
        construct(caller);
        program.link.refuel();
    }
    caller.call(program.host_function, 0, 0, 0);
    Ok(())
}

/// Gives the globals of each image that is new to this execution their first values.
pub(super) fn construct(caller: Caller) {
    let program = caller.program();
    let (done, initialising) = (program.constructed.replace(program.images.iter().count()), &program.initialising);
    initialising.set(1);
    while let Some((destructor, object)) = { program.destructors.borrow_mut().pop_if(|_| done == 0) } {
        caller.call(destructor, object, 0, 0);
    }
    for image in program.images.iter().skip(done) {
        image.restore_globals();
        program.link.connect(image);
        image.constructors().for_each(|constructor| caller.call(constructor, 0, 0, 0));
    }
    initialising.set(0);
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
    let &[a, b, c, d, e, ..] = arguments;
    match service {
        Service::Alloc => Ok(caller.ask(Request::Alloc { name: &caller.text(a, b), bytes: c })),
        Service::Tiling => Ok(groups::tiling(caller, caller.bytes(a, b))),
        Service::Launch => launch::function(caller, arguments).map(|()| 0),
        Service::Barrier => Ok(caller.ask(Request::Barrier)),
        _ => match intact(HostCall::from_raw(a))? {
            HostCall::Group => {
                let members: Vec<_> = (0..e).map(|index| caller.read(d + 4 * index)).collect();
                groups::declare(caller, &caller.text(b, c), members).map(|()| 0)
            }
            HostCall::NamedWindow => {
                groups::communicator(caller, &caller.text(b, c), 0).map(|number| caller.ask(Request::Window(number)))
            }
        },
    }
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
