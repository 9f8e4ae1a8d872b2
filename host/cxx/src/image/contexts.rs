//! Finds where the code's own structs for A3's context have the links to the peers, as the compiler laid them out.
//!
//! Operators copy `HcclOpResParam` from their CANN release, and each release has other fields before `remoteRes`.

use gimli::{AttributeValue, DebuggingInformationEntry, UnitRef, constants as dw};
use hccl_sched_core::context::A3_COMMON_BYTES;
use hccl_sched_sim::guest::MAX_PEER_LINKS_AT;

use super::lines::Reader;

/// Where `hcomId` and `rWinStart` lie. Together they tell the struct, whatever its members are called.
const NAME_AT: u64 = 48;
const LAST_COMMON_AT: u64 = A3_COMMON_BYTES as u64 - 4;
/// A host's pointer and a device's.
const LINK_BYTES: u64 = 16;

pub(super) type Entry = DebuggingInformationEntry<Reader>;

/// The distinct offsets, in ascending order.
pub(super) fn peer_links(dwarf: &gimli::Dwarf<Reader>) -> gimli::Result<Vec<u32>> {
    let (mut found, mut headers) = (Vec::new(), dwarf.units());
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        let (unit, mut entries) = (unit.unit_ref(dwarf), unit.entries());
        while let Some(entry) = entries.next_dfs()? {
            if is_struct(entry) && number(entry, dw::DW_AT_byte_size) > Some(A3_COMMON_BYTES.into()) {
                found.extend(links_in(unit, entry)?.map(|offset| offset as u32));
            }
        }
    }
    found.sort_unstable();
    found.dedup();
    Ok(found)
}

fn links_in(unit: UnitRef<Reader>, structure: &Entry) -> gimli::Result<Option<u64>> {
    let mut tree = unit.entries_tree(Some(structure.offset()))?;
    let mut members = tree.root()?.children();
    let (mut landmarks, mut by_shape) = (0, None);
    while let Some(member) = members.next()? {
        let member = member.entry();
        let Some(offset) = number(member, dw::DW_AT_data_member_location) else { continue };
        let array = type_of(unit, member)?.filter(|array| array.tag() == dw::DW_TAG_array_type);
        landmarks += u32::from(offset == NAME_AT && array.is_some() || offset == LAST_COMMON_AT);
        let Some(array) = array.filter(|_| (A3_COMMON_BYTES.into()..=MAX_PEER_LINKS_AT.into()).contains(&offset))
        else {
            continue;
        };
        let name = member.attr_value(dw::DW_AT_name).map(|name| unit.attr_string(name)).transpose()?;
        if name.is_some_and(|name| *name == *b"remoteRes") {
            return Ok(Some(offset));
        }
        let is_link = |element: Entry| is_struct(&element) && number(&element, dw::DW_AT_byte_size) == Some(LINK_BYTES);
        if landmarks >= 2 && type_of(unit, &array)?.is_some_and(is_link) {
            // The release's own fields have such arrays too, and `remoteRes` comes behind them.
            by_shape = Some(offset);
        }
    }
    Ok(by_shape)
}

fn is_struct(entry: &Entry) -> bool {
    matches!(entry.tag(), dw::DW_TAG_structure_type | dw::DW_TAG_class_type)
}

pub(super) fn number(entry: &Entry, attribute: dw::DwAt) -> Option<u64> {
    entry.attr_value(attribute)?.udata_value()
}

/// The entry's type, without aliases and qualifiers.
pub(super) fn type_of(unit: UnitRef<Reader>, entry: &Entry) -> gimli::Result<Option<Entry>> {
    let Some(AttributeValue::UnitRef(offset)) = entry.attr_value(dw::DW_AT_type) else { return Ok(None) };
    let named = unit.entry(offset)?;
    match named.tag() {
        dw::DW_TAG_typedef | dw::DW_TAG_const_type | dw::DW_TAG_volatile_type => type_of(unit, &named),
        _ => Ok(Some(named)),
    }
}
