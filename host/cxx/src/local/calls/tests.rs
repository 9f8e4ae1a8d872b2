//! Every call of the table, with each of its types and seeded arguments, good and bad. Nothing may panic, the fast
//! loops must do what the definition does, and the work must keep to the footprints that the rules have judged.

use std::ops::Range;

use fastrand::Rng;
use hccl_sched_core::{CoreKind, Platform};

use super::table::find;
use super::{Guest, Meaning, Plan, Row, Types};
use crate::abi::Arguments;
use crate::local::work::Lanes;
use crate::local::{Bank, Core, Element, Number, Overflow, Role, Rounding, Type, generation};

/// Tensors start at multiples of this, so that they often coincide and sometimes overlap.
const SLOT: u64 = 2048;
const SLOTS: u64 = 4;
/// The sizes of a `TBuffAddr`, and the addresses of the tensors and of scalars in the kernel's memory.
const TENSOR: u64 = 32;
const TENSORS: u64 = 64;
const SCALARS: u64 = TENSORS + 16 * TENSOR;

struct Kernel(Vec<u8>);

impl Guest for Kernel {
    fn bytes(&self, address: u64, count: u64) -> &[u8] {
        self.0.get(address as usize..).and_then(|rest| rest.get(..count as usize)).unwrap_or(&self.0[..count as usize])
    }
}

fn element(random: &mut Rng, kind: Type) -> u64 {
    let special = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, 0.0, 65504.0, 2049.0, 0.5];
    let value = match random.u8(..16) {
        0..=2 => return random.u64(..),
        // Subnormals, or small integers.
        3 => return random.u64(..64) | random.u64(..2) << (kind.bits() - 1),
        4 => special[random.usize(..special.len())],
        _ => f64::from(random.i32(-2000..2000)) / 8.0,
    };
    Number::Float(value).cast(kind, Rounding::Even, Overflow::default())
}

/// Gives both cores the same elements, now and then with uninitialised stretches.
fn seed(random: &mut Rng, cores: &mut [Core; 2], kind: Type) {
    let (start, size) = (Bank::Unified.start(), kind.bytes() as usize);
    let choices: Vec<_> = (0..256).map(|_| element(random, kind).to_le_bytes()).collect();
    let bytes: Vec<_> =
        (0..SLOT * SLOTS / kind.bytes()).flat_map(|_| &choices[random.usize(..256)][..size]).copied().collect();
    let holes = (0..random.usize(..3) / 2 * 6).map(|_| start + random.u32(..bytes.len() as u32)).collect::<Vec<_>>();
    for core in cores {
        core.memory.edit(start..start + bytes.len() as u32, true).copy_from_slice(&bytes);
        holes.iter().for_each(|&at| core.memory.forget(at..at + 1 + at % 150));
    }
}

fn kernel(random: &mut Rng, kind: Type) -> Kernel {
    let mut words = vec![0; TENSORS as usize / 8];
    for slot in (0..16).map(|tensor| tensor % SLOTS) {
        let shift = if random.u8(..8) == 0 { 32 * random.u64(..8) } else { 0 };
        words.extend([SLOT, slot * SLOT + shift, 0, 11]);
    }
    words.extend((0..64).map(|word| if word < 4 { element(random, kind) } else { random.u64(..5) }));
    Kernel(words.into_iter().flat_map(u64::to_le_bytes).collect())
}

fn arguments(random: &mut Rng, number: u16, [to, from]: [Type; 2]) -> Arguments {
    let mut pick = |choices: &[u64]| choices[random.usize(..choices.len())];
    let (form, kinds) = (pick(&[0, 0, 0, 1, 2, 2, 3, 4]), [0, 1, 2].map(|_| pick(&[0, 0, 0, 0, 0, 1, 1, 2])));
    let head = u64::from(number) | form << 16 | kinds[1] << 26 | kinds[2] << 28;
    let extent = if form == 3 { SCALARS } else { pick(&[0, 1, 8, 30, 64, 64, 128, 200, 256, 1100, u64::MAX]) };
    let mut words = [0; 12];
    words[..3].copy_from_slice(&[head | (to as u64) << 32 | (from as u64) << 40, extent, pick(&[0, 1, 2, 3, 5, 300])]);
    let tensors = [0, 1, 2, 3].map(|slot| TENSORS + slot * TENSOR);
    for operand in 0..3 {
        let address = if kinds[operand] == 1 && operand > 0 { SCALARS + pick(&[0, 8, 32]) } else { pick(&tensors) };
        words[3 + operand] = if operand == 2 { pick(&[0, address, address]) } else { address };
        words[6 + operand] = pick(&[1, 1, 1, 1, 2, 0]) << 32 | pick(&[8, 8, 8, 4, 1, 0, 16]);
        words[9 + operand] = pick(&[0, 0, 0, 1, 1, 2, 3, 4, 5, 6, 16, tensors[3]]);
    }
    words
}

