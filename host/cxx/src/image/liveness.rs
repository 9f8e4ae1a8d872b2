//! Which variables a function will not read again, from its x86-64 machine code.
//!
//! A poll keeps its last sum in a variable, although the next lap overwrites it. A wait for n flags would then have n
//! states that each lead to n others. As in SPIN, such a *dead* variable is set to zero, which makes those states one.

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register};

use super::handlers::Handlers;

/// What an instruction does to bytes of the frame, which are counted from the frame pointer.
enum Use {
    Nothing,
    Reads(Range<i64>),
    Overwrites(Range<i64>),
    /// Their address is taken, so anything may read them.
    Exposes(Range<i64>),
}

struct Step {
    /// The offset behind it.
    end: u64,
    usage: Use,
    /// The places of the steps that can follow, or `None` if they are not known.
    next: Option<[Option<usize>; 2]>,
}

/// The code of a function that reaches its variables through the frame pointer alone.
pub(super) struct Function {
    steps: Vec<Step>,
}

fn meets(a: &Range<i64>, b: &Range<i64>) -> bool {
    a.start < b.end && b.start < a.end
}

fn names(instruction: &Instruction, register: Register) -> bool {
    let is_it = |operand| {
        instruction.op_kind(operand) == OpKind::Register && instruction.op_register(operand).full_register() == register
    };
    (0..instruction.op_count()).any(is_it)
}

fn use_of(instruction: &Instruction) -> Use {
    if instruction.memory_base() != Register::RBP {
        return Use::Nothing;
    }
    let (start, size) = (instruction.memory_displacement64() as i64, instruction.memory_size().size() as i64);
    let is_move = matches!(
        instruction.mnemonic(),
        Mnemonic::Mov | Mnemonic::Movss | Mnemonic::Movsd | Mnemonic::Movd | Mnemonic::Movq
    );
    match start..start + size.max(1) {
        bytes if size == 0 || instruction.memory_index() != Register::None => Use::Exposes(bytes),
        bytes if is_move && instruction.op0_kind() == OpKind::Memory => Use::Overwrites(bytes),
        bytes => Use::Reads(bytes),
    }
}

/// Whether the frame pointer is set once, at the start, and is never copied, and the stack is not realigned.
fn has_plain_frame(code: &[Instruction]) -> bool {
    let body = &code[usize::from(code.first().is_some_and(|first| first.mnemonic() == Mnemonic::Endbr64))..];
    let [push, set, rest @ ..] = body else { return false };
    let is_plain = |it: &Instruction| {
        !it.is_invalid()
            && it.memory_index() != Register::RBP
            && (!names(it, Register::RBP) || it.mnemonic() == Mnemonic::Pop)
            && !(it.mnemonic() == Mnemonic::And && names(it, Register::RSP))
    };
    (push.mnemonic(), push.op0_register()) == (Mnemonic::Push, Register::RBP)
        && (set.mnemonic(), set.op0_register(), set.op1_register()) == (Mnemonic::Mov, Register::RBP, Register::RSP)
        && rest.iter().all(is_plain)
}

impl Function {
    pub(super) fn new(start: u64, bytes: &[u8], handlers: &Handlers) -> Option<Self> {
        let code = Vec::from_iter(Decoder::with_ip(64, bytes, start, DecoderOptions::NONE));
        let place_of = |address: u64| code.binary_search_by_key(&address, Instruction::ip).ok();
        let step = |it: &Instruction| {
            let (target, following) = (place_of(it.near_branch_target()), place_of(it.next_ip()));
            let next = match it.flow_control() {
                FlowControl::Next => Some([following, None]),
                FlowControl::Return | FlowControl::Exception => Some([None, None]),
                FlowControl::UnconditionalBranch => target.map(|target| [Some(target), None]),
                FlowControl::ConditionalBranch => target.map(|target| [Some(target), following]),
                FlowControl::Call | FlowControl::IndirectCall => {
                    match handlers.iter().find(|(calls, _)| calls.contains(&it.ip())) {
                        Some(&(_, handler)) => place_of(handler).map(|handler| [following, Some(handler)]),
                        None => Some([following, None]),
                    }
                }
                _ => None,
            };
            Step { end: it.next_ip(), usage: use_of(it), next }
        };
        has_plain_frame(&code).then(|| Self { steps: code.iter().map(step).collect() })
    }

    /// Which steps can be reached from this one, without going past one that `ends` the way.
    fn reach(&self, start: usize, ends: impl Fn(&Step) -> bool) -> Vec<bool> {
        let (mut reached, mut open) = (vec![false; self.steps.len()], vec![start]);
        while let Some(place) = open.pop() {
            if !std::mem::replace(&mut reached[place], true) && !ends(&self.steps[place]) {
                open.extend(self.steps[place].next.into_iter().flatten().flatten());
            }
        }
        reached
    }

