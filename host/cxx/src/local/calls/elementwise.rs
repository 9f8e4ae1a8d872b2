//! Calls whose result in a lane depends only on that lane.

use super::decoder::{MAX_REPEATS, REPEAT_BITS};
use super::types::{INT32S, set};
use super::{Call, Types};
use crate::abi::Operand;
use crate::fault::{Judged, broken};
use crate::local::work::{Arithmetic, Bitwise, Formula, Function, Source, View, Walk, of_floats, of_ints};
use crate::local::{Element, Inside, Type};

/// The overloads that the generated header gives a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Unary,
    Binary,
    /// The destination's type may differ from the sources'.
    Mixed,
    WithScalar,
    /// By count, with an optional scratch tensor.
    Library,
    /// A header declares them.
    Custom,
}

pub(super) struct Elementwise {
    #[cfg_attr(not(test), expect(dead_code, reason = "a test writes the header from it"))]
    pub(super) shape: Shape,
    pub(super) function: Function,
    /// Whether the third input is the destination's old value.
    pub(super) accumulates: bool,
    /// The types for which A2 and A3 need scratch.
    pub(super) scratch: u32,
}

impl Elementwise {
    pub(super) fn describe(&self, call: &mut Call, types: &Types) -> Judged<()> {
        // By count, A2 and A3 take these for as many elements of 16 bits.
        let is_logic = matches!(self.function, Function::Bitwise(Bitwise::And | Bitwise::Or));
        if is_logic && !call.is_950() && call.is_by_count() && set(call.to) & INT32S != 0 {
            (call.to, call.from) = (Type::Uint16, Type::Uint16);
        }
        types.check(call)?;
        let walk = lanes(call)?;
        let to = call.view(0, call.to, &walk)?;
        let old = if self.accumulates { Source::View(to) } else { Source::NONE };
        let from = [call.source(1, call.from, &walk)?, call.source(2, call.from, &walk)?, old];
        call.pipelined(self.function, to, from, walk)?;
        if self.scratch & set(call.from) != 0 && !call.is_950() {
            call.spare_scratch(call.options()[0], to.reach(&walk))?;
        }
        Ok(())
    }
}

/// The lanes of a call whose wider operand fills a repeat.
pub(super) fn lanes(call: &mut Call) -> Judged<Walk> {
    let bits = call.to.bits().max(call.from.bits());
    if !call.is_by_count() && call.to == call.from && !matches!(bits, 16 | 32) {
        return broken!(UnsupportedType, "{} takes {} only by count", call.name(), call.from);
    }
    call.walk(REPEAT_BITS / bits, MAX_REPEATS)
}

/// NaN wins.
#[inline(always)]
pub(super) fn larger(a: f64, b: f64) -> f64 {
    if a.is_nan() || a > b { a } else { b }
}

const SHIFTS: [Formula; 3] = [
    Formula { floats: None, ints: of_ints!(|a, by, _| if by < 0 { a >> (-by).min(64) } else { a << by.min(64) }) },
    Formula { floats: None, ints: of_ints!(|a, by, _| if by < 0 { a << (-by).min(64) } else { a >> by.min(64) }) },
    Formula { floats: None, ints: of_ints!(|a, by, _| ((a << 1 >> by.clamp(0, 64)) + 1) >> 1) },
];

/// The second operand is a scalar of the same type, or on the 950 a tensor of signed amounts.
pub(super) fn shift(call: &mut Call, to_right: bool) -> Judged<()> {
    let (kind, rounds) = (call.to, call.options()[0] != 0 && call.to.is_signed());
    let by_tensor = call.kind_of(2) == Some(Operand::Tensor);
    if if call.is_950() { rounds } else { by_tensor } {
        let what = if rounds { "that rounds" } else { "by a tensor" };
        return broken!(UnsupportedCall, "{} has no {} {what}", call.core.platform, call.name());
    }
    let walk = lanes(call)?;
    let signed = [Type::Int8, Type::Int16, Type::Int32, Type::Int64][kind.bytes().ilog2() as usize];
    let amount = call.source(2, if by_tensor { signed } else { kind }, &walk)?;
    if let Source::Scalar(element, _) = amount {
        let places = element.number(kind).map_or(0, |number| number.to_int() as u64);
        call.within("shift", places, 0..=if call.is_950() { i64::MAX as u64 } else { kind.bits() })?;
    }
    let function = Function::Formula(&SHIFTS[usize::from(to_right) + usize::from(rounds)]);
    call.pipelined(function, call.view(0, kind, &walk)?, [call.source(1, kind, &walk)?, amount, Source::NONE], walk)
}

const PROGRESSION: Formula = Formula {
    floats: of_floats!(|first, step, index| first + step * index),
    ints: of_ints!(|first, step, index| first.wrapping_add(step.wrapping_mul(index))),
};

/// The first operand is the first value, and the second the step.
pub(super) fn progression(call: &mut Call, inside: Inside) -> Judged<()> {
    let (kind, walk) = (call.to, lanes(call)?);
    let [first, step] = [1, 2].map(|operand| Source::Scalar(call.scalar(call.operand(operand), kind), kind));
    call.plan.inside = if call.is_950() { Inside::Nothing } else { inside };
    call.map(Function::Formula(&PROGRESSION), call.view(0, kind, &walk)?, [first, step, Source::Position], walk)
}

const PRODUCTS: [Formula; 2] = [
    Formula { floats: None, ints: of_ints!(|a, b, _| a.wrapping_mul(b)) },
    Formula { floats: None, ints: of_ints!(|a, b, _| a.wrapping_mul(b) >> 32) },
];

/// The first option is the tensor for the high halves.
pub(super) fn long_product(call: &mut Call) -> Judged<()> {
    let (kind, walk) = (call.to, lanes(call)?);
    let from = [call.source(1, kind, &walk)?, call.source(2, kind, &walk)?, Source::NONE];
    let high = View::grid(call.tensor_at(call.options()[0], crate::local::BLOCK)?, kind, 1, walk.width);
    let mut halves = [(call.view(0, kind, &walk)?, &PRODUCTS[0]), (high, &PRODUCTS[1])];
    // A half that takes a source's place comes last.
    halves.sort_by_key(|(to, _)| from.iter().filter_map(Source::view).any(|view| view.place.at == to.place.at));
    halves.into_iter().try_for_each(|(to, formula)| call.map(Function::Formula(formula), to, from, walk))
}

/// Types of four bits go by bytes.
pub(super) fn fill(call: &mut Call) -> Judged<()> {
    let kind = call.to;
    let mut walk = lanes(call)?;
    let mut value = call.source(1, kind, &walk)?;
    if let (Source::Scalar(element, _), 4) = (value, kind.bits()) {
        walk = Walk::count(call.count()?.div_ceil(2), walk.width);
        value = Source::Scalar(Element::new(element.bits), Type::Uint8);
    }
    call.pipelined(Function::Copy, call.view(0, value.kind(), &walk)?, [value, Source::NONE, Source::NONE], walk)
}
