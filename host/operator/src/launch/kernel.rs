//! Runs every rank's kernel until it has to wait, and each round once all servers have reached it.
//!
//! A round runs as late as it can, so a step that does not wait for its data finds none.

use hccl_sched_core::Op;

use super::collectives::{self, Rows};
use super::memory::{Place, RankMemory};
use super::queue::Queue;
use super::rank::Rank;
use super::{Int8Loss, Report, RunOptions};
use crate::Error;
use crate::quant::{Stage, Step};

struct Launch<'a, 'input, 'output> {
    ranks: &'a mut [Rank<'input>],
    memories: &'a mut [RankMemory<'output>],
    options: &'a RunOptions<'a>,
    queues: Vec<Queue>,
    /// The steps that each rank has left, the next one last.
    steps: Vec<Vec<Step>>,
    multiplied_rows: u64,
    measured_tiles: u8,
    report: Report,
}

pub(super) fn launch(
    ranks: &mut [Rank<'_>],
    memories: &mut [RankMemory<'_>],
    options: &RunOptions<'_>,
) -> Result<Report, Error> {
    let (mut queues, mut steps) = (Vec::new(), Vec::new());
    for (id, rank) in (0..).zip(&*ranks) {
        let mut own = Vec::new();
        rank.executor.schedule.for_each_step(id, |step| own.push(step));
        own.reverse();
        steps.push(own);
        queues.push(Queue::new(&rank.executor.schedule, id)?);
    }
    let measure = options.measure_loss && ranks[0].executor.schedule.problem().int8_comm;
    let report = Report { int8_loss: measure.then(Int8Loss::default), ..Report::default() };
    let mut launch = Launch { ranks, memories, options, queues, steps, multiplied_rows: 0, measured_tiles: 0, report };

    // Finalize takes turns with its server, in passes that finish neither a step nor a round.
    let mut idle_passes = 0;
    while launch.steps_left() != 0 {
        let before = (launch.steps_left(), launch.report.rounds);
        (0..launch.ranks.len()).try_for_each(|rank| launch.advance(rank))?;
        launch.serve()?;
        idle_passes = if before == (launch.steps_left(), launch.report.rounds) { idle_passes + 1 } else { 0 };
        if idle_passes > 1 {
            return Err(Error::Launch("the ranks wait for each other for ever".into()));
        }
    }
    Ok(launch.report)
}

impl Launch<'_, '_, '_> {
    fn steps_left(&self) -> usize {
        self.steps.iter().map(Vec::len).sum()
    }

    /// Each step is over before the next begins, so barriers have nothing to do.
    fn advance(&mut self, rank: usize) -> Result<(), Error> {
        let schedule = self.ranks[rank].executor.schedule;
        let all_rows = u64::from(schedule.problem().m()) * self.ranks.len() as u64;
        while let Some(step) = self.steps[rank].last() {
            if let Some(call) = schedule.call(step, |region| Place::from(region).address()) {
                if !self.queues[rank].call(&call)? {
                    break;
                }
            } else if let Step::Compute(compute) = step {
                // When the first rank restores a tile, all have made their partial result and none has overwritten it.
                if let Some(loss) = &mut self.report.int8_loss
                    && (compute.stage, compute.tile.index) == (Stage::Restore, self.measured_tiles)
                {
                    loss.measure(self.ranks, self.memories, compute.writes);
                    self.measured_tiles += 1;
                }
                self.ranks[rank].compute(compute, &mut self.memories[rank], &mut |rows| {
                    self.multiplied_rows += rows;
                    self.options.progress.inspect(|progress| progress(self.multiplied_rows, all_rows));
                })?;
            }
            self.steps[rank].pop();
        }
        Ok(())
    }

    /// Moves the data of one round, at the addresses that the servers have read from their messages.
    fn serve(&mut self) -> Result<(), Error> {
        let rounds: Vec<_> = self.queues.iter_mut().map(Queue::serve).collect::<Result<_, _>>()?;
        let Some(rounds) = rounds.into_iter().collect::<Option<Vec<_>>>() else {
            return Ok(());
        };
        let first = &rounds[0];
        let ends = self.queues.iter_mut().zip(&rounds).map(|(queue, round)| queue.ends(round, &rounds));
        let ends: Vec<_> = ends.collect::<Result<_, _>>()?;
        match first.op {
            Op::AllReduce => {
                let Rank { lanes, n, executor, .. } = self.ranks[0];
                let rows = Rows { first: (ends[0].1.range().start / (2 * n)) as u64, n, sum: executor.sum };
                collectives::all_reduce(lanes, self.memories, &ends, &rows);
            }
            Op::AlltoAll => collectives::all_to_all(self.memories, &ends),
            Op::AllGather => collectives::all_gather(self.memories, &ends),
            op => return Err(Error::Launch(format!("the schedule has a collective that is not known here: {op}"))),
        }
        self.queues.iter_mut().for_each(Queue::complete);
        self.report.rounds += 1;
        Ok(())
    }
}
