//! The table of calls: each one's names, pipe, types on A2 and A3 and on the 950, and meaning.
//!
//! `hccl_sched/ascendc/calls.h` and `docs/ascend-c-calls.md` are generated from it, by
//! `UPDATE_EXPECT=1 cargo test -p hccl-sched-cxx --lib generated`.

use hccl_sched_core::ReduceOp;

use super::elementwise::Shape::{self, *};
use super::elementwise::{self, Elementwise, larger};
use super::types::Types::{self, Absent, Any, From, Pairs, Same};
use super::types::*;
use super::{
    Call, Meaning, Row, compare, convert, copy, cube, direct, library, modes, rearrange, reduce, register, reshape,
    sort,
};
use crate::fault::Judged;
use crate::local::work::{Arithmetic, Bitwise, Combine, Formula, Function, of_floats, of_ints};
use crate::local::{Inside, Pipe, Rounding};

type Names = &'static [&'static str];

const fn lanes(names: Names, shape: Shape, types: [Types; 2], function: Function) -> Row {
    let meaning = Meaning::Elementwise(Elementwise { shape, function, accumulates: false, scratch: 0 });
    Row { names, pipe: Some(Pipe::V), types, meaning }
}

const fn on(pipe: Option<Pipe>, names: Names, types: [Types; 2], describe: fn(&mut Call) -> Judged<()>) -> Row {
    Row { names, pipe, types, meaning: Meaning::Own(describe) }
}

const fn vector(names: Names, types: [Types; 2], describe: fn(&mut Call) -> Judged<()>) -> Row {
    on(Some(Pipe::V), names, types, describe)
}

const fn scalar(names: Names, types: [Types; 2], describe: fn(&mut Call) -> Judged<()>) -> Row {
    on(Some(Pipe::S), names, types, describe)
}

impl Row {
    /// The third input is the destination's old value.
    const fn accumulating(mut self) -> Self {
        if let Meaning::Elementwise(elementwise) = &mut self.meaning {
            elementwise.accumulates = true;
        }
        self
    }

    /// A2 and A3 need scratch for these types.
    const fn scratch(mut self, types: Set) -> Self {
        if let Meaning::Elementwise(elementwise) = &mut self.meaning {
            elementwise.scratch = types;
        }
        self
    }
}

const fn same(old: Set, new: Set) -> [Types; 2] {
    [Same(old), Same(new)]
}

const fn only_950(types: Set) -> [Types; 2] {
    [Absent, Same(types)]
}

/// A formula for floats, and one for integers.
macro_rules! formula {
    ($floats:expr) => {
        Function::Formula(&Formula { floats: of_floats!($floats), ints: None })
    };
    ($floats:expr, $ints:expr) => {
        Function::Formula(&Formula { floats: of_floats!($floats), ints: of_ints!($ints) })
    };
}

const ADD: Function = formula!(|a, b, _| a + b, |a, b, _| a + b);
const SUB: Function = formula!(|a, b, _| a - b, |a, b, _| a - b);
const MUL: Function = formula!(|a, b, _| a * b, |a, b, _| a.wrapping_mul(b));
const DIV: Function = formula!(|a, b, _| a / b, |a, b, _| a.checked_div(b).unwrap_or(-1));
const MAX: Function = formula!(|a, b, _| larger(a, b), |a, b, _| a.max(b));
const MIN: Function = formula!(|a, b, _| -larger(-a, -b), |a, b, _| a.min(b));
const LEAK: Function = formula!(|a, slope, _| if a < 0.0 { a * slope } else { a });
const ADD_RELU: Function = formula!(|a, b, _| larger(a + b, 0.0), |a, b, _| (a + b).max(0));
const SUB_RELU: Function = formula!(|a, b, _| larger(a - b, 0.0), |a, b, _| (a - b).max(0));
const ADD_PRODUCT: Function = formula!(|a, b, old| a * b + old, |a, b, old| a.wrapping_mul(b).wrapping_add(old));
const LOG: Function = formula!(|a, _, _| libm::log(a));

