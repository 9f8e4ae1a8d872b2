//! A call while it is being described: its arguments, and the plan so far.
//!
//! The headers pass twelve words. The first names the call, its form and its types. Then come a count or mask, the
//! repeats, three operands with the destination first, the strides of each, and three options.

use std::ops::RangeInclusive;

use hccl_sched_core::{Rule, Severity};
use smallvec::SmallVec;
use zerocopy::FromBytes;

use super::{Decide, Guest, Plan};
use crate::abi::{Arguments, Form, Local, Operand};
use crate::fault::{Judged, broken, intact, refused};
use crate::local::instruction::without;
use crate::local::work::{Function, Map, Move, Source, View, Walk, Work, ones};
use crate::local::{BLOCK, Bank, Core, Element, Footprint, Inside, Pipe, Place, Role, Run, Type, generation};

pub(super) const REPEAT_BITS: u64 = 8 * 256;
/// The instruction's field for repeats has eight bits.
pub(super) const MAX_REPEATS: u64 = 255;
/// Far more than local memory holds. Only strides of 0 could reach it without leaving a buffer.
pub(super) const MAX_COUNT: u64 = 1 << 24;

pub(super) struct Call<'a> {
    pub(super) core: &'a Core,
    guest: &'a dyn Guest,
    decide: Decide<'a>,
    words: &'a Arguments,
    pub(super) form: Form,
    pub(super) to: Type,
    pub(super) from: Type,
    pub(super) plan: Plan,
}

/// The arguments.
impl<'a> Call<'a> {
    #[inline]
    pub(super) fn new(
        core: &'a Core,
        guest: &'a dyn Guest,
        decide: Decide<'a>,
        words: &'a Arguments,
        name: &'static str,
        pipe: Pipe,
    ) -> Judged<Self> {
        let [_, _, form, _, to, from, ..] = words[0].to_le_bytes().map(u64::from);
        let (form, to, from) =
            (intact(Form::from_raw(form))?, intact(Type::from_raw(to))?, intact(Type::from_raw(from))?);
        let plan = Plan {
            name,
            pipe,
            inside: Inside::Nothing,
            footprints: SmallVec::new(),
            findings: Vec::new(),
            staging: None,
            transfer: None,
            work: SmallVec::new(),
            registers: core.state.registers,
            answer: 0,
            reply: None,
        };
        Ok(Self { core, guest, decide, words, form, to, from, plan })
    }

