//! Runs a [`Program`] without a server as Ascend C. `interpreter.cpp` is compiled once, and reads each from a file.

use std::fs;
use std::path::Path;

use hccl_sched_cxx::{Build, Compiled};
use hccl_sched_sim::{Platform, Report, Rule};
use tempfile::TempDir;

use crate::interpreter::checker;
use crate::program::{Line, Op, Probe, Program, Source, Test, Word};

/// As in `interpreter.cpp`.
const LISTING_BYTES: usize = 384;
/// Each word has a cache line, and a copy is read at once only within 512 bytes.
const WORDS_PER_BLOCK: u8 = 8;

pub(crate) struct Binding {
    compiled: Compiled,
    folder: TempDir,
}

fn word(word: Word) -> [i8; 2] {
    [word.rank as i8, word.index as i8]
}

fn words(first: Word, count: u8) -> Option<[i8; 2]> {
    (first.index % WORDS_PER_BLOCK + count <= WORDS_PER_BLOCK).then_some(word(first))
}

fn flag(source: Source) -> Option<[i8; 2]> {
    if let Source::Flag(flag) = source { Some(word(flag)) } else { None }
}

fn test(test: Test) -> [i8; 2] {
    match test {
        Test::Is(value) => [0, value],
        Test::IsNot(value) => [1, value],
        Test::AtLeast(value) => [2, value],
        Test::Below(value) => [3, value],
    }
}

/// A letter and the operands, as `Perform` reads them. `None` if the interpreter lacks the operation.
fn operation(op: &Op) -> Option<Vec<i8>> {
    let (letter, operands): (u8, Vec<i8>) = match *op {
        Op::Launch(launch) => (b'K', vec![launch as i8]),
        Op::HostBarrier => (b'H', Vec::new()),
        Op::SyncAll { aiv_only: true } => (b'B', Vec::new()),
        Op::SetFlag { mode: 0, id } => (b'f', vec![id as i8]),
        Op::WaitFlag { mode: 0, id } => (b'w', vec![id as i8]),
        Op::Load(register, from) => (b'l', [&word(from)[..], &[register as i8]].concat()),
        Op::Store(to, value) => (b's', [&word(to)[..], &[value]].concat()),
        Op::StoreRegister(to, register) => (b'r', [&word(to)[..], &[register as i8]].concat()),
        Op::StorePair(to, values) => (b'p', [words(to, 2)?, values].concat()),
        Op::AtomicAdd(to, value) => (b'+', [&word(to)[..], &[value]].concat()),
        Op::Sample(register, source) => (b'v', [&flag(source)?[..], &[register as i8]].concat()),
        Op::PollPair(first, tests) => (b'2', [words(first, 2)?, test(tests[0]), test(tests[1])].concat()),
        Op::Recall(register, index) => (b'c', vec![register as i8, index as i8]),
        Op::Fail => (b'!', Vec::new()),
        Op::Poll(ref poll) => {
            let mut operands = vec![poll.until.len() as i8, poll.any.into()];
            operands.extend([poll.keep, poll.waited, poll.previous].map(|it| it.map_or(-1, |it| it as i8)));
            for &(source, until) in &poll.until {
                operands.extend([flag(source)?, test(until)].concat());
            }
            (b'P', operands)
        }
        Op::Automaton(ref nodes) => {
            let mut operands = vec![nodes.len() as i8];
            for node in nodes {
                let (at, probe) = match node.probe {
                    Probe::Sample(source) => (flag(source)?, [b'v', 0, 0]),
                    Probe::Copy { first, words: count, summed, by_vector } => {
                        (words(first, count)?, [if by_vector { b'V' } else { b'S' }, count, summed])
                    }
                    Probe::Beat(to, value) => (word(to), [b'b', value as u8, 0]),
                };
                operands.extend(at.into_iter().chain(probe.map(|byte| byte as i8)).chain(test(node.test)));
                operands.extend(node.edges.iter().flat_map(|it| [it.update as i8, it.register as i8, it.next as i8]));
            }
            (b'A', operands)
        }
        _ => return None,
    };
    Some([vec![letter as i8], operands].concat())
}

/// Each line is its length, its number of conditions, those, and its operation.
fn listing(lines: &[Line]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for Line { when, op } in lines {
        let mut line = vec![0, when.len() as i8];
        line.extend(when.iter().flat_map(|&(register, when)| [register as i8].into_iter().chain(test(when))));
        line.extend(operation(op)?);
        line[0] = line.len() as i8;
        bytes.extend(line.into_iter().map(|byte| byte as u8));
    }
    let rest = (LISTING_BYTES - 1).checked_sub(bytes.len())?;
    Some([bytes, vec![0; rest + 1]].concat())
}

impl Binding {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let interpreter = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/enumerator/interpreter.cpp");
        fs::write(folder.path().join("folder.h"), format!("#define FOLDER {:?}\n", folder.path())).unwrap();
        let build = Build::new(Platform::A2).file(interpreter).include(folder.path());
        let compiled = build.cache(folder.path().join("cache")).compile().unwrap_or_else(|error| panic!("{error}"));
        Self { compiled, folder }
    }

    /// `None` if the program cannot be told to the interpreter.
    pub(crate) fn check(&self, program: &Program) -> Option<Report> {
        for (rank, code) in program.ranks.iter().enumerate() {
            let listings = std::iter::once(&code.host).chain(code.kernels.iter().flatten());
            let bytes = listings.map(|lines| listing(lines)).collect::<Option<Vec<_>>>()?.concat();
            fs::write(self.folder.path().join(rank.to_string()), bytes).unwrap();
        }
        // The other judge has no caches. `pipe_enumerator` in the binding has one that does.
        let checked = checker(program).allow(Rule::FalseSharing).run(&self.compiled);
        Some(checked.unwrap_or_else(|error| panic!("the checker refuses the program: {error}\n{program}")))
    }
}
