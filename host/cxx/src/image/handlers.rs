//! Where a function goes on when one of its calls throws, as its table of call sites says.

use std::ops::Range;

use gimli::{BaseAddresses, EhFrame, EndianSlice, LittleEndian, Pointer, Reader, UnwindSection, constants as dw};
use object::{Object, ObjectSection};

/// Code, and the offset of its handler.
pub(super) type Handlers = Vec<(Range<u64>, u64)>;

/// For the function that starts at this offset. `None` if its table has a form that compilers do not use for it.
pub(super) fn handlers(file: &object::File, start: u64) -> Option<Handlers> {
    let frames = file.section_by_name(".eh_frame")?;
    let bases = BaseAddresses::default().set_eh_frame(frames.address());
    let frames = EhFrame::new(frames.data().ok()?, LittleEndian);
    let Some(pointer) = frames.fde_for_address(&bases, start, EhFrame::cie_from_offset).ok()?.lsda() else {
        return Some(Vec::new());
    };
    let (Pointer::Direct(address), tables) = (pointer, file.section_by_name(".gcc_except_table")?) else { return None };
    let table = tables.data().ok()?.get(address.checked_sub(tables.address())? as usize..)?;
    call_sites(EndianSlice::new(table, LittleEndian), start).ok()?
}

fn call_sites(mut table: EndianSlice<LittleEndian>, start: u64) -> gimli::Result<Option<Handlers>> {
    let (other_base, types) = (table.read_u8()?, table.read_u8()?);
    if types != dw::DW_EH_PE_omit.0 {
        table.skip_leb128()?;
    }
    if (other_base, table.read_u8()?) != (dw::DW_EH_PE_omit.0, dw::DW_EH_PE_uleb128.0) {
        return Ok(None);
    }
    let (mut handlers, length) = (Vec::new(), table.read_uleb128()?);
    table.truncate(length as usize)?;
    while !table.is_empty() {
        let (code, bytes, handler) = (start + table.read_uleb128()?, table.read_uleb128()?, table.read_uleb128()?);
        table.skip_leb128()?;
        handlers.extend((handler != 0).then_some((code..code + bytes, start + handler)));
    }
    Ok(Some(handlers))
}
