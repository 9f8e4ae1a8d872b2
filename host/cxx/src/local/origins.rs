//! Which call last wrote each part of local memory, to say where an uninitialised value comes from.
//!
//! It only words findings, so it is no part of the state by which a loop is known to repeat.

use hccl_sched_sim::guest::Site;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Instruction, Memory, Pipe, Role, Run};

/// With more different destinations, all are forgotten.
const MAX_DESTINATIONS: usize = 4096;
/// How many calls a value is followed back through.
const MAX_STEPS: usize = 4;

struct Write {
    sequence: u64,
    name: &'static str,
    site: Site,
    is_scratch: bool,
    is_load: bool,
    inputs: [Option<Run>; 3],
}

#[derive(Default)]
pub(crate) struct Origins {
    latest: FxHashMap<Run, Write>,
    /// The destinations of the last call.
    fresh: SmallVec<[Run; 2]>,
    count: u64,
    has_forgotten: bool,
}

fn has(run: Run, at: u32) -> bool {
    run.extent().contains(&at) && (at - run.start).checked_rem(run.pitch).is_none_or(|offset| offset < run.bytes)
}

impl Origins {
    /// Scalar stores leave no byte uninitialised, and need not be noted.
    pub(crate) fn note(
        &mut self,
        memory: &Memory,
        &Instruction { name, pipe, footprints, .. }: &Instruction,
        site: &Site,
    ) {
        // A call that has initialised all that it wrote explains nothing.
        for run in self.fresh.drain(..).filter(|run| memory.first(run.extent(), false) == run.extent().end) {
            self.latest.remove(&run);
        }
        if self.latest.len() >= MAX_DESTINATIONS {
            self.latest.clear();
            self.has_forgotten = true;
        }
        self.count += 1;
        let mut reads = footprints.iter().filter(|print| print.role == Role::Read).map(|print| print.run);
        let (inputs, is_load) = (std::array::from_fn(|_| reads.next()), pipe == Pipe::Mte2);
        for print in footprints.iter().filter(|print| print.role != Role::Read) {
            self.fresh.push(print.run);
            let is_scratch = print.role != Role::Write;
            self.latest
                .insert(print.run, Write { sequence: self.count, name, site: *site, is_scratch, is_load, inputs });
        }
    }

    fn writer(&self, at: u32) -> Option<(Run, &Write)> {
        let all = self.latest.iter().filter(|(run, _)| has(**run, at));
        all.max_by_key(|(run, write)| (write.sequence, !write.is_scratch, run.start)).map(|(run, write)| (*run, write))
    }

    /// The past of the uninitialised byte at `at`, as far as it is certain. `line` says where a call stands.
    pub(crate) fn explain(&self, memory: &Memory, mut at: u32, line: impl Fn(&Site) -> String) -> Vec<String> {
        let (mut story, mut before) = (Vec::new(), u64::MAX);
        while story.len() < MAX_STEPS {
            let it = if story.is_empty() { "it" } else { "an input of that" };
            let Some((run, write)) = self.writer(at) else {
                story.extend((!self.has_forgotten).then(|| format!("nothing has written {it}")));
                break;
            };
            // The input has been written again since it was read.
            if write.sequence >= std::mem::replace(&mut before, write.sequence) {
                break;
            }
            let call = format!("{}{}", write.name, line(&write.site));
            story.push(match write {
                Write { is_scratch: true, .. } => format!("{call} has used {it} as scratch"),
                Write { is_load: true, .. } => {
                    format!("{it} comes from {call}, which found no value in device memory or left padding")
                }
                _ => format!("{it} comes from {call}"),
            });
            // The same lane if that will do, or else any.
            let inputs = || write.inputs.iter().flatten().filter(|_| !write.is_scratch);
            let is_undefined = |&byte: &u32| memory.first(byte..byte + 1, false) == byte;
            let same = inputs().filter_map(|&input| Some(input.start + at - run.start).filter(|&it| has(input, it)));
            let any = inputs().flat_map(|input| input.pieces());
            let any = any.filter_map(|piece| Some(memory.first(piece.clone(), false)).filter(|&it| it < piece.end));
            match same.filter(is_undefined).chain(any).find(|&input| !has(run, input)) {
                Some(input) => at = input,
                None => break,
            }
        }
        story
    }
}
