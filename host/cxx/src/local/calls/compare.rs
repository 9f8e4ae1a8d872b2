//! Comparisons, which give a bit for each element, and `Select`, which goes by such bits.

use super::Call;
use super::decoder::{MAX_REPEATS, REPEAT_BITS};
use crate::abi::Operand;
use crate::fault::{Judged, broken};
use crate::local::work::{Comparison, Function, Source, View, Walk};
use crate::local::{BLOCK, Bank, Inside, Place, Role, Type};

/// The register of a comparison that has no destination.
const FLAGS: Place = Place::raw(Bank::Results, Bank::Results.start());
const FLAG_BYTES: u64 = 16;

fn comparison(call: &Call) -> Judged<Function> {
    let mode = Comparison::ALL[call.within("CMPMODE", call.options()[0], 0..=5)? as usize];
    let has_only_equality = if call.is_950() {
        call.from == Type::Double && call.kind_of(2) != Some(Operand::Tensor)
    } else {
        call.from == Type::Int32
    };
    if has_only_equality && mode != Comparison::Equal {
        return broken!(
            UnsupportedType,
            "on {} {} takes {} only with CMPMODE::EQ",
            call.core.platform,
            call.name(),
            call.from
        );
    }
    Ok(Function::Compare(mode))
}

fn compare_into(call: &mut Call, to: Place, walk: Walk) -> Judged<()> {
    let from = [call.source(1, call.from, &walk)?, call.source(2, call.from, &walk)?, Source::NONE];
    call.map(comparison(call)?, View::grid(to, Type::Bit, 1, walk.width), from, walk)
}

pub(super) fn compare(call: &mut Call) -> Judged<()> {
    let width = REPEAT_BITS / call.from.bits();
    let walk = if call.is_950() {
        call.walk(width, MAX_REPEATS)?
    } else if !call.is_by_count() {
        // The instruction knows no mask.
        Walk::rows(call.within("repeatTime", call.repeats(), 0..=MAX_REPEATS)?, width)
    } else if call.count()? % width == 0 {
        Walk::count(call.count()?, width)
    } else {
        let (name, count) = (call.name(), call.count()?);
        return broken!(
            Misaligned,
            "{name} takes whole repeats of {width} elements, and would drop the last {} of {count}",
            count % width
        );
    };
    compare_into(call, call.tensor(0)?, walk)
}

pub(super) fn compare_to_register(call: &mut Call) -> Judged<()> {
    let walk = call.walk(REPEAT_BITS / call.from.bits(), 1)?;
    call.copy(View::grid(FLAGS, Type::Uint8, 1, 0), Source::NONE, Walk::rows(1, FLAG_BYTES))?;
    compare_into(call, FLAGS, if walk.repeats > 1 { Walk::rows(1, walk.width) } else { walk })
}

/// `GetCmpMask` has a destination, and `SetCmpMask` a source.
pub(super) fn move_flags(call: &mut Call) -> Judged<()> {
    let side = |operand| {
        if call.operand(operand) == 0 { Ok(FLAGS) } else { call.tensor_at(call.operand(operand), FLAG_BYTES) }
    };
    let (to, from) = (View::grid(side(0)?, Type::Uint8, 1, 0), View::grid(side(1)?, Type::Uint8, 1, 0));
    call.copy(to, Source::View(from), Walk::rows(1, FLAG_BYTES))
}

/// The options are the `SELMODE` and the tensor of bits. What the call does not name, `SetCmpMask` has.
pub(super) fn select(call: &mut Call) -> Judged<()> {
    let (kind, [mode, bits, _]) = (call.to, call.options());
    let (mode, walk) = (call.within("SELMODE", mode, 0..=2)?, super::elementwise::lanes(call)?);
    let has_scalar = call.operand(2) == 0 || [1, 2].iter().any(|&side| call.kind_of(side) != Some(Operand::Tensor));
    if has_scalar != (mode == 1) {
        let wanted = if has_scalar { "VSEL_TENSOR_SCALAR_MODE" } else { "VSEL_CMPMASK_SPR or VSEL_TENSOR_TENSOR_MODE" };
        return broken!(UnsupportedCall, "Select takes these operands only with {wanted}");
    }
    let place = match (bits, mode) {
        (0, 0) => FLAGS,
        (0, _) => {
            let address = View::grid(FLAGS, Type::Uint32, 1, 0);
            call.touch(Role::Read, &address, &Walk::rows(1, 1))?;
            let Some(address) = call.steering(&address, 0, 0)? else { return Ok(()) };
            call.pointee(address, BLOCK)?
        }
        _ => call.tensor_at(bits, BLOCK)?,
    };
    let second =
        if call.operand(2) == 0 { Source::View(View::grid(FLAGS, kind, 0, 0)) } else { call.source(2, kind, &walk)? };
    let choice = Source::View(View::grid(place, Type::Bit, 1, if mode == 0 { 0 } else { walk.width }));
    call.pipelined(Function::Select, call.view(0, kind, &walk)?, [call.source(1, kind, &walk)?, second, choice], walk)?;
    if bits == 0 || call.operand(2) == 0 || call.is_950() {
        return Ok(());
    }
    // The library passes the scalar or the address of the bits through memory, in 32 copies.
    call.plan.inside = Inside::Barrier;
    call.reserve(32 * [0, kind.bytes(), 4][mode as usize])
}
