//! The order of the steps, for each of the three ways to sum the ranks.

use super::memory::Places;
use super::{Collective, Compute, Cores, Method, Region, Schedule, Stage, Step, Task};
use crate::Platform;
use crate::quant::Tile;

impl Schedule {
    /// Calls `visit` with each step of the kernel of `rank`, in program order.
    pub fn for_each_step(&self, rank: u32, mut visit: impl FnMut(Step)) {
        // On A2 the vector cores finish each product unless the scale is packed, and the cube cores never join in.
        let vector_led = self.problem.platform() == Platform::A2 && !self.problem.packed_scale();
        let cores = if vector_led { Cores::Vector } else { Cores::All };
        let mut walk = Walk { schedule: self, rank, cores, visit: &mut visit };
        match Method::of(&self.problem) {
            Method::AllReduce => walk.all_reduce(),
            Method::Int8 => walk.int8(),
            Method::Float32 => walk.float32(),
        }
        visit(Step::Finalize);
    }
}

struct Walk<'a> {
    schedule: &'a Schedule,
    rank: u32,
    /// The cores that multiply, and that meet at the barriers after it.
    cores: Cores,
    visit: &'a mut dyn FnMut(Step),
}

impl Walk<'_> {
    fn step(&mut self, step: Step) {
        (self.visit)(step);
    }

    fn places(&self, tile: Tile) -> Places {
        self.schedule.places(tile, self.rank)
    }

    fn vector(&mut self, stage: Stage, tile: Tile, reads: Region, writes: Region) {
        self.step(Step::Compute(Compute { stage, cores: Cores::Vector, tile, reads, writes }));
    }

    /// The rank's partial result for `tile`, complete and visible to the worker.
    fn partial(&mut self, tile: Tile, writes: Region) {
        let cores = self.cores;
        self.step(Step::Compute(Compute { stage: Stage::Matmul, cores, tile, reads: writes.first(0), writes }));
        self.step(Step::Sync(cores));
        if self.schedule.problem.x3 {
            self.vector(Stage::AddX3, tile, writes, writes);
            self.step(Step::Sync(cores));
        }
    }

    fn prepare(&mut self, collective: Collective, tile: Tile) {
        let at = self.places(tile);
        let (send, recv) = if collective == Collective::AlltoAll { (at.send, at.recv) } else { (at.own, at.gathered) };
        let count = if self.schedule.problem.int8_comm { at.own.bytes } else { at.own.bytes / 2 };
        self.step(Step::Prepare(Task { collective, tile, send, recv, count, repeat: 1 }));
    }

    fn all_reduce(&mut self) {
        let plan = self.schedule.plan;
        for (first, repeat) in [(0, plan.tile_count), (plan.tile_count, plan.tail_count)] {
            if repeat != 0 {
                let tile = plan.tile(first);
                let at = self.places(tile);
                let bytes = at.output.bytes * u64::from(repeat);
                let (send, recv, count) = (at.send.first(bytes), at.output.first(bytes), at.output.bytes / 2);
                self.step(Step::Prepare(Task { collective: Collective::AllReduce, tile, send, recv, count, repeat }));
            }
        }
        for tile in plan.tiles() {
            self.partial(tile, self.places(tile).send);
            self.step(Step::Commit(u8::from(tile.index >= plan.tile_count)));
        }
        // Once a handle and not once a round, as in the vendor's kernel: Finalize waits for the rest.
        for handle in 0..self.schedule.tasks() {
            self.step(Step::Wait(handle));
        }
        self.step(Step::Sync(self.cores));
    }

    /// Case 3 prepares its tiles in pairs: A0 A1 G0 G1, A2 A3 G2 G3, and so on.
    fn paired_handles(&self, tile: Tile) -> (u8, u8) {
        let exchange = 2 * tile.index - tile.index % 2;
        let paired = tile.index | 1 < self.schedule.plan.count();
        (exchange, exchange + 1 + u8::from(paired))
    }

    fn int8(&mut self) {
        let plan = self.schedule.plan;
        for pair in 0..plan.count().div_ceil(2) {
            for collective in [Collective::AlltoAll, Collective::AllGather] {
                for tile in plan.tiles().filter(|tile| tile.index / 2 == pair) {
                    self.prepare(collective, tile);
                }
            }
        }
        let mut previous = None;
        for tile in plan.tiles() {
            let at = self.places(tile);
            self.partial(tile, at.output);
            self.vector(Stage::Quantise, tile, at.output, at.send.first(at.output.bytes / 2));
            self.step(Step::Sync(self.cores));
            self.step(Step::Commit(self.paired_handles(tile).0));
            if let Some(previous) = previous.replace(tile) {
                self.requantise(previous);
            }
        }
        if let Some(last) = previous {
            self.requantise(last);
        }
        for tile in plan.tiles() {
            let at = self.places(tile);
            self.step(Step::Wait(self.paired_handles(tile).1));
            self.step(Step::Sync(Cores::Vector));
            self.vector(Stage::Restore, tile, at.gathered.first(at.output.bytes / 2), at.output);
            self.step(Step::Sync(Cores::Vector));
        }
    }

    fn requantise(&mut self, tile: Tile) {
        let (at, (exchange, gather)) = (self.places(tile), self.paired_handles(tile));
        self.step(Step::Wait(exchange));
        self.step(Step::Sync(Cores::Vector));
        self.vector(Stage::Requantise, tile, at.recv, at.own);
        self.step(Step::Sync(Cores::Vector));
        self.step(Step::Commit(gather));
    }

    fn float32(&mut self) {
        let plan = self.schedule.plan;
        for collective in [Collective::AlltoAll, Collective::AllGather] {
            plan.tiles().for_each(|tile| self.prepare(collective, tile));
        }
        for tile in plan.tiles() {
            let at = self.places(tile);
            self.partial(tile, at.send.first(at.output.bytes));
            self.step(Step::Commit(tile.index));
        }
        plan.tiles().for_each(|tile| self.step(Step::Wait(tile.index)));
        self.step(Step::Sync(Cores::Vector));
        for tile in plan.tiles() {
            let at = self.places(tile);
            self.vector(Stage::Float32Sum, tile, at.recv, at.own);
            self.step(Step::Sync(Cores::Vector));
            self.step(Step::Commit(plan.count() + tile.index));
        }
        plan.tiles().for_each(|tile| self.step(Step::Wait(plan.count() + tile.index)));
        self.step(Step::Sync(Cores::Vector));
        for tile in plan.tiles() {
            let at = self.places(tile);
            if at.gathered != at.output {
                self.vector(Stage::CopyOut, tile, at.gathered.first(at.output.bytes), at.output);
            }
        }
    }
}