/// Local memory, which insists that each access has been declared.
struct Watched<'a> {
    core: &'a mut Core,
    plan: &'a Plan,
}

impl Watched<'_> {
    fn expect(&self, range: Range<u32>, writes: bool) {
        let mut prints = self.plan.footprints.iter().filter(|print| !writes || print.role != Role::Read);
        let is_declared = |prints: &mut dyn Iterator<Item = &crate::local::Footprint>, at: u32| {
            let mut near = prints.map(|print| print.run).filter(|run| run.extent().contains(&at));
            near.any(|run| run.count == 1 || (at - run.start) % run.pitch < run.bytes)
        };
        let last = is_declared(&mut prints.clone(), range.end - 1);
        assert!(last && is_declared(&mut prints, range.start), "{} strays to {range:?}", self.plan.name);
    }
}

impl Lanes for Watched<'_> {
    type Value = Element;

    fn read(&mut self, at: u32, bytes: u32) -> Element {
        self.expect(at..at + bytes, false);
        self.core.memory.get(at, bytes)
    }

    fn write(&mut self, at: u32, bytes: u32, value: Element) {
        self.expect(at..at + bytes, true);
        self.core.memory.set(at, bytes, value);
    }

    fn forget(&mut self, range: Range<u32>) {
        self.expect(range.clone(), true);
        self.core.memory.forget(range);
    }

    fn constant(&mut self, element: Element) -> Element {
        element
    }

    fn zip<const N: usize>(&mut self, values: [Element; N], f: impl Fn([Element; N]) -> Element) -> Element {
        f(values)
    }
}

/// Makes one call on both cores. Returns whether it had work.
fn agree(random: &mut Rng, cores: &mut [Core; 2], number: u16, types: [Type; 2]) -> bool {
    let (kernel, words) = (kernel(random, types[1]), arguments(random, number, types));
    let [fast, slow] = cores;
    let Ok(Some(plan)) = fast.describe(&kernel, &words, &mut |at, bytes| Ok(fast.memory.get(at, bytes))) else {
        return false;
    };
    plan.work.iter().for_each(|work| work.run(&mut fast.memory));
    plan.work.iter().for_each(|work| work.flow(&mut Watched { core: slow, plan: &plan }));
    for at in plan.footprints.iter().filter(|print| print.role != Role::Read).flat_map(|print| print.run.pieces()) {
        let differs = |&at: &u32| fast.memory.get(at, 1) != slow.memory.get(at, 1);
        assert_eq!(at.clone().find(differs), None, "{} of {types:?}: {:x?}", plan.name, plan.work);
    }
    assert_eq!(fast.memory.digest(), slow.memory.digest(), "{} of {types:?} changes other bytes", plan.name);
    !plan.work.is_empty()
}

fn pairs(types: &Types) -> impl Iterator<Item = [Type; 2]> {
    let all = || (0..).map_while(Type::from_raw).filter(|&kind| kind != Type::Bit);
    let is_free = matches!(types, Types::Any | Types::From(_));
    let pairs = all().flat_map(move |to| all().map(move |from| [to, from]));
    pairs.filter(move |&[to, from]| types.has(to, from) && (!is_free || to == from))
}

fn try_row(row: &Row, number: u16, platform: Platform) {
    let mut random = Rng::with_seed(number.into());
    let mut cores = [0, 1].map(|_| Core::new(platform, CoreKind::Aiv, true).unwrap());
    let is_elementwise = matches!(row.meaning, Meaning::Elementwise(_));
    for types in pairs(&row.types[generation(platform)]) {
        let mut done = 0;
        for _ in 0..4 {
            seed(&mut random, &mut cores, types[1]);
            let registers = &mut cores[0].state.registers;
            registers.counting = random.u8(..6) == 0;
            registers.mask = if registers.counting { random.u128(..300) } else { random.u128(..) };
            registers.control ^= if random.u8(..6) == 0 { 1 << 48 | 1 << 53 | 1 << 59 } else { 0 };
            done += (0..100).filter(|_| agree(&mut random, &mut cores, number, types)).take(4).count();
            cores[0].state = Default::default();
        }
        assert!(done > 8 || !is_elementwise, "{} of {types:?} ran only {done} times", row.names[0]);
    }
}

#[test]
fn fast_loops_agree_with_the_definition_within_the_footprints() {
    for (number, (row, _)) in (0..=u16::MAX).step_by(8).filter_map(|number| Some((number, find(number)?))) {
        [Platform::A2, Platform::Ascend950].into_iter().for_each(|platform| try_row(row, number, platform));
    }
}
