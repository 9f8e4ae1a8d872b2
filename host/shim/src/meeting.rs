//! The host-side barrier of a run. It gives up when a rank has left or the time-out has passed.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::Error;

#[derive(Debug)]
pub(crate) struct Meeting {
    seats: Mutex<Vec<Seat>>,
    changed: Condvar,
}

#[derive(Clone, Copy, Debug, Default)]
struct Seat {
    arrivals: u64,
    left: bool,
}

impl Meeting {
    pub(crate) fn new(ranks: usize) -> Self {
        Self { seats: Mutex::new(vec![Seat::default(); ranks]), changed: Condvar::new() }
    }

    pub(crate) fn wait(&self, rank: usize, timeout: Duration) -> Result<(), Error> {
        let mut seats = self.seats.lock().unwrap_or_else(PoisonError::into_inner);
        seats[rank].arrivals += 1;
        let round = seats[rank].arrivals;
        self.changed.notify_all();
        let absent = |seat: &Seat| seat.arrivals < round;
        let gone = |seat: &Seat| absent(seat) && seat.left;
        let (mut seats, _) = self
            .changed
            .wait_timeout_while(seats, timeout, |seats| seats.iter().any(absent) && !seats.iter().any(gone))
            .unwrap_or_else(PoisonError::into_inner);
        let ranks: Vec<usize> = (0..seats.len()).filter(|&rank| absent(&seats[rank])).collect();
        if ranks.is_empty() {
            return Ok(());
        }
        // A latecomer must not count on this rank and launch alone.
        seats[rank].arrivals -= 1;
        Err(seats.iter().position(gone).map_or(Error::RanksLate { ranks, timeout }, Error::RankLeft))
    }

    pub(crate) fn leave(&self, rank: usize) {
        self.seats.lock().unwrap_or_else(PoisonError::into_inner)[rank].left = true;
        self.changed.notify_all();
    }
}