const ALL: Set = INTS | FLOATS | BF16;
const BOTH_FLOATS: [Types; 2] = same(FLOATS, FLOATS);
const ANY: [Types; 2] = [Any, Any];
const WIDENING: [Types; 2] =
    [Pairs(&[(F16, FLOATS), (F32, F32)]), Pairs(&[(F16, FLOATS), (F32, F32), (BF16, BF16), (I64, I64), (U64, U64)])];
const NARROWING: [Types; 2] =
    [Pairs(&[(F16 | I16, I8), (F32, F16)]), Pairs(&[(F16 | I16, I8), (F32, F16), (I64, I32 | F32)])];
const ATOMIC: [Types; 2] = same(COMMON | I8 | BF16, COMMON | I8 | BF16);

#[rustfmt::skip]
const ARITHMETIC: &[Row] = &[
    lanes(&["Add"], Binary, same(COMMON, ALL), ADD),
    lanes(&["Sub"], Binary, same(COMMON, ALL), SUB),
    lanes(&["Mul"], Binary, same(COMMON, ALL & !INT8S), MUL),
    lanes(&["Div"], Binary, same(FLOATS, ALL & !INT8S & !BF16), DIV),
    lanes(&["Max"], Binary, same(COMMON, ALL), MAX),
    lanes(&["Min"], Binary, same(COMMON, ALL), MIN),
    lanes(&["Adds"], WithScalar, same(COMMON, ALL & !U16 & !U32), ADD),
    lanes(&["Subs"], WithScalar, only_950(COMMON | BF16 | INT64S), SUB),
    lanes(&["Muls"], WithScalar, same(COMMON, COMMON | BF16 | INT64S), MUL),
    lanes(&["Divs"], WithScalar, only_950(FLOATS | INT64S), DIV),
    lanes(&["Maxs"], WithScalar, same(COMMON, ALL & !U16 & !U32), MAX),
    lanes(&["Mins"], WithScalar, same(COMMON, ALL & !U16 & !U32), MIN),
    lanes(&["Abs"], Unary, same(FLOATS, COMMON | I8 | I64), formula!(|a, _, _| a.abs(), |a, _, _| a.abs())),
    lanes(&["Neg"], Unary, only_950(COMMON | I8 | I64), formula!(|a, _, _| -a, |a, _, _| -a)),
    lanes(&["Relu"], Unary, same(FLOATS | I32, FLOATS | I32 | I64), formula!(|a, _, _| larger(a, 0.0), |a, _, _| a.max(0))),
    lanes(&["LeakyRelu"], WithScalar, BOTH_FLOATS, LEAK),
    lanes(&["Prelu"], Binary, only_950(FLOATS), LEAK),
    lanes(&["Exp"], Unary, BOTH_FLOATS, formula!(|a, _, _| libm::exp(a))),
    lanes(&["Ln"], Unary, BOTH_FLOATS, LOG),
    lanes(&["Sqrt"], Unary, BOTH_FLOATS, formula!(|a, _, _| a.sqrt())),
    lanes(&["Rsqrt"], Unary, BOTH_FLOATS, formula!(|a, _, _| 1.0 / a.sqrt())),
    lanes(&["Reciprocal"], Unary, same(FLOATS, FLOATS | INT64S), formula!(|a, _, _| 1.0 / a, |a, _, _| 1i128.checked_div(a).unwrap_or(-1))),
    vector(&["Mull"], only_950(INT32S), elementwise::long_product),
    vector(&["BilinearInterpolation"], same(F16, F16), library::interpolate),

    lanes(&["AddRelu"], Binary, same(FLOATS | I16, FLOATS | I16 | INT64S), ADD_RELU),
    lanes(&["SubRelu"], Binary, same(FLOATS | I16, FLOATS | I16 | INT64S), SUB_RELU),
    lanes(&["AbsSub", "FusedAbsSub"], Binary, only_950(FLOATS), formula!(|a, b, _| (a - b).abs())),
    lanes(&["ExpSub", "FusedExpSub"], Mixed, [Absent, Pairs(&[(FLOATS, FLOATS)])], formula!(|a, b, _| libm::exp(((a - b) as f32).into()))),
    lanes(&["Axpy"], Custom, WIDENING, ADD_PRODUCT).accumulating(),
    lanes(&["MulAddDst"], Mixed, WIDENING, ADD_PRODUCT).accumulating(),
    lanes(&["FusedMulAdd"], Binary, same(FLOATS, FLOATS | BF16 | INT64S),
        formula!(|a, b, old| a * old + b, |a, b, old| a.wrapping_mul(old).wrapping_add(b))).accumulating(),
    lanes(&["MulAddRelu", "FusedMulAddRelu"], Binary, same(FLOATS, FLOATS | INT64S),
        formula!(|a, b, old| larger(a * old + b, 0.0), |a, b, old| a.wrapping_mul(old).wrapping_add(b).max(0))).accumulating(),

    lanes(&["Not"], Unary, same(INT16S, INTS | FLOATS), Function::Bitwise(Bitwise::Not)),
    lanes(&["And"], Binary, same(INT16S, INTS), Function::Bitwise(Bitwise::And)),
    lanes(&["Or"], Binary, same(INT16S, INTS), Function::Bitwise(Bitwise::Or)),
    lanes(&["Ands"], WithScalar, only_950(INT16S | INT64S), Function::Bitwise(Bitwise::And)),
    lanes(&["Ors"], WithScalar, only_950(INT16S | INT64S), Function::Bitwise(Bitwise::Or)),
    vector(&["ShiftLeft"], same(INT16S | INT32S, INTS), |call| elementwise::shift(call, false)),
    vector(&["ShiftRight"], same(INT16S | INT32S, INTS), |call| elementwise::shift(call, true)),
];

