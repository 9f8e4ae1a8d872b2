//! Lends a core to [`crate::wait`], and makes the execution take the way out that was chosen.
//!
//! At a look, `plan` saves the core and searches it in a `trial`, which changes nothing in the world. It then puts the
//! core back, and `look` serves the chosen route for real. The other states in which the core could have left the wait
//! are its `variants`. They get the answers that the core gets, until they equal it or do something else.

mod lines;
mod look;
mod notes;
mod plan;
mod review;
mod rewind;
mod stuck;
mod trial;
mod variants;

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use self::plan::Effort;
pub(super) use self::review::Looks;
pub(crate) use self::review::{Branch, Review};
pub(super) use self::rewind::Past;
use self::variants::Variants;
use super::Execution;
use crate::digest::digest;
use crate::memory::{BufferId, Race};
use crate::order::{ActorId, BLOCK, Moment};
use crate::runtime::guest::Request;
use crate::sites::SiteId;
use crate::wait::{Key, Route, Stores};

/// What a core or host function keeps from one look to the next.
#[derive(Default)]
pub(super) struct Waiter {
    /// The looks that are planned and not yet made.
    route: Route,
    /// What a replay has its next looks see.
    script: VecDeque<Vec<Moment>>,
    /// A digest of all its choices so far.
    lineage: u64,
    /// How thorough its next search is to be.
    effort: Effort,
    /// What to wake it for when nothing else can run.
    last_resort: Option<Effort>,
    has_deferred: bool,
    /// It has taken a route into a loop that it cannot leave. These are the loop's looks.
    stuck_at: Option<Vec<Key>>,
    /// How many plans have begun at each look since it last saw a new store.
    idle_plans: FxHashMap<Key, u32>,
    /// The looks since its last effect that were not searched, and how many stores had been made then.
    glances: (Vec<Key>, u64),
    /// For a core that cannot be put back: its state at its latest look, and what that returned.
    latest: Option<(u64, u64)>,
    /// The name of its latest effect if that was a small copy out, and how often in a row it has made that.
    echo: (u64, u32),
    stores: Stores,
    sources: Vec<Source>,
    /// A loop that was not followed to its end, while variants from it live.
    cut: Option<SiteId>,
    variants: Variants,
}

/// A store whose bytes a core has been handed together with the older ones.
struct Source {
    site: SiteId,
    store: Moment,
    buffer: BufferId,
    race: Race,
    /// Whether the scalar unit has read any of them.
    is_flag: bool,
}

impl Waiter {
    /// Whether it sleeps only because this execution skips the ways that it could take.
    pub(super) fn is_held_back(&self) -> bool {
        self.stuck_at.is_none()
    }

    pub(super) fn glanced(&self) -> Option<Key> {
        self.glances.0.last().copied()
    }

    pub(super) fn begin_launch(&mut self) {
        *self = Self { script: std::mem::take(&mut self.script), lineage: self.lineage, ..Self::default() };
    }
}

impl Execution<'_> {
    /// The core has made a request that changes the world.
    pub(super) fn moved(&mut self, id: ActorId, request: &Request) {
        let Some(waiter) = &mut self.actors[id].waiter else { return };
        waiter.echo = match request {
            Request::CopyOut(pieces, None) if pieces.bytes.saturating_mul(pieces.count) <= BLOCK => {
                // A token that another core has cleared meanwhile is set anew, and that core can tell.
                let is_intact = |index: u64| {
                    let address = pieces.device.saturating_add(index.saturating_mul(pieces.device_pitch));
                    self.memory.find(address, pieces.bytes).is_some_and(|(buffer, range)| {
                        self.memory[buffer].shadow.writers(range).all(|(_, writer)| writer.actor == id)
                    })
                };
                let name = rewind::name(request);
                (name, if name == waiter.echo.0 && (0..pieces.count).all(is_intact) { waiter.echo.1 + 1 } else { 1 })
            }
            _ => (0, 0),
        };
        waiter.glances.0.clear();
        waiter.latest = None;
    }

    fn waiter(&mut self, id: ActorId) -> &mut Waiter {
        self.actors[id].waiter.get_or_insert_with(|| {
            let script = self.script.looks.get(&id).cloned().unwrap_or_default().into();
            Box::new(Waiter { lineage: digest(id), script, ..Waiter::default() })
        })
    }
}
