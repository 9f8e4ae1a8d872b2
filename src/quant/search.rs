//! The search for a plan. Where the vendor balances one long against one short tile by formula, this tries the plans
//! of that family and keeps the one whose schedule is predicted to end first.

use super::{Chip, CostModel, Plan, Schedule};

/// The most lengths tried for one number of long tiles. Up to m = 16384 that is every aligned length.
const LENGTHS: u32 = 64;

impl CostModel {
    /// Whether the chip has a rule of its own for tile sizes.
    fn coarse_tiles(&self) -> bool {
        self.chip == Chip::Ascend950 && matches!(self.problem.ranks(), 4 | 8)
    }

    /// The fewest rows with which a tile still runs at the modelled rate, by the vendor's bounds.
    fn shortest_tile(&self) -> u32 {
        let problem = &self.problem;
        if self.coarse_tiles() {
            // The curve is a straight line here.
            let fixed = self.tile_communication(0);
            let link_rows = (100.0 - fixed) / (self.tile_communication(1) - fixed);
            return (libm::ceil(libm::fmax(link_rows, 60.0 / self.row_time)) as u32).max(256);
        }
        let (weight, n) = (f64::from(self.chip.cube_cores()) / 20.0, problem.n() as f64);
        let nk = n * f64::from(problem.k());
        let bounds = [weight * 4_294_967_296.0 / nk, weight * 6_291_456.0 / (nk / 1024.0 + n), 32768.0 / n];
        let rows = bounds.into_iter().fold(384.0, libm::fmax);
        let (matmul, communication) = (self.matmul(), self.communication());
        let balanced = matmul <= 2.0 * communication && communication <= 2.0 * matmul;
        let halved = balanced && f64::from(problem.m()) < 2.0 * rows && nk >= 33_554_432.0;
        libm::ceil(if halved { rows / 2.0 } else { rows }) as u32
    }

    /// The plan with the least predicted time: equal, aligned long tiles, and at most one short tile before or after
    /// them. Of equally good plans it is the one with the fewest long tiles. A small problem gets one tile.
    pub fn search(&self) -> Plan {
        let m = self.problem.m();
        let whole = Plan { tile_count: 1, tile_rows: m, tail_count: 0, tail_rows: 0 };
        let time = |plan| self.predict(&Schedule { problem: self.problem, plan });
        let mut best = (time(whole), whole);
        let shortest = self.shortest_tile();
        let alignment = if self.coarse_tiles() { 256 } else { 128 };
        for count in 1..=u32::from(Plan::MAX_TILES) {
            // In units of the alignment. Below `least`, the rest would be longer than a long tile.
            let least = (m.div_ceil(((count + 1) * alignment).max(1))).max(shortest.div_ceil(alignment));
            let mut units = m / (count * alignment).max(1);
            let stride = units.saturating_sub(least).div_ceil(LENGTHS).max(1);
            while units >= least {
                let (long, short) = (units * alignment, m - count * units * alignment);
                let candidates = match short {
                    0 => [Plan::new(count, long, 0, 0).ok(), None],
                    // A rest as long as the others is found with the next count.
                    _ if short < shortest || short == long => [None, None],
                    _ => [Plan::new(count, long, 1, short).ok(), Plan::new(1, short, count, long).ok()],
                };
                for plan in candidates.into_iter().flatten() {
                    let predicted = time(plan);
                    // Sums of the same terms in another order must count as equal.
                    if predicted < best.0 * (1.0 - 1e-9) {
                        best = (predicted, plan);
                    }
                }
                units = units.saturating_sub(stride);
            }
        }
        best.1
    }
}
