//! Calls that change the type of elements.

use super::elementwise::{lanes, larger};
use super::types::*;
use super::{Call, Types};
use crate::fault::{Judged, broken, refused};
pub(super) use crate::local::work::lifted;
use crate::local::work::{Arithmetic, Formula, Function, Source, View, Walk, Work, of_floats};
use crate::local::{BLOCK, Bank, Element, Place, Role, Rounding, Type, generation};

/// `RoundMode`, without its prefix.
const MODES: [&str; 8] = ["NONE", "RINT", "FLOOR", "CEIL", "ROUND", "TRUNC", "ODD", "HYBRID"];
const NONE: u8 = 1;
const RINT: u8 = 1 << 1;
const ROUND: u8 = 1 << 4;
const TRUNC: u8 = 1 << 5;
const ODD: u8 = 1 << 6;
const HYBRID: u8 = 1 << 7;
/// From `CAST_RINT` to `CAST_TRUNC`.
const ROUNDED: u8 = 0b11_1110;

/// On A2 and A3, and on the 950.
pub(super) const CASTS: [&[(Set, Set, u8)]; 2] = [
    &[
        (I4 | INT8S, F16, NONE),
        (I16, F16, ROUNDED | NONE),
        (I16 | F16 | BF16, F32, NONE),
        (I32, I16 | I64, NONE),
        (I32, F16, u8::MAX),
        (I32, F32, ROUNDED | NONE),
        (I64, I32, NONE),
        (I64, F32, ROUNDED),
        (F16, I4 | INT8S, ROUNDED | NONE),
        (F16, I16 | I32, ROUNDED),
        (BF16, I32, ROUNDED),
        (F32, F16, ROUNDED | NONE | ODD),
        (F32, I16 | I32 | I64 | BF16 | F32, ROUNDED),
    ],
    &[
        (I4, I16 | F16 | BF16, NONE),
        (I8, I16 | I32 | F16, NONE),
        (U8, U16 | U32 | F16, NONE),
        (I16, I4 | U8 | INT32S | F32, NONE),
        (I16, F16, ROUNDED | NONE),
        (U16, U8 | U32, NONE),
        (I32, U8 | INT16S | I64, NONE),
        (I32, F16, u8::MAX),
        (I32, F32, ROUNDED | NONE),
        (U32, U8 | INT16S, NONE),
        (I64, I32, NONE),
        (I64, F32 | F64, ROUNDED),
        (FP4, BF16, NONE),
        (HIF8, F16, NONE),
        (HIF8 | FP8 | F16 | BF16, F32, NONE),
        (F16, I4 | INT8S, ROUNDED | NONE),
        (F16, I16 | I32 | BF16, ROUNDED),
        (F16 | F32, HIF8, ROUND | HYBRID),
        (BF16, FP4 | F16 | I32, ROUNDED),
        (F32, FP8, RINT),
        (F32, F16, ROUNDED | NONE | ODD),
        (F32, I16 | I32 | I64 | BF16 | F32, ROUNDED),
        (F64, BF16 | F32, ROUNDED),
        (F64, I32 | I64, TRUNC),
    ],
];

pub(super) const CAST_TYPES: [Types; 2] = [Types::Casts(CASTS[0]), Types::Casts(CASTS[1])];

pub(super) fn mode_names(modes: u8) -> String {
    let names = MODES.iter().enumerate().filter(|(bit, _)| modes >> bit & 1 != 0);
    names.map(|(_, name)| format!("CAST_{name}")).collect::<Vec<_>>().join(", ")
}

/// `CAST_NONE` rounds as `CAST_RINT` does.
fn rounding(call: &Call) -> Judged<Rounding> {
    match Rounding::ALL.get(call.within("RoundMode", call.options()[0], 0..=7)?.saturating_sub(1) as usize) {
        Some(&rounding) => Ok(rounding),
        None => refused!("the model has no CAST_HYBRID, which rounds at random"),
    }
}

const SCALED: Formula = Formula { floats: of_floats!(|a, scale, _| a * scale), ints: None };
const SUM_SCALED: Formula = Formula { floats: of_floats!(|a, scale, b| larger((a + b) * scale, 0.0)), ints: None };

fn half_scale(call: &Call) -> Source {
    Source::Scalar(Element::new(call.plan.registers.scale), Type::Half)
}

