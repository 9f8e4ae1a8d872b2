//! Asks a tiler one question, in a process of its own. `device/ascendc/tiler` is the other end.
//!
//! So the operator's statics start afresh for each call, and no crash or loop of its code can harm the check.

use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use hccl_sched_core::Platform;
use hccl_sched_core::tiling::TilingConfig;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use tempfile::TempDir;

use super::call::Call;
use super::chip;
use super::definition::{Definition, Value};
use crate::Error;
use crate::abi::{Arguments, ConfigCall};
use crate::compile::Toolchain;
use crate::config::{self, Memory};
use crate::image::{Sources, demangled, locate_in};

/// A tiling function runs before every launch, so it takes microseconds. These limits only end one that never would.
const CPU_SECONDS: u64 = 5;
const WALL_SECONDS: u64 = 30;
const MEMORY_BYTES: u64 = 2 << 30;
const LOG_BYTES: u64 = 16 << 20;
/// How much of the log a message shows.
const SHOWN_LINES: usize = 20;

/// What a tiling function decides.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Tiling {
    pub(crate) bytes: Vec<u8>,
    pub(crate) key: u64,
    pub(crate) blocks: u32,
    pub(crate) schedule_mode: u32,
    /// With the system's part.
    pub(crate) workspace_bytes: u64,
    /// Whether it asked `matmul_tiling`, whose blocking is not the vendor's.
    pub(crate) has_own_blocking: bool,
}

/// What host code can learn of the communicators.
pub(crate) struct World {
    pub(crate) ranks: u32,
    pub(crate) window_bytes: u64,
    /// The groups that span only some of the ranks, and how many.
    pub(crate) groups: Vec<(String, usize)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Answer {
    Described(Box<Definition>),
    Undefined,
    Tiled(Option<Tiling>),
    Config(Arguments),
    Memory(Vec<u8>),
    Stopped { signal: i32, address: u64, missing: String, frames: Vec<u64> },
}

/// All that a tiler is told. Equal questions have equal answers.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Question {
    bytes: Vec<u8>,
    window_bytes: u64,
}

impl Question {
    fn word(&mut self, word: u64) -> &mut Self {
        self.bytes.extend(word.to_le_bytes());
        self
    }

    fn text(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.word(text.as_ref().len() as u64).bytes.extend(text.as_ref());
        self
    }

    fn each<T>(&mut self, items: &[T], put: impl Fn(&mut Self, &T)) -> &mut Self {
        self.word(items.len() as u64);
        items.iter().for_each(|item| put(self, item));
        self
    }

    fn about(operator: &str, platform: Platform, world: &World) -> Self {
        let mut facts: Vec<(&str, &str, String)> = chip::facts(platform);
        facts.push(("hccl_sched", "ranks", world.ranks.to_string()));
        facts.push(("hccl_sched", "window_bytes", world.window_bytes.to_string()));
        facts.extend(world.groups.iter().map(|(name, ranks)| ("groups", &**name, ranks.to_string())));
        let mut question = Self { bytes: Vec::new(), window_bytes: world.window_bytes };
        question.word(CPU_SECONDS).word(MEMORY_BYTES).word(LOG_BYTES).word(WALL_SECONDS);
        question
            .each(&facts, |question, (label, key, value)| _ = question.text(label).text(key).text(value))
            .text(operator);
        question
    }

    pub(super) fn tile(definition: &Definition, call: &Call, platform: Platform, world: &World) -> Self {
        let mut question = Self::about(&definition.name, platform, world);
        let (inputs, outputs) = call.tensors.split_at(definition.inputs.len());
        question.word(1);
        for side in [inputs, outputs] {
            question.each(side, |question, tensors| {
                question.each(tensors, |question, tensor| {
                    question.word(tensor.element.0.into()).word(tensor.format.into());
                    for shape in [&tensor.shape, &tensor.storage_shape] {
                        question.each(shape, |question, &dim| _ = question.word(dim as u64));
                    }
                    question.text(&tensor.values);
                });
            });
        }
        question.each(&call.attributes, |question, value| {
            let (element_bytes, bytes) = match value {
                Value::Int(number) => (0, number.to_le_bytes().into()),
                Value::Bool(flag) => (0, i64::from(*flag).to_le_bytes().into()),
                Value::Float(number) => (0, (*number as f32).to_le_bytes().into()),
                Value::String(text) => (0, text.as_bytes().into()),
                Value::ListInt(all) => (8, all.iter().flat_map(|number| number.to_le_bytes()).collect()),
                Value::ListBool(all) => (1, all.iter().map(|&flag| u8::from(flag)).collect()),
                Value::ListFloat(all) => {
                    (4, all.iter().flat_map(|&one| (one as f32).to_le_bytes()).collect::<Vec<_>>())
                }
            };
            question.word(element_bytes).text(bytes);
        });
        question
    }
}

