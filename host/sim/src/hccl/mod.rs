//! The state around the core crate's clients and servers: communicators, endpoints, and the orderings that signals give.

mod communicator;
mod endpoint;
mod object;
mod port;
mod round;

use communicator::Regions;
pub(crate) use communicator::{Communicator, Communicators, Membership, Seat};
pub(crate) use endpoint::{Endpoint, Exchange, Mark};
pub(crate) use object::Object;
pub(crate) use port::{Port, SignalLog};
pub(crate) use round::{Arrival, EarlierRound, Overwritten, Prefetch, Staging};
