//! Reads the options of the vendor's compiler from an operator's `CMakeLists.txt`.
//!
//! Only conditions on the chip are evaluated. What stands under any other condition may or may not apply, so it
//! can switch automatic synchronisation off, but not on again.

use bstr::ByteSlice;
use hccl_sched_core::Platform;

use super::chip;
use crate::text::{self, Call};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Options {
    /// `--cce-auto-sync`.
    pub(super) auto_sync: Option<bool>,
    /// Each `-D` that certainly applies.
    pub(super) defines: Vec<String>,
}

/// One `if` whose `endif` is still to come. `None` stands for "perhaps".
struct Branch {
    taken: Option<bool>,
    earlier_taken: Option<bool>,
}

impl Options {
    pub(super) fn read(&mut self, script: &[u8], platform: Platform, operator: &str) {
        let lines = script.lines().map(|line| line.split_str("#").next().unwrap_or_default());
        let script = bstr::join("\n", lines);
        let (mut branches, mut at) = (Vec::<Branch>::new(), 0);
        while let Some(distance) = script[at..].iter().position(|&byte| text::is_word(byte)) {
            let Some(command) = Call::at(&script, at + distance) else {
                at += distance + 1;
                continue;
            };
            at = command.span.end;
            let arguments = command.rest(0);
            let words: Vec<_> = arguments.split([' ', '\t', '\n', '"', ';']).filter(|word| !word.is_empty()).collect();
            let name = &*command.name.to_ascii_lowercase();
            match (name, branches.last_mut()) {
                (b"if", _) => branches.push(Branch { taken: holds(&words, platform), earlier_taken: Some(false) }),
                (b"elseif" | b"else", Some(branch)) => {
                    branch.earlier_taken = either(branch.earlier_taken, branch.taken);
                    let own = if name == b"else" { Some(true) } else { holds(&words, platform) };
                    branch.taken = either(branch.earlier_taken, own.map(|own| !own)).map(|skipped| !skipped);
                }
                (b"endif", _) => _ = branches.pop(),
                _ => {
                    let is_certain = branches.iter().all(|branch| branch.taken.is_some());
                    let sets_kernels = name == b"add_ops_compile_options" || name == b"npu_op_kernel_options";
                    let is_reached = branches.iter().all(|branch| branch.taken != Some(false));
                    if is_reached && (!sets_kernels || concerns(&words, platform, operator)) {
                        self.take(&words, is_certain, sets_kernels && is_certain);
                    }
                }
            }
        }
    }

    fn take(&mut self, words: &[&str], is_certain: bool, with_defines: bool) {
        for word in words {
            if let Some(setting) = word.strip_prefix("--cce-auto-sync") {
                self.auto_sync = Some(setting != "=off" && (is_certain || self.auto_sync != Some(false)));
            }
            let define = word.strip_prefix("-D").filter(|define| with_defines && !define.contains('$'));
            self.defines.extend(define.map(str::to_owned));
        }
    }
}

fn either(a: Option<bool>, b: Option<bool>) -> Option<bool> {
    if a == Some(true) || b == Some(true) { Some(true) } else { a.and(b) }
}

/// Whether the words name this chip. `None` if they name no chip at all.
fn names_chip(words: &[&str], platform: Platform) -> Option<bool> {
    let lower = words.join(" ").to_ascii_lowercase();
    let names = lower.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    let is_chip = |name: &&str| name.strip_prefix("ascend").is_some_and(|rest| rest.starts_with(char::is_numeric));
    let is_ours = |name: &str| chip::names(platform).iter().any(|ours| name.starts_with(ours));
    names.filter(is_chip).map(is_ours).reduce(|a, b| a || b)
}

fn holds(condition: &[&str], platform: Platform) -> Option<bool> {
    let is_flat = !condition.iter().any(|word| word.contains(['(', ')']));
    if let Some(at) = condition.iter().rposition(|word| is_flat && matches!(*word, "AND" | "OR")) {
        // CMake takes both from left to right.
        let (left, right) = (holds(&condition[..at], platform), holds(&condition[at + 1..], platform));
        let not = |value: Option<bool>| value.map(|value| !value);
        return if condition[at] == "OR" { either(left, right) } else { not(either(not(left), not(right))) };
    }
    match condition {
        ["NOT", rest @ ..] => holds(rest, platform).map(|holds| !holds),
        // The vendor's repositories set this in every build that is made outside the vendor.
        ["BUILD_OPEN_PROJECT"] => Some(true),
        _ => names_chip(condition, platform),
    }
}

/// Whether a command that sets options means this operator on this chip.
fn concerns(words: &[&str], platform: Platform, operator: &str) -> bool {
    let head = words.split(|word| *word == "OPTIONS").next().unwrap_or_default();
    let is_for_all = |word: &&str| *word == "ALL" || word.contains('$');
    names_chip(head, platform) != Some(false) && head.iter().any(|word| *word == operator || is_for_all(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_follow_the_chip_and_the_operator() {
        let script = br#"
            # --cce-auto-sync=off is explained here
            if ("${UNIT}" STREQUAL "ascend950")
                add_ops_compile_options(OP_NAME Mine OPTIONS --cce-auto-sync=off -DWIDE=1)
            elseif (NOT "${UNIT}" MATCHES "^ascend910b")
                add_ops_compile_options(OP_NAME Other OPTIONS --cce-auto-sync=off)
            else()
                npu_op_kernel_options("" ALL OPTIONS
                    --cce-auto-sync=on -DNARROW)
            endif()
            if (DEBUG)
                add_ops_compile_options(ALL OPTIONS -DTRACE)
            endif()"#;
        let read = |platform| {
            let mut options = Options::default();
            options.read(script, platform, "Mine");
            (options.auto_sync, options.defines.join(" "))
        };
        assert_eq!(read(Platform::Ascend950), (Some(false), "WIDE=1".into()));
        assert_eq!(read(Platform::A3), (None, String::new()));
        assert_eq!(read(Platform::A2), (Some(true), "NARROW".into()));
    }

    #[test]
    fn a_setting_that_may_not_apply_does_not_switch_synchronisation_on_again() {
        let read = |condition: &str| {
            let script = format!(
                "add_ops_compile_options(ALL OPTIONS --cce-auto-sync=off)
                if ({condition})
                    add_ops_compile_options(ALL OPTIONS --cce-auto-sync=on)
                endif()"
            );
            let mut options = Options::default();
            options.read(script.as_bytes(), Platform::A2, "Mine");
            options.auto_sync
        };
        assert_eq!(read("DEBUG"), Some(false));
        assert_eq!(read("UNIT STREQUAL ascend910b"), Some(true));
        assert_eq!(read("UNIT STREQUAL ascend910b AND DEBUG"), Some(false));
        assert_eq!(read("UNIT STREQUAL ascend910b OR DEBUG"), Some(true));
        assert_eq!(read("NOT UNIT STREQUAL ascend950 AND UNIT STREQUAL ascend910b"), Some(true));
    }
}
