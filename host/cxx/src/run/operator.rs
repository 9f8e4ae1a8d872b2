//! `Rank::Tensor` and `Rank::Run`: what the framework does between a call of an operator and its launch.

use std::cell::Cell;
use std::fmt::Display;

use hccl_sched_sim::guest::{Chore, Request};

use super::actor::Caller;
use super::launch::{self, Order};
use super::{access, groups, host};
use crate::Error;
use crate::abi::Access;
use crate::fault::{Judged, broken, intact, refused};
use crate::operator::{Call, ElementType, SYSTEM_WORKSPACE_BYTES, Tensor, Tiling, Value, World};

const MAX_DIMS: usize = 8;

/// The structs of `hccl_sched/operators.h`.
mod raw {
    #[repr(C)]
    #[derive(Clone, Copy)]
    pub(super) struct List {
        pub(super) start: u64,
        pub(super) count: u64,
    }

    #[repr(C)]
    #[derive(Clone, Copy)]
    pub(super) struct Tensor {
        pub(super) address: u64,
        pub(super) element: u32,
        pub(super) format: u32,
        pub(super) shape: List,
        pub(super) storage_shape: List,
    }

    #[repr(C)]
    #[derive(Clone, Copy)]
    pub(super) struct Argument {
        pub(super) name: List,
        pub(super) tensors: List,
    }

    #[repr(C)]
    #[derive(Clone, Copy)]
    pub(super) struct Attribute {
        pub(super) name: List,
        pub(super) kind: u64,
        pub(super) text: List,
        pub(super) integers: List,
        pub(super) floats: List,
    }

    #[repr(C)]
    #[derive(Clone, Copy)]
    pub(super) struct Tiling {
        pub(super) bytes: List,
        pub(super) key: u64,
        pub(super) blocks: u64,
        pub(super) workspace_bytes: u64,
    }

    #[repr(C)]
    #[derive(Clone, Copy)]
    pub(super) struct Entry {
        pub(super) kernel: u64,
        pub(super) enter: u64,
        pub(super) parameters: u64,
    }
}

fn items<T: Copy>(caller: Caller, list: raw::List) -> Vec<T> {
    (0..list.count).map(|index| caller.read(list.start + index * size_of::<T>() as u64)).collect()
}

fn text(caller: Caller, list: raw::List) -> String {
    caller.text(list.start, list.count).into_owned()
}

fn tensor(caller: Caller, name: &str, raw: raw::Tensor) -> Judged<Tensor> {
    let (shape, storage_shape) = (items(caller, raw.shape), items(caller, raw.storage_shape));
    Ok(Tensor { address: raw.address, ..shaped(name, ElementType(raw.element), raw.format, shape, storage_shape)? })
}

/// A tensor that has no address yet.
pub(super) fn shaped(
    name: &str,
    element: ElementType,
    format: u32,
    shape: Vec<i64>,
    storage_shape: Vec<i64>,
) -> Judged<Tensor> {
    let Some(bits) = element.bits() else {
        return refused!("the tensor `{name}` has the type {element}, which is none of the DT_* that a check supports");
    };
    if shape.len().max(storage_shape.len()) > MAX_DIMS {
        return refused!("the tensor `{name}` has more than {MAX_DIMS} dimensions");
    }
    let size = |shape: &[i64]| shape.iter().try_fold(bits, |bits, &dim| bits.checked_mul(dim.try_into().ok()?));
    let Some(bits) = size(&shape).and(size(&storage_shape)) else {
        return refused!("the tensor `{name}` has the shape {shape:?}, which is negative or too large");
    };
    Ok(Tensor { address: 0, bytes: bits.div_ceil(8), element, format, shape, storage_shape, values: Vec::new() })
}

/// Answers the address for the tensor at `tensor`.
pub(super) fn allocate(caller: Caller, name: &str, at: u64) -> Judged<u64> {
    let bytes = tensor(caller, name, caller.read(at))?.bytes;
    Ok(caller.ask(Request::Alloc { name, bytes }))
}

fn argument(caller: Caller, raw: raw::Argument) -> Judged<(String, Vec<Tensor>)> {
    let name = text(caller, raw.name);
    let given = items::<raw::Tensor>(caller, raw.tensors).into_iter().filter(|tensor| tensor.address != 0);
    let tensors = given.map(|raw| tensor(caller, &name, raw)).collect::<Judged<_>>()?;
    Ok((name, tensors))
}

fn attribute(caller: Caller, raw: raw::Attribute) -> Judged<(String, Value)> {
    let (integers, floats) = (items::<i64>(caller, raw.integers), items::<f64>(caller, raw.floats));
    let value = match raw.kind {
        0 => integers.first().copied().map(Value::Int),
        1 => integers.first().map(|&number| Value::Bool(number != 0)),
        2 => floats.first().copied().map(Value::Float),
        3 => Some(Value::String(text(caller, raw.text))),
        4 => Some(Value::ListInt(integers)),
        _ => Some(Value::ListFloat(floats)),
    };
    Ok((text(caller, raw.name), intact(value)?))
}

/// Does what may compile, or start a process, on the engine's stack and off its clock.
pub(super) fn aside<T>(caller: Caller, work: impl Fn() -> Result<T, Error>) -> Judged<T> {
    let result = Cell::new(None);
    caller.ask(Request::Aside(Chore(&|| result.set(Some(work())))));
    or_refused(intact(result.into_inner())?)
}

fn or_refused<T>(result: Result<T, impl Display>) -> Judged<T> {
    match result {
        Ok(value) => Ok(value),
        Err(reason) => refused!("{reason}"),
    }
}