#[rustfmt::skip]
const CONVERSIONS: &[Row] = &[
    vector(&["Cast"], convert::CAST_TYPES, convert::cast),
    vector(&["Truncate"], only_950(FLOATS | BF16), convert::truncate),
    lanes(&["AddReluCast"], Mixed, NARROWING, ADD_RELU),
    lanes(&["SubReluCast"], Mixed, NARROWING, SUB_RELU),
    lanes(&["MulCast"], Mixed, [Pairs(&[(F16, INT8S)]), Pairs(&[(F16, INT8S), (I64, I32 | F32)])], MUL),
    lanes(&["MulsCast", "FusedMulsCast"], Custom, [Absent, Pairs(&[(F32, F16)])], formula!(|a, b, _| convert::lifted((a * b) as f32).into())),
    vector(&["CastDequant", "CastDeq"], [const { Pairs(&[(I16, INT8S), (I32, F16)]) }; 2], convert::dequantise),
    vector(&["AddDeqRelu"], [const { Pairs(&[(I32, F16)]) }; 2], convert::add_dequantise),
    scalar(&["SetDeqScale"], ANY, convert::set_scale),
];

#[rustfmt::skip]
const CHOICES: &[Row] = &[
    vector(&["Compare", "Compares", "CompareScalar"], [From(FLOATS | I32), From(ALL | F64)], compare::compare),
    vector(&["Compare (to the register)"], BOTH_FLOATS, compare::compare_to_register),
    vector(&["GetCmpMask", "SetCmpMask"], ANY, compare::move_flags),
    vector(&["Select"], same(FLOATS, ALL), compare::select),
    vector(&["GatherMask"], same(WORDS, WORDS | INT8S), rearrange::pack),
];