fn convert(call: &mut Call, function: Function, second: Source) -> Judged<()> {
    let walk = lanes(call)?;
    let splits_byte = |repeat| walk.stretches(repeat, u64::MAX).any(|lanes| (lanes.start | lanes.end) % 2 != 0);
    if call.to.bits().min(call.from.bits()) == 4 && walk.repeats.checked_sub(1).is_some_and(splits_byte) {
        return broken!(Misaligned, "{} takes elements of four bits only in pairs", call.name());
    }
    let from = [call.source(1, call.from, &walk)?, second, Source::NONE];
    call.pipelined(function, call.view(0, call.to, &walk)?, from, walk)
}

pub(super) fn cast(call: &mut Call) -> Judged<()> {
    let (platform, to, from) = (call.core.platform, call.to, call.from);
    if (from, to) == (Type::Int32, Type::Half) {
        return convert(call, Function::Formula(&SCALED), half_scale(call));
    }
    let pairs = CASTS[generation(platform)].iter().filter(|pair| pair.0 & set(from) != 0 && pair.1 & set(to) != 0);
    let (modes, mode) =
        (pairs.fold(0, |modes, pair| modes | pair.2), call.within("RoundMode", call.options()[0], 0..=7)?);
    if modes >> mode & 1 == 0 {
        let (given, taken) = (mode_names(1 << mode), mode_names(modes));
        return broken!(UnsupportedCall, "{platform} has no Cast from {from} to {to} with {given}, only with {taken}");
    }
    convert(call, Function::Cast(rounding(call)?), Source::NONE)
}

pub(super) fn truncate(call: &mut Call) -> Judged<()> {
    convert(call, Function::Cast(rounding(call)?), Source::NONE)
}

pub(super) fn add_dequantise(call: &mut Call) -> Judged<()> {
    let walk = lanes(call)?;
    let from = [call.source(1, call.from, &walk)?, half_scale(call), call.source(2, call.from, &walk)?];
    call.pipelined(Function::Formula(&SUM_SCALED), call.view(0, call.to, &walk)?, from, walk)?;
    call.reserve((4 * walk.width * walk.repeats).min(8 << 10))
}

/// The options say whether each lane of a block has a scale of its own, and whether results fill a block's upper half.
pub(super) fn dequantise(call: &mut Call) -> Judged<()> {
    if call.to == Type::Half {
        return convert(call, Function::Formula(&SCALED), half_scale(call));
    }
    let ([per_lane, upper, _], walk, scale) = (call.options(), lanes(call)?, call.plan.registers.scale);
    let scale = match per_lane {
        0 => Source::Scalar(Element::new(scale), Type::Uint64),
        _ => {
            let table = View::grid(call.pointee(scale.saturating_mul(BLOCK), BLOCK)?, Type::Uint64, 1, 0);
            Source::View(View { block_lanes: 16, block: 0, ..table })
        }
    };
    let (block, repeat) = if call.is_by_count() { (1, 8) } else { call.strides(0) };
    let to = View { block_lanes: 16, ..View::strided(call.tensor(0)?, call.to, block, repeat) };
    let from = [call.source(1, call.from, &walk)?, scale, Source::NONE];
    call.map(Function::Dequantise, to.after(16 * u64::from(upper != 0)), from, walk)
}

fn packed(scale: u32, offset: u16, is_signed: bool) -> u64 {
    u64::from(scale) | u64::from(offset & 0x1ff) << 37 | u64::from(is_signed) << 46
}

/// The first source is a `half`, a `float` with offset and sign as options, or with a destination a `VdeqInfo`.
pub(super) fn set_scale(call: &mut Call) -> Judged<()> {
    let ([offset, is_signed, _], given) = (call.options(), call.operand(1));
    call.plan.registers.scale = match call.from {
        Type::Half => call.read::<u16>(given).into(),
        Type::Float => packed(call.read(given), offset as u16, is_signed != 0),
        _ => {
            let table: Place = call.tensor(0)?;
            call.touch(Role::Write, &View::grid(table, Type::Uint64, 1, 0), &Walk::rows(1, 16))?;
            let entry = |lane: u64| {
                packed(
                    call.read(given + 4 * lane),
                    call.read(given + 64 + 2 * lane),
                    call.read::<u8>(given + 96 + lane) != 0,
                )
            };
            let entries = (0..16).map(|lane| (table.at + 8 * lane as u32, 8, Element::new(entry(lane)))).collect();
            call.plan.work.push(Work::Constants(entries));
            u64::from(table.at - Bank::Unified.start()) / BLOCK
        }
    };
    Ok(())
}
