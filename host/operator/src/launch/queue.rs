//! Runs every rank's steps, and each round once all ranks have committed it.

use super::collectives::{self, Rows};
use super::memory::{Place, RankMemory};
use super::rank::Rank;
use super::{Int8Loss, Report, RunOptions};
use crate::Error;
use crate::quant::{Collective, Stage, Step, Task};

pub(super) fn launch(
    ranks: &mut [Rank<'_>],
    memories: &mut [RankMemory<'_>],
    options: &RunOptions<'_>,
) -> Result<Report, Error> {
    let programs: Vec<Vec<Step>> = (0..)
        .zip(&*ranks)
        .map(|(id, rank)| {
            let mut steps = Vec::new();
            rank.executor.schedule.for_each_step(id, |step| steps.push(step));
            steps
        })
        .collect();
    let problem = *ranks[0].executor.schedule.problem();
    let mut report =
        Report { int8_loss: (options.measure_loss && problem.int8_comm).then(Int8Loss::default), ..Report::default() };
    let mut tasks: Vec<(Vec<Task>, usize)> = Vec::new();
    let mut done = 0;
    let mut multiplied = |rows| {
        done += rows;
        options.progress.inspect(|progress| progress(done, u64::from(problem.m()) * u64::from(problem.ranks())));
    };
    for (at, step) in programs[0].iter().enumerate() {
        match *step {
            Step::Prepare(_) => tasks.push((
                programs
                    .iter()
                    .filter_map(|steps| if let Step::Prepare(task) = steps[at] { Some(task) } else { None })
                    .collect(),
                0,
            )),
            Step::Commit(handle) => {
                let (tasks, round) = &mut tasks[usize::from(handle)];
                let piece = |task: &Task, region| Place::from(region).piece(*round, task.repeat.into());
                let ends: Vec<_> = tasks.iter().map(|task| (piece(task, task.send), piece(task, task.recv))).collect();
                let first = tasks[0].tile.start + *round as u64 * u64::from(tasks[0].tile.rows);
                match tasks[0].collective {
                    Collective::AllReduce => collectives::all_reduce(
                        ranks[0].lanes,
                        memories,
                        &ends,
                        &Rows { first, n: ranks[0].n, sum: ranks[0].executor.sum },
                    ),
                    Collective::AlltoAll => collectives::all_to_all(memories, &ends),
                    _ => collectives::all_gather(memories, &ends),
                }
                *round += 1;
                report.rounds += 1;
            }
            Step::Compute(compute) => {
                if let Some(loss) = report.int8_loss.as_mut().filter(|_| compute.stage == Stage::Restore) {
                    loss.measure(ranks, memories, compute.writes);
                }
                for ((rank, memory), steps) in ranks.iter_mut().zip(&mut *memories).zip(&programs) {
                    if let Step::Compute(compute) = &steps[at] {
                        rank.compute(compute, memory, &mut multiplied)?;
                    }
                }
            }
            _ => {}
        }
    }
    Ok(report)
}
