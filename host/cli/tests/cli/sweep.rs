//! `check` on a matrix.

use expect_test::expect_file;
use serde_json::{Value, json};

use crate::Folder;

fn rows(report: &Value) -> Value {
    let row =
        |each: &Value| json!([each["verdict"], each["configuration"]["platform"], each["configuration"]["ranks"]]);
    report["configurations"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn the_smallest_failure_leads() {
    let folder = Folder::new();
    let options = "check sum.cpp --ranks 4,2 -D CAPACITY=256 -D ROUNDS=3,1";
    expect_file!["snapshots/sweep.txt"].assert_eq(&folder.run(options).exits(1).stable());
    let report = folder.run(&format!("{options} --format json --timeline page.json")).exits(1).json();
    assert_eq!(rows(&report), json!([["fail", "950", 2], ["fail", "950", 4], ["pass", "950", 2], ["pass", "950", 4]]));
    assert_eq!(report["findings"], report["configurations"][0]["findings"]);
    assert!(
        String::from_utf8(folder.read("page.json")).unwrap().contains("2 ranks, 2 blocks, -DCAPACITY=256, -DROUNDS=3")
    );
}

#[test]
fn a_size_that_one_platform_lacks_is_skipped_and_one_that_all_lack_is_refused() {
    let folder = Folder::new();
    let report = folder.run("check sum.cpp --platform a2,950 --ranks 1 --format json").exits(0).json();
    assert_eq!(rows(&report), json!([["pass", "a2", 1], ["skipped", "950", 1]]));
    folder.run("check sum.cpp --platform a2,950 --ranks 2,999").refuses("999 ranks");
}

#[test]
fn a_configuration_that_does_not_compile_is_no_pass() {
    let report = Folder::new().run("check sum.cpp -D ROUNDS=2,undeclared_name --format json").exits(2).json();
    assert_eq!(rows(&report), json!([["error", "950", 2], ["pass", "950", 2]]));
    assert!(report["configurations"][0]["reasons"].to_string().contains("undeclared_name"));
}

#[test]
fn a_list_of_one_value_keeps_the_single_shape() {
    let report = Folder::new().run("check sum.cpp --ranks 2,2 --format json").exits(0).json();
    assert!(report.get("configurations").is_none());
}
