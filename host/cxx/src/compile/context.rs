//! Fits the context structs that an operator declares itself to the model's context, in the preprocessed text.

use bstr::ByteSlice;
use hccl_sched_core::context::PEER_LINKS_AT;

/// Starts the lines of context.h that offer a struct which the user's code may define too.
const OFFER: &[u8] = b"using HcclContextDef::";
/// Where `rWinStart` ends in `HcclOpResParam`. Up to here all CANN releases agree.
const COMMON_BYTES: usize = 196;

/// Whether `line` offers a name that would be ambiguous beside the user's code.
pub(super) fn clashes(line: &[u8], users: &[u8]) -> bool {
    let Some((name, _)) = line.strip_prefix(OFFER).and_then(|rest| rest.split_once_str(";")) else { return false };
    users.find_iter(name).any(|at| {
        let (before, after) = (users[..at].trim_ascii_end(), users[at + name.len()..].trim_ascii_start());
        let forms = [("struct", "{"), ("struct", ";"), ("class", "{"), ("using", "="), ("}", ";")];
        forms.iter().any(|(start, end)| before.ends_with_str(start) && after.starts_with_str(end))
    })
}

/// Operators copy `HcclOpResParam` from their CANN release, and each release has other fields between `rWinStart` and
/// `remoteRes`. The model has none of them. They go into a nested type, which moves `remoteRes` to where the model
/// keeps it and makes any use of them a compile error.
pub(super) fn shorten_own_structs(text: &mut Vec<u8>) {
    let starts: Vec<_> = text.find_iter("rWinStart;").map(|at| at + "rWinStart;".len()).collect();
    for &start in starts.iter().rev() {
        let mut depth = 0;
        let body = text[start..].iter().take_while(|&&byte| {
            depth += i32::from(byte == b'{') - i32::from(byte == b'}');
            depth >= 0
        });
        let body = &text[start..start + body.count()];
        let Some(array) = body.find(" remoteRes[") else { continue };
        let end = start + body[..array].rfind(";").map_or(0, |at| at + 1);
        text.splice(end..end, *b" };");
        let opening = format!(" char hccl_sched_gap[{}]; struct NotModelled {{", PEER_LINKS_AT - COMMON_BYTES);
        text.splice(start..start, opening.into_bytes());
    }
}
