//! The chip's means of synchronisation. Each owns its state, takes the clocks that it needs, and returns what follows.

mod barrier;
mod flags;
mod jam;
mod launch;
mod matmul;
mod overtaking;
mod streams;
mod ties;

pub(crate) use barrier::{Barrier, BarrierKind, Barriers, Divergence, Opening};
pub(crate) use flags::{FlagEffect, FlagFault, Flags, Misuse, StuckWait};
pub(crate) use jam::{LaunchId, LaunchLog, Suspects};
pub(crate) use launch::Launch;
pub(crate) use matmul::{CLIENTS_QUIT, MatmulService, SERVER_OPEN, is_served};
pub(crate) use overtaking::{Overtaking, PipeSet};
pub(crate) use streams::{Starvation, Streams};
pub(crate) use ties::{Answer, TiedServer, Ties};