/// `tensors` and `attributes` point to lists, and `ready` to a tiling unless it is 0.
pub(super) fn run(caller: Caller, name: &str, [tensors, attributes, ready]: [u64; 3]) -> Judged<()> {
    let tensors = items(caller, caller.read(tensors)).into_iter().map(|raw| argument(caller, raw));
    let attributes = items(caller, caller.read(attributes)).into_iter().map(|raw| attribute(caller, raw));
    let (tensors, attributes) = (tensors.collect::<Judged<Vec<_>>>()?, attributes.collect::<Judged<Vec<_>>>()?);
    call(caller, name, &tensors, &attributes, ready)
}

pub(super) fn call(
    caller: Caller,
    name: &str,
    tensors: &[(String, Vec<Tensor>)],
    attributes: &[(String, Value)],
    ready: u64,
) -> Judged<()> {
    let (program, me) = (caller.program(), caller.me());
    let operator = aside(caller, || program.operators.get(name))?;
    let definition = &operator.definition;
    let mut call = or_refused(Call::bind(definition, tensors, attributes))?;

    let tiling = if ready == 0 {
        for (_, tensors) in
            call.tensors.iter_mut().enumerate().filter(|(position, _)| definition.reads_values(*position))
        {
            for tensor in tensors.iter_mut().filter(|tensor| tensor.bytes > 0) {
                access::load(caller, tensor.address, tensor.bytes, Access::Bulk, 1)?;
                tensor.values = caller.bytes(tensor.address, tensor.bytes).into();
            }
        }
        let groups = call.strings().filter_map(|name| Some((name.into(), groups::size(caller, name)?))).collect();
        let world = World { ranks: me.ranks, window_bytes: me.window_bytes, groups };
        match aside(caller, || program.operators.tile(&operator, &call, &world))? {
            Ok(tiling) => tiling,
            Err(log) if log.is_empty() => {
                return broken!(BadTiling, "the tiling function of {name} refuses, and logs nothing");
            }
            Err(log) => {
                let advice = if log.contains("HCCL_BUFFSIZE") { "\n--window-bytes sets HCCL_BUFFSIZE" } else { "" };
                return broken!(BadTiling, "the tiling function of {name} refuses:\n{log}{advice}");
            }
        }
    } else {
        let raw::Tiling { bytes, key, blocks, workspace_bytes } = caller.read(ready);
        Tiling {
            bytes: items(caller, bytes),
            key,
            blocks: blocks.try_into().unwrap_or(u32::MAX),
            schedule_mode: 0,
            workspace_bytes,
            has_own_blocking: false,
        }
    };
    let Tiling { key, blocks, has_own_blocking, .. } = tiling;
    if has_own_blocking {
        caller.ask(Request::OwnBlocking);
    }
    if blocks == 0 {
        return broken!(BadTiling, "the tiling of {name} asks for no blocks");
    }

    let kernel =
        aside(caller, || program.operators.kernel(&operator, (&call, key), program.kernel_type, &program.images))?;
    let kernel = match kernel {
        Ok(kernel) => kernel,
        Err(reason) => return broken!(EmptyLaunch, "{name} has no kernel for the tiling key {key}: {reason}"),
    };
    host::construct(caller);
    let entry: raw::Entry = caller.read(kernel.entry);
    if entry.parameters != call.tensors.len() as u64 + 2 {
        let (parameters, tensors) = (entry.parameters, call.tensors.len());
        return refused!(
            "the kernel of {name} has {parameters} parameters, and gets {tensors} tensors, the workspace and the tiling"
        );
    }

    let mut arguments = Vec::new();
    for (place, tensors) in definition.tensors().zip(&call.tensors) {
        arguments.push(match place.presence {
            crate::Presence::List => describe_list(caller, &place.name, tensors)?,
            _ => tensors.first().map_or(0, |tensor| tensor.address),
        });
    }
    let bytes = tiling.workspace_bytes.saturating_sub(SYSTEM_WORKSPACE_BYTES);
    arguments.push(caller.ask(Request::Alloc { name: "workspace", bytes }));
    arguments.push(caller.ask(Request::Tiling(&tiling.bytes)));
    let groups =
        if definition.groups.is_empty() { groups::names_in(caller, &tiling.bytes) } else { call.groups(definition) };
    let order = Order {
        builds: kernel.builds,
        kernel: entry.kernel,
        enter: entry.enter,
        arguments: arguments.into_iter().flat_map(u64::to_le_bytes).collect(),
        selected_type: kernel.selected_type,
        default_type: kernel.default_type,
        auto_sync: operator.auto_sync(),
        blocks,
        tiling_key: key,
        groups,
        stream: 0,
        schedule_mode: tiling.schedule_mode,
    };
    launch::queue(caller, order).map(|()| launch::join(caller))
}

/// Puts a list of tensors in device memory as `ListTensorDesc` reads it: the offset of the addresses, each tensor's
/// number of dimensions and its shape, and then the addresses.
fn describe_list(caller: Caller, name: &str, tensors: &[Tensor]) -> Judged<u64> {
    let mut words = vec![0];
    for Tensor { storage_shape, .. } in tensors {
        words.push(storage_shape.len() as u64 | (tensors.len() as u64) << 32);
        words.extend(storage_shape.iter().map(|&dim| dim as u64));
    }
    words[0] = size_of_val(&*words) as u64;
    words.extend(tensors.iter().map(|tensor| tensor.address));
    let bytes = size_of_val(&*words) as u64;
    let address = caller.ask(Request::Alloc { name: &format!("the list {name}"), bytes });
    access::store(caller, address, bytes, 8)?;
    caller.copy(address, words.as_ptr() as u64, bytes);
    Ok(address)
}
