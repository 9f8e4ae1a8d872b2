//! `hccl-sched check`: its options, and the choice between one configuration and a sweep.

mod configuration;
mod defines;
mod replay;
mod single;
mod sweep;

use std::env;
use std::ffi::OsString;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use hccl_sched_core::Rule;

pub(crate) use self::configuration::Configuration;
use self::replay::ReplayFile;
use crate::explain::{rule_names, rule_parser};
use crate::report::{Format, Outcome, Results};
use crate::{output, timeline};

/// Run a kernel on every rank and core of a model, and judge every interleaving
///
/// The files are compiled with the system's C++ compiler (CXX) and run natively, with your permissions. One of them
/// holds the host function, HCCL_SCHED_HOST; `hccl-sched new` writes one to start from.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hccl-sched check kernel.cpp --ranks 8
  hccl-sched check kernel.cpp --platform a2,a3 --ranks 2,4,8 -D TOKENS=0,1,64
  hccl-sched check kernel.cpp --timeline schedule.html
  hccl-sched check kernel.cpp --deny warnings --format junit --output report.xml

Exit codes: 0 pass, 1 fail, 2 bad usage or input, 3 inconclusive")]
pub(crate) struct Args {
    /// The C++ files of the kernel and its host function
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Search a folder for headers
    #[arg(short = 'I', long, value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Run only the schedule that a failure saved, in this process, so that a debugger can follow it
    #[arg(long, value_name = "FILE", conflicts_with = "save_replay")]
    replay: Option<PathBuf>,
    /// How many configurations of a sweep run at once [default: the number of CPUs]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    #[command(flatten)]
    axes: configuration::Axes,

    /// Leave a rule out of the report and the verdict
    #[arg(long, value_name = "RULE", value_delimiter = ',', help_heading = "Rules")]
    #[arg(value_parser = rule_parser(), ignore_case = true, hide_possible_values = true)]
    allow: Vec<Rule>,
    /// Make a rule's warnings, or all warnings, errors
    #[arg(long, value_name = "RULE|warnings", value_delimiter = ',', help_heading = "Rules")]
    #[arg(value_parser = PossibleValuesParser::new(rule_names().chain(["warnings"])))]
    #[arg(ignore_case = true, hide_possible_values = true)]
    deny: Vec<String>,

    /// Give up as inconclusive after this many executions [default: 100000]
    #[arg(long, value_name = "N", help_heading = "Budgets")]
    max_executions: Option<NonZeroU64>,
    /// Give up as inconclusive after this long, compilation aside [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, help_heading = "Budgets")]
    time_budget: Option<Duration>,
    /// The basic blocks that one core may run before it counts as endless [default: 500000000]
    #[arg(long, value_name = "N", help_heading = "Budgets")]
    max_steps: Option<NonZeroU64>,

    /// The form of the report
    #[arg(long, default_value = "human", ignore_case = true, help_heading = "Output")]
    format: Format,
    /// Write the report to a file, and print the human one
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Where a failure's schedule is saved [default: in the cache]
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    save_replay: Option<PathBuf>,
    /// Write each rank's message area as the run left it, for `hccl-sched inspect`
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    dump: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Output")]
    timeline: timeline::Args,
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds")
}

/// What a check found, and whether the files that go with it could be written. A full disk must not cost the report.
type Checked = (Vec<Outcome>, Result<()>);

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    args.validate()?;
    let (outcomes, files_written) = if let Some(path) = &args.replay {
        let saved = ReplayFile::read(path)?;
        single::run(&args, args.axes.confirm(&saved.configuration)?, Some(saved.schedule))?
    } else {
        match <[Configuration; 1]>::try_from(args.axes.matrix()?) {
            Ok([configuration]) => single::run(&args, configuration, None)?,
            Err(matrix) => sweep::run(&args, matrix)?,
        }
    };
    let results = Results { subject: args.subject(), outcomes };
    match &args.output {
        Some(path) => {
            output::print(results.render(Format::Human)?)?;
            output::write_bytes(path, anstream::adapter::strip_str(&results.render(args.format)?).to_string())?;
        }
        None => output::print(results.render(args.format)?)?,
    }
    files_written?;
    Ok(results.verdict().into())
}

impl Args {
    /// Refuses at once what would otherwise fail in each process of a sweep, or destroy an input.
    fn validate(&self) -> Result<()> {
        for file in &self.files {
            let input = file.canonicalize().with_context(|| format!("cannot read {}", file.display()))?;
            let mut outputs = self.output.iter().chain(&self.save_replay).chain(&self.timeline.files);
            let overwritten = outputs.any(|output| output.canonicalize().is_ok_and(|output| output == input));
            ensure!(!overwritten, "{} is both an input and an output", file.display());
        }
        for rule in self.denied_rules() {
            ensure!(!self.allow.contains(&rule), "{rule} is both allowed and denied");
        }
        Ok(())
    }

    fn denied_rules(&self) -> impl Iterator<Item = Rule> {
        self.deny.iter().filter_map(|name| Rule::from_name(name))
    }

    fn subject(&self) -> String {
        self.files.iter().map(|file| file.to_string_lossy()).collect::<Vec<_>>().join(" ")
    }

    /// This command as it was invoked, without the options that choose configurations and outputs.
    fn common_command(&self) -> Vec<OsString> {
        let mut words = vec![env::args_os().next().unwrap_or_else(|| "hccl-sched".into()), "check".into()];
        words.extend(self.files.iter().map(|file| path_argument(file)));
        words.extend(self.include.iter().flat_map(|folder| ["-I".into(), path_argument(folder)]));
        let allowed = self.allow.iter().map(|rule| ("--allow", rule.to_string()));
        let options = allowed
            .chain(self.deny.iter().map(|name| ("--deny", name.clone())))
            .chain(self.max_executions.map(|limit| ("--max-executions", limit.to_string())))
            .chain(self.time_budget.map(|limit| ("--time-budget", limit.as_secs_f64().to_string())))
            .chain(self.max_steps.map(|limit| ("--max-steps", limit.to_string())));
        words.extend(options.flat_map(|(name, value)| [name.into(), value.into()]));
        words
    }
}

/// `path`, spelt so that it cannot be taken for an option.
fn path_argument(path: &Path) -> OsString {
    let dashed = path.as_os_str().as_encoded_bytes().starts_with(b"-");
    if dashed { Path::new(".").join(path).into() } else { path.into() }
}
