//! `hccl-sched check`: its options, and the choice between one configuration and a sweep.

mod budgets;
mod configuration;
mod defines;
mod link;
mod replay;
mod scatter;
mod single;
mod supervisor;
mod sweep;

use std::env;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use hccl_sched_core::Rule;
use hccl_sched_sim::{Replay, Report};

pub(crate) use self::configuration::Configuration;
use self::link::{Link, Message};
use self::replay::ReplayFile;
use self::supervisor::Job;
use crate::explain::{rule_names, rule_parser};
use crate::report::{Format, Outcome, Results, Verdict, coverage};
use crate::timeline::{self, Timeline};
use crate::{output, system};

/// Run a kernel on every rank and core of a model, and judge every interleaving
///
/// The files are compiled with the system's C++ compiler (CXX) and run natively, with your permissions. One of them
/// holds the host function, HCCL_SCHED_HOST; `hccl-sched new` writes one to start from.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hccl-sched check kernel.cpp --ranks 8
  hccl-sched check host.cpp --operator ops/dispatch --operator ops/combine --platform a3 --ranks 8
  hccl-sched check kernel.cpp --platform a2,a3 --ranks 2,4,8 -D TOKENS=0,1,64
  hccl-sched check kernel.cpp --timeline schedule.html
  hccl-sched check kernel.cpp --deny warnings --format junit --output report.xml

Exit codes: 0 pass, 1 fail, 2 bad usage or input, 3 inconclusive")]
pub(crate) struct Args {
    /// The C++ files of the kernel and its host function
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// An operator's folder, with op_host/ and op_kernel/, for the host function's Run
    #[arg(long = "operator", value_name = "DIR")]
    operators: Vec<PathBuf>,
    /// Search a folder for headers
    #[arg(short = 'I', long, value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Run only the schedule that a failure saved; under a debugger, in this process
    #[arg(long, value_name = "FILE", conflicts_with = "save_replay")]
    replay: Option<PathBuf>,
    /// How many configurations of a sweep run at once [default: the number of CPUs]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Check in this process, for a debugger or profiler, with no guard against a crash, a hang or want of memory
    #[arg(long)]
    in_process: bool,
    /// This is the child of a supervisor, which holds the other end of standard output.
    #[arg(long, hide = true)]
    supervised: bool,
    /// What reports call the files. For the Python module, whose one file only leads to its host function.
    #[arg(long, value_name = "NAME", hide = true)]
    subject: Option<String>,
    /// Check nothing, and print the configurations. For the Python module.
    #[arg(long, hide = true)]
    list_configurations: bool,
    /// Check nothing, and print the report for the results in this file. For the Python module.
    #[arg(long, value_name = "FILE", hide = true)]
    merge: Option<PathBuf>,

    #[command(flatten)]
    axes: configuration::Axes,

    /// Leave a rule out of the report and the verdict
    #[arg(long, value_name = "RULE", value_delimiter = ',', help_heading = "Rules")]
    #[arg(value_parser = rule_parser(), ignore_case = true, hide_possible_values = true)]
    allow: Vec<Rule>,
    /// Make a rule's warnings, or all warnings, errors; make a pass that needs an assumption inconclusive
    #[arg(long, value_name = "RULE|warnings|assumptions", value_delimiter = ',', help_heading = "Rules")]
    #[arg(value_parser = PossibleValuesParser::new(rule_names().chain(["warnings", "assumptions"])))]
    #[arg(ignore_case = true, hide_possible_values = true)]
    deny: Vec<String>,

    #[command(flatten)]
    budgets: budgets::Budgets,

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
    /// Write the kernel's lines that ran as lcov, merged over a sweep
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    coverage: Option<PathBuf>,
    #[command(flatten, next_help_heading = "Output")]
    timeline: timeline::Args,
}