    pub(super) fn name(&self) -> &'static str {
        self.plan.name
    }

    pub(super) fn is_950(&self) -> bool {
        generation(self.core.platform) == 1
    }

    pub(super) fn extent(&self) -> u64 {
        self.words[1]
    }

    pub(super) fn repeats(&self) -> u64 {
        self.words[2]
    }

    /// An operand's address, which is 0 if there is none.
    pub(super) fn operand(&self, operand: usize) -> u64 {
        self.words[3 + operand]
    }

    pub(super) fn kind_of(&self, operand: usize) -> Option<Operand> {
        Operand::from_raw(self.words[0] >> (24 + 2 * operand) & 3)
    }

    pub(super) fn gap(&self, operand: usize) -> u64 {
        self.words[6 + operand]
    }

    /// Within a repeat, and between repeats.
    pub(super) fn strides(&self, operand: usize) -> (u64, u64) {
        (self.gap(operand) >> 32, self.gap(operand) & u64::from(u32::MAX))
    }

    pub(super) fn options(&self) -> [u64; 3] {
        [self.words[9], self.words[10], self.words[11]]
    }

    pub(super) fn read<T: FromBytes>(&self, address: u64) -> T {
        T::read_from_bytes(self.guest.bytes(address, size_of::<T>() as u64)).unwrap_or_else(|_| T::new_zeroed())
    }

    pub(super) fn scalar(&self, address: u64, kind: Type) -> Element {
        Element::from_bytes(self.guest.bytes(address, kind.bytes()))
    }

    /// An argument, if the device takes it.
    #[inline]
    pub(super) fn within(&self, argument: &str, value: u64, range: RangeInclusive<u64>) -> Judged<u64> {
        if range.contains(&value) {
            return Ok(value);
        }
        let (name, value, (least, most)) = (self.name(), value as i64, range.into_inner());
        broken!(OutOfBounds, "{name} has a {argument} of {value}, and takes {least} to {most}")
    }

    pub(super) fn count(&self) -> Judged<u64> {
        match self.extent() {
            count @ ..=MAX_COUNT => Ok(count),
            count => broken!(OutOfBounds, "{} is asked for {} elements", self.name(), count as i64),
        }
    }

    #[inline]
    pub(super) fn aligned(&self, place: Place, alignment: u64) -> Judged<Place> {
        match u64::from(place.at) & (alignment - 1) {
            0 => Ok(place),
            past => broken!(
                Misaligned,
                "an operand of {} starts {past} bytes past a multiple of {alignment} in local memory",
                self.name()
            ),
        }
    }

    /// The tensor at an address, in any bank.
    #[inline]
    pub(super) fn anywhere(&self, address: u64) -> Judged<Place> {
        self.core.place(self.name(), &self.read(address), 0)
    }

    /// The same, in the Unified Buffer.
    #[inline]
    pub(super) fn tensor_at(&self, address: u64, alignment: u64) -> Judged<Place> {
        match self.anywhere(address)? {
            place if place.bank == Bank::Unified => self.aligned(place, alignment),
            _ => refused!("the model has no {} outside the Unified Buffer", self.name()),
        }
    }

    #[inline]
    pub(super) fn tensor(&self, operand: usize) -> Judged<Place> {
        self.tensor_at(self.operand(operand), BLOCK)
    }

    /// What a `__ubuf__` pointer or an offset points at.
    pub(super) fn pointee(&self, pointer: u64, alignment: u64) -> Judged<Place> {
        let at = self.core.offset_in(Bank::Unified, pointer).saturating_add(Bank::Unified.start());
        self.aligned(Place::raw(Bank::Unified, at), alignment)
    }

    pub(super) fn is_by_count(&self) -> bool {
        matches!(self.form, Form::Count | Form::StoredCount)
    }

    /// The mask, as its register holds it after the call has set it. In counter mode that is a number.
    pub(super) fn mask(&mut self, width: u64) -> Judged<u128> {
        let word = |index: u64| u128::from(self.read::<u64>(self.extent() + 8 * index));
        let counting = self.plan.registers.counting;
        self.plan.registers.mask = match self.form {
            Form::Leading if counting => self.count()?.into(),
            Form::Leading => ones(self.within("mask", self.extent(), 0..=width)?),
            // An array for elements of four bytes may have only one word.
            Form::Bits if counting || width <= 64 => word(0),
            Form::Bits => word(0) | word(1) << 64,
            Form::Count | Form::StoredCount | Form::StoredMask => self.plan.registers.mask,
        };
        Ok(self.plan.registers.mask)
    }

    /// On A2 and A3 a call by count uses the mask register, and then resets it.
    pub(super) fn spend_mask(&mut self) {
        if !self.is_950() {
            self.plan.registers.reset_mask();
        }
    }

    /// The lanes that the call works on, if a repeat has `width` of them.
    pub(super) fn walk(&mut self, width: u64, max_repeats: u64) -> Judged<Walk> {
        if self.form == Form::Count || self.form == Form::StoredCount && self.is_950() {
            self.spend_mask();
            return Ok(Walk::count(self.count()?, width));
        }
        let mask = self.mask(width)?;
        if self.plan.registers.counting {
            return Ok(Walk::count(self.within("count in the mask register", mask as u64, 0..=MAX_COUNT)?, width));
        }
        let repeats = if self.form == Form::StoredCount { 1 } else { self.repeats() };
        let walk = Walk::masked(mask, self.within("repeatTime", repeats, 0..=max_repeats)?, width.min(128));
        Ok(Walk { width, ..walk })
    }

    /// An operand with its strides, or contiguous in a call by count.
    #[inline]
    pub(super) fn view(&self, operand: usize, kind: Type, walk: &Walk) -> Judged<View> {
        let (place, (block, repeat)) = (self.tensor(operand)?, self.strides(operand));
        Ok(if self.is_by_count() {
            View::grid(place, kind, 1, walk.width)
        } else {
            View::strided(place, kind, block, repeat)
        })
    }

    #[inline]
    pub(super) fn source(&self, operand: usize, kind: Type, walk: &Walk) -> Judged<Source> {
        let address = self.operand(operand);
        let is_flexible = operand == 1 && self.operand(2) != 0 || self.kind_of(operand) == Some(Operand::Single);
        Ok(match self.kind_of(operand) {
            _ if address == 0 => Source::NONE,
            Some(Operand::Tensor) => Source::View(self.view(operand, kind, walk)?),
            _ if is_flexible && !self.is_950() => {
                let (platform, name) = (self.core.platform, self.name());
                return broken!(UnsupportedCall, "on {platform} {name} takes its scalar last, and not from a tensor");
            }
            Some(Operand::Single) => Source::View(View::grid(self.tensor_at(address, kind.bytes())?, kind, 0, 0)),
            _ => Source::Scalar(self.scalar(address, kind), kind),
        })
    }
}

