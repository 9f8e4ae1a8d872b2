//! Counts an execution's requests, and tells when it should end early.

use std::time::{Duration, Instant};

/// To read the clock costs about as much as a request.
const REQUESTS_PER_CLOCK_READ: u64 = 1024;
/// A leg of a wait's search costs as much as this many requests.
const REQUESTS_PER_LEG: u64 = 16;

pub(crate) struct Pace<'a> {
    /// That of the whole search.
    deadline: &'a mut Option<Instant>,
    requests: u64,
    /// How much the search had learnt, and the count of requests when that was first seen.
    lesson: (u32, u64),
}

impl<'a> Pace<'a> {
    pub(crate) fn new(deadline: &'a mut Option<Instant>) -> Self {
        Self { deadline, requests: 0, lesson: (0, 0) }
    }

    pub(crate) fn requests(&self) -> u64 {
        self.requests
    }

    pub(crate) fn is_late(&self) -> bool {
        self.deadline.is_some_and(|end| Instant::now() >= end)
    }

    /// Counts a request. True now and then, when the clock should be read.
    #[inline]
    pub(crate) fn count(&mut self) -> bool {
        self.requests += 1;
        self.requests % REQUESTS_PER_CLOCK_READ == 1
    }

    /// Counts a leg. True if time is up.
    pub(crate) fn count_leg(&mut self) -> bool {
        self.requests += 1;
        self.requests.is_multiple_of(REQUESTS_PER_CLOCK_READ / REQUESTS_PER_LEG) && self.is_late()
    }

    /// Keeps time out of the budget.
    pub(crate) fn excuse(&mut self, time: Duration) {
        *self.deadline = self.deadline.and_then(|end| end.checked_add(time));
    }

    /// An execution that has `learnt` something will be run again. It goes on for half as long as its latest lesson took,
    /// so that all such executions together cost a few times the last.
    pub(crate) fn has_stopped_learning(&mut self, learnt: u32) -> bool {
        let (before, since) = &mut self.lesson;
        if std::mem::replace(before, learnt) != learnt {
            *since = self.requests;
        }
        learnt > 0 && self.requests > *since + *since / 2 + 16 * REQUESTS_PER_CLOCK_READ
    }
}