    /// The slots for values that the compiler holds over a call. They lie below `floor` and below every object whose
    /// address is taken, so they are part of none.
    pub(super) fn spills(&self, floor: i64) -> Vec<Range<i64>> {
        let exposed = self
            .steps
            .iter()
            .filter_map(|it| if let Use::Exposes(bytes) = &it.usage { Some(bytes.start) } else { None });
        let floor = exposed.fold(floor, i64::min);
        let written =
            self.steps.iter().filter_map(|it| if let Use::Overwrites(bytes) = &it.usage { Some(bytes) } else { None });
        let mut spills = Vec::from_iter(written.filter(|bytes| bytes.end <= floor).cloned());
        spills.sort_by_key(|bytes| (bytes.start, bytes.end));
        spills.dedup();
        spills
    }

    /// Whether every way on from the call that returns to `address` overwrites a slot before it reads it.
    pub(super) fn is_dead(&self, slot: &Range<i64>, address: u64) -> bool {
        let Ok(start) = self.steps.binary_search_by_key(&address, |step| step.end) else { return false };
        let exposes = |step: &Step| matches!(&step.usage, Use::Exposes(bytes) if meets(bytes, slot));
        let needs = |step: &Step| step.next.is_none() || matches!(&step.usage, Use::Reads(bytes) if meets(bytes, slot));
        let overwrites =
            |step: &Step| matches!(&step.usage, Use::Overwrites(it) if it.start <= slot.start && slot.end <= it.end);
        let reached = self.reach(start, overwrites);
        !self.steps.iter().zip(reached).any(|(step, is_reached)| exposes(step) || is_reached && needs(step))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENTER: &[u8] = &[0x55, 0x48, 0x89, 0xe5]; // push rbp; mov rbp, rsp
    const CALL: &[u8] = &[0xff, 0xd0]; // call rax
    const LEAVE: &[u8] = &[0xc9, 0xc3]; // leave; ret
    const STORE: &[u8] = &[0x89, 0x45, 0xf8]; // mov [rbp-8], eax
    const STORE_BYTE: &[u8] = &[0x88, 0x45, 0xf8]; // mov [rbp-8], al
    const LOAD: &[u8] = &[0x8b, 0x45, 0xf8]; // mov eax, [rbp-8]
    const LOAD_WIDER: &[u8] = &[0x48, 0x8b, 0x45, 0xf4]; // mov rax, [rbp-12]
    const ADD_TO: &[u8] = &[0x01, 0x45, 0xf8]; // add [rbp-8], eax
    const ADDRESS: &[u8] = &[0x48, 0x8d, 0x45, 0xf8]; // lea rax, [rbp-8]
    const COPY_FRAME: &[u8] = &[0x48, 0x89, 0xe8]; // mov rax, rbp
    const SKIP_THREE: &[u8] = &[0x74, 0x03]; // je past the next three bytes
    const BACK_SEVEN: &[u8] = &[0x74, 0xf9]; // je to seven bytes before its end
    const JUMP_ANYWHERE: &[u8] = &[0xff, 0xe0]; // jmp rax

    /// Whether the four bytes at rbp-8 are dead after a call between these instructions.
    fn is_dead(before: &[&[u8]], after: &[&[u8]]) -> bool {
        let head = [ENTER, &before.concat(), CALL].concat();
        let function = Function::new(0, &[&head, &after.concat(), LEAVE].concat(), &Vec::new());
        function.is_some_and(|function| function.is_dead(&(-8..-4), head.len() as u64))
    }

    #[test]
    fn a_slot_that_may_lie_in_an_object_is_no_spill() {
        let spills = |code: &[&[u8]], floor| Function::new(0, &code.concat(), &Vec::new()).unwrap().spills(floor).len();
        let lower_address: &[u8] = &[0x48, 0x8d, 0x45, 0xf0]; // lea rax, [rbp-16]
        assert_eq!(spills(&[ENTER, STORE, STORE, LEAVE], -4), 1);
        assert_eq!(spills(&[ENTER, STORE, LEAVE], -16), 0);
        assert_eq!(spills(&[ENTER, STORE, lower_address, LEAVE], -4), 0);
    }

    #[test]
    fn a_slot_is_dead_only_if_no_way_reads_it() {
        assert!(is_dead(&[LOAD], &[]));
        assert!(is_dead(&[LOAD], &[STORE, LOAD]));
        assert!(is_dead(&[STORE], &[BACK_SEVEN]));
        for after in
            [&[LOAD][..], &[LOAD_WIDER], &[ADD_TO], &[STORE_BYTE, LOAD], &[SKIP_THREE, STORE, LOAD], &[JUMP_ANYWHERE]]
        {
            assert!(!is_dead(&[], after), "{after:x?}");
        }
        assert!(!is_dead(&[LOAD], &[BACK_SEVEN]), "the next lap reads it");
        let code = [ENTER, CALL, LEAVE, LOAD, LEAVE].concat();
        let is_dead_with = |handlers| Function::new(0, &code, &handlers).unwrap().is_dead(&(-8..-4), 6);
        assert!(is_dead_with(Vec::new()) && !is_dead_with(vec![(4..6, 8)]), "a handler reads it");
        assert!(!is_dead(&[ADDRESS], &[STORE]) && !is_dead(&[COPY_FRAME], &[STORE]), "a pointer may lead to it");
    }
}
