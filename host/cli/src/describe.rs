//! `hccl-sched describe`: an operator's definition, for programs.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use hccl_sched_core::Platform;
use hccl_sched_cxx::Build;

use crate::output;

/// Print the tensors and attributes of the operators in a folder, as JSON
///
/// The file with each definition is compiled and run, with your permissions.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hccl-sched describe ops/dispatch --platform a3")]
pub(crate) struct Args {
    /// Operators' folders, with op_host/ and op_kernel/
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Only this operator, as OP_ADD names it [default: all]
    #[arg(long = "type", value_name = "NAME")]
    types: Vec<String>,
    /// The chip
    #[arg(long, value_name = "CHIP", default_value = "950", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(["a2", "a3", "950"]).try_map(|name| name.parse::<Platform>()))]
    platform: Platform,
    /// Search a folder for headers
    #[arg(short = 'I', long, value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let build = args.folders.iter().fold(Build::new(args.platform), Build::operator);
    let build = args.defines.iter().fold(args.include.iter().fold(build, Build::include), Build::define);
    let types = if args.types.is_empty() { build.operator_types()? } else { args.types };
    let definitions = types.iter().map(|name| build.definition(name)).collect::<Result<Vec<_>, _>>()?;
    output::print(serde_json::to_string_pretty(&definitions)? + "\n")?;
    Ok(ExitCode::SUCCESS)
}
