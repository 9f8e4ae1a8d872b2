//! Carries each `#if` that tests an undefined `ORIG_DTYPE_*` from the preprocessor to the launch.
//!
//! Such a test drops a kernel's body without a message. Each leaves an empty function on its own line, so the image has
//! both the macro's name and a place that a finding can point at.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use regex_lite::Regex;

/// Starts the names of those functions. The macro's name follows.
pub(crate) const MARK: &str = "hccl_sched_undefined_";

/// The functions for what `-Wundef` has printed, as preprocessed text.
pub(super) fn marks(warnings: &str) -> String {
    let warning = Regex::new(r#"(?m)^(.+?):(\d+):\d+: warning: ["'](ORIG_DTYPE_\w+)["'] is not defined"#);
    let mut marks = BTreeMap::new();
    for found in warning.expect("the pattern is valid").captures_iter(warnings) {
        let (file, line, name) = (found[1].replace('\\', "\\\\").replace('"', "\\\""), &found[2], &found[3]);
        let function = format!("extern \"C\" inline __attribute__((used)) void {MARK}{name}() {{}}");
        marks.entry(name.to_owned()).or_insert(format!("\n# {line} \"{file}\"\n{function}\n"));
    }
    marks.into_values().collect()
}

/// Removes the marks of the tensors, named in upper case, that `is_excused`.
pub(crate) fn excuse(text: &mut Vec<u8>, is_excused: impl Fn(&[u8]) -> bool) {
    let start = format!("{MARK}ORIG_DTYPE_");
    for at in text.rfind_iter(&start).collect::<Vec<_>>() {
        let tensor = text[at + start.len()..].split_str("(").next().unwrap_or_default();
        if is_excused(tensor) {
            let line = text[..at].rfind_byte(b'\n').unwrap_or_default();
            text.drain(line..text[at..].find_byte(b'\n').map_or(text.len(), |length| at + length));
        }
    }
}