#[rustfmt::skip]
const REDUCTIONS: &[Row] = &[
    vector(&["ReduceSum"], same(FLOATS, FLOATS | INT32S | INT64S), |call| reduce::all(call, Combine::Sum)),
    vector(&["ReduceMax"], same(FLOATS, ALL & !INT8S & !BF16), |call| reduce::all(call, Combine::Max)),
    vector(&["ReduceMin"], same(FLOATS, ALL & !INT8S & !BF16), |call| reduce::all(call, Combine::Min)),
    vector(&["ReduceRepeat", "WholeReduceSum", "WholeReduceMax", "WholeReduceMin", "RepeatReduceSum"],
        [Same(FLOATS), Pairs(&[(F16, F16), (F32, F32), (I16, I16), (U16, U16), (I16 | I32, I32), (U16 | U32, U32)])], reduce::each_repeat),
    vector(&["ReduceDataBlock", "BlockReduceSum", "BlockReduceMax", "BlockReduceMin"], BOTH_FLOATS, |call| reduce::each_group(call, false)),
    vector(&["ReducePairElem", "PairReduceSum"], BOTH_FLOATS, |call| reduce::each_group(call, true)),
    scalar(&["GetReduceRepeatSumSpr", "GetAccVal"], BOTH_FLOATS, |call| reduce::result(call, reduce::SUM)),
    scalar(&["GetReduceRepeatMaxMinSpr", "GetReduceMaxMinCount"], [Same(FLOATS), Absent], |call| reduce::result(call, reduce::EXTREME)),
];

#[rustfmt::skip]
const ARRANGEMENTS: &[Row] = &[
    vector(&["Duplicate"], same(WORDS, ALL | SMALL_FLOATS), elementwise::fill),
    vector(&["CreateVecIndex"], same(COMMON, COMMON | I8 | I64), |call| elementwise::progression(call, Inside::Barrier)),
    vector(&["Brcb"], same(WORDS, ALL), rearrange::fill_blocks),
    vector(&["Copy"], same(WORDS, ALL | SMALL_FLOATS), rearrange::copy),
    vector(&["Gather"], same(WORDS, ALL), rearrange::gather),
    vector(&["Gatherb"], same(U16 | U32, ALL), rearrange::gather_blocks),
    vector(&["Scatter"], only_950(ALL), rearrange::scatter),
    vector(&["Transpose"], same(INT16S | F16, INT16S | F16), rearrange::transpose),
    vector(&["Transpose (of channels)"], same(WORDS & !BF16 | INT8S, WORDS | INT8S | SMALL_FLOATS), rearrange::transpose_channels),
    vector(&["TransDataTo5HD"], same(WORDS & !BF16 | INT8S, WORDS | INT8S), rearrange::transpose_blocks),
    vector(&["Interleave"], only_950(ALL), |call| rearrange::interleave(call, false)),
    vector(&["DeInterleave"], only_950(ALL), |call| rearrange::interleave(call, true)),
    vector(&["Sort32", "Sort"], BOTH_FLOATS, sort::sort),
    vector(&["MrgSort"], BOTH_FLOATS, sort::merge),
    scalar(&["GetMrgSortResult"], ANY, sort::merged),
    vector(&["Extract"], BOTH_FLOATS, sort::extract),
    vector(&["VectorPadding", "ProposalConcat", "ProposalExtract", "RpSort16", "MrgSort4"], [Absent, Absent], |_| Ok(())),
];

#[rustfmt::skip]
const COPIES: &[Row] = &[
    on(None, &["DataCopy"], ANY, copy::blocks),
    on(None, &["DataCopyPad"], ANY, copy::padded),
    on(None, &["DataCopy (to NZ)"], same(WORDS | INT8S, WORDS | INT8S | BYTE_FLOATS), reshape::to_fractals),
    on(None, &["DataCopy (from NZ)"], same(WORDS, ALL & !INT8S | F64), reshape::from_fractals),
    on(None, &["DataCopy (of slices)"], same(WORDS | INT8S, ALL | F64 | BYTE_FLOATS), reshape::slices),
    on(None, &["DataCopy (in loops)"], only_950(ALL | F64), reshape::loops),
    on(None, &["InitGlobalMemory", "Fill", "InitOutput"], same(WORDS, ALL), direct::fill),
    on(None, &["SyncAll (its local workspace)", "WaitPreBlock (its local workspace)"], ANY, copy::barrier_workspace),
    on(Some(Pipe::Mte1), &["LoadData"], ANY, cube::load),
    on(Some(Pipe::Mte1), &["DataCopy (to the bias table)"], [const { Pairs(&[(F16 | BF16, F32)]) }; 2], cube::to_bias_table),
];

