//! One block of a product: its loads, its arithmetic and its store.
//!
//! On an AIC the loads are MTE2's and the store is FIX's. On an AIV, MTE1 stands for the server as it takes a request,
//! and FIX makes all of its accesses. The library hands L0C from one block to the next, so stores keep their order.

use std::ptr;
use std::rc::Rc;

use hccl_sched_core::{DataType, ReduceOp};
use hccl_sched_sim::guest::{Pieces, Request};

use super::{Destination, Matmul};
use crate::abi::Local;
use crate::cube::{Block, Factor, Matrix, Output, Rows, Sums};
use crate::fault::{Judged, broken, refused};
use crate::local::{Bank, Footprint, Inside, Instruction, Pipe, Role, Run, Spelling, Type, generation};
use crate::run::actor::Caller;
use crate::run::calls;

fn pieces(Rows { address, pitch, bytes, count }: Rows) -> Pieces {
    let (local, defined) = (ptr::null_mut(), ptr::null_mut());
    Pieces { device: address, device_pitch: pitch, local, defined, local_pitch: 0, bytes, count, issue: None }
}

/// Has FIX store the core's outgoing block, whose rows are `local_pitch` bytes apart.
pub(super) fn store_outgoing(
    caller: Caller,
    target: &Matrix,
    local_pitch: u64,
    atomic: Option<(DataType, ReduceOp)>,
) -> Judged<()> {
    for (column, rows) in target.strips() {
        let mut core = caller.core()?;
        let [local, defined] =
            [0, 1].map(|part| core.cube.outgoing[part][column * target.kind.bytes() as usize..].as_ptr().cast_mut());
        let mut pieces = Pieces { local, defined, local_pitch, ..pieces(rows) };
        pieces.issue = core.pipes.copy(Pipe::Fix, &pieces, true);
        drop(core);
        caller.ask(Request::CopyOut(pieces, atomic));
    }
    Ok(())
}

