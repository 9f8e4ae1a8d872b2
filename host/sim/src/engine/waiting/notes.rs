//! Judges what a core has done on the ways that the execution does not take itself, but stands for.

use hccl_sched_core::{Rule, Severity};
use rustc_hash::FxHashSet;

use crate::digest::digest;
use crate::engine::Execution;
use crate::memory::{Place, Via};
use crate::order::{ActorId, Conflict, Lag, Who};
use crate::sites::SiteId;
use crate::wait::Key;

/// What a leg has done that must be judged, if the execution stands for it.
pub(super) enum Note {
    /// With the copies that the scalar unit had not waited for.
    Load(SiteId, Place, Via, Lag),
    Query(SiteId, usize, i8),
    Finding(SiteId, Rule, Severity, String),
    PipeRace(SiteId, Box<Conflict>, String, u32),
    /// A look that is repeated while its line stays in the cache.
    Unflushed(Key),
}

impl Execution<'_> {
    /// Judges what paths other than the execution's own have done.
    pub(super) fn judge_notes(&mut self, id: ActorId, notes: Vec<Note>) {
        let (present, mut judged) = (self.actors[id].site, FxHashSet::default());
        for note in notes {
            match note {
                Note::Load(site, place, via, lag) if judged.insert(digest((site, &place.range, lag))) => {
                    self.actors[id].site = site;
                    let then = self.actors[id].clock.after(&lag);
                    let own = std::mem::replace(&mut self.actors[id].clock, then);
                    self.read(id, &place, via);
                    self.actors[id].clock = own;
                }
                Note::Query(site, object, handle) if judged.insert(digest((object, handle))) => {
                    self.actors[id].site = site;
                    self.book_query(id, object, handle);
                }
                Note::Finding(site, rule, severity, message) => {
                    self.actors[id].site = site;
                    let _ = self.guest_finding(id, rule, severity, &message);
                }
                Note::PipeRace(site, conflict, memory, start) => {
                    self.actors[id].site = site;
                    let _ = self.local_race(id, &conflict, &memory, start);
                }
                Note::Unflushed(key) if matches!(Who::of(id), Who::Core(_)) => self.unflushed_poll(id, key),
                _ => {}
            }
        }
        self.actors[id].site = present;
    }
}
