//! Words the faults of the scalar unit's cache.

use hccl_sched_core::Rule;

use super::{Blame, Context, Detail, Fault};
use crate::memory::{CacheFault, LINE};

impl Fault for CacheFault {
    fn blame(&self) -> Blame {
        match *self {
            Self::StaleRead { id, site, .. } => Blame::error(Rule::StaleRead, id, site),
            Self::FalseSharing { id, stored_at, .. } => Blame::error(Rule::FalseSharing, id, stored_at),
            Self::MissingFlush { store, .. } => Blame::warning(Rule::MissingFlush, store.actor, store.site),
        }
    }

    fn describe(&self, context: &Context) -> Detail {
        match *self {
            Self::StaleRead { id, site, ref place, store, filled_at } => {
                let bytes = context.describe(place);
                let detail =
                    Detail::new(format!("{id} loads {bytes} from a cache line that may be older than they are"));
                let detail = if filled_at == site {
                    detail.here("an earlier pass brings the line in, and this one finds it still there")
                } else {
                    let detail = detail.here("this load finds the line in the cache");
                    detail.label(filled_at, "the line is brought in here").by(id)
                };
                let note = "missing: `DataCacheCleanAndInvalid` on the line, after the wait for that store and before the load";
                detail
                    .label(store.site, format!("{} changes the bytes here, which need not come first", store.actor))
                    .access(&store, place.range.start)
                    .note(note)
            }
            Self::FalseSharing { id, ref lost, store, .. } => {
                let bytes = context.describe(lost);
                let other = if store.actor == id { "its own copy".into() } else { store.actor.to_string() };
                Detail::new(format!("{id} writes back a cache line, and can undo what {other} wrote to {bytes}"))
                    .here(format!("this scalar store makes the line dirty, and all its {LINE} bytes are written back"))
                    .label(store.site, format!("{other} writes those bytes here"))
                    .access(&store, lost.range.start)
                    .note("that store is ordered neither before the line is brought in, nor after it is written back")
            }
            Self::MissingFlush { id, read_at, ref place, store, is_started } => {
                let (bytes, actor) = (context.describe(place), store.actor);
                let reader = if actor == id { "its own copy".into() } else { id.to_string() };
                let reads = if id.is_server() { "reads them for the task prepared here" } else { "reads them here" };
                let remark = if is_started {
                    "this scalar store is flushed, but no `DataSyncBarrier` waits for that before it is handed over"
                } else {
                    "this scalar store is not flushed before it is handed over"
                };
                Detail::new(format!("{bytes} may still be in the cache of {actor} when {reader} reads them"))
                    .here(remark)
                    .access(&store, place.range.start)
                    .label(read_at, format!("{reader} {reads}"))
                    .by(id)
            }
        }
    }
}
