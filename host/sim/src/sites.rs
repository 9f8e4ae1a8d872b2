//! Small numbers for call chains, so that every access can remember where it was made.

use rustc_hash::FxHashMap;

use crate::guest::Site;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SiteId(u32);

impl SiteId {
    /// No place in the user's source.
    pub(crate) const NONE: Self = Self(0);
}

pub(crate) struct Sites {
    all: Vec<Site>,
    ids: FxHashMap<Site, SiteId>,
}

impl Default for Sites {
    fn default() -> Self {
        Self { all: vec![Site::default()], ids: FxHashMap::from_iter([(Site::default(), SiteId::NONE)]) }
    }
}

impl Sites {
    pub(crate) fn id(&mut self, site: &Site) -> SiteId {
        if let Some(&id) = self.ids.get(site) {
            return id;
        }
        let id = SiteId(self.all.len() as u32);
        self.all.push(*site);
        self.ids.insert(*site, id);
        id
    }

    pub(crate) fn site(&self, id: SiteId) -> &Site {
        &self.all[id.0 as usize]
    }
}
