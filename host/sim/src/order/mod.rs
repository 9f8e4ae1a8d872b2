//! Who precedes whom in every schedule: actors, their vector clocks, the pipes inside a core, and sets of views.

mod actor;
mod clock;
mod pieces;
#[expect(missing_docs, reason = "only `Pipe` is public, and bindings get the rest through `guest`")]
mod pipes;
mod views;

pub(crate) use actor::{Stream, Who};
pub(crate) use clock::{ActorId, Clock, Meeting, Moment};
pub use pieces::Pieces;
pub(crate) use pieces::{BLOCK, cut};
pub(crate) use pipes::{COUNTERS, STORING, Ticks};
pub use pipes::{Conflict, Excuse, Issue, Lag, Nature, Pipe, Pipes, Run, Touch, Work};
pub use views::Views;
