//! Lets an operator declare context structs under the names that our headers offer too.

use bstr::ByteSlice;

use crate::text;

/// Starts the lines of context.h that offer a struct which the user's code may define too.
const OFFER: &[u8] = b"using HcclContextDef::";

fn offered(line: &[u8]) -> Option<&str> {
    line.strip_prefix(OFFER)?.split_once_str(";")?.0.to_str().ok()
}

/// Where the user's code first declares `name`.
fn declaration(name: &str, users: &[u8]) -> Option<usize> {
    text::words(users, name).find(|&at| {
        let (before, after) = (users[..at].trim_ascii_end(), users[at + name.len()..].trim_ascii_start());
        let forms = [("struct", "{"), ("struct", ";"), ("class", "{"), ("using", "="), ("}", ";")];
        forms.iter().any(|(start, end)| before.ends_with_str(start) && after.starts_with_str(end))
    })
}

/// Whether `line` offers a name that would be ambiguous beside the user's code.
pub(super) fn clashes(line: &[u8], users: &[u8]) -> bool {
    offered(line).is_some_and(|name| declaration(name, users).is_some())
}

/// Where `users` declares a struct that it has used before, under the name that the vendor's headers gave it then.
pub(super) fn late_declaration(all: &[u8], users: &[u8]) -> Option<usize> {
    let is_late = |name| declaration(name, users).filter(|&at| text::words(users, name).next() < Some(at));
    all.lines().filter_map(offered).find_map(is_late)
}