/// What a check found, and whether the files that go with it could be written. A full disk must not cost the report.
type Checked<T> = (T, Result<()>);

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    if args.supervised {
        return serve(&args);
    }
    let (matrix, replay) = args.configurations()?;
    if args.list_configurations {
        return output::print(scatter::list(&args, &matrix)?).map(|()| ExitCode::SUCCESS);
    } else if let Some(results) = &args.merge {
        return output::print(scatter::merge(&args, &matrix, results)?).map(|()| ExitCode::SUCCESS);
    }
    let (outcomes, files_written) = match <[Configuration; 1]>::try_from(matrix) {
        Ok([configuration]) => {
            let (outcome, files_written) = check_one(&args, configuration, replay)?;
            (vec![outcome], files_written)
        }
        Err(matrix) => {
            ensure!(!args.in_process, "--in-process runs one configuration, so the other options cannot be lists");
            sweep::run(&args, matrix)?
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
    args.write_coverage(&results)?;
    files_written?;
    Ok(results.verdict().into())
}

fn check_one(args: &Args, configuration: Configuration, replay: Option<Replay>) -> Result<Checked<Outcome>> {
    if args.in_process || (replay.is_some() && system::is_traced()) {
        output::reserve_stdout()?;
        // No spinner: it would write over a debugger's prompt.
        let (outcome, write_files) = single::run(args, configuration, replay, |_| ())?;
        let files_written = write_files(&outcome);
        return Ok((outcome, files_written));
    }
    let progress = output::progress("compiling", None);
    let job = Job { args, configuration: &configuration, with_files: true };
    job.run(|message| progress.set_message(message.activity()))
}

/// The life of a supervised child.
fn serve(args: &Args) -> Result<ExitCode> {
    let link = Link::open()?;
    let check = || {
        let (mut matrix, replay) = args.configurations()?;
        let teller = link.clone();
        let (outcome, write_files) = single::run(args, matrix.remove(0), replay, move |message| teller.tell(message))?;
        link.tell(Message::Outcome(Box::new(outcome.clone())));
        write_files(&outcome)
    };
    check().unwrap_or_else(|error| link.tell(Message::Error(format!("{error:#}"))));
    Ok(ExitCode::SUCCESS)
}

impl Args {
    /// What to check: a matrix, or the one configuration of a replay with its schedule.
    fn configurations(&self) -> Result<(Vec<Configuration>, Option<Replay>)> {
        self.validate()?;
        let Some(path) = &self.replay else { return Ok((self.axes.matrix()?, None)) };
        let saved = ReplayFile::read(path)?;
        Ok((vec![self.axes.confirm(&saved.configuration)?], Some(saved.schedule)))
    }

    /// Refuses at once what would otherwise fail in each process of a sweep, or destroy an input.
    fn validate(&self) -> Result<()> {
        for file in &self.files {
            let input = file.canonicalize().with_context(|| format!("cannot read {}", file.display()))?;
            let mut outputs =
                self.output.iter().chain(&self.save_replay).chain(&self.coverage).chain(&self.timeline.files);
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

    fn denies(&self, group: &str) -> bool {
        self.deny.iter().any(|name| name.eq_ignore_ascii_case(group))
    }

    /// Whether the steps or message areas of an execution are wanted.
    fn records(&self) -> bool {
        self.dump.is_some() || !self.timeline.files.is_empty()
    }

    fn draw(&self, outcome: &Outcome, report: Option<&Report>) -> Result<()> {
        self.timeline.write(|| Timeline::of_check(self.subject(), outcome, report))
    }

    fn write_coverage(&self, results: &Results) -> Result<()> {
        let write = |path| output::write_file(path, |file| Ok(coverage::write_lcov(&results.outcomes, file)?));
        self.coverage.as_deref().map_or(Ok(()), write)
    }

    /// The outcome of a configuration for which the checker gave none.
    fn unchecked(&self, configuration: &Configuration, verdict: Verdict, reason: String) -> Outcome {
        Outcome { replayed: self.replay.is_some(), ..Outcome::unchecked(configuration.clone(), verdict, reason) }
    }

    fn subject(&self) -> String {
        let files = || self.files.iter().map(|file| file.to_string_lossy()).collect::<Vec<_>>().join(" ");
        self.subject.clone().unwrap_or_else(files)
    }

    /// This command as it was invoked, without the options that choose configurations and outputs.
    fn common_command(&self) -> Vec<OsString> {
        let mut words = vec![env::args_os().next().unwrap_or_else(|| "hccl-sched".into()), "check".into()];
        words.extend(self.files.iter().map(|file| path_argument(file)));
        words.extend(self.operators.iter().flat_map(|folder| ["--operator".into(), path_argument(folder)]));
        words.extend(self.subject.iter().map(|name| format!("--subject={name}").into()));
        words.extend(self.include.iter().flat_map(|folder| ["-I".into(), path_argument(folder)]));
        let allowed = self.allow.iter().map(|rule| ("--allow", rule.to_string()));
        let levels = allowed.chain(self.deny.iter().map(|name| ("--deny", name.clone())));
        words.extend(levels.flat_map(|(name, value)| [name.into(), value.into()]).chain(self.budgets.arguments()));
        words
    }

    /// The options that name a file of one configuration.
    fn file_options(&self) -> Vec<OsString> {
        let files = [("--dump", &self.dump), ("--save-replay", &self.save_replay), ("--replay", &self.replay)];
        let files = files.into_iter().filter_map(|(option, path)| Some((option, path.as_ref()?)));
        let timelines = self.timeline.files.iter().map(|path| ("--timeline", path));
        files.chain(timelines).flat_map(|(option, path)| [option.into(), path_argument(path)]).collect()
    }
}

/// `path`, spelt so that it cannot be taken for an option.
fn path_argument(path: &Path) -> OsString {
    let dashed = path.as_os_str().as_encoded_bytes().starts_with(b"-");
    if dashed { Path::new(".").join(path).into() } else { path.into() }
}
