//! `hccl-sched flags`: what a compiler needs to build a host program against the model's CANN library.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::libraries::Libraries;
use crate::output;

/// Print the flags that build a CANN host program against the model
#[derive(clap::Args)]
#[group(required = true, multiple = true)]
#[command(after_help = "\
A path with spaces is quoted, which make understands; in a shell, put `eval` before the command.
A binary from `cargo install` builds the library from its sources the first time.

Examples:
  c++ $(hccl-sched flags --cflags) main.cpp $(hccl-sched flags --libs) -o main
  HCCL_SCHED_PLATFORM=a2 ./main")]
pub(crate) struct Args {
    /// The flags for compiling
    #[arg(long)]
    cflags: bool,
    /// The flags for linking, with the run path
    #[arg(long)]
    libs: bool,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let libraries = Libraries::find_or_build()?;
    let mut flags = Vec::new();
    if args.cflags {
        let headers = quoted(&libraries.cann_headers)?;
        flags.push(format!("-I{headers} -I{headers}/aclnnop"));
    }
    if args.libs {
        let folder = quoted(libraries.cann.parent().unwrap_or(&libraries.cann))?;
        ensure!(!folder.contains([',', ':']), "{folder} cannot be a run path, since it has a comma or a colon");
        flags.push(format!("-L{folder} -Wl,-rpath,{folder} -lhccl_sched_cann"));
    }
    output::print(format_args!("{} -pthread\n", flags.join(" ")))?;
    Ok(ExitCode::SUCCESS)
}

/// Quotes as little as it can, since `$(...)` in a shell takes quotes literally.
fn quoted(path: &Path) -> Result<String> {
    let text = path.to_str().with_context(|| format!("{} is not valid UTF-8", path.display()))?;
    let plain =
        text.chars().all(|letter| !letter.is_ascii() || letter.is_alphanumeric() || "/._-+@=%~".contains(letter));
    Ok(if plain { text.to_owned() } else { shlex::try_quote(text)?.into_owned() })
}
