//! Where each tile lies in the output, the window and the workspace.

use super::{Buffer, Method, Region, Schedule};
use crate::Platform;
use crate::quant::Tile;

/// The places of one tile.
pub(super) struct Places {
    /// Its rows of the output.
    pub(super) output: Region,
    /// What the first collective sends, padding included.
    pub(super) send: Region,
    /// What AlltoAll delivers.
    pub(super) recv: Region,
    /// This rank's chunk of `recv`, which its sum replaces.
    pub(super) own: Region,
    /// What AllGather delivers.
    pub(super) gathered: Region,
}

impl Schedule {
    /// Bytes that a tile of `rows` takes on its way, once padded to one equal chunk a rank.
    fn padded_bytes(&self, rows: u32) -> u64 {
        let problem = &self.problem;
        let (rows, ranks) = (u64::from(rows), u64::from(problem.ranks()));
        match Method::of(problem) {
            Method::AllReduce => rows * problem.n() * 2,
            Method::Int8 => problem.share(rows) * ranks * problem.n(),
            Method::Float32 => problem.share(rows * problem.n()) * ranks * 2,
        }
    }

    /// Bytes of an area that holds every tile.
    fn area_bytes(&self) -> u64 {
        self.plan.sum_before(self.plan.count(), |rows| self.padded_bytes(rows))
    }

    pub(super) fn stages_in_window(&self) -> bool {
        let problem = &self.problem;
        problem.platform() == Platform::A2
            && self.area_bytes() < problem.window_bytes
            && (problem.int8_comm || !problem.deterministic)
    }

    /// Bytes of `buffer` that the steps use, from its start.
    pub fn bytes(&self, buffer: Buffer) -> u64 {
        let problem = &self.problem;
        let areas = match (buffer, problem.platform(), Method::of(problem)) {
            (Buffer::Output, ..) => return u64::from(problem.m()) * problem.n() * 2,
            (Buffer::Window, ..) => u64::from(self.stages_in_window()),
            (Buffer::Workspace, Platform::A2, method) => u64::from(method == Method::Int8),
            (Buffer::Workspace, _, Method::AllReduce) => 1,
            (Buffer::Workspace, _, Method::Float32) => 2,
            (Buffer::Workspace, _, Method::Int8) => 3,
        };
        areas * self.area_bytes()
    }

    /// The workspace that the vendor's operator asks for. Its int32 staging, which is needed unless the scale is
    /// packed, is counted at its most, 50 MiB.
    pub fn device_workspace_bytes(&self) -> u64 {
        let problem = &self.problem;
        let base: u64 = if problem.packed_scale() { 16 << 20 } else { 66 << 20 };
        let output = self.bytes(Buffer::Output);
        base + match (problem.platform(), problem.int8_comm) {
            (Platform::A2, false) => 0,
            (Platform::A2, true) => self.area_bytes(),
            (_, true) => output + 3 * self.area_bytes(),
            (_, false) if matches!(problem.ranks(), 4 | 8) => {
                let padded = output + 1024 * u64::from(self.plan.count());
                output + 3 * padded + problem.share(padded)
            }
            (_, false) => output,
        }
    }

    pub(super) fn places(&self, tile: Tile, rank: u32) -> Places {
        let problem = &self.problem;
        let row_bytes = problem.n() * 2;
        let output =
            Region { buffer: Buffer::Output, offset: tile.start * row_bytes, bytes: u64::from(tile.rows) * row_bytes };
        let offset = self.plan.sum_before(tile.index, |rows| self.padded_bytes(rows));
        let bytes = self.padded_bytes(tile.rows);
        let area = |index: u64| Region { buffer: Buffer::Workspace, offset: index * self.area_bytes() + offset, bytes };
        let window = self.stages_in_window().then_some(Region { buffer: Buffer::Window, offset, bytes });
        let (send, recv, gathered) = match (problem.platform(), Method::of(problem)) {
            (Platform::A2, Method::Int8) => (window.unwrap_or(area(0)), area(0), area(0)),
            (Platform::A2, _) => (window.unwrap_or(output), output, output),
            (_, Method::AllReduce) => (area(0), output, output),
            (_, Method::Int8) => (area(0), area(1), area(2)),
            // Padding would spill into the next tile's rows of the output. What was sent is no longer needed.
            (_, Method::Float32)
                if problem.share(tile.rows.into()) * u64::from(problem.ranks()) != tile.rows.into() =>
            {
                (area(0), area(1), area(0))
            }
            (_, Method::Float32) => (area(0), area(1), output),
        };
        let chunk = problem.share(bytes);
        let rank = u64::from(rank.min(problem.ranks() - 1));
        let own = Region { offset: recv.offset + rank * chunk, bytes: chunk, ..recv };
        Places { output, send, recv, own, gathered }
    }
}
