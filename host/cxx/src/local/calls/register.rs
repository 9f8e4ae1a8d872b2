//! The few calls on the 950's vector registers that the model has.
//!
//! A register lies in the kernel's own memory, as its 256 bytes and then their initialised bits. A mask has a bit for
//! each byte, and a lane goes by the bit of its first.

use super::Call;
use crate::fault::{Judged, refused};
use crate::local::work::Work;
use crate::local::{BLOCK, Bank, Element, Role, Type};

const BYTES: usize = 256;

impl Call<'_> {
    fn register(&self, operand: usize, kind: Type) -> Vec<Element> {
        let ([bits, known], size) = (self.read::<[[u8; BYTES]; 2]>(self.operand(operand)), kind.bytes() as usize);
        let word = |bytes| Element::from_bytes(bytes).bits;
        bits.chunks(size)
            .zip(known.chunks(size))
            .map(|(bits, known)| Element { bits: word(bits), known: word(known) })
            .collect()
    }

    /// Whether each lane is in the mask that the first option points to, if it points to one.
    fn active(&self, kind: Type) -> impl Iterator<Item = bool> + use<> {
        let mask = if self.options()[0] == 0 { [u8::MAX; BYTES / 8] } else { self.read(self.options()[0]) };
        (0..BYTES).step_by(kind.bytes() as usize).map(move |byte| mask[byte / 8] >> (byte % 8) & 1 != 0)
    }

    /// Sets the destination. Lanes that are not given become 0.
    fn give(&mut self, size: u64, lanes: impl Iterator<Item = Element>) -> Judged<()> {
        let (size, mut bytes) = (size as usize, vec![0; 2 * BYTES]);
        for (at, lane) in (0..BYTES).step_by(size).zip(lanes.chain(std::iter::repeat(Element::new(0)))) {
            bytes[at..][..size].copy_from_slice(&(lane.bits & lane.known).to_le_bytes()[..size]);
            bytes[BYTES + at..][..size].copy_from_slice(&lane.known.to_le_bytes()[..size]);
        }
        self.plan.reply = Some((self.operand(0), bytes));
        Ok(())
    }

    fn integers(&self) -> Judged<Type> {
        if self.from.is_float() { refused!("the model has {} only for integers", self.name()) } else { Ok(self.from) }
    }
}

/// A mask of as many lanes as the count, or of all.
pub(super) fn mask(call: &mut Call) -> Judged<()> {
    let mut bytes = vec![0; BYTES / 8];
    let firsts = (0..BYTES).step_by(call.to.bytes() as usize).take(call.extent() as usize);
    firsts.for_each(|byte| bytes[byte / 8] |= 1 << (byte % 8));
    call.plan.reply = Some((call.operand(0), bytes));
    Ok(())
}

pub(super) fn fill(call: &mut Call) -> Judged<()> {
    let value = call.scalar(call.operand(1), call.to);
    call.give(call.to.bytes(), call.active(call.to).map(|is_active| if is_active { value } else { Element::new(0) }))
}

fn sum(kind: Type, a: Element, b: Element) -> Element {
    let both = a.number(kind).zip(b.number(kind));
    both.map_or(Element::UNKNOWN, |(a, b)| Element::new((a.to_int() + b.to_int()) as u64))
}

pub(super) fn add(call: &mut Call) -> Judged<()> {
    let kind = call.integers()?;
    let lanes = call.register(1, kind).into_iter().zip(call.register(2, kind)).zip(call.active(kind));
    call.give(kind.bytes(), lanes.map(|((a, b), is_active)| if is_active { sum(kind, a, b) } else { Element::new(0) }))
}

/// The initialised numbers in the first source's active lanes, or `None` if there are others.
fn numbers(call: &Call, kind: Type) -> Option<Vec<i128>> {
    let lanes = call.register(1, kind).into_iter().zip(call.active(kind)).filter(|lane| lane.1);
    lanes.map(|(lane, _)| lane.number(kind).map(|number| number.to_int())).collect()
}

pub(super) fn total(call: &mut Call) -> Judged<()> {
    let total =
        numbers(call, call.integers()?).map_or(Element::UNKNOWN, |all| Element::new(all.iter().sum::<i128>() as u64));
    call.give(call.to.bytes(), [total].into_iter())
}

/// The second option says whether the bins are those from 128 on, and the third whether each counts smaller bytes too.
pub(super) fn histogram(call: &mut Call) -> Judged<()> {
    let ([_, half, accumulates], bytes) = (call.options(), numbers(call, Type::Uint8));
    let count = |bin: i128| {
        let counted =
            |bytes: &Vec<i128>| bytes.iter().filter(|&&byte| byte == bin || accumulates != 0 && byte < bin).count();
        bytes.as_ref().map_or(Element::UNKNOWN, |bytes| Element::new(counted(bytes) as u64))
    };
    let bins = call.register(0, Type::Uint16).into_iter().zip(128 * i128::from(half)..);
    call.give(2, bins.map(|(old, bin)| sum(Type::Uint16, old, count(bin))))
}

/// The chip's memory goes on behind what a kernel may use, so a whole register can be loaded from its last block.
pub(super) fn load(call: &mut Call) -> Judged<()> {
    let place = call.pointee(call.operand(1), BLOCK)?;
    let end = Bank::Unified.start() + Bank::Unified.capacity(call.core.platform);
    let bytes = end.saturating_sub(place.at).clamp(BLOCK as u32, BYTES as u32);
    call.touch_bytes(Role::Read, place, bytes.into())?;
    let word = |at| if at < bytes { call.decided(place.at + at, 8) } else { Ok(Element::UNKNOWN) };
    let words = (0..BYTES as u32).step_by(8).map(word).collect::<Judged<Vec<_>>>()?;
    call.give(8, words.into_iter())
}

/// The second option says whether only the first lane is stored, whatever the mask.
pub(super) fn store(call: &mut Call) -> Judged<()> {
    let (kind, size, only_first) = (call.to, call.to.bytes(), call.options()[1] != 0);
    let place = call.pointee(call.operand(0), if only_first { size } else { BLOCK })?;
    let lanes = (0..).step_by(size as usize).zip(call.register(1, kind)).zip(call.active(kind));
    let stored: Vec<(u64, _)> =
        lanes.filter(|&((at, _), is_active)| if only_first { at == 0 } else { is_active }).map(|lane| lane.0).collect();
    call.touch_each(Role::Write, place, size, stored.iter().map(|lane| lane.0).collect())?;
    call.plan.work.push(Work::Constants(
        stored.into_iter().map(|(at, lane)| (place.at + at as u32, size as u32, lane)).collect(),
    ));
    Ok(())
}