/// The plan.
impl Call<'_> {
    pub(super) fn warn(&mut self, rule: Rule, message: String) {
        self.plan.findings.push((rule, Severity::Warning, message));
    }

    /// Declares that the call touches a view's lanes.
    #[inline]
    pub(super) fn touch(&mut self, role: Role, view: &View, walk: &Walk) -> Judged<()> {
        if !walk.is_empty() {
            self.core.span(self.name(), &view.place, view.reach(walk))?;
            view.runs(walk, |run| self.plan.footprints.push(Footprint { run, role, buffer: view.place.buffer }));
        }
        Ok(())
    }

    pub(super) fn touch_bytes(&mut self, role: Role, place: Place, bytes: u64) -> Judged<()> {
        self.touch(role, &View::grid(place, Type::Uint8, 1, 0), &Walk::rows(1, bytes))
    }

    /// The same for pieces of `bytes` bytes at these offsets, in any order.
    pub(super) fn touch_each(&mut self, role: Role, place: Place, bytes: u64, mut offsets: Vec<u64>) -> Judged<()> {
        offsets.sort_unstable();
        offsets.dedup();
        let Some(last) = offsets.last() else { return Ok(()) };
        self.core.span(self.name(), &place, last.saturating_add(bytes))?;
        let first = self.plan.footprints.len();
        for start in offsets.into_iter().map(|offset| place.at + offset as u32) {
            let run = Run::of(start..start + bytes as u32);
            if !self.plan.footprints[first..].last_mut().is_some_and(|last| last.run.absorb(run)) {
                self.plan.footprints.push(Footprint { run, role, buffer: place.buffer });
            }
        }
        Ok(())
    }

    /// A lane that steers the call, from a view that it has touched.
    pub(super) fn steering(&mut self, view: &View, repeat: u64, lane: u64) -> Judged<Option<u64>> {
        let at = view.at(repeat, lane);
        let element = self.decided((at / 8) as u32, view.kind.bytes() as u32)?.shifted_down(at % 8);
        let is_defined = element.is_defined(view.kind);
        if !is_defined && self.plan.findings.iter().all(|finding| finding.0 != Rule::UninitialisedRead) {
            let message = format!("{} goes by values that were never written", self.name());
            self.plan.findings.push((Rule::UninitialisedRead, Severity::Error, message));
        }
        Ok(is_defined.then_some(element.bits & view.kind.mask()))
    }

    pub(super) fn decided(&mut self, at: u32, bytes: u32) -> Judged<Element> {
        (self.decide)(at, bytes)
    }

    /// Adds work on bytes that the call has already declared.
    #[inline]
    pub(super) fn then(&mut self, function: Function, to: View, from: [Source; 3], walk: Walk) {
        let overflow = self.plan.registers.overflow();
        self.plan.work.extend((!walk.is_empty()).then_some(Work::Map(Map { function, to, from, walk, overflow })));
    }

    #[inline]
    pub(super) fn map(&mut self, function: Function, to: View, from: [Source; 3], walk: Walk) -> Judged<()> {
        from.iter().filter_map(Source::view).try_for_each(|view| self.touch(Role::Read, view, &walk))?;
        self.touch(Role::Write, &to, &walk)?;
        self.then(function, to, from, walk);
        Ok(())
    }

    pub(super) fn copy(&mut self, to: View, from: Source, walk: Walk) -> Judged<()> {
        self.map(Function::Copy, to, [from, Source::NONE, Source::NONE], walk)
    }

    /// A map that is one instruction, whose repeats overlap in time.
    #[inline]
    pub(super) fn pipelined(&mut self, function: Function, to: View, from: [Source; 3], walk: Walk) -> Judged<()> {
        if to.block == 0 && !walk.is_empty() && walk.leading(0) > to.block_lanes {
            return broken!(
                OutOfBounds,
                "{} has a dstBlkStride of 0, so that its blocks overwrite each other",
                self.name()
            );
        }
        self.map(function, to, from, walk)?;
        match self.plan.work.last() {
            Some(Work::Map(map)) if !walk.is_empty() => self.judge_overlap(map.overlap()),
            _ => Ok(()),
        }
    }

    /// Moves pieces of `bytes` bytes between offsets, at once with those of a `moves` just before.
    pub(super) fn moves(&mut self, to: Place, from: Place, bytes: u64, pairs: &[(u64, u64)]) -> Judged<()> {
        self.touch_each(Role::Read, from, bytes, pairs.iter().map(|pair| pair.1).collect())?;
        self.touch_each(Role::Write, to, bytes, pairs.iter().map(|pair| pair.0).collect())?;
        let unit = bytes.min(8) as u32;
        let moves = pairs.iter().flat_map(|&(target, source)| {
            let (to, from) = (to.at + target as u32, from.at + source as u32);
            (0..bytes as u32).step_by(8).map(move |at| Move { to: to + at, from: from + at, bytes: unit })
        });
        match self.plan.work.last_mut() {
            Some(Work::Moves(earlier)) => earlier.extend(moves),
            _ => self.plan.work.push(Work::Moves(moves.collect())),
        }
        Ok(())
    }

    /// Declares `bytes` of scratch in the tensor at `address`, or if that is 0 behind the `TPipe`'s buffers.
    pub(super) fn scratch(&mut self, address: u64, bytes: u64) -> Judged<()> {
        if bytes == 0 {
            return Ok(());
        }
        self.plan.inside = self.plan.inside.max(Inside::Barrier);
        match address {
            0 => self.touch_bytes(Role::Reserved, self.core.stack().0, bytes),
            _ => self.touch_bytes(Role::Scratch, self.tensor_at(address, BLOCK)?, bytes),
        }
    }

    /// The same for a call that makes do with what there is, up to `most` bytes.
    pub(super) fn spare_scratch(&mut self, address: u64, most: u64) -> Judged<()> {
        let room = if address == 0 { self.core.stack().1 } else { self.read::<Local>(address).bytes };
        self.scratch(address, most.min(room.into()))
    }

    /// Declares scratch in the last 8 KiB of the Unified Buffer, which the library of A2 and A3 takes as its own.
    pub(super) fn reserve(&mut self, bytes: u64) -> Judged<()> {
        let place = Place::raw(Bank::Unified, Bank::Unified.start() + self.core.usable_bytes());
        self.touch_bytes(Role::Reserved, place, if self.is_950() { 0 } else { bytes })
    }

    /// Scratch is spoilt last, because a source or the destination may lie in it.
    #[inline]
    pub(super) fn finish(mut self) -> Plan {
        let prints = &self.plan.footprints;
        for scratch in prints.iter().filter(|print| matches!(print.role, Role::Scratch | Role::Reserved)) {
            let results = prints.iter().filter(|print| print.role == Role::Write).flat_map(|print| print.run.pieces());
            let left = results.fold(scratch.run.pieces().collect::<Vec<_>>(), |parts, result| {
                parts.into_iter().flat_map(|part| without(part, result.clone())).collect()
            });
            self.plan.work.extend(left.into_iter().map(Work::Forget));
        }
        self.plan
    }
}
