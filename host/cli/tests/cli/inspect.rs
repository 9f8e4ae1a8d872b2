//! `inspect`, on dumps that the model writes.

use expect_test::expect_file;
use serde_json::{Value, json};

use crate::Folder;

/// Checks `sum.cpp` on 4 ranks, and returns what `inspect` makes of the dumps.
fn post_mortem(folder: &Folder, options: &str) -> Value {
    folder.run(&format!("check sum.cpp --ranks 4 {options} --dump dumps"));
    folder.run("inspect dumps --format json").exits(0).json()["groups"][0].take()
}

fn counts(area: &Value) -> Value {
    area["tasks"].as_array().unwrap().iter().map(|task| json!([task["committed"], task["finished"]])).collect()
}

#[test]
fn it_names_the_rank_and_handle_that_everyone_waits_for() {
    for platform in ["a2", "a3", "950"] {
        let group = post_mortem(&Folder::new(), &format!("--platform {platform} -DLAST_RANK_STALLS"));
        let found = ["culprits", "waiting", "handle", "rule"].map(|name| &group[name]);
        assert_eq!(json!(found), json!([[3], [0, 1, 2], 1, "too-few-commits"]), "{platform}");
        assert_eq!(counts(&group["areas"][0]), json!([[2, 2], [1, 0]]), "{platform}");
        assert_eq!(counts(&group["areas"][1]), json!([[2, 2], [0, 0]]), "{platform}");
    }
}

#[test]
fn it_names_the_rule_that_fits() {
    for platform in ["a2", "950"] {
        for (fault, rule, culprits) in [
            ("LAST_RANK_SENDS_LESS", "rank-mismatch", json!([3])),
            ("NO_FINALIZE", "missing-finalize", json!([0, 1, 2, 3])),
            ("NO_BARRIER", "early-finalize", json!([])),
        ] {
            let group = post_mortem(&Folder::new(), &format!("--platform {platform} -D{fault}"));
            assert_eq!((&group["rule"], &group["culprits"]), (&json!(rule), &culprits), "{platform}: {group:#}");
        }
    }
}

#[test]
fn it_sees_through_the_slots_of_earlier_launches() {
    for options in ["--platform a2", "--platform a3", "--platform a2 -DROUNDS=1"] {
        let group = post_mortem(&Folder::new(), &format!("{options} -DLAUNCHES=3 -DLAST_RANK_STALLS"));
        assert_eq!(
            (&group["rule"], &group["culprits"]),
            (&json!("too-few-commits"), &json!([3])),
            "{options}: {group:#}"
        );
    }
}

#[test]
fn it_finds_faults_of_alltoallv_and_of_queues() {
    for (kernel, options, rule) in [
        ("queue/alltoallv.cpp", "--platform a3 --ranks 4 -DCOUNTS_TRANSPOSED", "alltoallv-count-mismatch"),
        ("queue/alltoallv.cpp", "--platform 950 --ranks 4 -DCOUNTS_TRANSPOSED", "alltoallv-count-mismatch"),
        ("memory/batch_write.cpp", "--platform a3 -DNO_QUEUE_BARRIER", "queue-incomplete"),
    ] {
        let (folder, root) = (Folder::new(), env!("CARGO_MANIFEST_DIR"));
        folder.run(&format!("check '{root}/../../tests/acceptance/{kernel}' {options} --dump dumps")).exits(1);
        assert_eq!(folder.run("inspect dumps --format json").exits(0).json()["groups"][0]["rule"], rule, "{options}");
    }
}

#[test]
fn it_follows_a_ccu_ring_that_has_wrapped() {
    let group = post_mortem(&Folder::new(), "-DROUNDS=100 -DLAST_RANK_STALLS");
    assert_eq!(counts(&group["areas"][0]), json!([[100, 100], [1, 0]]));
    assert_eq!(counts(&group["areas"][1]), json!([[100, 100], [0, 0]]));
}

#[test]
fn hex_text_reads_like_binary_and_damage_is_refused() {
    for (platform, snapshot) in
        [("a2", expect_file!["snapshots/inspect_aicpu.txt"]), ("950", expect_file!["snapshots/inspect_ccu.txt"])]
    {
        let folder = Folder::new();
        post_mortem(&folder, &format!("--platform {platform} -DLAST_RANK_STALLS"));
        let report = folder.run("inspect dumps").exits(0).stdout;
        snapshot.assert_eq(&report);

        for rank in 0..4 {
            let bytes = folder.read(&format!("dumps/rank{rank}-group0.bin"));
            let lines: Vec<_> = bytes.chunks(32).map(hex::encode_upper).collect();
            folder.write(&format!("text/npu {rank}.txt"), format!("\u{feff}{}\r\n", lines.join("\r\n")));
        }
        assert_eq!(folder.run("inspect text").exits(0).stdout, report);
        assert!(
            folder.run("inspect dumps/rank1-group0.bin --ranks 4").exits(0).stdout.contains("no dump of ranks 0, 2-3")
        );

        let bytes = folder.read("dumps/rank0-group0.bin");
        for length in [100, bytes.len() / 2, bytes.len() - 1] {
            folder.write("cut.bin", &bytes[..length]);
            folder.run("inspect cut.bin").refuses(&format!("is cut short: it has {length} bytes"));
        }
        folder.run("inspect dumps dumps/rank0-group0.bin").refuses("are both rank 0");
    }
}

#[test]
fn it_decodes_a_tiling() {
    let folder = Folder::new();
    folder.run(r#"check sum.cpp '-DSAVE_TILING="tiling.bin"'"#).exits(0);
    expect_file!["snapshots/inspect_tiling.txt"].assert_eq(&folder.run("inspect tiling.bin").exits(0).stdout);
    folder.write("cut.bin", &folder.read("tiling.bin")[..300]);
    folder.run("inspect cut.bin").refuses("like a tiling, but is cut short: it has 300 bytes, not 576");
}

#[test]
fn foreign_files_are_refused() {
    let folder = Folder::new();
    folder.write("empty", "");
    folder.write("zeros", [0; 576]);
    folder.write("picture.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR");
    for (name, cause) in [
        ("absent", "cannot read absent"),
        ("empty", "empty: the file is empty"),
        ("zeros", "zeros: every byte is zero"),
        ("picture.png", "picture.png: this does not start like a message area"),
        ("sum.cpp", "sum.cpp: not a hex dump: line 1"),
    ] {
        folder.run(&format!("inspect {name}")).refuses(cause);
    }
}
