//! Sends each call from the C++ to the code that serves it.

use hccl_sched_core::{KernelType, Rule};
use hccl_sched_sim::guest::Request;

use super::actor::Caller;
use super::{access, calls, cores, hccl, host, launch, matmul, pipe, placement, sweeps, sync, tensors};
use crate::abi::{Access, Arguments, Identity, Service};
use crate::fault::{Fault, Judged, broken, intact, refused};

#[inline]
pub(super) fn serve(caller: Caller, service: u32, arguments: &Arguments) -> Judged<u64> {
    let service = intact(Service::from_raw(service.into()))?;
    caller.actor.placement.get().map_or(Ok(()), |object| placement::review(caller, object))?;
    let answer = serve_usual(caller, service, arguments)?;
    if let Some(object) = caller.actor.placement.get() {
        let &[to, bytes, moved, ..] = arguments;
        let announced = match service {
            Service::Store | Service::Update => bytes,
            Service::Move => moved,
            _ => 0,
        };
        placement::remember(caller, object, to..to.saturating_add(announced))?;
    }
    Ok(answer)
}

/// The calls that loops make most. The rest have a function of their own, which keeps this frame small.
#[inline]
fn serve_usual(caller: Caller, service: Service, arguments: &Arguments) -> Judged<u64> {
    let &[a, b, c, d, ..] = arguments;
    match service {
        Service::Load | Service::Store => {
            let load = (service == Service::Load).then(|| intact(Access::from_raw(c))).transpose()?;
            if caller.me().core.is_none() && load != Some(Access::Volatile) && access::can_be_swept(caller, a) {
                // It comes first, because the access must follow its own request at once.
                sweeps::follow(caller, a, b, load.is_none());
            }
            load.map_or_else(|| access::store(caller, a, b, c), |load| access::load(caller, a, b, load, d)).map(|()| 0)
        }
        Service::Hccl => hccl::call(caller, arguments),
        Service::Identity => identity(caller, intact(Identity::from_raw(a))?, b),
        service => serve_rest(caller, service, arguments),
    }
}

