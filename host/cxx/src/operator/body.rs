//! Tells whether the preprocessor has left out a kernel's body, as `#if TILING_KEY_VAR` does for a key that it lacks.
//!
//! An entry that names none of its tensors can do nothing to them. That is a mistake if its file does name them.

use bstr::ByteSlice;

use crate::text::{self, Call};

/// The names of the tensors of `function`'s definition, and its body.
fn definition<'a>(code: &'a [u8], function: &'a str) -> Option<(Vec<&'a str>, &'a [u8])> {
    text::calls(code, function).find_map(|Call { arguments, span, .. }| {
        let body = text::block(code[span.end..].trim_ascii_start())?;
        // The workspace and the tiling come last.
        let tensors = &arguments[..arguments.len().saturating_sub(2)];
        let names = tensors.iter().filter_map(|tensor| text::last_word(tensor).to_str().ok());
        Some((names.filter(|name| !name.is_empty()).collect(), body))
    })
}

/// Why the entry `function` does nothing in any of `builds`, which are what the preprocessor has made of `source`.
pub(super) fn left_out(source: &[u8], builds: &[&[u8]], function: &str) -> Option<String> {
    let mut dropped = None;
    for build in builds {
        let (tensors, body) = definition(build, function)?;
        if tensors.iter().any(|tensor| text::words(body, tensor).next().is_some()) {
            return None;
        }
        // Each declaration of the entry names it once.
        let declarations = text::calls(source, function).count();
        dropped = tensors.into_iter().find(|tensor| text::words(source, tensor).count() > declarations);
    }
    Some(format!("for this key and these types, the preprocessor leaves `{function}` no code that uses `{}`", dropped?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_left_out(source: &str, builds: &[&str]) -> bool {
        let entry = |body: &str| {
            format!("void f(A x, A y, A space, A tiling);\nvoid f(A x, A y, A space, A tiling) {{ {body} }}")
        };
        let builds: Vec<_> = builds.iter().map(|body| entry(body) + "int y;").collect();
        left_out(entry(source).as_bytes(), &builds.iter().map(String::as_bytes).collect::<Vec<_>>(), "f").is_some()
    }

    #[test]
    fn a_body_is_left_out_if_no_kind_of_core_keeps_a_use_of_a_tensor() {
        assert!(is_left_out("Run(y);", &["{ Read(tiling); }", "Clear(space, xy);"]));
        assert!(!is_left_out("Run(y);", &["", "{ Print(\"}}\"); } Run(y);"]));
    }

    #[test]
    fn a_barrier_need_not_use_its_tensors() {
        assert!(!is_left_out("Meet(tiling);", &["Meet(tiling);"]));
    }
}
