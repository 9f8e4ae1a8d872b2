//! `check` on one configuration.

use expect_test::expect_file;
use serde_json::{Value, json};

use crate::{Folder, SUM, line_of};

#[test]
fn reports_read_as_recorded() {
    let folder = Folder::new();
    for (snapshot, options, code) in [
        (expect_file!["snapshots/pass.txt"], "", 0),
        (expect_file!["snapshots/hang.txt"], "--ranks 4 --blocks 4 -DNO_BARRIER", 1),
        (expect_file!["snapshots/warning.txt"], "--platform a2 -DSURPLUS_COMMIT", 0),
    ] {
        snapshot.assert_eq(&folder.run(&format!("check sum.cpp {options}")).exits(code).stable());
    }
}

#[test]
fn the_json_report_has_the_promised_fields() {
    let report = Folder::new().run("check sum.cpp -D NO_BARRIER --format json").exits(1).json();
    assert_eq!(report["verdict"], "fail");
    assert!(report["executions"].as_u64().unwrap() >= 1);
    assert!(report["seconds"]["compile"].is_f64() && report["seconds"]["check"].is_f64());
    let [finding] = &report["findings"].as_array().unwrap()[..] else { panic!("one cause, one finding: {report:#}") };
    let fields = ["rule", "severity", "rank", "core", "file", "line"].map(|name| &finding[name]);
    assert_eq!(json!(fields), json!(["early-finalize", "error", 0, "AIV0", "sum.cpp", line_of("hccl.Finalize")]));
    assert!(finding["message"].is_string());
}

