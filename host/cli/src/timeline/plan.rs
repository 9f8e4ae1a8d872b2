//! The timeline that the cost model predicts for the fused operator.

use hccl_sched_operator::quant::{Activity, CostModel, Schedule};

use super::{Kind, Timeline};
use crate::output::counted;

impl Timeline {
    pub(crate) fn of_plan(model: &CostModel, schedule: &Schedule) -> Self {
        let problem = schedule.problem();
        let title =
            format!("aclnnQuantMatmulAllReduceV3, m = {}, k = {}, n = {}", problem.m(), problem.k(), problem.n());
        let mut intervals = Vec::new();
        let (overlapped, serial) = (model.timeline(schedule, |interval| intervals.push(interval)), model.serial());
        let facts = vec![
            format!(
                "Case {} on {}, {}, tiles {}.",
                problem.case(),
                problem.platform(),
                counted(problem.ranks(), "rank"),
                schedule.plan()
            ),
            format!(
                "Predicted by the vendor's cost model, not measured: {overlapped:.0} µs, against {serial:.0} µs serial."
            ),
        ];
        let mut timeline = Self::new(title, facts);
        if schedule.plan().count() > 1 {
            timeline
                .facts
                .push("Each round has a fixed cost, so the tiles communicate for longer than one piece.".into());
        }
        let [server, cores] = ["server", "cores"].map(|name| timeline.lane("in tiles", name));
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
        let (whole, matmul, communication) =
            (timeline.lane("serial", "each rank"), model.matmul(), model.communication());
        timeline.span(whole, Kind::Serial, format!("matmul {matmul:.0} µs"), 0.0..matmul);
        timeline.span(whole, Kind::Serial, format!("communication {communication:.0} µs"), matmul..serial);
        timeline
    }
}
