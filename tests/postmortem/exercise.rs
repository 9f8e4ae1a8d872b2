//! Turns any bytes into a few dumps that are near enough to real ones to get past the decoders' first checks, and
//! asserts what must hold for every dump. The seeded test and the fuzzer share it.

use hccl_sched_core::postmortem::{self, Area, CCU_DUMP_BYTES, CCU_WORKSPACE_BYTES, Dump, Standing};

const AICPU_HEAD: usize = 24_576;
const AICPU_AREA: usize = 1_605_568;
const POSTED: u32 = 0x5CDF_123A;
const COMMANDS: [u8; 11] = [2, 2, 2, 6, 8, 18, 20, 100, 100, 101, 103];

struct Script<'a>(&'a [u8]);

impl Script<'_> {
    fn below(&mut self, limit: usize) -> usize {
        self.0.split_off_first().map_or(0, |&byte| usize::from(byte) % limit)
    }

    /// Mostly small, as real slots and counts are.
    fn number(&mut self) -> u64 {
        match self.below(16) {
            13 => self.below(256) as u64,
            14 => u64::MAX,
            15 => (self.below(256) as u64) << self.below(64),
            small => small as u64 % 4,
        }
    }
}

fn put(dump: &mut [u8], at: usize, word: u64) {
    dump.iter_mut().skip(at).zip(word.to_le_bytes()).for_each(|(to, from)| *to = from);
}

fn aicpu(script: &mut Script) -> Vec<u8> {
    let mut dump = vec![0; if script.below(32) == 1 { AICPU_AREA } else { AICPU_HEAD }];
    let (slots, queues) =
        (script.number().min(64) as usize, if dump.len() == AICPU_AREA { 1 + script.below(3) } else { 1 });
    for index in (0..queues).flat_map(|queue| (0..slots).map(move |slot| 64 * queue + slot)) {
        let mut words = [0; 16];
        words[0] = u32::from(COMMANDS[script.below(COMMANDS.len())]);
        [6, 13, 14].into_iter().for_each(|word| words[word] = script.number() as u32);
        words[14] |= 2 << 24;
        words[15] = words.iter().fold(POSTED, |sum, word| sum ^ word);
        words[12] = if script.below(8) == 1 { POSTED } else { !POSTED };
        dump[64 * index..][..64].copy_from_slice(&words.map(u32::to_le_bytes).concat());
    }
    for slot in (0..slots).filter(|_| queues == 1) {
        put(&mut dump, 16_384 + 64 * slot, [0, 987_654_321][script.below(2)]);
        [16_392, 20_488].into_iter().for_each(|row| put(&mut dump, row + 64 * slot, script.number()));
    }
    [1_601_736, 1_604_296].into_iter().for_each(|total| put(&mut dump, total, script.number()));
    dump
}

fn ccu(script: &mut Script) -> Vec<u8> {
    let mut dump = vec![0; CCU_DUMP_BYTES];
    put(&mut dump, 0, script.number());
    for handle in 0..script.number().min(63) as usize {
        put(&mut dump, 64 + 128 * handle, COMMANDS[script.below(7)].into());
        put(&mut dump, 64 + 128 * handle + 24, script.number());
    }
    for slot in 0..script.number().min(64) as usize {
        let (xn, flags) = (CCU_WORKSPACE_BYTES + 512 * slot, CCU_DUMP_BYTES - 1024 + 8 * slot);
        let (command, offset) = (COMMANDS[script.below(8)], script.number());
        put(&mut dump, xn, if command == 100 { u64::MAX } else { command.into() });
        [xn + 8, xn + 16].into_iter().for_each(|at| put(&mut dump, at, offset));
        [flags, flags + 512].into_iter().for_each(|at| put(&mut dump, at, (script.below(4) == 1).into()));
    }
    dump
}

fn tiling(script: &mut Script) -> Vec<u8> {
    let mut dump = vec![0; 64 + 512 * script.below(4)];
    put(&mut dump, 0, 100 | script.number() << 32);
    (0..4).for_each(|index| put(&mut dump, 8 + 4 * index, script.number().wrapping_mul(256).wrapping_add(64)));
    dump
}

fn judge(dump: &[u8], ranks: u32) -> Option<Area> {
    match postmortem::decode(dump, ranks) {
        Err(error) => assert!(!error.to_string().is_empty()),
        Ok(Dump::Tiling(tiling)) => {
            assert_eq!(tiling.parts().count(), tiling.init().map_or(1, |init| init.count() as usize))
        }
        Ok(Dump::Area(area)) => {
            assert!(area.tasks.iter().all(|task| task.finished <= task.committed), "{area:?}");
            let names_task = matches!(area.standing, Standing::InRound { .. } | Standing::Uncommitted { .. });
            assert_eq!(area.current_task().is_some(), names_task, "{area:?}");
            return Some(area);
        }
        Ok(other) => panic!("nothing checks {other:?}"),
    }
    None
}

/// Returns the areas that decoded.
pub(crate) fn exercise(bytes: &[u8]) -> Vec<Area> {
    judge(bytes, 2);
    let (mut script, mut areas) = (Script(bytes), Vec::new());
    for _ in 0..=script.below(3) {
        let mut dump = [aicpu, ccu, tiling][script.below(3)](&mut script);
        let at = (script.below(256) << 8 | script.below(256)) >> script.below(12) << script.below(4);
        match script.below(8) {
            1 => dump.truncate(at),
            2 => put(&mut dump, at, script.number()),
            _ => {}
        }
        areas.extend(judge(&dump, script.number() as u32));
    }
    let diagnosis = postmortem::diagnose(&areas);
    assert!(diagnosis.culprit.is_none_or(|culprit| culprit < areas.len()));
    areas
}
