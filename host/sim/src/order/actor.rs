//! Who takes steps: the host function, cores and servers of each rank, and their slots in a clock.

use std::fmt;

use hccl_sched_core::{CoreId, CoreKind};

use super::{ActorId, Pipe};

const FIRST_SERVER: u16 = 1;
const FIRST_WRITER: u16 = 3;
const FIRST_CORE: u16 = 5;
const FIRST_EXTRA_QUEUE: u16 = FIRST_CORE + 96;
/// Those of stream 1 follow those of stream 0.
const SLOTS_PER_STREAM: u16 = FIRST_EXTRA_QUEUE + 2 * 47;

/// One of a rank's two streams. Each has cores and servers of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stream {
    pub(crate) rank: u16,
    pub(crate) number: u8,
}

impl Stream {
    pub(crate) fn both(rank: u16) -> [Self; 2] {
        [0, 1].map(|number| Self { rank, number })
    }

    pub(crate) fn other(self) -> Self {
        Self { number: 1 - self.number, ..self }
    }
}

/// An actor's part in its rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Who {
    Host,
    Core(CoreId),
    Server {
        group: u8,
        queue: u8,
    },
    /// The BatchWrite copies of A2, which go on after the server has counted them finished.
    Writer {
        group: u8,
    },
}

impl Who {
    /// Small launches use only low slots, which keeps their clocks short.
    pub(crate) fn on(self, stream: Stream) -> ActorId {
        let slot = match self {
            Self::Host => return ActorId::host(stream.rank),
            Self::Server { group, queue: 0 } => FIRST_SERVER + u16::from(group),
            Self::Writer { group } => FIRST_WRITER + u16::from(group),
            Self::Core(CoreId { kind: CoreKind::Aic, index }) => FIRST_CORE + 3 * index,
            Self::Core(CoreId { kind: CoreKind::Aiv, index }) => FIRST_CORE + 3 * (index / 2) + 1 + index % 2,
            Self::Server { group, queue } => FIRST_EXTRA_QUEUE + 2 * u16::from(queue - 1) + u16::from(group),
        };
        ActorId { rank: stream.rank, slot: slot + u16::from(stream.number) * SLOTS_PER_STREAM }
    }

    pub(crate) fn of(id: ActorId) -> Self {
        match id.slot % SLOTS_PER_STREAM {
            0 => Self::Host,
            slot @ FIRST_SERVER..FIRST_WRITER => Self::Server { group: (slot - FIRST_SERVER) as u8, queue: 0 },
            slot @ FIRST_WRITER..FIRST_CORE => Self::Writer { group: (slot - FIRST_WRITER) as u8 },
            slot @ FIRST_CORE..FIRST_EXTRA_QUEUE => {
                Self::Core(match ((slot - FIRST_CORE) / 3, (slot - FIRST_CORE) % 3) {
                    (block, 0) => CoreId::aic(block),
                    (block, place) => CoreId::aiv(2 * block + place - 1),
                })
            }
            slot => {
                let place = slot - FIRST_EXTRA_QUEUE;
                Self::Server { group: (place % 2) as u8, queue: (place / 2 + 1) as u8 }
            }
        }
    }
}

impl fmt::Display for Who {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host => f.write_str("host"),
            Self::Core(core) => core.fmt(f),
            Self::Server { group, .. } | Self::Writer { group } => write!(f, "server{group}"),
        }
    }
}

impl ActorId {
    pub(crate) fn host(rank: u16) -> Self {
        Self { rank, slot: 0 }
    }

    pub(crate) fn stream(self) -> Stream {
        Stream { rank: self.rank, number: (self.slot / SLOTS_PER_STREAM) as u8 }
    }

    /// Its name within its rank: `AIV3`, or `stream1.AIV3`.
    pub(crate) fn name(self) -> String {
        format!("{}{}", if self.stream().number == 0 { "" } else { "stream1." }, Who::of(self))
    }

    /// A slot past those of all actors, in which a clock counts the signals that this core's pipe has fired.
    pub(super) fn signals_of(self, pipe: Pipe) -> Self {
        Self { slot: 2 * SLOTS_PER_STREAM + self.slot * Pipe::COUNT as u16 + pipe as u16, ..self }
    }

    pub(crate) fn is_server(self) -> bool {
        matches!(Who::of(self), Who::Server { .. } | Who::Writer { .. })
    }
}

/// `AIV3 of rank 1`.
impl fmt::Display for ActorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Who::of(*self) {
            Who::Host => write!(f, "the host function of rank {}", self.rank),
            Who::Core(core) => write!(f, "{core} of rank {}", self.rank),
            Who::Server { group: 0, .. } | Who::Writer { group: 0 } => write!(f, "the server of rank {}", self.rank),
            _ => write!(f, "the second server of rank {}", self.rank),
        }?;
        if self.stream().number == 0 { Ok(()) } else { f.write_str(" (stream 1)") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_slot_names_one_part() {
        for slot in (0..2 * SLOTS_PER_STREAM).filter(|&slot| slot != SLOTS_PER_STREAM) {
            let id = ActorId { rank: 3, slot };
            assert_eq!(Who::of(id).on(id.stream()), id);
        }
        assert_eq!(Who::of(Who::Core(CoreId::aiv(63)).on(Stream::both(0)[1])), Who::Core(CoreId::aiv(63)));
    }
}