impl Matmul<'_> {
    fn skips(&self) -> bool {
        self.caller.me().skip_products
    }

    /// Has the engine judge the load of a matrix. Its uninitialised bytes are then in the program's `holes`.
    fn load(&self, matrix: &Matrix) -> Judged<()> {
        let (front, pipe) = if self.is_client() { (Pipe::Mte1, Pipe::Fix) } else { (Pipe::Mte2, Pipe::Mte2) };
        let mut rows = pieces(matrix.padded().runs().joined());
        rows.issue = self.caller.core()?.pipes.copy_behind(front, pipe, &rows, false);
        let holes = &self.caller.program().holes;
        self.caller.ask(Request::Operand { rows, holes });
        holes.borrow_mut().sort_unstable_by_key(|hole| hole.start);
        Ok(())
    }

    /// Lends the accumulator, unless products are skipped.
    fn with_sums(&self, work: impl FnOnce(&mut Sums, &[std::ops::Range<u64>])) -> Judged<()> {
        if !self.skips() {
            work(self.caller.core()?.cube.sums(self.address), &self.caller.program().holes.borrow());
        }
        Ok(())
    }

    fn factors(&self, block: &Block) -> Judged<[Factor; 2]> {
        let [mut left, mut right] = [self.object.factor(true, block)?, self.object.factor(false, block)?];
        // An ND operand is padded with zeros, which only a float can make anything of.
        if left.matrix.kind.is_float() || left.matrix.strip.and(right.matrix.strip).is_some() {
            let depth = (self.object.tiling.single[2] as u64).next_multiple_of(Matrix::strip_of(left.matrix.kind));
            left.pad_depth(true, depth);
            right.pad_depth(false, depth);
        }
        Ok([left, right])
    }

    /// Computes the next block. False after the last.
    pub(super) fn iterate(&mut self, adds: bool) -> Judged<bool> {
        let (caller, object) = (self.caller, &self.object);
        object.validate(caller.me().platform)?;
        if object.done >= object.blocks() {
            return Ok(false);
        }
        let (block, kind) = (object.block(object.done), Sums::kind_for(object.kind(0)?, object.kind(1)?)?);
        let ([left, right], (height, width)) = (self.factors(&block)?, block.shape());
        caller.ask(Request::Multiply([height as u32, width as u32, object.tiling.single[2] as u32]));
        if self.skips() {
            caller.core()?.cube.sums(self.address).reshape(height, width);
        }
        self.with_sums(|sums, _| match adds {
            true if sums.shape() == (height, width) => {}
            // What L0C holds is no block of this shape.
            _ => {
                sums.reset(kind, height, width);
                sums.spoil(true, std::iter::repeat(adds));
            }
        })?;
        if let Some(bias) = object.bias(&block)?.filter(|_| !adds) {
            self.load(&bias)?;
            self.with_sums(|sums, holes| {
                sums.spoil(false, bias.spoilt(holes, false));
                sums.set_bias(bias.kind, caller.bytes(bias.runs().address, bias.runs().bytes));
            })?;
        }
        for (factor, is_left) in [(&left, true), (&right, false)] {
            self.load(&factor.matrix)?;
            self.with_sums(|sums, holes| sums.spoil(is_left, factor.spoilt(is_left, holes)))?;
        }
        let source = |bytes: std::ops::Range<u64>| caller.bytes(bytes.start, bytes.end - bytes.start);
        self.with_sums(|sums, _| sums.add_product(&left, &right, &source, &mut caller.program().room.borrow_mut()))?;
        if !self.is_client() {
            let pipes = &mut caller.core()?.pipes;
            pipes.order(Pipe::Mte2, Pipe::Mte1);
            pipes.order(Pipe::Mte1, Pipe::M);
        }
        self.object.done += 1;
        Ok(true)
    }

    pub(super) fn iterate_all(&mut self, to: Destination) -> Judged<()> {
        let mut index = 0;
        while self.iterate(false)? {
            self.store(to, if self.is_client() { index } else { 0 }, index == 0)?;
            index += 1;
        }
        Ok(())
    }

    /// Narrows the accumulator into the core's outgoing block, and gives the pitch of its rows.
    fn narrow(&self, block: &Block, target: &Matrix) -> Judged<u64> {
        let (caller, object, set) = (self.caller, &self.object, &self.object.set);
        let from = Sums::kind_for(object.kind(0)?, object.kind(1)?)?;
        Sums::check_output(caller.me().platform, from, target.kind, set.scaling != 0)?;
        let is_scaled = Sums::is_scaled(from, target.kind);
        let vector = Some(Matrix::vector(set.scale, Type::Uint64, block.columns.clone()));
        let vector = vector.filter(|_| is_scaled && set.scaling == 2);
        vector.iter().try_for_each(|vector| self.load(vector))?;

        let (unit, pitch) = (&mut caller.core()?.cube, target.width() * target.kind.bytes() as usize);
        let mut outgoing = std::mem::take(&mut unit.outgoing);
        let ([bytes, flags], sums) = (Rc::make_mut(&mut outgoing), unit.sums(self.address));
        if sums.shape() != block.shape() {
            return broken!(OutOfBounds, "the shape of Matmul has changed between Iterate and GetTensorC");
        }
        if self.skips() {
            [bytes, flags].into_iter().for_each(|row| row.resize(row.len().max(pitch), 0));
            unit.outgoing = outgoing;
            return Ok(0);
        }
        let words = |vector: &Matrix| block.columns.clone().map(|column| caller.read(vector.at(0, column))).collect();
        let scales: Vec<u64> = vector.as_ref().map_or(vec![set.scale], words);
        vector.iter().for_each(|vector| sums.spoil(false, vector.spoilt(&caller.program().holes.borrow(), false)));
        sums.narrow(Output { kind: target.kind, scales: &scales, relu: object.form.relu != 0 }, pitch, bytes);
        sums.flag(target.kind, pitch, flags);
        unit.outgoing = outgoing;
        Ok(pitch as u64)
    }

    /// Stores the latest block. If it goes sequentially, then into this slot.
    pub(super) fn store(&mut self, to: Destination, slot: u64, is_first: bool) -> Judged<()> {
        let (caller, object) = (self.caller, &self.object);
        object.validate(caller.me().platform)?;
        if !(1..=object.blocks()).contains(&object.done) {
            return broken!(OutOfBounds, "GetTensorC has no block to store: it needs an Iterate before it");
        }
        let (block, kind) = (object.block(object.done - 1), object.kind(2)?);
        let skipped = if to.is_sequential { slot * object.slot() * kind.bytes() } else { 0 };
        let start = if to.is_local { skipped } else { to.address.wrapping_add(skipped) };
        let mut target = object.target(&block, start, to.is_sequential)?;
        target.columns.end = target.padded().columns.end;
        let local_pitch = self.narrow(&block, &target)?;
        if to.is_local {
            return self.deliver(caller.read(to.address), &target, local_pitch, is_first);
        }

        let mut core = caller.core()?;
        let registers = &mut core.state.registers;
        let own = to.atomic.and_then(|op| Some((DataType::from_raw(kind as u32)?, op)));
        let atomic = if self.is_client() { own } else { own.or(registers.atomic()) };
        // The library ends its own atomic mode, and with it the kernel's.
        registers.atomic_op = registers.atomic_op.filter(|_| self.is_client() || own.is_none());
        let fronts = if self.is_client() { &[Pipe::Mte1, Pipe::Fix][..] } else { &[Pipe::Mte2, Pipe::M, Pipe::Fix] };
        fronts.iter().for_each(|&front| core.pipes.order(front, Pipe::Fix));
        drop(core);
        store_outgoing(caller, &target, local_pitch, atomic)
    }

    /// Puts the outgoing block in a client's tensor. The 950's server stores it there, in step with the vector unit.
    /// Elsewhere it goes through device memory, and the client copies a whole tensor's worth.
    fn deliver(&self, tensor: Local, target: &Matrix, pitch: u64, is_first: bool) -> Judged<()> {
        let (caller, name) = (self.caller, "Matmul");
        let place = caller.core()?.place(name, &tensor, 0)?;
        if !self.is_client() || place.bank != Bank::Unified {
            return refused!("the model has no Matmul with a C in local memory, but in a client's Unified Buffer");
        }
        let is_direct = generation(caller.me().platform) == 1;
        let last = target.at(target.rows.end - 1, target.columns.end - 1) + target.kind.bytes();
        let range = caller.core()?.span(name, &place, if is_direct { last } else { tensor.bytes.into() })?;
        let pipe = if is_direct { Pipe::V } else { Pipe::Mte2 };
        if is_direct || is_first {
            let footprints = &[Footprint { run: Run::of(range.clone()), role: Role::Write, buffer: place.buffer }];
            calls::issue(
                caller,
                &Instruction { name, pipe, inside: Inside::Nothing, spelling: Spelling::Call, footprints },
            )?;
        }
        let core = &mut *caller.core()?;
        core.pipes.order(pipe, Pipe::V);
        if is_first && !is_direct {
            core.memory.forget(range.clone());
        }
        let size = target.kind.bytes() as usize;
        target.stretches(|row, column, bytes| {
            let [start, end] = [bytes.start, bytes.end].map(|at| at.min(range.len() as u64) as u32 + range.start);
            let [values, flags] = [0, 1].map(|part| {
                &core.cube.outgoing[part][row * pitch as usize + column * size..][..(end - start) as usize]
            });
            core.memory.edit(start..end, true).copy_from_slice(values);
            core.memory.import_flags(start..end, flags);
        });
        Ok(())
    }
}
