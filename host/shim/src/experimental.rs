//! Direct launch of a kernel binary. Experimental: it rests on a function from one of CANN's internal headers.
//!
//! No HCCL server is started. That suits a kernel that moves data through its peers' windows itself. A kernel that
//! waits for a server, as every Prepare does, runs into the time-out: build it as an operator package and use
//! [`Rank::launch`].
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::ptr::null_mut;

use crate::api::{Binaries, Raw, Windows};
use crate::runtime::Owned;
use crate::{Error, Rank};

/// Which kernel of a binary to take.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Entry<'a> {
    /// The kernel with this symbol name.
    Name(&'a CStr),
    /// The kernel compiled for this tiling key.
    TilingKey(u64),
}

/// A kernel loaded on one rank's device, unloaded when dropped.
#[derive(Debug)]
pub struct Kernel<'a> {
    rank: &'a Rank<'a>,
    api: Binaries,
    function: Raw,
    _binary: Owned<'a>,
}

impl<'a> Kernel<'a> {
    /// Loads an object file that the vendor's compiler built.
    pub fn load(rank: &'a Rank<'_>, file: impl AsRef<Path>, entry: Entry<'_>) -> Result<Self, Error> {
        let cann = rank.cann();
        let api = Binaries::bind(&cann.installation)?;
        let file = file.as_ref();
        let path = file.canonicalize().and_then(|path| Ok(CString::new(path.into_os_string().into_vec())?));
        let path = path.map_err(|error| Error::Invalid(format!("cannot open {}: {error}", file.display())))?;
        let (mut raw, mut function) = (null_mut(), null_mut());
        // SAFETY: the path is a C string, the options may be null, and `raw` is writable.
        let code = unsafe { (api.aclrtBinaryLoadFromFile)(path.as_ptr(), null_mut(), &mut raw) };
        cann.check("aclrtBinaryLoadFromFile", code)?;
        let binary = rank.own(raw, ("aclrtBinaryUnLoad", api.aclrtBinaryUnLoad));
        // SAFETY: the binary is loaded, and `function` is writable.
        let (name, code) = unsafe {
            match entry {
                Entry::Name(name) => {
                    ("aclrtBinaryGetFunction", (api.aclrtBinaryGetFunction)(raw, name.as_ptr(), &mut function))
                }
                Entry::TilingKey(key) => {
                    ("aclrtBinaryGetFunctionByEntry", (api.aclrtBinaryGetFunctionByEntry)(raw, key, &mut function))
                }
            }
        };
        cann.check(name, code)?;
        Ok(Self { rank, api, function, _binary: binary })
    }

    /// The address that a mixed or hard-synchronising kernel takes as its first argument on chips before the 950.
    pub fn sync_address(&self) -> Result<u64, Error> {
        let mut address = null_mut();
        // SAFETY: `address` is writable.
        let code = unsafe { (self.api.aclrtGetHardwareSyncAddr)(&mut address) };
        self.rank.cann().check("aclrtGetHardwareSyncAddr", code)?;
        Ok(address as u64)
    }

    /// Sets up the windows of all ranks, and returns the device address of this rank's HCCL context.
    ///
    /// Every rank must call this. The context lasts as long as the communicator.
    ///
    /// # Safety
    /// `T` must start with an `Mc2InitTiling` and hold the `Mc2CcTiling`s that it lists.
    pub unsafe fn hccl_context<T>(&self, tiling: &mut T) -> Result<u64, Error> {
        let api = Windows::bind(&self.rank.cann().installation)?;
        let (communicator, tiling) = (self.rank.communicator.raw, std::ptr::from_mut(tiling).cast());
        let mut context = null_mut();
        self.rank.submit("HcclAllocComResourceByTiling", |stream| {
            // SAFETY: the handles are alive, and the caller vouches for the tiling.
            unsafe { (api.HcclAllocComResourceByTiling)(communicator, stream, tiling, &mut context) }
        })?;
        Ok(context as u64)
    }

    /// Meets the other ranks, runs the kernel on `blocks` blocks, and waits for it.
    ///
    /// # Safety
    /// `arguments` must be the kernel's parameters, 8 bytes each, and the kernel must stay within what they point to.
    pub unsafe fn launch(&self, blocks: u32, arguments: &[u64]) -> Result<(), Error> {
        let mut arguments = arguments.to_vec();
        let (bytes, arguments) = (size_of_val(arguments.as_slice()), arguments.as_mut_ptr().cast());
        let launch = self.api.aclrtLaunchKernelWithHostArgs;
        self.rank.submit("aclrtLaunchKernelWithHostArgs", |stream| {
            // SAFETY: the caller vouches for the arguments; the configuration and the placeholders may be null.
            unsafe { launch(self.function, blocks, stream, null_mut(), arguments, bytes, null_mut(), 0) }
        })
    }
}
