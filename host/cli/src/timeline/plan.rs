//! The timeline that the cost model predicts for the fused operator.

use hccl_sched_operator::quant::{Activity, CostModel, Schedule};

use super::{Kind, Timeline};

impl Timeline {
    pub(crate) fn of_plan(title: String, model: &CostModel, schedule: &Schedule) -> Self {
        let mut intervals = Vec::new();
        let (overlapped, serial) = (model.timeline(schedule, |interval| intervals.push(interval)), model.serial());
        let facts = vec![
            format!("Tiles {}.", schedule.plan()),
            format!(
                "Predicted by the vendor's cost model, not measured: {overlapped:.0} µs, against {serial:.0} µs serial."
            ),
        ];
        let mut timeline = Self::new(title, facts);
        let [server, cores] = ["server", "cores"].map(|name| timeline.lane("each rank", name));
        let (mut matmuls, mut rounds) = (Vec::new(), Vec::new());
        for interval in intervals {
            let (tile, time) = (interval.tile, interval.start..interval.end);
            match interval.activity {
                Activity::Matmul => {
                    matmuls.push(timeline.span(cores, Kind::Compute, format!("matmul of tile {tile}"), time));
                }
                Activity::Round { collective, handle, after_tile } => {
                    let round = timeline.span(server, Kind::Round, format!("{collective:?} of tile {tile}"), time);
                    timeline.arrows.push((matmuls[usize::from(after_tile)], round));
                    rounds.push(((handle, tile), round));
                }
                Activity::Wait { handle } => {
                    let wait = timeline.span(cores, Kind::Wait, format!("Wait for tile {tile}"), time);
                    let awaited = rounds.iter().filter(|(key, _)| *key == (handle, tile));
                    timeline.arrows.extend(awaited.map(|&(_, round)| (round, wait)));
                }
                _ => {}
            }
        }
        timeline
    }
}
