//! Lets an operator declare context structs under the names that our headers offer too.

use bstr::ByteSlice;

/// Starts the lines of context.h that offer a struct which the user's code may define too.
const OFFER: &[u8] = b"using HcclContextDef::";

/// Whether `line` offers a name that would be ambiguous beside the user's code.
pub(super) fn clashes(line: &[u8], users: &[u8]) -> bool {
    let Some((name, _)) = line.strip_prefix(OFFER).and_then(|rest| rest.split_once_str(";")) else { return false };
    users.find_iter(name).any(|at| {
        let (before, after) = (users[..at].trim_ascii_end(), users[at + name.len()..].trim_ascii_start());
        let forms = [("struct", "{"), ("struct", ";"), ("class", "{"), ("using", "="), ("}", ";")];
        forms.iter().any(|(start, end)| before.ends_with_str(start) && after.starts_with_str(end))
    })
}