#[test]
fn a_kernels_printing_stays_out_of_the_report() {
    let run = Folder::new().run(r#"check sum.cpp '-DSAY="hello, world"' --format json"#).exits(1);
    assert_eq!(run.json()["findings"][0]["rule"], "expectation-failed");
    assert!(run.stderr.contains("hello, world"));
}

#[test]
fn allow_and_deny_change_the_verdict() {
    let folder = Folder::new();
    let check =
        |options: &str| folder.run(&format!("check sum.cpp --platform A2 -DSURPLUS_COMMIT --format json {options}"));
    assert_eq!(check("").exits(0).json()["findings"][0]["severity"], "warning");
    assert_eq!(check("--deny warnings").exits(1).json()["findings"][0]["severity"], "error");
    check("--deny too-many-commits").exits(1);
    assert_eq!(check("--deny warnings --allow Too-Many-Commits").exits(0).json()["findings"], json!([]));
    check("--deny too-many-commits --allow too-many-commits").refuses("both allowed and denied");
    check("--allow too-many-comits").refuses("too-many-commits");
}

#[test]
fn an_assumption_stands_in_every_format_and_can_be_denied() {
    let (folder, kernel) = (Folder::new(), include_str!("kernels/assuming.cpp"));
    folder.write("a: b.cpp", kernel);
    let check = |options: &str| folder.run(&format!("check 'a: b.cpp' {options}"));
    let line = kernel.lines().position(|line| line.contains("*flag != 0")).unwrap() + 1;
    let (place, headline) = (format!("a: b.cpp:{line}"), format!("under an assumption at a: b.cpp:{line}"));

    let human = check("--format junit -o junit.xml --timeline page.html").exits(0).stdout;
    assert!(human.lines().any(|line| line.starts_with("pass: ") && line.contains(&headline)), "{human}");
    assert!(String::from_utf8(folder.read("page.html")).unwrap().contains(&headline));
    let property = format!(r#"<property name="assumption" value="{place}: "#);
    assert!(String::from_utf8(folder.read("junit.xml")).unwrap().contains(&property));
    let log = check("--format sarif").exits(0).json();
    let result = log["runs"][0]["results"].as_array().unwrap().last().unwrap();
    assert_eq!(result["ruleId"], "assumption");
    assert_eq!(result["locations"][0]["physicalLocation"]["region"]["startLine"], line);

    let sweep = check("--ranks 2,3 --format json -o sweep.json").exits(0).stdout;
    assert!(sweep.contains(&format!("pass: 2 configurations: 2 pass, {headline}")), "{sweep}");
    let sweep: Value = serde_json::from_slice(&folder.read("sweep.json")).unwrap();
    assert!(sweep["assumptions"][0].as_str().unwrap().starts_with(&place));

    for group in ["assumptions", "Warnings"] {
        let report = check(&format!("--deny {group} --format json")).exits(3).json();
        assert!(report["assumptions"][0].as_str().unwrap().starts_with(&place));
    }
    folder.run("check sum.cpp --deny assumptions --in-process").exits(0);
}

#[test]
fn a_spent_budget_is_inconclusive() {
    let folder = Folder::new();
    let run = folder.run("check sum.cpp --platform a2 --blocks 1 -DPOLL --max-executions 1 --format json").exits(3);
    assert_eq!(run.json()["verdict"], "inconclusive");
    folder.run("check sum.cpp --platform a2 --blocks 1 -DPOLL").exits(0);
}

#[test]
fn a_replay_fails_in_the_same_way() {
    let folder = Folder::new();
    let first =
        folder.run("check sum.cpp --ranks 3 -DNO_BARRIER --save-replay 'a hang.json' --format json").exits(1).json();
    let (_, command) = first["replay"]["command"].as_str().unwrap().split_once(" check ").unwrap();
    let again = folder.run(&format!("check {command} --format json")).exits(1).json();
    let essence =
        |report: &Value| ["rule", "message", "rank", "core", "line"].map(|name| report["findings"][0][name].clone());
    assert_eq!(essence(&again), essence(&first));
    assert_eq!(again["configuration"], first["configuration"]);

    folder.run("check sum.cpp --replay 'a hang.json' --ranks 2").refuses("was saved for 950, 3 ranks");
    folder.write("cut.json", &folder.read("a hang.json")[..60]);
    folder.run("check sum.cpp --replay cut.json").refuses("cut.json is not a replay file");
    // One good schedule is no proof.
    folder.write("sum.cpp", SUM.replace("#ifndef NO_BARRIER", "#if 1"));
    folder.run("check sum.cpp --replay 'a hang.json'").exits(3);
}

#[test]
fn no_damaged_replay_breaks_the_tool_or_passes() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(11));
    folder.run("check sum.cpp -DNO_BARRIER --save-replay good.json").exits(1);
    let good = folder.read("good.json");
    let schedule = good.windows(10).position(|key| key == b"\"schedule\"").unwrap();
    let digits: Vec<_> = (schedule..good.len()).filter(|&at| good[at].is_ascii_digit()).collect();
    for _ in 0..60 {
        let mut bytes = good.clone();
        match random.u8(..4) {
            0 => bytes[random.usize(schedule..good.len())] = random.u8(..),
            _ => {
                let at = *random.choice(&digits).unwrap();
                bytes.splice(at..=at, (random.u64(..) >> random.u8(..64)).to_string().bytes());
            }
        }
        folder.write("damaged.json", &bytes);
        let run = folder.run("check sum.cpp --replay damaged.json");
        assert!(matches!(run.code, Some(1..=3)), "{}: {run:#?}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn bad_input_is_refused_by_its_cause() {
    let folder = Folder::new();
    folder.write("broken.cpp", "int x = undeclared_name;\n");
    folder.write("no_host.cpp", "#include \"kernel_operator.h\"\n");
    for (options, cause) in [
        ("absent.cpp", "cannot read absent.cpp"),
        ("broken.cpp", "undeclared_name"),
        ("no_host.cpp", "HCCL_SCHED_HOST"),
        ("sum.cpp --platform 310p", "a2, a3, 950"),
        ("sum.cpp --ranks 0", "0 ranks"),
        ("sum.cpp --ranks 65", "65 ranks"),
        ("sum.cpp --ranks -1", "--ranks"),
        ("sum.cpp --blocks 1000", "1000 blocks"),
        ("sum.cpp --window-bytes 0", "0 bytes"),
        ("sum.cpp --time-budget nan", "positive number"),
        ("sum.cpp --memory-budget 4096", "with its unit"),
        ("sum.cpp --in-process --ranks 2,4", "one configuration"),
        ("sum.cpp -D 1N", "not a macro name"),
        ("sum.cpp --timeline picture.png", ".html"),
        ("sum.cpp --output ./sum.cpp", "both an input and an output"),
    ] {
        folder.run(&format!("check {options}")).refuses(cause);
    }
    folder.run_with(&[("CXX", "no-such-compiler")], "check sum.cpp").refuses("no-such-compiler");
    folder.run_with(&[("HCCL_BUFFSIZE", "lots")], "check sum.cpp").refuses("HCCL_BUFFSIZE");
}

#[test]
fn the_window_follows_hccl_buffsize() {
    let run = Folder::new().run_with(&[("HCCL_BUFFSIZE", "3")], "check sum.cpp --format json").exits(0);
    assert_eq!(run.json()["configuration"]["window_bytes"], 3 << 20);
}

#[test]
fn a_file_from_windows_gives_the_same_report() {
    let (folder, name) = (Folder::new(), "my kernels/求和 v2.cpp");
    folder.write(name, format!("\u{feff}{}", SUM.replacen("// Two", "// 两个任务 Two", 1).replace('\n', "\r\n")));
    let clean = folder.run("check sum.cpp -DNO_BARRIER").exits(1).stable();
    assert_eq!(folder.run(&format!("check '{name}' -DNO_BARRIER")).exits(1).stable().replace(name, "sum.cpp"), clean);
}

#[test]
fn colour_is_for_those_who_want_it() {
    let folder = Folder::new();
    let coloured = |environment, line| folder.run_with(environment, line).stdout.contains('\x1b');
    assert!(!coloured(&[], "check sum.cpp"));
    assert!(coloured(&[("CLICOLOR_FORCE", "1")], "check sum.cpp"));
    assert!(!coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")], "check sum.cpp"));
}

#[test]
fn a_report_goes_to_its_file_and_a_failed_write_keeps_the_verdict_in_sight() {
    let folder = Folder::new();
    assert!(folder.run("check sum.cpp --format junit -o report.xml").exits(0).stdout.starts_with("pass"));
    assert!(folder.read("report.xml").starts_with(b"<?xml"));
    let run = folder.run("check sum.cpp --timeline absent/page.html").exits(2);
    assert!(run.stdout.starts_with("pass") && run.stderr.contains("cannot write absent/page.html"), "{run:#?}");
}
