//! `Mmad` and `Fixpipe`, whose operands and sums lie in the kernel's own tensors.
//!
//! With `unitFlag` the device hands L0C back and forth between the two, a fractal at a time, and needs no event.

use std::ops::Range;
use std::rc::Rc;

use hccl_sched_sim::guest::Request;

use super::product::store_outgoing;
use crate::abi::Local;
use crate::cube::{FRACTAL_ROWS, Factor, Matrix, Output, Sums};
use crate::fault::{Judged, broken, intact, refused};
use crate::local::{
    BLOCK, Bank, Core, Footprint, Inside, Instruction, Pipe, Place, Role, Run, Spelling, Type, generation,
};
use crate::run::actor::Caller;
use crate::run::calls;

const FRACTAL: u64 = 512;
const MAX_EXTENT: u64 = 4095;
/// After so many fractals of sums, the next `Mmad` finds the first ones done, and needs no barrier.
const SETTLED_FRACTALS: u64 = 10;

/// As `hccl_sched/ascendc/cube.h` writes it.
#[repr(C)]
#[derive(Clone, Copy)]
struct Mmad {
    /// The sums, the two operands, and the bias or 0.
    tensors: [u64; 4],
    kinds: [u64; 3],
    /// m, n and k.
    shape: [u64; 3],
    has_bias: u64,
    adds: u64,
    unit_flag: u64,
    aligns_depth: u64,
    has_no_gemv: u64,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Fixpipe {
    to: u64,
    sums: u64,
    scales: u64,
    kinds: [u64; 2],
    shape: [u64; 2],
    /// Of the sums' strips in rows, and of the result's rows in elements or strips in blocks.
    pitches: [u64; 2],
    mode: u64,
    scale: u64,
    matrices: u64,
    /// Between matrices: in KiB, and in elements.
    distances: [u64; 2],
    relu: u64,
    unit_flag: u64,
    is_nz: u64,
}

/// The tensor at `address`, if it lies where the device needs it.
fn place(caller: Caller, name: &str, address: u64, bank: Bank, alignment: u64) -> Judged<Place> {
    let place = caller.core()?.place(name, &caller.read::<Local>(address), 0)?;
    match u64::from(place.at - place.bank.start()) % alignment {
        _ if place.bank != bank => {
            broken!(UnsupportedCall, "an operand of {name} lies in {}, and not in {bank}", place.bank)
        }
        0 => Ok(place),
        past => {
            broken!(Misaligned, "an operand of {name} starts {past} bytes past a multiple of {alignment} in {bank}")
        }
    }
}

fn footprint(caller: Caller, name: &str, role: Role, place: Place, matrix: &Matrix) -> Judged<Footprint> {
    let rows = matrix.runs().joined();
    caller.core()?.span(
        name,
        &place,
        rows.address - u64::from(place.at) + (rows.count - 1) * rows.pitch + rows.bytes,
    )?;
    let run = Run::strided(rows.address as u32, rows.bytes as u32, rows.pitch as u32, rows.count as u32);
    Ok(Footprint { run, role, buffer: place.buffer })
}

fn issue(caller: Caller, name: &'static str, pipe: Pipe, footprints: &[Footprint]) -> Judged<()> {
    calls::issue(caller, &Instruction { name, pipe, inside: Inside::Nothing, spelling: Spelling::Call, footprints })
}

fn near(bytes: Range<u64>) -> Range<u32> {
    bytes.start as u32..bytes.end as u32
}

fn fractals(place: Place, kind: Type, strip: u64, pitch: u64, [rows, columns]: [u64; 2]) -> Matrix {
    Matrix { address: place.at.into(), kind, strip: Some(strip), pitch, rows: 0..rows, columns: 0..columns }
}

/// The uninitialised bytes of a matrix, in order.
fn holes(core: &Core, matrix: &Matrix, locate: impl Fn(Range<u64>) -> Range<u64>) -> Vec<Range<u64>> {
    let mut holes = Vec::new();
    matrix.stretches(|_, _, bytes| {
        let found = near(locate(bytes.clone()));
        let at = |local: u32| bytes.start + u64::from(local - found.start);
        holes.extend(
            core.memory.stretches(found.clone()).filter(|part| !part.1).map(|(part, _)| at(part.start)..at(part.end)),
        );
    });
    holes.sort_unstable_by_key(|hole| hole.start);
    holes
}

/// Reads sums from L0C. Gives their flags, a byte for each.
fn read_sums(core: &Core, from: &Matrix, sums: &mut Sums) -> Vec<bool> {
    let (width, mut defined) = (from.width(), vec![true; from.height() * from.width()]);
    from.stretches(|row, column, bytes| {
        let (first, bytes) = (row * width + column, near(bytes));
        sums.bytes_mut()[4 * first..][..bytes.len()].copy_from_slice(core.memory.values(bytes.clone()));
        for (hole, _) in core.memory.stretches(bytes.clone()).filter(|part| !part.1) {
            defined[first..][(hole.start - bytes.start) as usize / 4..(hole.end - bytes.start).div_ceil(4) as usize]
                .fill(false);
        }
    });
    defined
}

pub(super) fn multiply(caller: Caller, address: u64) -> Judged<()> {
    let (name, call, is_950) = ("Mmad", caller.read::<Mmad>(address), generation(caller.me().platform) == 1);
    let [m, n, k] = call.shape;
    if m.max(n).max(k) > MAX_EXTENT {
        return broken!(OutOfBounds, "Mmad has m = {m}, n = {n}, k = {k}, and takes 0 to {MAX_EXTENT}");
    }
    let [kind, left, right] = call.kinds.map(|raw| intact(Type::from_raw(raw)));
    let (kind, operand) = (kind?, left?);
    if Sums::kind_for(operand, right?)? != kind {
        return broken!(UnsupportedType, "a product of {operand} does not add up in {kind}");
    }
    if m * n * k == 0 {
        return Ok(());
    }
    let (strip, [high, wide]) = (Matrix::strip_of(operand), [m, n].map(|extent| extent.next_multiple_of(FRACTAL_ROWS)));
    let to = place(caller, name, call.tensors[0], Bank::L0C, 2 * FRACTAL)?;
    let from_a = place(caller, name, call.tensors[1], Bank::L0A, FRACTAL)?;
    let from_b = place(caller, name, call.tensors[2], Bank::L0B, FRACTAL)?;
    let table = match call.tensors[3] {
        _ if call.has_bias == 0 => None,
        0 => Some(Place::raw(Bank::Bias, Bank::Bias.start())),
        tensor => Some(place(caller, name, tensor, Bank::Bias, 2 * BLOCK)?),
    };
    let is_vector = m == 1 && !(is_950 && call.has_no_gemv != 0);
    let depth = k.next_multiple_of(if call.aligns_depth != 0 && !is_950 { strip.max(FRACTAL_ROWS) } else { strip });
    let a = if is_vector {
        Matrix::vector(from_a.at.into(), operand, 0..k)
    } else {
        fractals(from_a, operand, strip, high, [m, k])
    };
    let (b, c) = (fractals(from_b, operand, strip, wide, [n, k]), fractals(to, kind, FRACTAL_ROWS, high, [m, n]));
    let bias = table.map(|table| Matrix::vector(table.at.into(), kind, 0..n));
    let whole_a = if is_vector { a.clone() } else { fractals(from_a, operand, strip, high, [high, depth]) };

    let is_interlocked = call.unit_flag != 0 && caller.core()?.state.cube.unit_flags[1];
    let prints = [
        Some(footprint(caller, name, Role::Read, from_a, &whole_a)?),
        Some(footprint(caller, name, Role::Read, from_b, &b.padded())?),
        table.zip(bias.as_ref()).map(|(table, bias)| footprint(caller, name, Role::Read, table, bias)).transpose()?,
        Some(footprint(caller, name, Role::Write, to, &c.padded())?).filter(|_| !is_interlocked),
    ];
    for print in prints.into_iter().flatten() {
        issue(caller, name, Pipe::M, &[print])?;
    }
    caller.ask(Request::Multiply(call.shape.map(|extent| extent as u32)));

    let core = &mut *caller.core()?;
    core.state.cube.unit_flags[0] = call.unit_flag != 0;
    if high * wide >= SETTLED_FRACTALS * FRACTAL_ROWS * FRACTAL_ROWS {
        core.pipes.order(Pipe::M, Pipe::M);
    }
    let whole = to.at..to.at + (high * wide * 4) as u32;
    if caller.me().skip_products {
        core.memory.forget(whole);
        return Ok(());
    }
    // `a` is described as NZ. Before the 950, its fractals lie row by row instead.
    let locate = |bytes: Range<u64>| {
        if is_950 || is_vector || Bank::at(bytes.start as u32) != Bank::L0A {
            return bytes;
        }
        let (offset, bands) = (bytes.start - a.address, high / FRACTAL_ROWS);
        let fractal = offset / FRACTAL % bands * (depth / strip) + offset / FRACTAL / bands;
        let start = a.address + fractal * FRACTAL + offset % FRACTAL;
        start..start + bytes.end - bytes.start
    };
    let (mut sums, mut defined) = (Sums::default(), vec![true; (m * n) as usize]);
    sums.reset(kind, m as usize, n as usize);
    if let Some(bias) = bias {
        sums.spoil(false, bias.spoilt(&holes(core, &bias, locate), false));
        sums.set_bias(kind, core.memory.values(near(bias.address..bias.address + 4 * n)));
    } else if call.adds != 0 {
        defined = read_sums(core, &c, &mut sums);
    }
    let factors = [Factor { matrix: a.clone(), transposed: false }, Factor { matrix: b, transposed: true }];
    for (factor, is_left) in factors.iter().zip([true, false]) {
        sums.spoil(is_left, factor.spoilt(is_left, &holes(core, &factor.matrix, locate)));
    }
    let source = |bytes| core.memory.values(near(locate(bytes)));
    sums.add_product(&factors[0], &factors[1], &source, &mut caller.program().room.borrow_mut());

    core.memory.forget(whole);
    c.stretches(|row, column, bytes| {
        let (first, bytes) = (row * n as usize + column, near(bytes));
        core.memory.edit(bytes.clone(), true).copy_from_slice(&sums.bytes_mut()[4 * first..][..bytes.len()]);
        for (index, at) in bytes.step_by(4).enumerate() {
            if !defined[first + index] || sums.spoilt[0][row] || sums.spoilt[1][column + index] {
                core.memory.forget(at..at + 4);
            }
        }
    });
    Ok(())
}

/// Checks a `QuantMode_t` against the types, and says whether it has a scale for each column.
fn has_scale_vector(mode: u64, from: Type, to: Type) -> Judged<bool> {
    use Type::*;
    match (mode, from, to) {
        (0, Float, Float) | (0, Int32, Int32) | (1, Float, Half) | (2, Float, Bfloat16) => Ok(false),
        (3 | 4, Int32, Half) | (5 | 6, Float, Int8 | Uint8) | (7 | 8, Int32, Int8 | Uint8) => {
            Ok(mode.is_multiple_of(2))
        }
        _ => broken!(UnsupportedType, "the quantPre of Fixpipe does not turn {from} into {to}"),
    }
}

pub(super) fn store(caller: Caller, address: u64) -> Judged<()> {
    let (name, call) = ("Fixpipe", caller.read::<Fixpipe>(address));
    let ([m, n], [to, kind]) = (call.shape, call.kinds.map(|raw| intact(Type::from_raw(raw))));
    let (to, kind, is_nz) = (to?, kind?, call.is_nz != 0);
    if n > MAX_EXTENT {
        return broken!(OutOfBounds, "Fixpipe has an nSize of {n}, and takes 0 to {MAX_EXTENT}");
    }
    let scales = match (has_scale_vector(call.mode, kind, to)?, call.scales) {
        (false, _) => None,
        (true, 0) => return refused!("the model has no Fixpipe that takes its scales from the Fixpipe buffer"),
        (true, tensor) => Some(place(caller, name, tensor, Bank::L1, BLOCK)?),
    };
    let strip = Matrix::strip_of(to).max(FRACTAL_ROWS);
    if is_nz && (n % strip != 0 || !(call.pitches[1] * BLOCK).is_multiple_of(strip * to.bytes())) {
        return broken!(
            Misaligned,
            "the nSize and dstStride of a Fixpipe to NZ must be whole rows of {strip} elements"
        );
    }
    if m * n == 0 {
        return Ok(());
    }
    if !caller.program().is_device(call.to) {
        return broken!(OutOfBounds, "the GlobalTensor of Fixpipe does not point into device memory");
    }
    let mut core = caller.core()?;
    if core.state.cube.unit_flags[0] && call.unit_flag == 0 {
        return refused!("the model has no Fixpipe without unitFlag after an Mmad with it");
    }
    core.state.cube.unit_flags[1] = call.unit_flag != 0;
    if core.state.cube.unit_flags == [true; 2] {
        core.pipes.order(Pipe::M, Pipe::Fix);
    }
    drop(core);

    let (from, pitch) = (place(caller, name, call.sums, Bank::L0C, 2 * BLOCK)?, n * to.bytes());
    let vector = scales.map(|place| Matrix::vector(place.at.into(), Type::Uint64, 0..n));
    for index in 0..if is_nz { 1 } else { call.matrices } {
        let mut source = fractals(from, kind, FRACTAL_ROWS, call.pitches[0], [m, n]);
        source.address += index * call.distances[0] * 1024;
        issue(caller, name, Pipe::Fix, &[footprint(caller, name, Role::Read, from, &source)?])?;
        if let Some((place, vector)) = scales.zip(vector.as_ref()) {
            issue(caller, name, Pipe::Fix, &[footprint(caller, name, Role::Read, place, vector)?])?;
        }
        narrow(&mut *caller.core()?, &source, vector.as_ref(), &call, to);
        let target = Matrix {
            address: call.to.wrapping_add(index * call.distances[1] * to.bytes()),
            kind: to,
            strip: is_nz.then_some(strip),
            pitch: if is_nz { call.pitches[1] * BLOCK / (strip * to.bytes()) } else { call.pitches[1] },
            ..source
        };
        let atomic = caller.core()?.state.registers.atomic();
        store_outgoing(caller, &target, pitch, atomic)?;
    }
    Ok(())
}

/// Makes the core's outgoing block, with no gap between its rows.
fn narrow(core: &mut Core, source: &Matrix, vector: Option<&Matrix>, call: &Fixpipe, kind: Type) {
    let (mut sums, size) = (Sums::default(), kind.bytes() as usize);
    sums.reset(source.kind, source.height(), source.width());
    let defined = read_sums(core, source, &mut sums);
    let word = |vector: &Matrix, column| core.memory.get(vector.at(0, column) as u32, 8).bits;
    let scales = vector.map_or(vec![call.scale], |vector| vector.columns.clone().map(|at| word(vector, at)).collect());
    vector.iter().for_each(|vector| sums.spoil(false, vector.spoilt(&holes(core, vector, |bytes| bytes), false)));
    let [bytes, flags] = Rc::make_mut(&mut core.cube.outgoing);
    sums.narrow(Output { kind, scales: &scales, relu: call.relu != 0 }, source.width() * size, bytes);
    sums.flag(kind, source.width() * size, flags);
    flags.chunks_mut(size).zip(defined).filter(|(_, defined)| !defined).for_each(|(flags, _)| flags.fill(0));
}
