//! The Chrome traces. `tests/reports/test_page.py` tries the page in a browser.

use serde_json::Value;

use crate::Folder;

struct Trace(Vec<Value>);

impl Trace {
    fn of(command: &str, code: i32) -> Self {
        let folder = Folder::new();
        folder.run(&format!("{command} --timeline trace.json")).exits(code);
        let trace: Value = serde_json::from_slice(&folder.read("trace.json")).unwrap();
        Self(trace["traceEvents"].as_array().unwrap().clone())
    }

    fn with<'a>(&'a self, key: &'a str, value: &'a str) -> impl Iterator<Item = &'a Value> {
        self.0.iter().filter(move |event| event[key] == value)
    }

    fn names<'a>(&'a self, kind: &'a str) -> Vec<&'a str> {
        self.with("name", kind).map(|event| event["args"]["name"].as_str().unwrap()).collect()
    }

    /// The kinds of the slices at both ends of each flow, found as a viewer finds them.
    fn arrows(&self) -> Vec<(&str, &str)> {
        let around = |point: &Value| {
            let at = point["ts"].as_f64().unwrap();
            let holds = |slice: &&Value| {
                let start = slice["ts"].as_f64().unwrap();
                slice["tid"] == point["tid"] && (start..start + slice["dur"].as_f64().unwrap()).contains(&at)
            };
            let [slice] = self.with("ph", "X").filter(holds).collect::<Vec<_>>()[..] else {
                panic!("{point} is loose")
            };
            slice["cat"].as_str().unwrap()
        };
        let flows = self.with("ph", "s").zip(self.with("ph", "f"));
        let forwards = |(from, to): &(&Value, &Value)| assert!(from["ts"].as_f64() <= to["ts"].as_f64(), "{from} {to}");
        flows.inspect(forwards).map(|(from, to)| (around(from), around(to))).collect()
    }
}

#[test]
fn arrows_lead_from_commit_to_round_to_wait() {
    let trace = Trace::of("check sum.cpp --blocks 8", 0);
    assert_eq!(trace.names("process_name"), ["rank 0", "rank 1"]);
    let count = |ends| trace.arrows().into_iter().filter(|&arrow| arrow == ends).count();
    assert_eq!(trace.with("cat", "round").count(), 8);
    assert_eq!(count(("commit", "round")), 8);
    assert!(count(("round", "wait")) >= 8);
}

#[test]
fn alike_ranks_and_cores_are_folded_and_the_hang_is_marked() {
    let trace = Trace::of("check sum.cpp --ranks 16 --blocks 8 -DLAST_RANK_STALLS", 1);
    assert_eq!(trace.names("process_name"), ["rank 15", "ranks 0-14"]);
    assert!(trace.names("thread_name").len() <= 8, "{:?}", trace.names("thread_name"));
    assert!(trace.with("cat", "wait").any(|slice| slice["name"].as_str().unwrap().ends_with("(never finishes)")));
}

#[test]
fn a_plans_trace_ends_at_its_predicted_time() {
    let plan = "plan --m 4096 --k 3072 --n 8192 --ranks 8 --platform a2 --plan 512,4x896";
    let predicted =
        Folder::new().run(&format!("{plan} --format json")).exits(0).json()["predicted_us"]["overlapped"].as_f64();
    let trace = Trace::of(plan, 0);
    let ends = trace.with("ph", "X").map(|slice| slice["ts"].as_f64().unwrap() + slice["dur"].as_f64().unwrap());
    assert!((ends.fold(0.0, f64::max) - predicted.unwrap()).abs() < 0.2);
    assert_eq!(trace.arrows().iter().filter(|&&arrow| arrow == ("compute", "round")).count(), 5);
}
