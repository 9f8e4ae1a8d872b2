//! What brings the cube unit its operands. `run::matmul` has `Mmad` and `Fixpipe`, which share their work with Matmul.

use super::Call;
use crate::abi::Operand;
use crate::fault::{Judged, broken, refused};
use crate::local::work::{Function, Source, View, Walk};
use crate::local::{BLOCK, Bank, Pipe, Role, Rounding, Type};

const FRACTAL: u64 = 512;

/// `LoadData`. The count is the first fractal. The options are whether each is transposed, and whether indices descend.
pub(super) fn load(call: &mut Call) -> Judged<()> {
    let (to, first, repeats) = (call.anywhere(call.operand(0))?, call.extent(), call.repeats());
    let (to_pitch, from_pitch, [transposes, descends, _]) =
        ((1 + call.gap(0)) * FRACTAL, call.gap(1) * FRACTAL, call.options());
    if descends != 0 {
        return refused!("the model has no LoadData with an addrMode");
    }
    let (target, bytes) = (View::grid(to, Type::Uint8, 1, to_pitch), Walk::rows(repeats, FRACTAL));
    if call.kind_of(1) == Some(Operand::Device) {
        if transposes != 0 {
            return broken!(UnsupportedCall, "LoadData transposes only on the way from L1");
        }
        let Some((_, device)) = call.crossing_with(&[Bank::L1, Bank::L0A, Bank::L0B])? else { return Ok(()) };
        return call.segment(&target, &bytes, (device.wrapping_add(first * FRACTAL), from_pitch));
    }
    let from = call.aligned(call.anywhere(call.operand(1))?, BLOCK)?;
    if from.bank != Bank::L1 || !matches!(to.bank, Bank::L0A | Bank::L0B) {
        return broken!(
            UnsupportedCall,
            "LoadData goes from L1 to L0A or L0B, and not from {} to {}",
            from.bank,
            to.bank
        );
    }
    if transposes != 0 && call.to.bytes() != 2 {
        return broken!(UnsupportedType, "LoadData transposes only elements of two bytes, and not {}", call.to);
    }
    call.aligned(to, FRACTAL)?;
    call.plan.pipe = Pipe::Mte1;
    let source = View::grid(from, Type::Uint8, 1, from_pitch).after(first * FRACTAL);
    call.touch(Role::Read, &source, &bytes)?;
    call.touch(Role::Write, &target, &bytes)?;
    let [target, mut source] = [(to, to_pitch), (source.place, from_pitch)]
        .map(|(place, pitch)| View::grid(place, Type::Uint16, 1, pitch / 2));
    if transposes != 0 {
        source = View { lane: 8 * BLOCK, block_lanes: 16, block: 16, ..source };
    }
    call.then(
        Function::Copy,
        target,
        [Source::View(source), Source::NONE, Source::NONE],
        Walk::rows(repeats, FRACTAL / 2),
    );
    Ok(())
}

/// `DataCopy` from L1 to the bias table, with the arguments of any other. The first option says that the length and
/// the destination's gap were given in blocks, which have 64 bytes here on A2 and A3.
pub(super) fn to_bias_table(call: &mut Call) -> Judged<()> {
    let (to, from) = (call.anywhere(call.operand(0))?, call.anywhere(call.operand(1))?);
    if !Bank::L1.is_on(call.core.kind) {
        return Ok(());
    }
    if (to.bank, from.bank) != (Bank::Bias, Bank::L1) {
        return refused!("the model has no DataCopy from {} in {} to {} in {}", call.from, from.bank, call.to, to.bank);
    }
    call.plan.pipe = Pipe::Mte1;
    let factor = if call.options()[0] != 0 && !call.is_950() { 2 } else { 1 };
    let (count, [wide, narrow]) = (call.count()? * factor / call.from.bytes(), [call.to, call.from].map(Type::bytes));
    let to = View::grid(call.aligned(to, 2 * BLOCK)?, call.to, 1, count + call.gap(0) * factor / wide);
    let from = View::grid(call.aligned(from, BLOCK)?, call.from, 1, count + call.gap(1) / narrow);
    let function = if wide == narrow { Function::Copy } else { Function::Cast(Rounding::Even) };
    call.map(function, to, [Source::View(from), Source::NONE, Source::NONE], Walk::rows(call.repeats(), count))
}