#[inline(never)]
fn serve_rest(caller: Caller, service: Service, arguments: &Arguments) -> Judged<u64> {
    let (&[a, b, c, ..], program) = (arguments, caller.program());
    let on_core = |request| caller.core_id().map(|_| caller.ask(request));
    match service {
        Service::Fetch | Service::Move => access::transfer(caller, a, b, c).map(u64::from),
        Service::Update => access::update(caller, a, b).map(|()| 0),
        Service::GetValue => tensors::get_value(caller, arguments).map(|()| 0),
        Service::SetValue => tensors::set_value(caller, arguments).map(|()| 0),
        Service::Claim => on_core(Request::Claim { address: a, bytes: b, is_used: c != 0 }),
        Service::Lend => tensors::lend(caller, arguments),
        Service::Convert => tensors::convert(caller, arguments),
        Service::Call => calls::call(caller, arguments),
        Service::Pipe => pipe::serve(caller, arguments),
        Service::Matmul => matmul::serve(caller, arguments),
        Service::Event => sync::event(caller, arguments),
        Service::Cycle => caller.core_id().map(|_| caller.ask(Request::Cycle)),
        Service::Flush if b == 0 && !program.is_device(a) => Ok(0),
        Service::Flush => on_core(Request::Flush((b == 0).then_some(a))),
        Service::SyncAll | Service::SoftSyncAll | Service::SetFlag | Service::WaitFlag => {
            sync::between_cores(caller, service, arguments)
        }
        Service::NewClient => hccl::new_client(caller, arguments),
        Service::CopyClient => hccl::copy_client(caller, a),
        Service::SetContext => {
            let mut contexts = caller.actor.contexts.get();
            *group(&mut contexts, a)? = b;
            caller.actor.contexts.set(contexts);
            Ok(0)
        }
        Service::KernelType => {
            caller.core_id()?;
            let applies = b == 0 || c == caller.me().tiling_key;
            launch::confirm_type(caller, KernelType::from_raw(a as u32).filter(|_| applies)).map(|()| 0)
        }
        Service::TilingConfig => host::configure(caller, arguments),
        Service::Alloc | Service::Tiling | Service::Launch | Service::Barrier | Service::Host => {
            host::serve(caller, service, arguments)
        }
        Service::Expect => {
            caller.report(Rule::ExpectationFailed, &caller.text(a, b));
            Ok(0)
        }
        Service::Print => Ok(caller.ask(Request::Print(&caller.text(a, b)))),
        Service::Refuse => refused!("{}", caller.c_text(a)),
        Service::Fail => {
            let fault =
                Fault { rule: Some(Rule::KernelCrash), message: format!("{} {}", caller.subject(), caller.c_text(a)) };
            // An exception brings its own return addresses, because it passes through frames that keep no chain.
            let thrown = (0..c).filter_map(|index| program.place(caller.read::<u64>(b + 8 * index).wrapping_sub(1)));
            caller.stop(&if c == 0 { caller.site() } else { program.site_of(thrown.map(Some)) }, &fault)
        }
        Service::Heap => {
            if caller.me().core.is_some() {
                cores::before_private(caller);
                // Blocks that started inside the new one have been freed.
                let heap = &mut caller.core()?.heap;
                while let Some((&freed, _)) = heap.range(a..a.saturating_add(b)).next() {
                    heap.remove(&freed);
                }
                heap.insert(a, b);
            }
            Ok(a)
        }
        Service::Placement => placement::begin(caller, a, b).map(|()| 0),
        Service::StaticInit if caller.me().core.is_some() => {
            refused!(
                "a kernel initialises a static variable at run time, so all cores would share the first one's value"
            )
        }
        Service::StaticInit => {
            program.initialising.set(program.initialising.get().saturating_add_signed(if a == 0 { -1 } else { 1 }));
            Ok(0)
        }
        Service::RandomState => Ok(caller.actor.random.as_ptr() as u64),
        Service::BadIndex => {
            broken!(OutOfBounds, "{} indexes an array at {}, outside its bounds", caller.subject(), a as i32)
        }
        Service::AtExit => {
            program.destructors.borrow_mut().push((a, b));
            Ok(0)
        }
        Service::Tick if program.initialising.get() > 0 => Ok(0),
        Service::Tick => Ok(caller.ask(Request::Tick { blocks: a as u32 })),
        Service::Load | Service::Store | Service::Hccl | Service::Identity => intact(None),
    }
}

#[cold]
pub(super) fn stack_overflow(caller: Caller) -> Judged<u64> {
    broken!(KernelCrash, "{} overflows its stack of {} MiB", caller.subject(), caller.me().stack.len() >> 20)
}

fn group<T>(of_each: &mut [T; 2], index: u64) -> Judged<&mut T> {
    match of_each.get_mut(index as usize) {
        Some(value) => Ok(value),
        None => broken!(BadInit, "there is no communicator {index}: a launch has 0 and 1"),
    }
}

fn identity(caller: Caller, what: Identity, index: u64) -> Judged<u64> {
    let me = caller.me();
    Ok(match what {
        Identity::Rank => host::outside_initialiser(caller).map(|()| me.rank.into())?,
        Identity::Ranks => me.ranks.into(),
        Identity::Blocks => me.blocks.into(),
        Identity::BlockIndex => caller.core_id()?.index.into(),
        Identity::SubBlockIndex => me.kernel_type.sub_block(caller.core_id()?).into(),
        Identity::SubBlocks => me.kernel_type.sub_blocks(caller.core_id()?.kind).into(),
        Identity::TilingKey => me.tiling_key,
        Identity::TilingKeyIs => launch::tiling_key_is(caller, index).into(),
        Identity::Context => *group(&mut caller.actor.contexts.get(), index)?,
        Identity::Window => host::outside_initialiser(caller)
            .and_then(|()| group(&mut launch::communicators(caller), index).copied())
            .map(|number| caller.ask(Request::Window(number)))?,
        Identity::WindowBytes => me.window_bytes,
    })
}