#[rustfmt::skip]
const SCALARS: &[Row] = &[
    scalar(&["ReadGmByPassDCache"], same(INTS, INTS), direct::load),
    scalar(&["WriteGmByPassDCache"], same(INTS, INTS), |call| direct::store(call, None)),
    scalar(&["AtomicAdd"], only_950(INT32S | INT64S | F32), |call| direct::store(call, Some(ReduceOp::Sum))),
    scalar(&["AtomicMax"], only_950(INT32S | INT64S | F32), |call| direct::store(call, Some(ReduceOp::Max))),
    scalar(&["AtomicMin"], only_950(INT32S | INT64S | F32), |call| direct::store(call, Some(ReduceOp::Min))),
    scalar(&["AtomicExch", "AtomicCas"], only_950(U32 | U64), |call| direct::store(call, None)),
];

#[rustfmt::skip]
const MODES: &[Row] = &[
    scalar(&["SetVectorMask", "ResetMask"], ANY, modes::set_mask),
    scalar(&["SetMaskCount"], ANY, |call| modes::set_counting(call, true)),
    scalar(&["SetMaskNorm"], ANY, |call| modes::set_counting(call, false)),
    scalar(&["SetAtomicAdd"], ATOMIC, |call| modes::set_atomic(call, Some(ReduceOp::Sum))),
    scalar(&["SetAtomicMax"], ATOMIC, |call| modes::set_atomic(call, Some(ReduceOp::Max))),
    scalar(&["SetAtomicMin"], ATOMIC, |call| modes::set_atomic(call, Some(ReduceOp::Min))),
    scalar(&["SetAtomicType"], ATOMIC, |call| modes::set_atomic(call, call.plan.registers.atomic_op)),
    scalar(&["DisableDmaAtomic", "SetAtomicNone"], ANY, |call| modes::set_atomic(call, None)),
    scalar(&["SetPadValue"], ANY, modes::set_padding),
    scalar(&["SetLoopModePara", "ResetLoopModePara"], [Absent, Any], modes::set_loops),
    scalar(&["GetCtrlSpr", "GetSaturationFlag"], ANY, |call| modes::control(call, |_, old, _| old)),
    scalar(&["SetCtrlSpr", "SetSaturationFlag"], ANY, |call| modes::control(call, |call, _, _| call.extent())),
    scalar(&["ResetCtrlSpr"], ANY, |call| modes::control(call, |_, _, default| default)),
    scalar(&["InitSocState"], ANY, modes::initialise),
];

