//! What case 3 loses by sending int8: the values that saturate, and the error against the unquantised sum.

use std::fmt;

use rayon::prelude::*;

use super::memory::RankMemory;
use super::rank::{GRAIN, Rank};
use crate::lanes::Half;
use crate::quant::Region;

/// The accuracy of case 3, against the float32 sum of the ranks' partial results.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Int8Loss {
    /// Partial results on all ranks together.
    pub partials: u64,
    /// Those beyond int8 in steps of commQuantScale1.
    pub saturated_partials: u64,
    /// Elements of the output.
    pub sums: u64,
    /// Those beyond int8 in steps of commQuantScale2.
    pub saturated_sums: u64,
    /// Elements whose error is infinite or NaN. The other figures leave them out.
    pub not_finite: u64,
    /// The largest absolute error.
    pub worst_error: f64,
    /// The first row and column that have it.
    pub worst_at: (u64, u64),
    squared_error: f64,
    squared_sum: f64,
}

impl Int8Loss {
    /// The root mean square of the error.
    pub fn rms_error(&self) -> f64 {
        (self.squared_error / (self.sums - self.not_finite).max(1) as f64).sqrt()
    }

    /// The root mean square of the unquantised sum.
    pub fn rms_sum(&self) -> f64 {
        (self.squared_sum / (self.sums - self.not_finite).max(1) as f64).sqrt()
    }

    /// Adds a tile, at the moment when `region` still holds the partial result on every rank.
    pub(super) fn measure(&mut self, ranks: &[Rank<'_>], memories: &[RankMemory<'_>], region: Region) {
        let n = ranks[0].n;
        let partials: Vec<&[Half]> = memories.iter().map(|memory| memory.get(region.into()).as_chunks().0).collect();
        let (first, rows) = (region.offset / 2 / n as u64, partials[0].len() / n);
        // Rows are folded one by one and in order, so that not even the rounding depends on tiles or threads.
        for batch in (0..rows).step_by(GRAIN) {
            let of_row = |row| Self::of_row(ranks, partials.iter().map(|all| &all[row * n..][..n]), first + row as u64);
            let losses: Vec<Self> = (batch..rows.min(batch + GRAIN)).into_par_iter().map(of_row).collect();
            losses.iter().for_each(|row| self.merge(row));
        }
    }

    fn of_row<'a>(ranks: &[Rank<'_>], partials: impl Iterator<Item = &'a [Half]>, row: u64) -> Self {
        let Rank { lanes, n, ref ratios, ref scale2, .. } = ranks[0];
        let (mut exact, mut sums, mut steps) = (vec![0.0; n], vec![0; n], vec![0; n]);
        let mut loss =
            Self { partials: (n * ranks.len()) as u64, sums: n as u64, worst_at: (row, 0), ..Self::default() };
        for (rank, partial) in ranks.iter().zip(partials) {
            lanes.add_wide(&mut exact, partial);
            loss.saturated_partials += u64::from(lanes.quantise(partial, &rank.scale1, &mut steps));
            lanes.add_int8(&mut sums, &steps);
        }
        loss.saturated_sums = lanes.requantise(&sums, ratios, &mut steps).into();
        let (mut output, mut values) = (vec![[0; 2]; n], vec![0.0; n]);
        lanes.restore(&steps, scale2, &mut output);
        lanes.add_wide(&mut values, &output);
        for (column, (&value, &exact)) in (0..).zip(values.iter().zip(&exact)) {
            let error = (f64::from(value) - f64::from(exact)).abs();
            if !error.is_finite() {
                loss.not_finite += 1;
                continue;
            }
            loss.squared_error += error * error;
            loss.squared_sum += f64::from(exact) * f64::from(exact);
            if error > loss.worst_error {
                (loss.worst_error, loss.worst_at) = (error, (row, column));
            }
        }
        loss
    }

    fn merge(&mut self, other: &Self) {
        self.partials += other.partials;
        self.saturated_partials += other.saturated_partials;
        self.sums += other.sums;
        self.saturated_sums += other.saturated_sums;
        self.not_finite += other.not_finite;
        self.squared_error += other.squared_error;
        self.squared_sum += other.squared_sum;
        if other.worst_error > self.worst_error {
            (self.worst_error, self.worst_at) = (other.worst_error, other.worst_at);
        }
    }
}

impl fmt::Display for Int8Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (scale, count, total, what) in [
            (1, self.saturated_partials, self.partials, "partial results"),
            (2, self.saturated_sums, self.sums, "sums"),
        ] {
            let percent = 100.0 * count as f64 / total as f64;
            writeln!(f, "saturated by commQuantScale{scale}: {count} of {total} {what} ({percent:.3}%)")?;
        }
        write!(f, "error against the unquantised sum: rms {:.3e}", self.rms_error())?;
        if self.rms_sum() > 0.0 {
            write!(f, " ({:.2}% of its rms)", 100.0 * self.rms_error() / self.rms_sum())?;
        }
        writeln!(f, ", worst {:.3e} at row {}, column {}", self.worst_error, self.worst_at.0, self.worst_at.1)?;
        if self.not_finite != 0 {
            writeln!(f, "left out of that: {} elements that are infinite or NaN", self.not_finite)?;
        }
        Ok(())
    }
}