pub(super) struct Tiler {
    platform: Platform,
    program: PathBuf,
    scratch: TempDir,
    sources: Sources,
    /// For a symbol that nothing defines, why the file that seems to does not compile.
    failures: FxHashMap<String, String>,
}

impl Tiler {
    pub(super) fn new(tools: &Toolchain, bytes: Vec<u8>, failures: FxHashMap<String, String>) -> Result<Self, Error> {
        let scratch = tools.scratch()?;
        let program = scratch.path().join("tiler");
        let write =
            || fs::write(&program, bytes).and_then(|()| fs::set_permissions(&program, Permissions::from_mode(0o700)));
        write().map_err(Error::cache(&program))?;
        Ok(Self { platform: tools.platform, program, scratch, sources: tools.sources(&[]), failures })
    }

    pub(super) fn describe(&self, operator: &str) -> Result<Definition, Error> {
        let world = World { ranks: 1, window_bytes: 0, groups: Vec::new() };
        let mut question = Question::about(operator, self.platform, &world);
        question.word(0).each(chip::names(self.platform), |question, name| _ = question.text(name));
        match self.ask(&question, &format!("the host code of {operator}"))? {
            (Answer::Described(definition), _) => Ok(Definition { name: operator.into(), ..*definition }),
            _ => Err(Error::Operator(format!("the OP_ADD of {operator} is not compiled on {}", self.platform))),
        }
    }

    /// The tiling, or else what the function logged when it refused.
    pub(super) fn tile(&self, operator: &str, question: &Question) -> Result<Result<Tiling, String>, Error> {
        Ok(match self.ask(question, &format!("the tiling function of {operator}"))? {
            (Answer::Tiled(Some(tiling)), _) => Ok(tiling),
            (_, log) => Err(log),
        })
    }

    /// The answer and the log.
    fn ask(&self, question: &Question, subject: &str) -> Result<(Answer, String), Error> {
        let talk = || {
            let (mut log, (ours, theirs)) = (tempfile::tempfile_in(&self.scratch)?, UnixStream::pair()?);
            // The tiler's own alarm comes first, unless its code has taken that away.
            ours.set_read_timeout(Some(Duration::from_secs(WALL_SECONDS + 5)))?;
            ours.set_write_timeout(Some(Duration::from_secs(WALL_SECONDS + 5)))?;
            let mut child = Command::new(&self.program)
                .env("HCCL_BUFFSIZE", (question.window_bytes >> 20).max(1).to_string())
                // Host code joins this to the names of the libraries that it opens, and the tiler stands in for them all.
                .env("ASCEND_HOME_PATH", self.scratch.path())
                .stdin(OwnedFd::from(theirs))
                .stdout(log.try_clone()?)
                .stderr(log.try_clone()?)
                .spawn()?;
            let answer = Line(BufReader::new(ours)).converse(self.platform, question);
            child.kill()?;
            io::Result::Ok((answer, child.wait()?, last_lines(&mut log)?))
        };
        let (answer, status, log) =
            talk().map_err(|cause| Error::Operator(format!("cannot run {subject}: {cause}")))?;
        let ending = match answer {
            Ok(Answer::Stopped { signal, address, missing, frames }) => {
                self.explain(signal, address, &missing, &frames)
            }
            Ok(answer) => return Ok((answer, log)),
            Err(_) => format!("ends without an answer ({status})"),
        };
        Err(Error::Operator(format!("{subject} {ending}{}{log}", if log.is_empty() { "" } else { "\nIt logged:\n" })))
    }

