//! All images of a program. An operator's kernel joins them when it is first run, and none ever leaves.

use std::cell::OnceCell;

use hccl_sched_core::CoreKind;

use super::Image;
use crate::Error;

/// The bits of a place that hold the offset in its image.
const OFFSET_BITS: u32 = 26;
const MAX_IMAGES: usize = 1 << (32 - OFFSET_BITS);

/// The builds of one set of files for AICs and for AIVs, by their numbers. They are the same unless the code differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Builds([usize; 2]);

pub(crate) struct Images(Box<[OnceCell<Image>]>);

impl Images {
    pub(crate) fn new() -> Self {
        Self((0..MAX_IMAGES).map(|_| OnceCell::new()).collect())
    }

    /// Takes the build for AIVs, and then the one for AICs if there is one.
    pub(crate) fn add(&self, images: Vec<Image>) -> Result<Builds, Error> {
        let first = self.iter().count();
        let end = first + images.len();
        if end > MAX_IMAGES {
            return Err(Error::Refused(format!("the check needs more than {MAX_IMAGES} builds of kernels")));
        }
        if images.iter().any(|image| (image.code.end - image.base) >> OFFSET_BITS != 0) {
            return Err(Error::Refused(format!("the code passes the limit of {} MiB", 1 << (OFFSET_BITS - 20))));
        }
        for (slot, mut image) in self.0[first..].iter().zip(images) {
            image.family = first;
            slot.get_or_init(|| image);
        }
        Ok(Builds([end - 1, first]))
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Image> {
        self.0.iter().map_while(OnceCell::get)
    }

    pub(crate) fn of(&self, builds: Builds, kind: CoreKind) -> &Image {
        self.0[builds.0[kind as usize]].get().expect("`add` has filled the slot")
    }

    /// How a site names the instruction at `address`, if that is the user's code or ours.
    #[inline]
    pub(crate) fn place(&self, address: u64) -> Option<u32> {
        let (image, index) = self.iter().zip(0..).find(|(image, _)| image.code.contains(&address))?;
        Some((address - image.base) as u32 | index << OFFSET_BITS)
    }

    /// The image of a place, and the offset in it.
    pub(crate) fn at(&self, place: u32) -> Option<(&Image, u64)> {
        Some((self.0[(place >> OFFSET_BITS) as usize].get()?, (place % (1 << OFFSET_BITS)).into()))
    }
}
