//! The line between a check's process and its supervisor: what is said on it, and the child's end.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result};
use rustix::process::{Signal, kill_current_process_group, setsid};
use serde::{Deserialize, Serialize};

use crate::report::Outcome;

/// What a check says as it goes, a line of JSON each.
#[derive(Serialize, Deserialize)]
pub(super) enum Message {
    /// The compiler has started. No budget applies to it.
    Compiling,
    /// The compiler is done.
    Checking,
    /// So many executions are done. The next has come to this launch, and has written so many bytes.
    Progress { executions: u64, launch: u64, bytes: u64 },
    /// The result. The timeline and dumps are written after it.
    Outcome(Box<Outcome>),
    /// Before the outcome, why there is none. After it, why a file was not written.
    Error(String),
}

impl Message {
    /// What a spinner shows from here on.
    pub(super) fn activity(&self) -> String {
        match self {
            Self::Compiling => "compiling".into(),
            Self::Checking => "checking".into(),
            Self::Progress { executions, launch: 0, .. } => format!("checking: execution {}", executions + 1),
            Self::Progress { executions, launch, bytes } => {
                format!(
                    "checking: execution {}, launch {launch}, {} written",
                    executions + 1,
                    indicatif::HumanBytes(*bytes)
                )
            }
            Self::Outcome(_) | Self::Error(_) => "writing".into(),
        }
    }
}

/// The child's end: a socket, which the supervisor passes as standard output.
#[derive(Clone)]
pub(super) struct Link(Arc<UnixStream>);

impl Link {
    /// Also binds this process, and all that it starts, to the supervisor's life.
    pub(super) fn open() -> Result<Self> {
        let socket = Arc::new(UnixStream::from(io::stdout().as_fd().try_clone_to_owned()?));
        rustix::stdio::dup2_stdout(io::stderr())?;
        // In a session of its own, one signal reaches the compilers too, and no write to a terminal can stop it.
        setsid().context("--supervised is for hccl-sched's own use")?;
        let watched = Arc::clone(&socket);
        // The supervisor never writes, so the read ends when it does. Nothing here needs the allocator, which may hang.
        let lifeline = move || {
            let _ = io::copy(&mut &*watched, &mut io::sink());
            kill_current_process_group(Signal::KILL)
        };
        thread::Builder::new().name("lifeline".into()).spawn(lifeline).context("cannot start a thread")?;
        Ok(Self(socket))
    }

    pub(super) fn tell(&self, message: Message) {
        let line = serde_json::to_string(&message).expect("a message is plain data") + "\n";
        // If the supervisor has gone, the lifeline is about to end this process.
        let _ = (&*self.0).write_all(line.as_bytes());
    }
}
