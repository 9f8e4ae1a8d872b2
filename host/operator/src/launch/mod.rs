//! The second phase: all ranks' calls, checked against each other and run together.

mod collectives;
mod kernel;
mod loss;
mod memory;
mod queue;
mod rank;

use std::num::NonZeroUsize;

pub use self::loss::Int8Loss;
use self::memory::RankMemory;
use self::rank::Rank;
use crate::lanes::Lanes;
use crate::quant::Buffer;
use crate::{Error, Executor, Instructions, Operand, pages};

/// More threads than any host has cores would only exhaust the process.
const MAX_THREADS: usize = 1024;

/// One rank's executor with its data.
#[derive(Debug)]
pub struct Call<'a> {
    executor: &'a Executor,
    inputs: [&'a [u8]; 8],
    output: &'a mut [u8],
}

impl<'a> Call<'a> {
    /// `input` is asked for the bytes of each operand that is present. Like `output`, they start at the tensor's first
    /// element, are little-endian, and need no alignment.
    pub fn new(executor: &'a Executor, mut input: impl FnMut(Operand) -> &'a [u8], output: &'a mut [u8]) -> Self {
        let inputs = Operand::ALL.map(|operand| executor.input_bytes(operand).map_or(&[][..], |_| input(operand)));
        Self { executor, inputs, output }
    }

    fn check_lengths(&self, rank: usize) -> Result<(), Error> {
        let inputs = Operand::ALL.into_iter().zip(self.inputs);
        let inputs =
            inputs.map(|(operand, bytes)| (operand.argument(), bytes.len(), self.executor.input_bytes(operand)));
        for (argument, given, needed) in
            inputs.chain([("output", self.output.len(), Some(self.executor.output_bytes()))])
        {
            if let Some(needed) = needed.filter(|needed| given < *needed) {
                let problem = format!("of rank {rank} has {given} bytes, but its shape and strides need {needed}");
                return Err(Error::Storage { argument, problem });
            }
        }
        Ok(())
    }
}

/// How the host does the work. No option changes a value.
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct RunOptions<'a> {
    /// The number of threads, at most 1024. The default is one for each core.
    pub threads: Option<NonZeroUsize>,
    /// The vector instructions.
    pub instructions: Instructions,
    /// Called now and then with the rows multiplied so far, and the rows of all ranks.
    pub progress: Option<&'a (dyn Fn(u64, u64) + Sync)>,
    /// Whether case 3 fills [`Report::int8_loss`], which takes one more pass over the partial results.
    pub measure_loss: bool,
}

/// What a run found besides its outputs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Inputs that a device would accept, but that are probably a mistake.
    pub warnings: Vec<String>,
    /// The rounds that each rank's server ran.
    pub rounds: u32,
    /// What int8 communication cost in accuracy, if that was asked for.
    pub int8_loss: Option<Int8Loss>,
}

/// `aclnnQuantMatmulAllReduceV3` on every rank of a communicator. `calls` are in rank order.
///
/// # Errors
/// The ranks disagree or some are missing, a buffer is too short, or the host has too little memory.
pub fn run(mut calls: Vec<Call<'_>>, options: &RunOptions<'_>) -> Result<Report, Error> {
    let first = check_agreement(&calls)?;
    let threads = options.threads.map_or(0, NonZeroUsize::get);
    if threads > MAX_THREADS {
        return Err(Error::Setting(format!("{threads} threads are more than the limit of {MAX_THREADS}")));
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = pool.map_err(|error| Error::Launch(format!("cannot start threads: {error}")))?;

    // One mapping for all ranks, so that the system refuses at once what it could never provide.
    let sizes = |executor: &Executor| {
        let [window, workspace, output] =
            [Buffer::Window, Buffer::Workspace, Buffer::Output].map(|buffer| executor.schedule.bytes(buffer) as usize);
        [window, workspace, if executor.output.is_dense() { 0 } else { output }]
    };
    let total = calls.iter().flat_map(|call| sizes(call.executor)).fold(0usize, usize::saturating_add);
    let mut scratch = pages::zeroed(total as u64)?;
    let mut rest = &mut scratch[..];

    let lanes = Lanes { instructions: options.instructions, output: first.schedule.problem().output };
    let (mut ranks, mut memories, mut strided) = (Vec::new(), Vec::new(), Vec::new());
    for (index, call) in calls.iter_mut().enumerate() {
        ranks.push(Rank::new(call.executor, call.inputs, lanes));
        let [window, workspace, mut output] =
            sizes(call.executor).map(|bytes| rest.split_off_mut(..bytes).expect("the sizes add up to the total"));
        if call.executor.output.is_dense() {
            output = call.output;
        } else {
            strided.push((index, &call.executor.output, &mut *call.output));
        }
        memories.push(RankMemory { output, window, workspace });
    }

    let mut report = pool.install(|| kernel::launch(&mut ranks, &mut memories, options))?;
    for (index, view, storage) in strided {
        view.scatter(memories[index].output, storage);
    }
    if let Some(rank) = ranks.iter().position(|rank| !rank.same_comm_scales(&ranks[0])) {
        report.warnings.push(format!(
            "commQuantScale1 or commQuantScale2 of rank {rank} differs from rank 0's, so the outputs are not the sum"
        ));
    }
    Ok(report)
}

/// Returns rank 0's executor.
fn check_agreement<'a>(calls: &[Call<'a>]) -> Result<&'a Executor, Error> {
    let traits = |executor: &Executor| {
        let problem = executor.schedule.problem();
        [
            ("the platform", problem.platform().to_string()),
            ("the number of ranks", problem.ranks().to_string()),
            ("m", problem.m().to_string()),
            ("n", problem.n().to_string()),
            ("the output's type", problem.output.dtype().to_string()),
            ("the case", problem.case().to_string()),
            ("the sum", format!("{:?}", executor.sum)),
            ("the plan, which also depends on k", executor.schedule.plan().to_string()),
        ]
    };
    let leader = calls.first().ok_or_else(|| Error::Launch("no rank was given".into()))?.executor;
    for (rank, call) in calls.iter().enumerate() {
        let mut pairs = traits(leader).into_iter().zip(traits(call.executor));
        if let Some(((what, first), (_, other))) = pairs.find(|(first, other)| first != other) {
            return Err(Error::Mismatch { what, rank, first, other });
        }
        call.check_lengths(rank)?;
    }
    let ranks = leader.schedule.problem().ranks();
    if calls.len() != ranks as usize {
        return Err(Error::Launch(format!("the communicator has {ranks} ranks, but {} were given", calls.len())));
    }
    Ok(leader)
}
