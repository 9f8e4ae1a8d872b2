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

/// Points `AscendC::NAME` at our struct, where the offer is left out for a namesake in another namespace.
pub(super) fn keep_qualified_uses(all: &[u8], users: &[u8], text: &mut Vec<u8>) {
    let is_elsewhere = |name: &&str| declaration(name, users).is_some_and(|at| !is_in_ascendc(&users[..at]));
    for name in all.lines().filter_map(offered).filter(is_elsewhere) {
        let is_qualified = |&at: &usize| {
            text[..at].trim_ascii_end().strip_suffix(b"::").is_some_and(|scope| text::last_word(scope) == b"AscendC")
        };
        for at in text::words(text, name).filter(is_qualified).collect::<Vec<_>>().into_iter().rev() {
            text.splice(at..at, *b"HcclContextDef::");
        }
    }
}

/// Whether `code` ends within `namespace AscendC`.
fn is_in_ascendc(code: &[u8]) -> bool {
    let mut open = Vec::new();
    for (at, byte) in code.iter().enumerate() {
        match byte {
            b'{' => open.push(at),
            b'}' => _ = open.pop(),
            _ => {}
        }
    }
    open.iter().any(|&at| text::last_word(&code[..at]) == b"AscendC")
}

/// Where `users` declares a struct that it has used before, under the name that the vendor's headers gave it then.
pub(super) fn late_declaration(all: &[u8], users: &[u8]) -> Option<usize> {
    let is_late = |name| {
        declaration(name, users).filter(|&at| {
            let before = &users[..at];
            text::words(before, name).any(|at| !before[..at].trim_ascii_end().ends_with(b"::") || is_in_ascendc(before))
        })
    };
    all.lines().filter_map(offered).find_map(is_late)
}
