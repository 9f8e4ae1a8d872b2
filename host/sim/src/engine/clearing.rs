//! Blames the store that has cleared a flag before its poll saw it.

use super::Execution;
use crate::diagnose::Detail;
use crate::memory::{Place, Version};
use crate::order::{ActorId, BLOCK, cut};
use crate::wait::Target;

fn is_zero(version: &Version) -> bool {
    version.new.iter().all(|&cell| cell as u8 == 0)
}

impl Execution<'_> {
    /// The store that has set a flag in `place`, and the one that has cleared it unseen.
    fn lost_flag(&self, poller: ActorId, place: &Place) -> Option<(&Version, &Version)> {
        let has_seen = |it: &Version| self.polls.seen.contains(&(poller, it.clock.now));
        let sets = cut(place.range.clone(), BLOCK).flat_map(|piece| self.memory.history.newest_first(piece));
        sets.filter(|set| !is_zero(set) && set.access.actor != poller).find_map(|set| {
            let bytes = set.range.start.max(place.range.start)..set.range.end.min(place.range.end);
            let mut later = self.memory.history.newest_first(bytes).take_while(|it| it.sequence > set.sequence);
            let clear = later.next().filter(|clear| clear.atomic.is_none() && is_zero(clear) && later.all(is_zero))?;
            // A look that finds the cleared flag has seen both stores.
            let was_in_time = has_seen(set) && (clear.access.actor == poller || !has_seen(clear));
            (!was_in_time).then_some((set, clear))
        })
    }

    /// Explains an endless poll of these targets, if one of its flags was cleared.
    pub(super) fn tell_clearing(&self, poller: ActorId, targets: &[Target]) -> Option<Detail> {
        let buffers = targets.iter().filter_map(|target| match *target {
            Target::Memory { buffer, .. } => Some((buffer, *target)),
            Target::Query { .. } => None,
        });
        let mut places = buffers.flat_map(|(buffer, target)| target.ranges().map(move |range| Place { buffer, range }));
        let (buffer, (set, clear)) = places.find_map(|place| Some((place.buffer, self.lost_flag(poller, &place)?)))?;
        let (flag, clearer) = (self.memory.describe(buffer, &set.range), clear.access.actor);
        let start = set.range.start.max(clear.range.start);
        let detail =
            Detail::new(format!("{poller} polls forever: {clearer} clears {flag} before the poll has seen it set"))
                .here("this loop never ends")
                .label(clear.access.site, format!("{clearer} clears the flag here"))
                .access(&clear.access, start)
                .label(set.access.site, format!("{} has set it here", set.access.actor))
                .access(&set.access, start);
        Some(detail.note("clear a flag before its sender can set it, or after every poll has seen it"))
    }
}
