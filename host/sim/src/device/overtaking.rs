//! Sets of one cross-core flag on different pipes of a core, which may fire in either order.
//!
//! The n-th wait is taken to learn what the n-th set follows. That holds only if every later set follows as much. A set
//! for which it does not is *overtaken*: it tells only what the scalar unit knew, and leaves the rest to the next.

use std::collections::BTreeMap;

use hccl_sched_core::CoreId;

use crate::order::{Clock, Pipe};
use crate::sites::SiteId;

/// A set, with what its own pipe has waited for.
pub(crate) struct PipeSet {
    pub(crate) pipe: Pipe,
    pub(crate) clock: Clock,
    /// Whether the pipe knows more of other cores than the scalar unit does.
    pub(crate) has_lessons: bool,
    /// The set that has first told a wait of this one.
    pub(crate) told_at: Option<SiteId>,
}

/// By setter and flag, each pipe's latest set that a wait has been told of, and its latest that none has.
#[derive(Default)]
pub(crate) struct Overtaking(BTreeMap<(CoreId, u8), Vec<PipeSet>>);

impl Overtaking {
    /// Adds a set. Gives the sites that it shows to be overtaken, and the earlier sets that it must tell of.
    pub(crate) fn add(&mut self, core: CoreId, flag: u8, set: PipeSet) -> (Vec<SiteId>, Vec<Clock>) {
        let all = self.0.entry((core, flag)).or_default();
        let (mut overtaken, mut untold) = (Vec::new(), Vec::new());
        for earlier in all.iter_mut() {
            let follows = earlier.pipe == set.pipe || set.clock.follows_pipes_of(&earlier.clock, earlier.has_lessons);
            overtaken.extend(earlier.told_at.filter(|_| !follows));
            if earlier.told_at.is_none() && set.told_at.is_some() {
                earlier.told_at = set.told_at;
                untold.extend((!follows).then(|| earlier.clock.clone()));
            }
        }
        all.retain(|earlier| earlier.pipe != set.pipe || earlier.told_at.is_some() && set.told_at.is_none());
        all.push(set);
        (overtaken, untold)
    }
}
