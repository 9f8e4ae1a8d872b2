//! `hccl-sched doctor`: what this machine has of the things that the other commands need.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use hccl_sched_shim::{Error, Installation, Part};

use super::backend::{Backend, DeviceArgs};
use super::libraries::Libraries;
use super::trial;
use crate::output;

/// Report the compiler, the CANN libraries and the devices that are found
#[derive(clap::Args)]
#[command(after_help = "\
CANN is looked for in ASCEND_HOME_PATH, or else under /usr/local/Ascend. Only --run and --backend cann
need it.

Examples:
  hccl-sched doctor
  hccl-sched doctor --run --devices 4,5

Exit status: 0 all is well, 1 something is broken or differs, 2 bad usage or --run could not run.")]
#[command(mut_group("on_devices", |group| group.requires("run")))]
pub(crate) struct Args {
    /// Also run each case of aclnnQuantMatmulAllReduceV3 on two devices, and compare with the model
    #[arg(long)]
    run: bool,
    #[command(flatten)]
    devices: DeviceArgs,
}

fn line(topic: &str, text: impl Display) -> Result<()> {
    output::print(format_args!("{topic:<26}{text}\n"))
}

/// Prints the outcome, and returns whether it is a good one.
fn finding(topic: &str, outcome: Result<String, impl Display>) -> Result<bool> {
    match &outcome {
        Ok(text) => line(topic, text)?,
        Err(error) => line(topic, format_args!("{0}problem{0:#}: {error:#}", output::RED))?,
    }
    Ok(outcome.is_ok())
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    ensure!(args.devices.devices.len() <= 2, "--run takes one or two devices: with more, the sum's order may vary");
    line("hccl-sched", env!("CARGO_PKG_VERSION"))?;
    let mut healthy = finding("C++ compiler", hccl_sched_cxx::compiler_version())?;
    match Libraries::find()? {
        Some(libraries) => line("the model's CANN library", libraries.cann.display())?,
        None => {
            line("the model's CANN library", "not built; `hccl-sched flags` builds it, if the sources are at hand")?
        }
    }

    let mut backend = None;
    match Installation::find() {
        Err(absent @ Error::NotInstalled) if !args.run => line("CANN", absent)?,
        Err(error) if args.run => return Err(error.into()),
        Err(error) => healthy &= finding("CANN", Err(error))?,
        Ok(installation) => {
            line("CANN", installation.home().display())?;
            for part in installation.survey() {
                healthy &= report_part(&part)?;
            }
            let opened = Backend::open().and_then(|opened| {
                let count = opened.cann.device_count()?;
                ensure!(count > 0, "CANN sees no device");
                Ok(format!("{count} x {}", backend.insert(opened).describe()))
            });
            healthy &= finding("devices", opened)?;
        }
    }
    if args.run {
        let backend = backend.context("--run needs a CANN installation with a device")?;
        healthy &= trial::run(&backend, &args.devices)?;
    }
    Ok(ExitCode::from(u8::from(!healthy)))
}

/// Returns false if something is missing that the operator needs.
fn report_part(part: &Part) -> Result<bool> {
    let (mut found, mut missing) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for symbol in &part.symbols {
        match &symbol.library {
            Ok(path) => found.entry(path.file_name().unwrap_or_default()).or_default().push(symbol.name),
            Err(reasons) => missing.entry(reasons).or_default().push(symbol.name),
        }
    }
    let topic = format!("  {}", part.name);
    let count: usize = found.values().map(Vec::len).sum();
    let libraries: Vec<_> = found.keys().map(|name| format!(", in {}", name.display())).collect();
    let summary = format!("{count} of {} functions{}", part.symbols.len(), libraries.concat());
    let healthy = match (missing.is_empty(), part.required) {
        (true, _) => finding(&topic, Ok::<_, String>(summary))?,
        (false, true) => finding(&topic, Err(summary))?,
        (false, false) => finding(&topic, Ok::<_, String>(format!("{summary} (optional)")))?,
    };
    for (reasons, names) in missing {
        output::print(format_args!("    missing: {}\n", names.join(", ")))?;
        if part.required {
            reasons.iter().try_for_each(|reason| output::print(format_args!("      {reason}\n")))?;
        }
    }
    Ok(healthy)
}
