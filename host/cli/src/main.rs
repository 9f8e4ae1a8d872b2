//! The `hccl-sched` command line: one module per command.
//!
//! A command returns `anyhow::Result<ExitCode>`. An error is bad usage or input: it is printed with its causes, and
//! the process exits with 2.

mod cann;
mod check;
mod completions;
mod describe;
mod explain;
mod inspect;
mod new;
mod operator;
mod output;
mod report;
mod source;
mod system;
mod timeline;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Finds hangs and races in Ascend C kernels that use HCCL, without an NPU.
#[derive(Parser)]
#[command(
    name = "hccl-sched",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  hccl-sched new my_kernel.cpp
  hccl-sched check my_kernel_check.cpp --ranks 8
  hccl-sched explain early-finalize
  hccl-sched help check"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// End when this process, which started the command, does. The Python module passes its own.
    #[arg(long, value_name = "PID", hide = true)]
    parent: Option<i32>,
}

#[derive(Subcommand)]
enum Command {
    Check(Box<check::Args>),
    New(new::Args),
    Describe(describe::Args),
    Explain(explain::Args),
    Inspect(inspect::Args),
    QuantMatmulAllReduce(operator::run::Args),
    Plan(operator::plan::Args),
    Flags(cann::flags::Args),
    Prefix(cann::prefix::Args),
    Doctor(cann::doctor::Args),
    Completions(completions::Args),
}

/// A search makes many small blocks. They also stay apart from the heap that the user's C++ may spoil.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    run(Cli::parse()).unwrap_or_else(|error| {
        output::print_error(&error);
        ExitCode::from(2)
    })
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    cli.parent.into_iter().try_for_each(system::end_with)?;
    match cli.command {
        Command::Check(args) => check::run(*args),
        Command::New(args) => new::run(args),
        Command::Describe(args) => describe::run(args),
        Command::Explain(args) => explain::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::QuantMatmulAllReduce(args) => operator::run::run(args),
        Command::Plan(args) => operator::plan::run(args),
        Command::Flags(args) => cann::flags::run(args),
        Command::Prefix(args) => cann::prefix::run(args),
        Command::Doctor(args) => cann::doctor::run(args),
        Command::Completions(args) => completions::run(args),
    }
}
