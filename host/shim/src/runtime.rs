//! An initialised CANN runtime, and a run of one thread a device on it.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ptr::{null, null_mut};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::Duration;

use crate::api::{self, Raw};
use crate::meeting::Meeting;
use crate::{Error, Installation, Rank};

const ALREADY_INITIALISED: i32 = 100002;

/// How many [`Cann`] values share each runtime that the shim initialised, by the address of its `aclInit`.
static USERS: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

/// An initialised CANN runtime.
///
/// Dropping the last one finalises the runtime, unless other code in the process initialised it. Some CANN releases
/// cannot be initialised twice, so keep one value for as long as the process uses devices.
#[derive(Debug)]
pub struct Cann {
    pub(crate) installation: Installation,
    pub(crate) runtime: api::Runtime,
    pub(crate) hccl: api::Hccl,
    pub(crate) tensors: api::Tensors,
    counted: bool,
}

impl Cann {
    /// Loads the installation's libraries and initialises them.
    pub fn load(installation: &Installation) -> Result<Self, Error> {
        let mut cann = Self {
            runtime: api::Runtime::bind(installation)?,
            hccl: api::Hccl::bind(installation)?,
            tensors: api::Tensors::bind(installation)?,
            installation: installation.clone(),
            counted: false,
        };
        let mut users = USERS.lock().unwrap_or_else(PoisonError::into_inner);
        let users = users.entry(cann.runtime.aclInit as usize).or_default();
        if *users == 0 {
            // SAFETY: a null path asks for the default configuration.
            match cann.check("aclInit", unsafe { (cann.runtime.aclInit)(null()) }) {
                Err(error) if error.code() == Some(ALREADY_INITIALISED) => return Ok(cann),
                outcome => outcome?,
            }
        }
        *users += 1;
        cann.counted = true;
        Ok(cann)
    }

    /// The number of devices that this process can use.
    pub fn device_count(&self) -> Result<u32, Error> {
        let mut count = 0;
        // SAFETY: `count` is writable.
        self.check("aclrtGetDeviceCount", unsafe { (self.runtime.aclrtGetDeviceCount)(&mut count) })?;
        Ok(count)
    }

    /// The chip's name, such as `Ascend910B3`, if CANN knows it.
    pub fn chip(&self) -> Option<String> {
        // SAFETY: the function returns null or a static string.
        unsafe { api::copy_text((self.runtime.aclrtGetSocName)()) }
    }

    /// Joins `devices` in one communicator, calls `host` on a thread for each, and returns the results in rank order.
    ///
    /// `timeout` bounds each wait for a device or for the other ranks. Joining the communicator is bounded by CANN's
    /// own `HCCL_CONNECT_TIMEOUT`. The error is the first that any rank met, since the others follow from it. A panic
    /// in `host` is passed on after everything has been released.
    pub fn run<T: Send>(
        &self,
        devices: &[u32],
        timeout: Duration,
        host: impl Fn(&Rank<'_>) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        self.check_devices(devices)?;
        let run = Run { cann: self, devices, timeout, meeting: Meeting::new(devices.len()), failure: OnceLock::new() };
        let results = run.on_every_rank(&host);
        run.failure.into_inner().map_or(results, Err)
    }

    fn check_devices(&self, devices: &[u32]) -> Result<(), Error> {
        if devices.is_empty() {
            return Err(Error::Invalid("a run needs at least one device".into()));
        }
        let count = self.device_count()?;
        for (rank, device) in devices.iter().enumerate() {
            if *device >= count {
                return Err(Error::Invalid(format!("rank {rank} needs device {device}, but CANN has {count} devices")));
            }
            if devices[..rank].contains(device) {
                return Err(Error::Invalid(format!("device {device} is given to two ranks")));
            }
        }
        Ok(())
    }

    /// Call this at once on the thread that got `code`: CANN's message is per thread and is cleared by reading.
    pub(crate) fn check(&self, function: &str, code: i32) -> Result<(), Error> {
        if code == 0 {
            return Ok(());
        }
        // SAFETY: the function returns null or a string that lasts until this thread's next call.
        let mut detail = unsafe { api::copy_text((self.runtime.aclGetRecentErrMsg)()) }.filter(|text| !text.is_empty());
        if detail.is_none() && function.starts_with("Hccl") {
            // SAFETY: the function returns a static string for any code.
            detail = unsafe { api::copy_text((self.hccl.HcclGetErrorString)(code)) };
        }
        let detail = detail.unwrap_or_else(|| "CANN gave no message; set ASCEND_SLOG_PRINT_TO_STDOUT=1".into());
        Err(Error::Call { function: function.to_owned(), code, detail })
    }
}

impl Drop for Cann {
    fn drop(&mut self) {
        if !self.counted {
            return;
        }
        let mut users = USERS.lock().unwrap_or_else(PoisonError::into_inner);
        let users = users.entry(self.runtime.aclInit as usize).or_insert(1);
        *users -= 1;
        if *users == 0 {
            // SAFETY: every run borrowed a `Cann`, and none is left. Nothing could be done about a failure.
            unsafe { (self.runtime.aclFinalize)() };
        }
    }
}

/// What the ranks of one [`Cann::run`] share.
#[derive(Debug)]
pub(crate) struct Run<'a> {
    pub(crate) cann: &'a Cann,
    pub(crate) devices: &'a [u32],
    pub(crate) timeout: Duration,
    pub(crate) meeting: Meeting,
    failure: OnceLock<Error>,
}

