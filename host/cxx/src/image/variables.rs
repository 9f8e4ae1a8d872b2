//! Where each function keeps its variables, as the debugging information says.

use std::ops::Range;

use gimli::{AttributeValue, Operation, UnitRef, constants as dw};
use rustc_hash::FxHashMap;

use super::contexts::{Entry, number, type_of};
use super::lines::Reader;

/// The saved frame pointer and the return address lie between the frame pointer and the caller's stack.
const FRAME_TO_CALLER: i64 = 16;

pub(super) struct Variable {
    /// Its bytes, counted from the frame pointer.
    pub(super) slot: Range<i64>,
    /// The code in which it is in scope. Elsewhere the slot may serve something else.
    pub(super) scope: Vec<Range<u64>>,
}

#[derive(Default)]
pub(super) struct Frame {
    pub(super) scalars: Vec<Variable>,
    /// No variable of any type lies below this.
    pub(super) floor: i64,
}

/// By the offset of the function's first instruction.
pub(super) type Frames = FxHashMap<u64, Frame>;

/// A function or a block of one.
struct Scope {
    depth: isize,
    /// The function's start, and the base of its locations if that is at a fixed distance from the frame pointer.
    frame: Option<(u64, i64)>,
    code: Vec<Range<u64>>,
}

pub(super) fn frames(dwarf: &gimli::Dwarf<Reader>) -> gimli::Result<Frames> {
    let (mut found, mut headers) = (Frames::default(), dwarf.units());
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        let (unit, mut entries, mut scopes) = (unit.unit_ref(dwarf), unit.entries(), Vec::<Scope>::new());
        while let Some(entry) = entries.next_dfs()? {
            let depth = entry.depth();
            scopes.truncate(scopes.partition_point(|scope| scope.depth < depth));
            let frame = scopes.last().and_then(|scope| scope.frame);
            match entry.tag() {
                dw::DW_TAG_subprogram => {
                    let code = code_of(unit, entry)?;
                    let frame = if let [only] = &code[..] { Some(only.start).zip(base_of(unit, entry)) } else { None };
                    scopes.push(Scope { depth, frame, code });
                }
                dw::DW_TAG_lexical_block | dw::DW_TAG_inlined_subroutine => {
                    scopes.push(Scope { depth, frame, code: code_of(unit, entry)? });
                }
                dw::DW_TAG_variable | dw::DW_TAG_formal_parameter => {
                    if let Some(Scope { frame: Some((start, base)), code, .. }) = scopes.last()
                        && let Some(Operation::FrameOffset { offset }) = only_operation(unit, entry, dw::DW_AT_location)
                    {
                        let (frame, at) = (found.entry(*start).or_default(), base + offset);
                        let scalar = |bytes| Variable { slot: at..at + bytes as i64, scope: code.clone() };
                        frame.scalars.extend(scalar_bytes(unit, entry)?.map(scalar));
                        frame.floor = frame.floor.min(at);
                    }
                }
                _ => {}
            }
        }
    }
    Ok(found)
}

fn code_of(unit: UnitRef<Reader>, entry: &Entry) -> gimli::Result<Vec<Range<u64>>> {
    let (mut code, mut ranges) = (Vec::new(), unit.die_ranges(entry)?);
    while let Some(range) = ranges.next()? {
        code.push(range.begin..range.end);
    }
    Ok(code)
}

fn only_operation(unit: UnitRef<Reader>, entry: &Entry, attribute: dw::DwAt) -> Option<Operation<Reader>> {
    let mut operations = entry.attr_value(attribute)?.exprloc_value()?.operations(unit.encoding());
    operations.next().ok()?.filter(|_| matches!(operations.next(), Ok(None)))
}

fn base_of(unit: UnitRef<Reader>, function: &Entry) -> Option<i64> {
    match only_operation(unit, function, dw::DW_AT_frame_base)? {
        Operation::CallFrameCFA => Some(FRAME_TO_CALLER),
        Operation::Register { register: gimli::X86_64::RBP } => Some(0),
        _ => None,
    }
}

fn scalar_bytes(unit: UnitRef<Reader>, variable: &Entry) -> gimli::Result<Option<u64>> {
    let kind = match variable.attr_value(dw::DW_AT_abstract_origin) {
        Some(AttributeValue::UnitRef(origin)) => type_of(unit, &unit.entry(origin)?)?,
        _ => type_of(unit, variable)?,
    };
    Ok(kind.and_then(|kind| match kind.tag() {
        dw::DW_TAG_base_type | dw::DW_TAG_enumeration_type => number(&kind, dw::DW_AT_byte_size),
        dw::DW_TAG_pointer_type => Some(size_of::<u64>() as u64),
        _ => None,
    }))
}
