//! Where the C libraries and their headers are. They are not in this binary, and `cargo install` keeps nothing else.

use std::env;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::prefix;
use crate::output;

pub(super) const CANN_LIBRARY: &str = "libhccl_sched_cann.so";
const DEVICE_LIBRARY: &str = "libhccl_sched_device.a";
const DEVICE_HEADER: &str = "hccl_sched_device.h";

pub(super) struct Libraries {
    pub(super) cann: PathBuf,
    pub(super) cann_headers: PathBuf,
    pub(super) device: PathBuf,
    pub(super) device_header: PathBuf,
}

/// The workspace that this binary was built from. It may be gone.
fn workspace() -> &'static Path {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    package.ancestors().nth(2).unwrap_or(package)
}

pub(super) fn binary() -> Result<PathBuf> {
    env::current_exe().context("cannot find the running binary")
}

/// The prefix that serves a binary with no libraries near it. Programs keep it as their run path, so it is no cache.
fn private_prefix() -> Option<PathBuf> {
    let data = env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let data = data.or_else(|| Some(env::home_dir()?.join(".local/share")))?;
    Some(data.join("hccl-sched").join(env!("CARGO_PKG_VERSION")))
}

impl Libraries {
    pub(super) fn in_prefix(prefix: &Path) -> Self {
        Self {
            cann: prefix.join("lib").join(CANN_LIBRARY),
            cann_headers: prefix.join("cann/include"),
            device: prefix.join("lib").join(DEVICE_LIBRARY),
            device_header: prefix.join("include").join(DEVICE_HEADER),
        }
    }

    fn in_build(folder: &Path) -> Self {
        Self {
            cann: folder.join(CANN_LIBRARY),
            cann_headers: workspace().join("host/cann/include"),
            device: folder.join(DEVICE_LIBRARY),
            device_header: workspace().join("device/lib/include").join(DEVICE_HEADER),
        }
    }

    fn exist(&self) -> bool {
        [&self.cann, &self.cann_headers, &self.device, &self.device_header].iter().all(|path| path.exists())
    }

    /// The libraries that belong to this binary: beside it, in its prefix, or built for it before.
    pub(super) fn find() -> Result<Option<Self>> {
        let binary = binary()?;
        let above = |levels| binary.ancestors().nth(levels).unwrap_or(&binary);
        let near = [Self::in_build(above(1)), Self::in_prefix(above(2))].into_iter().find(Self::exist);
        // The binary is the last thing that goes into a prefix, so an equal one means complete and up to date.
        let current = |prefix: &PathBuf| {
            fs::read(prefix.join(prefix::BINARY)).is_ok_and(|theirs| fs::read(&binary).is_ok_and(|ours| ours == theirs))
        };
        Ok(near.or_else(|| Some(Self::in_prefix(&private_prefix().filter(current)?)).filter(Self::exist)))
    }

    pub(super) fn find_or_build() -> Result<Self> {
        if let Some(libraries) = Self::find()? {
            return Ok(libraries);
        }
        let manifest = workspace().join("Cargo.toml");
        ensure!(
            workspace().join("host/cann/Cargo.toml").is_file(),
            "the C libraries are not installed with this binary, and the sources that it was built from are not in {}; \
             in a checkout of hccl-sched, run `cargo run --release -- prefix DIR`, and then use DIR/bin/hccl-sched",
            workspace().display()
        );
        let prefix =
            private_prefix().context("there is no home folder to keep the C libraries in; set XDG_DATA_HOME")?;
        let lock = fs::create_dir_all(&prefix).and_then(|()| File::create(prefix.join(".lock")));
        let _lock = lock
            .and_then(|lock| lock.lock().map(|()| lock))
            .with_context(|| format!("cannot write {}", prefix.display()))?;
        // A parallel make asks many times at once.
        if let Some(libraries) = Self::find()? {
            return Ok(libraries);
        }

        output::eprintln(format_args!("building the C libraries, once, into {}", prefix.display()));
        let target = tempfile::tempdir().context("cannot make a temporary folder")?;
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.args(["build", "--release", "--locked", "--quiet", "-p", "hccl-sched-cann", "-p", "hccl-sched-device"]);
        cargo.arg("--manifest-path").arg(&manifest).arg("--target-dir").arg(target.path()).stdout(io::stderr());
        let status = cargo.status().context("cannot run cargo, which is needed to build the C libraries")?;
        ensure!(status.success(), "cargo could not build the C libraries from {}", manifest.display());
        prefix::lay_out(&Self::in_build(&target.path().join("release")), &prefix)?;
        Ok(Self::in_prefix(&prefix))
    }
}
