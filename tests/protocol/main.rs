//! The client, the servers and the schedule validator, without the checker.

mod arbitrary;
mod conversations;
mod geometry;
mod reductions;
mod rig;
mod schedules;
#[path = "../support/sparse.rs"]
mod sparse;
