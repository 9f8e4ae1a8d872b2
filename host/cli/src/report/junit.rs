//! The report as JUnit XML: one suite, with a test for each configuration.

use std::io;

use anstream::adapter::strip_str;
use anyhow::Result;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{Outcome, Results, Seconds, Verdict, assumptions, human, printable};

pub(super) fn document(results: &Results) -> Result<String> {
    let subject = printable(&results.subject);
    let count = |verdicts: &[Verdict]| results.outcomes.iter().filter(|each| verdicts.contains(&each.verdict)).count();
    let totals = [
        ("tests", results.outcomes.len().to_string()),
        ("failures", count(&[Verdict::Fail]).to_string()),
        ("errors", count(&[Verdict::Error, Verdict::Inconclusive]).to_string()),
        ("time", time(results.seconds())),
    ];
    let totals = totals.iter().map(|(name, value)| (*name, value.as_str()));
    let skipped = count(&[Verdict::Skipped]).to_string();

    let mut writer = Writer::new_with_indent(Vec::new(), ' ', 2);
    writer.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let suites = writer.create_element("testsuites").with_attribute(("name", "hccl-sched"));
    suites.with_attributes(totals.clone()).write_inner_content(|writer| {
        let suite = writer.create_element("testsuite").with_attributes([("name", &*subject), ("skipped", &skipped)]);
        let cases = |writer: &mut _| {
            properties(writer, &assumptions(&results.outcomes))?;
            results.outcomes.iter().try_for_each(|outcome| case(writer, &subject, outcome))
        };
        suite.with_attributes(totals).write_inner_content(cases).map(drop)
    })?;
    Ok(String::from_utf8(writer.into_inner())? + "\n")
}

fn properties(writer: &mut Writer<Vec<u8>>, assumptions: &[&str]) -> io::Result<()> {
    let property = |writer: &mut Writer<_>, text| {
        let attributes = [("name", "assumption"), ("value", &printable(text))];
        writer.create_element("property").with_attributes(attributes).write_empty().map(drop)
    };
    if assumptions.is_empty() {
        return Ok(());
    }
    let list = writer.create_element("properties");
    list.write_inner_content(|writer| assumptions.iter().try_for_each(|text| property(writer, text))).map(drop)
}

fn case(writer: &mut Writer<Vec<u8>>, subject: &str, outcome: &Outcome) -> io::Result<()> {
    let (name, time) = (printable(&outcome.configuration.to_string()), time(outcome.seconds));
    let report = printable(&strip_str(&human::outcome(outcome)).to_string());
    let (digest, verdict) = (printable(&human::digest(outcome)), outcome.verdict.to_string());
    let (message, kind) = (("message", digest.as_str()), ("type", verdict.as_str()));
    let case = writer.create_element("testcase");
    let case = case.with_attributes([("classname", subject), ("name", &name), ("time", &time)]);
    case.write_inner_content(|writer| {
        // An inconclusive check must not look green, so it is an error and not a skipped test.
        let element = match outcome.verdict {
            Verdict::Pass => writer.create_element("system-out"),
            Verdict::Fail => writer.create_element("failure").with_attributes([message, kind]),
            Verdict::Error | Verdict::Inconclusive => writer.create_element("error").with_attributes([message, kind]),
            Verdict::Skipped => writer.create_element("skipped").with_attribute(message),
        };
        element.write_text_content(BytesText::new(&report)).map(drop)
    })
    .map(drop)
}

fn time(seconds: Seconds) -> String {
    format!("{:.3}", seconds.compile + seconds.check)
}
