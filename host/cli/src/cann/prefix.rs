//! `hccl-sched prefix`: a folder with the binary, the C libraries, their headers, and files for build systems.
//!
//! Nothing in it names its own place, so it can be moved. The CANN headers and library names stand apart in `cann/`,
//! where they cannot shadow a real CANN's.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::libraries::{self, CANN_LIBRARY, Libraries};
use crate::output;

pub(super) const BINARY: &str = "bin/hccl-sched";

/// The names under which CANN's releases ship the functions that the model has.
const CANN_NAMES: [&str; 7] = ["acl_rt", "ascendcl", "hccl", "hcomm", "nnopbase", "opapi", "opapi_transformer"];

const BUILD_FILES: [(&str, &str); 4] = [
    ("lib/pkgconfig/hccl-sched-cann.pc", include_str!("files/hccl-sched-cann.pc")),
    ("lib/pkgconfig/hccl-sched-device.pc", include_str!("files/hccl-sched-device.pc")),
    ("lib/cmake/hccl-sched/hccl-sched-config.cmake", include_str!("files/config.cmake")),
    ("lib/cmake/hccl-sched/hccl-sched-config-version.cmake", include_str!("files/config-version.cmake")),
];

/// Install the binary, the C libraries, their headers, and pkg-config and CMake files in a folder
#[derive(clap::Args)]
#[command(after_help = "\
Files of the same names are replaced, and all others are left alone.

Examples:
  hccl-sched prefix ~/hccl-sched
  cmake -B build -DCMAKE_PREFIX_PATH=~/hccl-sched
  PKG_CONFIG_PATH=~/hccl-sched/lib/pkgconfig pkg-config --cflags --libs hccl-sched-cann
  ASCEND_HOME_PATH=~/hccl-sched/cann hccl-sched doctor --run")]
pub(crate) struct Args {
    /// The folder, which is made if it is missing
    dir: PathBuf,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    fs::create_dir_all(&args.dir).with_context(|| format!("cannot make the folder {}", args.dir.display()))?;
    // /usr/local/Ascend as the prefix would put the model over the real thing.
    let home = args.dir.join("cann");
    let foreign = home.exists() && !home.join("include/hccl_sched").is_dir();
    ensure!(!foreign, "{} exists and is not the model's; choose another folder", home.display());
    lay_out(&Libraries::find_or_build()?, &args.dir)?;
    output::print(format_args!("installed hccl-sched {} in {}\n", env!("CARGO_PKG_VERSION"), args.dir.display()))?;
    Ok(ExitCode::SUCCESS)
}

pub(super) fn lay_out(from: &Libraries, prefix: &Path) -> Result<()> {
    let to = Libraries::in_prefix(prefix);
    // First the folder by which a later run knows the prefix for its own.
    copy(&from.cann_headers.join("hccl_sched"), &to.cann_headers.join("hccl_sched"))?;
    copy(&from.cann_headers, &to.cann_headers)?;
    copy(&from.cann, &to.cann)?;
    copy(&from.device, &to.device)?;
    copy(&from.device_header, &to.device_header)?;
    for name in CANN_NAMES {
        let target = Path::new("../../lib").join(CANN_LIBRARY);
        replace(&prefix.join(format!("cann/lib64/lib{name}.so")), |draft| symlink(&target, draft))?;
    }
    for (path, text) in BUILD_FILES {
        replace(&prefix.join(path), |draft| fs::write(draft, text.replace("@VERSION@", env!("CARGO_PKG_VERSION"))))?;
    }
    copy(&libraries::binary()?, &prefix.join(BINARY))
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    if !from.is_dir() {
        return replace(to, |draft| fs::copy(from, draft).map(drop));
    }
    let entries = fs::read_dir(from).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let entries = entries.with_context(|| format!("cannot read {}", from.display()))?;
    entries.iter().try_for_each(|entry| copy(&entry.path(), &to.join(entry.file_name())))
}

/// Renames a finished draft into place, so that a program that is running keeps the file that it has mapped.
fn replace(path: &Path, make: impl FnMut(&Path) -> std::io::Result<()>) -> Result<()> {
    let folder = path.parent().unwrap_or(path);
    let attempt = || {
        fs::create_dir_all(folder)?;
        tempfile::Builder::new().make_in(folder, make)?.persist(path).map_err(|failure| failure.error)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}