#[rustfmt::skip]
const LIBRARY: &[Row] = &[
    lanes(&["Floor"], Library, BOTH_FLOATS, Function::Cast(Rounding::Floor)).scratch(F16),
    lanes(&["Ceil"], Library, BOTH_FLOATS, Function::Cast(Rounding::Ceil)).scratch(F16),
    lanes(&["Round"], Library, BOTH_FLOATS, Function::Cast(Rounding::Even)).scratch(F16),
    lanes(&["Trunc"], Library, BOTH_FLOATS, Function::Cast(Rounding::Trunc)).scratch(F16),
    lanes(&["ClampMax"], Custom, BOTH_FLOATS, formula!(|a, most, _| if a > most { most } else { a })).scratch(FLOATS),
    lanes(&["ClampMin"], Custom, BOTH_FLOATS, formula!(|a, least, _| if a < least { least } else { a })).scratch(FLOATS),
    lanes(&["Log"], Library, BOTH_FLOATS, LOG),
    lanes(&["Sin"], Library, BOTH_FLOATS, formula!(|a, _, _| libm::sin(a))).scratch(FLOATS),
    lanes(&["Cos"], Library, BOTH_FLOATS, formula!(|a, _, _| libm::cos(a))).scratch(FLOATS),
    lanes(&["Erf"], Library, BOTH_FLOATS, formula!(|a, _, _| libm::erf(a))).scratch(FLOATS),
    lanes(&["Tanh"], Library, BOTH_FLOATS, formula!(|a, _, _| libm::tanh(a))).scratch(FLOATS),
    lanes(&["Sigmoid"], Library, BOTH_FLOATS, formula!(|a, _, _| 1.0 / (1.0 + libm::exp(-a)))).scratch(FLOATS),
    lanes(&["Silu"], Library, BOTH_FLOATS, formula!(|a, _, _| a / (1.0 + libm::exp(-a)))),
    lanes(&["Gelu"], Library, BOTH_FLOATS, formula!(|a, _, _| a / (1.0 + libm::exp(-1.595_769_122 * (a + 0.044_715 * a * a * a))))).scratch(FLOATS),
    lanes(&["FasterGelu"], Library, BOTH_FLOATS, formula!(|a, _, _| a / (1.0 + libm::exp(-1.702 * a)))).scratch(FLOATS),
    lanes(&["Xor"], Custom, same(INT16S, INT16S), Function::Bitwise(Bitwise::Xor)).scratch(INT16S),
    vector(&["Arange", "ArithProgression"], same(COMMON, COMMON | I64), |call| elementwise::progression(call, Inside::Drain)),
    vector(&["Broadcast", "BroadCast"], same(WORDS | INT8S, ALL), library::broadcast),
    vector(&["Sum"], BOTH_FLOATS, library::sum),
    vector(&["ReduceSum<Pattern>"], same(F32, F32 | INT32S | INT64S), library::reduce),
    vector(&["ReduceMax<Pattern>", "ReduceMin<Pattern>"], same(FLOATS, ALL), library::reduce),
    vector(&["CumSum"], BOTH_FLOATS, library::running_sums),
    vector(&["AscendDequant"], [const { Pairs(&[(U64, F16), (F32 | BF16, F32 | BF16)]) }; 2], library::dequantise),
];

#[rustfmt::skip]
const REGISTERS: &[Row] = &[
    vector(&["Reg::CreateMask", "Reg::UpdateMask"], [Absent, Any], register::mask),
    vector(&["Reg::LoadAlign"], [Absent, Any], register::load),
    vector(&["Reg::StoreAlign"], [Absent, Any], register::store),
    vector(&["Reg::Duplicate"], [Absent, Any], register::fill),
    vector(&["Reg::Add"], [Absent, Any], register::add),
    vector(&["Reg::ReduceSum"], [Absent, Any], register::total),
    vector(&["Reg::Histograms"], [Absent, Pairs(&[(U8, U16)])], register::histogram),
];

pub(super) const GROUPS: &[(&str, &[Row])] = &[
    ("Arithmetic and logic", ARITHMETIC),
    ("Conversions", CONVERSIONS),
    ("Comparing and choosing", CHOICES),
    ("Reductions", REDUCTIONS),
    ("Filling, moving and sorting", ARRANGEMENTS),
    ("Copies", COPIES),
    ("Modes", MODES),
    ("The library", LIBRARY),
    ("The 950's registers", REGISTERS),
    ("Scalars in device memory", SCALARS),
];

/// A call's number holds those of its group, its row and its name, in 6, 7 and 3 bits.
#[inline]
pub(super) fn find(number: u16) -> Option<(&'static Row, &'static str)> {
    let row = GROUPS.get(usize::from(number >> 10))?.1.get(usize::from(number >> 3 & 0x7f))?;
    Some((row, row.names.get(usize::from(number & 7))?))
}
