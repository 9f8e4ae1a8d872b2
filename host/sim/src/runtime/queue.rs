//! The actors that can run, in the order in which they will.

use std::collections::VecDeque;

use crate::order::ActorId;

/// Where an actor joins the queue.
#[derive(Clone, Copy)]
pub(crate) enum Priority {
    First,
    Normal,
    /// Behind all others, even those that come later. Pollers wait there, so that one look sees many stores.
    Low,
}

#[derive(Default)]
pub(crate) struct RunQueue {
    normal: VecDeque<ActorId>,
    low: VecDeque<ActorId>,
    /// The guest that gets the longest slices of time.
    favoured: Option<ActorId>,
}

impl RunQueue {
    pub(crate) fn push(&mut self, id: ActorId, priority: Priority) {
        match priority {
            Priority::First => self.normal.push_front(id),
            Priority::Normal => self.normal.push_back(id),
            Priority::Low => self.low.push_back(id),
        }
    }

    pub(crate) fn pop(&mut self) -> Option<ActorId> {
        self.normal.pop_front().or_else(|| self.low.pop_front())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.normal.is_empty() && self.low.is_empty()
    }

    /// How many slices of time the running guest gets next. One guest gets as much time as all the rest, so that an endless
    /// loop on many cores reaches the limit of steps as soon as on two.
    pub(crate) fn slices(&mut self, id: ActorId, can_run: impl Fn(ActorId) -> bool) -> u64 {
        self.favoured = self.favoured.filter(|&favoured| can_run(favoured)).or(Some(id));
        if self.favoured == Some(id) { (self.normal.len() + self.low.len()).max(1) as u64 } else { 1 }
    }
}
