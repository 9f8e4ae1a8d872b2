//! `quant-matmul-all-reduce` and `plan`, as a user runs them.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Map, Value, json};
use tempfile::TempDir;

/// FLOAT16 bits.
const ONE: u16 = 0x3C00;
const F2048: u16 = 0x6800;
const ROWS: usize = 40;

fn save(path: &Path, tensors: &[(&str, &str, &[usize], Vec<u8>)]) {
    let (mut header, mut data) = (Map::new(), Vec::new());
    for (name, dtype, shape, bytes) in tensors {
        let offsets = [data.len(), data.len() + bytes.len()];
        header.insert(name.to_string(), json!({"dtype": dtype, "shape": shape, "data_offsets": offsets}));
        data.extend(bytes);
    }
    let header = serde_json::to_vec(&header).unwrap();
    fs::write(path, [&(header.len() as u64).to_le_bytes()[..], &header, &data].concat()).unwrap();
}

/// Four ranks whose partial results are 2048, 1, 1 and 1: how they are added shows in the sum.
fn folder(comm_scale: Option<u16>) -> TempDir {
    let folder = tempfile::Builder::new().prefix("two words").tempdir().unwrap();
    for (rank, scale) in [2048f32, 1.0, 1.0, 1.0].into_iter().enumerate() {
        let mut tensors = vec![
            ("x1", "I8", &[ROWS, 1][..], vec![1; ROWS]),
            ("x2", "I8", &[1, 1], vec![1]),
            ("dequant_scale", "I64", &[1], u64::from(scale.to_bits()).to_le_bytes().into()),
        ];
        for name in ["comm_quant_scale1", "comm_quant_scale2"] {
            tensors.extend(comm_scale.map(|bits| (name, "F16", &[1][..], bits.to_le_bytes().into())));
        }
        save(&folder.path().join(format!("rank{rank}.safetensors")), &tensors);
    }
    folder
}

fn command(words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hccl-sched"));
    command.args(words.split_whitespace()).env_remove("HCCL_DETERMINISTIC").env_remove("HCCL_BUFFSIZE");
    command
}

fn operator(folder: &TempDir, options: &str) -> Command {
    let mut command = command(&format!("quant-matmul-all-reduce {options}"));
    command.arg(folder.path()).current_dir(folder.path());
    command
}

#[track_caller]
fn says(command: &mut Command, status: i32, part: &str) {
    let output = command.output().unwrap();
    let text = String::from_utf8(if status == 2 { output.stderr } else { output.stdout }).unwrap();
    assert!(output.status.code() == Some(status) && text.contains(part), "{}: {text}", output.status);
}

fn written(folder: &TempDir) -> Vec<u16> {
    let bytes = fs::read(folder.path().join("out")).unwrap();
    bytes[bytes.len() - 2 * ROWS..].as_chunks().0.iter().copied().map(u16::from_le_bytes).collect()
}

#[test]
fn each_sum_is_offered() {
    let folder = folder(None);
    says(&mut operator(&folder, "--output out"), 0, "wrote out: FLOAT16 [40, 1]");
    assert_eq!(written(&folder), [F2048; ROWS]);
    says(&mut operator(&folder, "--output out --sum f32 --plan 13x3,1"), 0, "14 tiles");
    assert_eq!(written(&folder), [F2048 + 2; ROWS]);

    let mut seeded = operator(&folder, "--output out --platform a2 --seed 1");
    says(&mut seeded, 0, "case 1");
    assert!([F2048, F2048 + 2].iter().all(|sum| written(&folder).contains(sum)));
    says(seeded.env("HCCL_DETERMINISTIC", "True"), 0, "case 1");
    assert_eq!(written(&folder), [F2048; ROWS]);
    says(seeded.env("HCCL_DETERMINISTIC", "maybe"), 2, "HCCL_DETERMINISTIC is \"maybe\"");
}

#[test]
fn case_3_reports_its_loss() {
    let report = "\
saturated by commQuantScale1: 40 of 160 partial results (25.000%)
saturated by commQuantScale2: 40 of 40 sums (100.000%)
error against the unquantised sum: rms 1.924e3 (93.81% of its rms), worst 1.924e3 at row 0, column 0";
    says(&mut operator(&folder(Some(ONE)), "--output out"), 0, report);
}

#[test]
fn a_comparison_sets_the_exit_status() {
    let folder = folder(None);
    let mut device = [F2048; ROWS];
    let mut compare = |row_7: u16, options: &str, status, part: &str| {
        device[7] = row_7;
        save(&folder.path().join("device"), &[("y", "F16", &[ROWS, 1], device.map(u16::to_le_bytes).concat())]);
        says(&mut operator(&folder, &format!("--compare device {options}")), status, part);
    };
    compare(F2048, "", 0, "all 40 elements are bit-identical");
    compare(F2048 + 2, "", 1, "[7, 0]: expected 2048.0, got 2052.0 (2 ulps)");
    compare(F2048 + 2, "--ulps 1", 1, "1 of 40 elements differ");
    compare(F2048 + 2, "--ulps 2", 0, "1 of 40 elements differ");
    save(&folder.path().join("device"), &[("output", "BF16", &[1], vec![0; 2])]);
    says(&mut operator(&folder, "--compare device"), 2, "device: tensor `output` is BF16 [1], but");
}

#[test]
fn bad_input_leaves_an_existing_output_alone() {
    let folder = folder(None);
    fs::write(folder.path().join("out"), "precious").unwrap();
    says(&mut operator(&folder, "--output rank1.safetensors"), 2, "it is one of the inputs");
    says(&mut operator(&folder, "--output out --plan 2x3"), 2, "the plan covers 6 rows, but m is 40");
    fs::remove_file(folder.path().join("rank2.safetensors")).unwrap();
    says(&mut operator(&folder, "--output out"), 2, "rank2.safetensors: missing");
    assert_eq!(fs::read(folder.path().join("out")).unwrap(), b"precious");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 4);
}

#[test]
fn the_manual_shows_the_plan_that_is_printed() {
    let words = "plan --m 4096 --k 3072 --n 8192 --ranks 8 --platform a2";
    let text = String::from_utf8(command(words).output().unwrap().stdout).unwrap();
    assert!(text.contains(" 803 µs") && text.contains(" 1071 µs"), "{text}");
    let manual = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/plan.md")).unwrap();
    assert!(manual.contains(&format!("$ hccl-sched {words}\n{text}")), "{text}");
}

#[test]
fn int8_does_not_pay_when_the_matmul_is_the_bottleneck() {
    let output = command("plan --m 8192 --k 8192 --n 8192 --ranks 8 --platform a2 --case 3 --format json").output();
    let plan: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    assert_eq!((&plan["tasks"], &plan["int8_communication"]["pays"]), (&json!(32), &json!(false)));
}

#[test]
fn impossible_sizes_get_no_plan() {
    says(&mut command("plan --m 8 --k 65536 --n 8"), 2, "at most 65535 columns (k)");
    says(&mut command("plan --m 8 --k 8 --n 8 --ranks 16 --platform a2"), 2, "1, 2, 4 or 8 ranks on A2");
    says(&mut command("plan --m 8 --k 8 --n 8 --platform a3"), 2, "A3 does not have this operator");
}
