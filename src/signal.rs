//! How clients and servers tell their caller what they wait for, and which orderings every schedule has.

use core::fmt;

use crate::{Handle, Violation};

/// A step of the protocol that the other side waits for. Signals belong to one rank, group and launch.
///
/// On CCU a `slot` is the round's number in the launch, from 0 and not wrapped, and `turn` is 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
#[expect(missing_docs, reason = "the variants explain their fields")]
pub enum Signal {
    /// A core has put a message in `slot` of `queue`. On CCU the only message is the one that stops the server.
    Posted { queue: u8, slot: u16 },
    /// The worker has committed `turn` of `slot`. Turns count from 1.
    Granted { slot: u16, turn: u16 },
    /// The server has finished `turn` of `slot`.
    Finished { slot: u16, turn: u16 },
    /// The server has answered Finalize.
    Drained,
}

/// Hears what a client or server does besides reading and writing memory. `()` ignores it all.
pub trait Observer {
    /// This side stores the word that means `signal`.
    fn release(&mut self, signal: Signal) {
        let _ = signal;
    }

    /// This side passes a wait that needs `signal` in every schedule.
    fn acquire(&mut self, signal: Signal) {
        let _ = signal;
    }

    /// A rule is broken, and the call goes on.
    fn warn(&mut self, violation: Violation) {
        let _ = violation;
    }
}

impl Observer for () {}

/// The outcome of a call that may have to wait.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[must_use]
pub enum Poll<T> {
    /// The call is over.
    Ready(T),
    /// Not yet. Make the same call again.
    Pending(Awaiting),
}

/// What a client or server waits for. It displays as a phrase for reports, such as "round 1 of handle 3".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Awaiting {
    pub(crate) words: [u64; 2],
    pub(crate) signal: Option<Signal>,
    pub(crate) what: What,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub(crate) enum What {
    Round { handle: u8, turn: u16, steps: bool },
    Commit { handle: u8, turn: u16, steps: bool },
    Message,
    FreeSlot(u8),
    Answer,
}

impl Awaiting {
    pub(crate) const fn new(word: u64, signal: Option<Signal>, what: What) -> Self {
        Self { words: [word; 2], signal, what }
    }

    /// The addresses of the words whose change can end the wait. They are equal if there is only one.
    pub const fn words(&self) -> [u64; 2] {
        self.words
    }

    /// The signal that is missing. An idle CCU server names the next round, though a stop wakes it too.
    pub const fn signal(&self) -> Option<Signal> {
        self.signal
    }

    /// The handle whose round or Commit is missing.
    pub const fn handle(&self) -> Option<Handle> {
        match self.what {
            What::Round { handle, .. } | What::Commit { handle, .. } => Some(Handle(handle as i8)),
            _ => None,
        }
    }
}

impl fmt::Display for Awaiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = |steps| if steps { "step" } else { "round" };
        match self.what {
            What::Round { handle, turn, steps } => write!(f, "{} {turn} of handle {handle}", unit(steps)),
            What::Commit { handle, turn, steps } => {
                write!(f, "the Commit of {} {turn} of handle {handle}", unit(steps))
            }
            What::Message => f.write_str("the next task or Finalize"),
            What::FreeSlot(slot) => write!(f, "the server to clear slot {slot}, which holds leftovers"),
            What::Answer => f.write_str("the server's answer to Finalize"),
        }
    }
}