impl Run<'_> {
    /// A rank's failure goes to `self.failure`, and leaves a gap in the results.
    fn on_every_rank<T: Send>(&self, host: &(impl Fn(&Rank<'_>) -> Result<T, Error> + Sync)) -> Result<Vec<T>, Error> {
        let ranks = 0..self.devices.len();
        let _devices = ranks.map(|rank| Device::set(self, rank)).collect::<Result<Vec<_>, _>>()?;
        let communicators = self.connect()?;
        thread::scope(|scope| {
            let mut threads = Vec::new();
            for (rank, communicator) in communicators.into_iter().enumerate() {
                let presence = Presence { run: self, rank };
                let work = move || {
                    let _presence = presence;
                    let place = Rank::new(self, rank, communicator).map_err(|error| self.fail(rank, error)).ok()?;
                    host(&place).map_err(|error| self.fail(rank, error)).ok()
                };
                match thread::Builder::new().name(format!("rank {rank}")).spawn_scoped(scope, work) {
                    Ok(thread) => threads.push(thread),
                    Err(error) => self.fail(rank, Error::Thread(error)),
                }
            }
            let results = threads.into_iter().map(|thread| thread.join());
            Ok(results.filter_map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect())
        })
    }

    fn connect(&self) -> Result<Vec<Owned<'_>>, Error> {
        let hccl = &self.cann.hccl;
        let mut devices: Vec<i32> = self.devices.iter().map(|device| device.cast_signed()).collect();
        let mut handles = vec![null_mut(); devices.len()];
        // SAFETY: both arrays have the length that is passed.
        let code = unsafe { (hccl.HcclCommInitAll)(devices.len() as u32, devices.as_mut_ptr(), handles.as_mut_ptr()) };
        self.cann.check("HcclCommInitAll", code)?;
        let own = |(rank, raw)| Owned { raw, release: ("HcclCommDestroy", hccl.HcclCommDestroy), run: self, rank };
        Ok(handles.into_iter().enumerate().map(own).collect())
    }

    fn place(&self, rank: usize, cause: Error) -> Error {
        Error::OnRank { rank, device: self.devices[rank], cause: Box::new(cause) }
    }

    /// Keeps the first failure.
    pub(crate) fn fail(&self, rank: usize, cause: Error) {
        let _ = self.failure.set(self.place(rank, cause));
    }

    fn released(&self, rank: usize, function: &str, code: i32) {
        if let Err(error) = self.cann.check(function, code) {
            self.fail(rank, error);
        }
    }
}

/// Tells the other ranks when this one has ended, even by a panic or without having started.
struct Presence<'a> {
    run: &'a Run<'a>,
    rank: usize,
}

impl Drop for Presence<'_> {
    fn drop(&mut self) {
        self.run.meeting.leave(self.rank);
    }
}

/// One `aclrtSetDevice`, to be matched by one `aclrtResetDevice`.
struct Device<'a> {
    run: &'a Run<'a>,
    rank: usize,
}

impl<'a> Device<'a> {
    fn set(run: &'a Run<'a>, rank: usize) -> Result<Self, Error> {
        // SAFETY: takes no pointer.
        let code = unsafe { (run.cann.runtime.aclrtSetDevice)(run.devices[rank].cast_signed()) };
        run.cann.check("aclrtSetDevice", code).map_err(|error| run.place(rank, error))?;
        Ok(Self { run, rank })
    }
}

impl Drop for Device<'_> {
    fn drop(&mut self) {
        // SAFETY: the rank's thread has ended, so nothing of ours is left on the device.
        let code = unsafe { (self.run.cann.runtime.aclrtResetDevice)(self.run.devices[self.rank].cast_signed()) };
        self.run.released(self.rank, "aclrtResetDevice", code);
    }
}

/// The name and address of the function that gives a handle back.
pub(crate) type Release = (&'static str, unsafe extern "C" fn(Raw) -> i32);

/// A handle that is released when dropped. A failure to release it fails the run.
#[derive(Debug)]
pub(crate) struct Owned<'a> {
    pub(crate) raw: Raw,
    pub(crate) release: Release,
    pub(crate) run: &'a Run<'a>,
    pub(crate) rank: usize,
}

// SAFETY: CANN's handles belong to the process. Only a communicator moves, from the thread that made it to its rank's;
// every other `Owned` sits in a `Rank` or in a value that borrows one, and those stay on their thread.
unsafe impl Send for Owned<'_> {}

impl Drop for Owned<'_> {
    fn drop(&mut self) {
        let (function, release) = self.release;
        // SAFETY: `raw` came from the call that `release` undoes, and is released only here.
        self.run.released(self.rank, function, unsafe { release(self.raw) });
    }
}
