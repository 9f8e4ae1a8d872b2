//! What every host of clients and servers does alike: the steps of a call, and whose rounds must agree. Not part of the
//! stable interface.

use crate::{
    Call, Client, Op, Poll, Round,
    ledger::{Breach, Ledger},
};

/// What a ledger is told of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    /// Its first attempt is about to be made.
    Begin,
    /// It has returned.
    Record,
}

impl Entry {
    /// Tells the ledger, which says what `mark` and `ordered` are.
    pub fn book<M: Copy, const CORES: usize>(
        self,
        ledger: &mut Ledger<M, CORES>,
        client: &Client,
        call: &Call,
        mark: M,
        ordered: impl Fn(M, M) -> bool,
    ) -> Option<Breach<M>> {
        match self {
            Self::Begin => ledger.begin(client, call, mark, ordered),
            Self::Record => ledger.record(client, call, mark, ordered),
        }
    }
}

/// A core that makes a call. It lends its client, its memory and its own way to keep time.
pub trait Caller {
    /// Why the core cannot go on.
    type Stop;

    /// Hands the entry to the ledger of the client's communicator, and reports what that finds.
    fn book(&mut self, entry: Entry, call: &Call) -> Result<(), Self::Stop>;

    /// Has the client make the call once.
    fn attempt(&mut self, call: &Call) -> Result<Poll<i64>, Self::Stop>;
}

/// Begins a call unless it `has_begun`, makes it, and records it if it returns. A pending call is to be made again.
pub fn call<C: Caller>(caller: &mut C, call: &Call, has_begun: bool) -> Result<Poll<i64>, C::Stop> {
    if !has_begun {
        caller.book(Entry::Begin, call)?;
    }
    let polled = caller.attempt(call)?;
    if matches!(polled, Poll::Ready(_)) {
        caller.book(Entry::Record, call)?;
    }
    Ok(polled)
}

/// Those of `ranks`, in order, that every rank [must agree with](Round::agrees_with) in such a round.
///
/// The first stands for all, except in AlltoAllV, where each pair has counts of its own.
pub fn references<I: IntoIterator>(round: &Round, ranks: I) -> core::iter::Take<I::IntoIter> {
    ranks.into_iter().take(if round.op == Op::AlltoAllV { usize::MAX } else { 1 })
}
