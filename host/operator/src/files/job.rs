//! A folder with one file of inputs for each rank.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::container::file_error;
use super::{Output, RankInputs};
use crate::quant::{Problem, Schedule, TensorDesc};
use crate::{Call, Error, Executor, Operand, Report, RunOptions, Settings, pages, run};

/// The validated inputs of all ranks, from `rank0.safetensors`, `rank1.safetensors` and so on.
#[derive(Debug)]
pub struct Job {
    ranks: Vec<RankInputs>,
    executors: Vec<Executor>,
}

impl Job {
    /// Reads a folder. Without `ranks`, the files' numbers tell how many there are.
    ///
    /// # Errors
    /// A file is missing or damaged, a tensor is unknown or breaks a rule, or the ranks disagree.
    pub fn read(folder: &Path, settings: &Settings, ranks: Option<u32>) -> Result<Self, Error> {
        let count = count_ranks(folder, settings, ranks)?;
        let mut job = Self { ranks: Vec::new(), executors: Vec::new() };
        let mut settings = *settings;
        for rank in 0..count {
            let inputs = RankInputs::read(&rank_path(folder, rank))?;
            if let Some(first) = job.ranks.first() {
                // Before rank 0's plan is applied, so that a different m is reported as that.
                inputs.executor(count, &Settings::new(settings.platform))?;
                check_agreement(first, &inputs)?;
            }
            let executor = inputs.executor(count, &settings)?;
            // The ranks may differ in k, and still need one plan.
            settings.plan = Some(executor.schedule.plan());
            job.executors.push(executor);
            job.ranks.push(inputs);
        }
        Ok(job)
    }

    /// Each rank's inputs.
    pub fn ranks(&self) -> &[RankInputs] {
        &self.ranks
    }

    /// The files that were read.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.ranks.iter().map(|rank| rank.file.path.as_path())
    }

    /// The type and shape of the output.
    pub fn output_desc(&self) -> TensorDesc<'_> {
        self.ranks[0].output()
    }

    /// Rank 0's problem and plan.
    pub fn schedule(&self) -> &Schedule {
        self.executors[0].schedule()
    }

    /// Runs all ranks, and returns the output that they share.
    ///
    /// # Errors
    /// The host has too little memory.
    pub fn run(&self, options: &RunOptions<'_>) -> Result<(Output, Report), Error> {
        let bytes = self.executors[0].output_bytes();
        let mut first = pages::zeroed(bytes as u64)?;
        let mut others = pages::zeroed((bytes as u64).saturating_mul(self.ranks.len() as u64 - 1))?;
        let outputs = [&mut first[..]].into_iter().chain(others.chunks_mut(bytes));
        let calls = self.executors.iter().zip(&self.ranks).zip(outputs).map(|((executor, inputs), output)| {
            Call::new(executor, |operand| inputs.tensor(operand).map_or(&[], |(_, bytes)| bytes), output)
        });
        let report = run(calls.collect(), options)?;
        let desc = self.output_desc();
        Ok((Output::from_pages(self.schedule().problem().output, desc.shape, first, 0..bytes), report))
    }
}

fn rank_path(folder: &Path, rank: u32) -> PathBuf {
    folder.join(format!("rank{rank}.safetensors"))
}

fn count_ranks(folder: &Path, settings: &Settings, stated: Option<u32>) -> Result<u32, Error> {
    let mut found = BTreeSet::new();
    for entry in fs::read_dir(folder).map_err(|error| file_error(folder, error))? {
        let path = entry.map_err(|error| file_error(folder, error))?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let number = name.strip_prefix("rank").and_then(|rest| rest.strip_suffix(".safetensors"));
        if let Some(rank) = number.and_then(|number| number.trim_start_matches('_').parse::<u16>().ok()) {
            // Passing over a near miss could leave the last rank out of the sum.
            if path != rank_path(folder, rank.into()) {
                return Err(file_error(&path, format!("a rank's file must be named rank{rank}.safetensors")));
            }
            found.insert(u32::from(rank));
        }
    }
    let count = stated.unwrap_or_else(|| found.last().map_or(1, |last| (last + 1).next_power_of_two()));
    let supported = Problem::new(settings.platform, count, 1, 1, 1);
    supported.map_err(|invalid| file_error(folder, format!("{count} ranks, but the {invalid}")))?;
    if let Some(missing) = (0..count).find(|rank| !found.contains(rank)) {
        let problem = match found.len() {
            0 => "missing; the folder must hold one file for each rank".into(),
            files => format!("missing; found {files} of {count} rank files (the number of ranks is a power of two)"),
        };
        return Err(file_error(&rank_path(folder, missing), problem));
    }
    match found.range(count..).next() {
        Some(&extra) => {
            Err(file_error(&rank_path(folder, extra), format!("is beyond the {count} ranks that were stated")))
        }
        None => Ok(count),
    }
}

/// k, bias and x3 may differ: frameworks often give the bias to one rank only.
fn check_agreement(first: &RankInputs, other: &RankInputs) -> Result<(), Error> {
    let (ours, theirs) = (first.output(), other.output());
    let values = |inputs, operand| RankInputs::tensor(inputs, operand).map(|(_, bytes)| bytes);
    let present_in_one = |operand| values(first, operand).is_some() != values(other, operand).is_some();
    let unequal = |operand| values(first, operand) != values(other, operand);
    let case_3 = values(first, Operand::CommQuantScale1).is_some();
    let checks = [
        (ours.shape.split_last().map(|s| s.1) != theirs.shape.split_last().map(|s| s.1), Operand::X1, "the rows"),
        (ours.shape != theirs.shape, Operand::X2, "n"),
        (ours.dtype != theirs.dtype, Operand::DequantScale, "the output's type"),
        (present_in_one(Operand::CommQuantScale1), Operand::CommQuantScale1, "the case"),
        (present_in_one(Operand::PertokenScale) && !case_3, Operand::PertokenScale, "the case"),
        (unequal(Operand::CommQuantScale1), Operand::CommQuantScale1, "the values of a communication scale"),
        (unequal(Operand::CommQuantScale2), Operand::CommQuantScale2, "the values of a communication scale"),
    ];
    match checks.into_iter().find(|check| check.0) {
        Some((_, operand, what)) => Err(other.file.error(format!(
            "the ranks disagree on {what}: tensor {} here, and {} in {}",
            other.describe(operand),
            first.describe(operand),
            first.file.path.display()
        ))),
        None => Ok(()),
    }
}
