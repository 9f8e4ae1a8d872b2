//! The host function: its start, its `Rank` and its tilings.

use std::convert::Infallible;

use hccl_sched_core::Rule;
use hccl_sched_core::tiling::TilingConfig;
use hccl_sched_sim::guest::Request;
use rustc_hash::FxHashMap;

use super::actor::Caller;
use super::groups::{self, Groups};
use super::launch::{self, Launches};
use super::operator;
use super::remote::{self, Remote};
use crate::abi::{Arguments, ConfigCall, HostCall, Service};
use crate::config::{self, Memory};
use crate::fault::{Judged, intact, refused};

/// The size of `Mc2CcTilingConfig::state_`.
const _: () = assert!(size_of::<TilingConfig>() <= 48 * 8);

/// What the host functions of one execution have set up.
#[derive(Default)]
pub(super) struct Hosts {
    pub(super) launches: FxHashMap<u32, Launches>,
    pub(super) groups: Groups,
    /// By rank, if the host function runs in Python.
    pub(super) remotes: FxHashMap<u32, Remote>,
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
    }
    caller.call(program.host_function, 0, 0, 0);
    launch::finish(caller);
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
        super::block_locals::adopt(caller, image);
    }
    initialising.set(0);
    // Executions differ in which images they construct here, and must not differ in when they tick.
    program.link.refuel();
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
    let &[a, b, c, d, e, f, ..] = arguments;
    match service {
        Service::Alloc => Ok(caller.ask(Request::Alloc { name: &caller.text(a, b), bytes: c })),
        Service::Tiling => {
            if b > 0 && caller.program().is_device(a) {
                super::access::load(caller, a, b, crate::abi::Access::Bulk, 1)?;
            }
            Ok(groups::tiling(caller, caller.bytes(a, b)))
        }
        Service::Launch => launch::function(caller, arguments).map(|()| 0),
        Service::Barrier => Ok(caller.ask(Request::Barrier)),
        _ => match intact(HostCall::from_raw(a))? {
            HostCall::Group => {
                let members: Vec<_> = (0..e).map(|index| caller.read(d + 4 * index)).collect();
                groups::declare(caller, &caller.text(b, c), members).map(|()| 0)
            }
            HostCall::NewTensor => operator::allocate(caller, &caller.text(b, c), d),
            HostCall::Run => operator::run(caller, &caller.text(b, c), [d, e, f]).map(|()| 0),
            HostCall::NextStep => remote::next_step(caller),
            HostCall::TakeStep => remote::take_step(caller),
            HostCall::Join => {
                launch::join(caller);
                Ok(0)
            }
            HostCall::NamedWindow => {
                groups::communicator(caller, &caller.text(b, c), 0).map(|number| caller.ask(Request::Window(number)))
            }
        },
    }
}

/// A method of `Mc2CcTilingConfig`, whose object holds the core's builder.
pub(super) fn configure(mut caller: Caller, arguments: &Arguments) -> Judged<u64> {
    let (&[call, state, a, b, ..], platform) = (arguments, caller.me().platform);
    let call = intact(ConfigCall::from_raw(call))?;
    let Ok(mut config) = match call {
        ConfigCall::NewConfig => config::new(platform, &mut caller, arguments),
        _ => Ok(caller.read(state)),
    };
    if [ConfigCall::WriteInit, ConfigCall::WriteCc].contains(&call)
        && [a, b].iter().any(|&at| caller.program().is_device(at))
    {
        return refused!("fill a tiling in the host's own memory, and copy it to the device with Tiling");
    }
    let Ok(result) = config::apply(&mut config, call, &mut caller, arguments);
    if call == ConfigCall::SetStepSize && result.is_err() && a != 0 {
        caller.report(Rule::UnsupportedCall, &format!("SetStepSize is refused on {platform}: only A3 has steps"));
    }
    caller.write(state, config);
    Ok(result.is_err().into())
}

impl Memory for Caller<'_> {
    type Error = Infallible;

    fn read(&mut self, address: u64, bytes: u64) -> Result<Vec<u8>, Infallible> {
        Ok(self.bytes(address, bytes).into())
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Infallible> {
        self.copy(address, bytes.as_ptr() as u64, bytes.len() as u64);
        Ok(())
    }
}
