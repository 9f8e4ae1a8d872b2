//! Finds the parts of a dumped tiling struct.

use super::Undecodable;
use crate::bytes::Bytes;
use crate::layout::tiling::{cc, init};
use crate::tiling::{CC_BYTES, CcTiling, INIT_BYTES, InitTiling, MAX_CC_TILINGS, VERSION};

/// The highest `HcclCMDType` that `GetTiling` accepts.
const MAX_OP: u32 = 20;

/// A tiling struct, all of whose listed parts are present.
#[derive(Clone, Copy, Debug)]
pub struct Tiling<'a> {
    bytes: &'a [u8],
    init: Option<InitTiling<'a>>,
}

impl<'a> Tiling<'a> {
    /// `None` if the bytes do not start like a tiling.
    pub(super) fn decode(bytes: &'a [u8]) -> Option<Result<Self, Undecodable>> {
        let cut_short = |expected| Undecodable::Size { what: "a tiling", found: bytes.len(), expected };
        if bytes.u32_at(init::VERSION) != VERSION {
            let lone = bytes.u8_at(cc::VERSION) == 1 && (1..=MAX_OP).contains(&bytes.u32_at(cc::OP));
            let whole = if bytes.len() < CC_BYTES { Err(cut_short(CC_BYTES)) } else { Ok(Self { bytes, init: None }) };
            return lone.then_some(whole);
        }
        let Some(init) = bytes.first_chunk().map(InitTiling) else { return Some(Err(cut_short(INIT_BYTES))) };
        let end = init.offsets().map(|offset| (offset as usize).saturating_add(CC_BYTES)).max().unwrap_or(0);
        Some(if init.count() as usize > MAX_CC_TILINGS {
            Err(Undecodable::Damaged { what: "the tiling lists more than 8 Mc2CcTilings", offset: init::COUNT })
        } else if init.offsets().any(|offset| offset.cast_signed() < INIT_BYTES as i32) {
            Err(Undecodable::Damaged { what: "an Mc2CcTiling is not behind the Mc2InitTiling", offset: init::OFFSETS })
        } else if end > bytes.len() {
            Err(cut_short(end))
        } else {
            Ok(Self { bytes, init: Some(init) })
        })
    }

    /// The `Mc2InitTiling`, unless the dump is a lone `Mc2CcTiling`.
    pub fn init(self) -> Option<InitTiling<'a>> {
        self.init
    }

    /// Each `Mc2CcTiling`, with its offset.
    pub fn parts(self) -> impl Iterator<Item = (u32, CcTiling<'a>)> {
        let offsets = self.init.into_iter().flat_map(InitTiling::offsets).chain(self.init.is_none().then_some(0));
        offsets.filter_map(move |offset| Some((offset, CcTiling(self.bytes.get(offset as usize..)?.first_chunk()?))))
    }
}
