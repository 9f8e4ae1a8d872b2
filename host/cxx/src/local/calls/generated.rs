//! The header and the page of the manual that are written from the table.

use std::fmt::Write;

use expect_test::expect_file;

use super::convert::{CASTS, mode_names};
use super::elementwise::Shape;
use super::table::{GROUPS, find};
use super::types::names;
use super::{Meaning, Row, Types};

fn calls() -> impl Iterator<Item = (u16, &'static Row, &'static str)> {
    (0..=u16::MAX).filter_map(|number| find(number).map(|(row, name)| (number, row, name)))
}

/// `Compare (to the register)` becomes `CompareToTheRegister`.
fn identifier(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

#[test]
fn the_header_is_current() {
    assert_eq!(calls().count(), GROUPS.iter().flat_map(|group| group.1).map(|row| row.names.len()).sum::<usize>());
    let mut text = String::from(
        "// The numbers of the calls, and the list of those whose overloads elementwise.h writes.\n\
         // Generated from host/cxx/src/local/calls/table.rs.\n\
         #pragma once\n\nnamespace hccl_sched {\nnamespace call {\n\nenum Call {\n",
    );
    calls().for_each(|(number, _, name)| writeln!(text, "    k{} = {number},", identifier(name)).unwrap());
    text += "};\n\n}  // namespace call\n}  // namespace hccl_sched\n\n// clang-format off\n";
    text += "#define HCCL_SCHED_ELEMENTWISE(Unary, Binary, Mixed, WithScalar, Library)";
    for (_, row, name) in calls() {
        if let Meaning::Elementwise(elementwise) = &row.meaning
            && elementwise.shape != Shape::Custom
        {
            write!(text, " \\\n    {:?}({name})", elementwise.shape).unwrap();
        }
    }
    expect_file!["../../../../../device/ascendc/include/hccl_sched/ascendc/calls.h"].assert_eq(&(text + "\n"));
}

#[test]
fn the_page_is_current() {
    let short = |types: String| types.replace("_t", "");
    let mut text = String::from(
        "# The Ascend C calls\n\n\
         This page is generated from the model's table of calls. [Ascend C in a check](ascend-c.md) says what is judged, \
         and\nlists the names that work on no elements. Types are written without their `_t`. A call gives \
         `unsupported-call` where\nits types are \"none\", and `unsupported-type` for a type that is not listed.\n",
    );
    for (title, rows) in GROUPS {
        write!(text, "\n## {title}\n\n| Call | Pipe | A2 and A3 | 950 |\n|---|---|---|---|\n").unwrap();
        for Row { names, pipe, types: [old, new], .. } in *rows {
            let quoted = |name: &&str| {
                name.split_once(' ').map_or(format!("`{name}`"), |(name, rest)| format!("`{name}` {rest}"))
            };
            let names = names.iter().map(quoted).collect::<Vec<_>>().join(", ");
            let pipe = pipe.map_or("MTE2 in, MTE3 out".into(), |pipe| pipe.to_string());
            writeln!(text, "| {names} | {pipe} | {} | {} |", short(old.to_string()), short(new.to_string())).unwrap();
        }
    }
    for (chips, casts) in ["A2 and A3", "the 950"].into_iter().zip(CASTS) {
        write!(text, "\n## `Cast` on {chips}\n\n| From | To | `RoundMode`, without `CAST_` |\n|---|---|---|\n")
            .unwrap();
        for &(from, to, modes) in casts {
            let modes = if modes == u8::MAX { "Any; `SetDeqScale` gives a factor".into() } else { mode_names(modes) };
            writeln!(text, "| {} | {} | {} |", short(names(from)), short(names(to)), modes.replace("CAST_", ""))
                .unwrap();
        }
    }
    expect_file!["../../../../../docs/ascend-c-calls.md"].assert_eq(&text);
}

/// A call that no chip has needs a case too, of its finding.
#[test]
fn every_call_has_a_case_that_passes() {
    let kernels = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kernels")).unwrap();
    let text: String = kernels.filter_map(|entry| std::fs::read_to_string(entry.unwrap().path()).ok()).collect();
    let is_tested = |row: &Row, name: &str| {
        let verdict =
            if matches!(row.types, [Types::Absent, Types::Absent]) { "=> unsupported-call" } else { "=> pass" };
        let call = regex_lite::Regex::new(&format!(r"[^:\w]{}[<(]", name.split([' ', '<']).next().unwrap())).unwrap();
        text.lines().any(|line| line.contains(verdict) && call.is_match(line))
    };
    let untested: Vec<_> = calls().filter(|(_, row, name)| !is_tested(row, name)).map(|call| call.2).collect();
    assert!(untested.is_empty(), "{untested:?}");
}
