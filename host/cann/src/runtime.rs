//! The state of the process: initialisation, devices, contexts, and every table of handles.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::config::Config;
use crate::failure::{Failure, Result, code, require, warn};
use crate::faults::Fault;
use crate::group::Communicator;
use crate::handle::{Handle, Table};
use crate::memory::Memory;
use crate::operators::Planned;
use crate::stream::{Stream, Worker};
use crate::tensor::Tensor;
use crate::wait;

static RUNTIME: Mutex<Runtime> = Mutex::new(Runtime::new());

thread_local! {
    static CURRENT: Cell<Handle> = const { Cell::new(Handle::NULL) };
}

pub(crate) type Guard = MutexGuard<'static, Runtime>;

pub(crate) fn lock() -> Guard {
    RUNTIME.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) struct Runtime {
    /// Set between `aclInit` and `aclFinalize`.
    config: Option<Config>,
    devices: BTreeMap<i32, Device>,
    pub(crate) contexts: Table<Context>,
    pub(crate) streams: Table<Stream>,
    pub(crate) communicators: Table<Communicator>,
    pub(crate) tensors: Table<Tensor>,
    pub(crate) arrays: Table<Vec<i64>>,
    pub(crate) executors: Table<Planned>,
    pub(crate) memory: Memory,
    pub(crate) worker: Worker,
    pub(crate) fault: Option<Fault>,
}

/// A device that `aclrtSetDevice` has opened.
struct Device {
    references: usize,
    default_context: Handle,
}

#[derive(Clone, Copy)]
pub(crate) struct Context {
    pub(crate) handle: Handle,
    pub(crate) device: i32,
    pub(crate) default_stream: Handle,
}

impl Runtime {
    const fn new() -> Self {
        Self {
            config: None,
            devices: BTreeMap::new(),
            contexts: Table::new("a context", code::INVALID_PARAM, code::NO_CONTEXT),
            streams: Table::new("a stream", code::INVALID_PARAM, code::STREAM_CONTEXT),
            communicators: Table::new("a communicator", code::HCCL_PTR, code::HCCL_PARA),
            tensors: Table::new("a tensor", code::ACLNN_NULL, code::ACLNN_INVALID),
            arrays: Table::new("an aclIntArray", code::ACLNN_NULL, code::ACLNN_INVALID),
            executors: Table::new("an executor; a launch uses its executor up", code::ACLNN_NULL, code::ACLNN_INVALID),
            memory: Memory::new(),
            worker: Worker::new(),
            fault: None,
        }
    }

    pub(crate) fn initialise(&mut self) -> Result {
        require!(self.config.is_none(), code::REPEAT_INITIALISE, "the runtime is initialised already");
        // Programs seldom ask why aclInit failed, and a device would not have refused.
        self.config = Some(Config::from_environment().inspect_err(|failure| warn(&failure.message))?);
        Ok(())
    }

    /// For the calls that need no `aclInit`.
    pub(crate) fn config(&self) -> Result<Config> {
        self.config.map_or_else(Config::from_environment, Ok)
    }

    pub(crate) fn initialised(&self) -> Result<Config> {
        self.config.ok_or_else(|| Failure::new(code::UNINITIALISED, "the runtime is not initialised: call aclInit"))
    }

    pub(crate) fn check_device(&self, device: i32) -> Result {
        let count = self.initialised()?.devices;
        let exists = u32::try_from(device).is_ok_and(|device| device < count);
        require!(exists, code::INVALID_DEVICE, "there is no device {device}: the ids are 0 to {}", count - 1);
        Ok(())
    }

    pub(crate) fn set_device(&mut self, device: i32) -> Result {
        if !self.devices.contains_key(&device) {
            let default_context = self.create_context(device)?;
            self.devices.insert(device, Device { references: 0, default_context });
        }
        self.devices.entry(device).and_modify(|open| {
            open.references += 1;
            CURRENT.set(open.default_context);
        });
        Ok(())
    }

    /// The new context becomes the thread's current one.
    pub(crate) fn create_context(&mut self, device: i32) -> Result<Handle> {
        self.check_device(device)?;
        let handle = Handle::fresh();
        let default_stream = self.streams.insert(Stream::new(handle, device));
        self.contexts.live.insert(handle, Context { handle, device, default_stream });
        CURRENT.set(handle);
        Ok(handle)
    }

    pub(crate) fn set_current(&mut self, context: Handle) -> Result {
        CURRENT.set(self.contexts.get("context", context)?.handle);
        Ok(())
    }

    pub(crate) fn current(&self) -> Result<Context> {
        let missing = "this thread has no current context: call aclrtSetDevice or aclrtSetCurrentContext";
        self.contexts.live.get(&CURRENT.get()).copied().ok_or_else(|| Failure::new(code::NO_CONTEXT, missing))
    }

    /// What the program has taken and not given back, by kind.
    pub(crate) fn unreleased(&self) -> [(&'static str, usize); 9] {
        [
            ("devices", self.devices.values().map(|device| device.references).sum()),
            ("contexts", self.contexts.live.len() - self.devices.len()),
            ("streams", self.streams.live.len().saturating_sub(self.contexts.live.len())),
            ("communicators", self.communicators.live.len()),
            ("device buffers", self.memory.device_buffers()),
            ("host buffers", self.memory.host_buffers()),
            ("tensors", self.tensors.live.len()),
            ("arrays", self.arrays.live.len()),
            ("executors", self.executors.live.len()),
        ]
    }
}

pub(crate) fn reset_device(device: i32) -> Result {
    let mut runtime = lock();
    runtime.check_device(device)?;
    let Some(open) = runtime.devices.get_mut(&device) else {
        // A program that only makes contexts of its own may still reset their device.
        return Ok(());
    };
    open.references -= 1;
    let (references, context) = (open.references, open.default_context);
    if references > 0 {
        return Ok(());
    }
    runtime.devices.remove(&device);
    end_context(runtime, context)
}

pub(crate) fn destroy_context(context: Handle) -> Result {
    let runtime = lock();
    let default = runtime.devices.values().any(|device| device.default_context == context);
    require!(!default, code::INVALID_PARAM, "context is a device's default one, which aclrtResetDevice releases");
    end_context(runtime, context)
}

/// Streams that the program made in the context stay, unusable, so that they count as unreleased.
fn end_context(mut runtime: Guard, context: Handle) -> Result {
    let default_stream = runtime.contexts.get("context", context)?.default_stream;
    runtime.contexts.live.remove(&context);
    wait::destroy(runtime, default_stream)
}

/// Releases all that is on the devices. Tensors, arrays and host buffers are the host's, and stay valid.
pub(crate) fn finalise() -> Result {
    let mut runtime = lock();
    runtime.initialised()?;
    runtime.config = None;
    runtime.devices.clear();
    runtime.contexts.live.clear();
    runtime.streams.live.clear();
    runtime.communicators.live.clear();
    runtime.executors.live.clear();
    runtime.memory.free_devices();
    Worker::join(runtime);
    Ok(())
}