    fn explain(&self, signal: i32, address: u64, missing: &str, frames: &[u64]) -> String {
        let what = match signal {
            0 if missing.is_empty() => "calls exit".into(),
            0 => format!("calls `{}`, which neither its repository nor hccl-sched gives", demangled(missing)),
            libc::SIGXCPU => format!("is still running after {CPU_SECONDS} s of processor time"),
            libc::SIGALRM => format!("is still waiting after {WALL_SECONDS} s"),
            libc::SIGXFSZ => format!("logs more than {} MiB", LOG_BYTES >> 20),
            libc::SIGABRT => "aborts".into(),
            libc::SIGFPE => "divides by zero".into(),
            libc::SIGSEGV | libc::SIGBUS => format!("accesses the invalid address {address:#x}"),
            _ => "executes a trap instruction".into(),
        };
        let program = fs::read(&self.program).unwrap_or_default();
        let mut places = locate_in(&program, &self.sources, frames);
        // A line table does not tell the system's headers from the user's. Stand-ins have no file any more.
        places.retain(|place| !place.file.starts_with("/usr") && place.file.exists());
        places.dedup();
        let places = places.iter().take(4).map(|place| format!("\n  at {}:{}", place.file.display(), place.line));
        let failure =
            self.failures.get(missing).map(|failure| format!("\nThe file that seems to define it fails: {failure}"));
        [what].into_iter().chain(places).chain(failure).collect()
    }
}

fn last_lines(log: &mut File) -> io::Result<String> {
    let mut bytes = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<_> = text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    let shown = lines[lines.len().saturating_sub(SHOWN_LINES)..].iter();
    Ok(shown.map(|line| line.chars().take(1000).collect::<String>()).collect::<Vec<_>>().join("\n"))
}

/// Our end of the socket.
struct Line(BufReader<UnixStream>);

/// The orders that `hccl_sched_call` in `channel.h` takes.
const RETURN: u64 = 0;
const READ: u64 = 1;
const WRITE: u64 = 2;

/// Why a call of `Mc2CcTilingConfig` cannot be served.
enum Interruption {
    Stopped(Answer),
    Broken(io::Error),
}

impl Line {
    fn send(&mut self, message: &Question) -> io::Result<()> {
        self.0.get_mut().write_all(&message.bytes)
    }

    fn receive(&mut self) -> io::Result<Answer> {
        let mut line = Vec::new();
        self.0.read_until(b'\n', &mut line)?;
        Ok(serde_json::from_str(&String::from_utf8_lossy(&line))?)
    }

    fn converse(mut self, platform: Platform, question: &Question) -> io::Result<Answer> {
        // A tiler that stops early reads no more, and has still said why.
        _ = self.send(question);
        // The object in the tiler holds an index into these, so a copy of it goes its own way.
        let mut states = Vec::new();
        loop {
            match self.receive()? {
                Answer::Config(arguments) => match self.configure(platform, &mut states, &arguments) {
                    Ok(()) => {}
                    Err(Interruption::Stopped(answer)) => return Ok(answer),
                    Err(Interruption::Broken(cause)) => return Err(cause),
                },
                answer => return Ok(answer),
            }
        }
    }

    fn configure(
        &mut self,
        platform: Platform,
        states: &mut Vec<TilingConfig>,
        arguments: &Arguments,
    ) -> Result<(), Interruption> {
        let spoilt = || Interruption::Broken(io::ErrorKind::InvalidData.into());
        let (call, object) = (ConfigCall::from_raw(arguments[0]).ok_or_else(spoilt)?, arguments[1]);
        let mut state = match call {
            ConfigCall::NewConfig => config::new(platform, self, arguments)?,
            _ => *states.get(usize::from_le_bytes(self.array(object)?)).ok_or_else(spoilt)?,
        };
        let is_refused = config::apply(&mut state, call, self, arguments)?.is_err();
        self.write(object, &states.len().to_le_bytes())?;
        states.push(state);
        self.send(Question::default().word(RETURN).word(is_refused.into())).map_err(Interruption::Broken)
    }
}

impl Memory for Line {
    type Error = Interruption;

    fn read(&mut self, address: u64, bytes: u64) -> Result<Vec<u8>, Interruption> {
        let answer = self.send(Question::default().word(READ).word(address).word(bytes)).and_then(|()| self.receive());
        match answer.map_err(Interruption::Broken)? {
            Answer::Memory(content) if content.len() as u64 == bytes => Ok(content),
            other => Err(Interruption::Stopped(other)),
        }
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Interruption> {
        self.send(Question::default().word(WRITE).word(address).text(bytes)).map_err(Interruption::Broken)
    }
}
