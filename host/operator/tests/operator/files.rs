//! Folders that are wrong in one way each, and the comparison of outputs.

use std::fs;
use std::path::Path;

use hccl_sched_operator::quant::{DType, OutputType};
use hccl_sched_operator::{Comparison, Job, Output, RunOptions};
use safetensors::Dtype;

use crate::inputs::{Case, Rng, Tensor, Tensors, output, save};

fn case() -> Case {
    Case::plain(3, 4, [5, 8, 6])
}

fn zeroes<const N: usize>(dtype: Dtype, shape: &[usize]) -> Tensor {
    Tensor::filled(dtype, shape, || [0; N])
}

#[track_caller]
fn refused(edit: impl FnOnce(&mut Tensors), damage: impl FnOnce(&Path), parts: &[&str]) {
    let (folder, mut inputs) = (tempfile::tempdir().unwrap(), case().inputs());
    edit(&mut inputs[3]);
    save(folder.path(), &inputs, &[]);
    damage(&folder.path().join("rank3.safetensors"));
    let message = Job::read(folder.path(), &case().settings(), None).unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

#[track_caller]
fn tensors_refused(edit: impl FnOnce(&mut Tensors), part: &str) {
    refused(edit, |_| {}, &["rank3.safetensors: ", part]);
}

#[track_caller]
fn bytes_refused(damage: impl FnOnce(&mut Vec<u8>), part: &str) {
    let rewrite = |path: &Path| {
        let mut bytes = fs::read(path).unwrap();
        damage(&mut bytes);
        fs::write(path, bytes).unwrap();
    };
    refused(|_| {}, rewrite, &["rank3.safetensors: ", part]);
}

#[test]
fn missing_and_misnamed_files() {
    refused(|_| {}, |path| fs::remove_file(path).unwrap(), &["rank3.safetensors: missing; found 3 of 4"]);
    let rename = |name| move |path: &Path| fs::rename(path, path.with_file_name(name)).unwrap();
    refused(|_| {}, rename("Rank_03.safetensors"), &["Rank_03.safetensors: ", "named rank3.safetensors"]);
    refused(|_| {}, rename("rank8.safetensors"), &["16 ranks", "1, 2, 4 or 8 ranks on A2"]);

    let folder = tempfile::tempdir().unwrap();
    save(folder.path(), &case().inputs(), &[]);
    let stating = |ranks| Job::read(folder.path(), &case().settings(), Some(ranks)).unwrap_err().to_string();
    assert!(stating(8).contains("rank4.safetensors: missing") && stating(2).contains("rank2.safetensors: is beyond"));
}

#[test]
fn damaged_files() {
    bytes_refused(|bytes| bytes.truncate(bytes.len() - 5), "truncated: tensor `x2` lacks its last 5 bytes");
    bytes_refused(|bytes| bytes.truncate(20), "truncated: the header");
    bytes_refused(Vec::clear, "truncated: 0 bytes");
    bytes_refused(|bytes| bytes.push(0), "1 bytes follow the last tensor");
    bytes_refused(|bytes| bytes[8] = b'[', "not a valid safetensors header");
    bytes_refused(|bytes| bytes[..8].copy_from_slice(b"PK\x03\x04\0\0\x08\x08"), "not a safetensors file");
}

#[test]
fn wrong_and_misspelt_tensors() {
    let put = |name, tensor| move |tensors: &mut Tensors| drop(tensors.insert(name, tensor));
    tensors_refused(|tensors| drop(tensors.remove("x2")), "tensor `x2` is missing");
    tensors_refused(put("x1", zeroes::<1>(Dtype::U8, &[5, 8])), "`x1` is U8 [5, 8], but x1 must be INT8");
    tensors_refused(put("bias", zeroes::<8>(Dtype::I64, &[6])), "`bias` is I64 [6], but bias must be INT32");
    tensors_refused(put("x2", zeroes::<1>(Dtype::I8, &[6, 8])), "Name an (n, k) weight `x2_transposed`");
    tensors_refused(put("x2_transposed", zeroes::<1>(Dtype::I8, &[6, 8])), "has both");
    tensors_refused(put("x2", zeroes::<1>(Dtype::I8, &[2, 1, 16, 32])), "k = 8, n = 6 is [1, 1, 16, 32]");
    tensors_refused(
        |tensors| {
            let scale = tensors.remove("dequant_scale").unwrap();
            tensors.insert("dequantScale", scale);
        },
        "unknown tensor `dequantScale`; did you mean `dequant_scale`?",
    );
}

#[test]
fn ranks_that_disagree() {
    let other = |case: Case| move |tensors: &mut Tensors| *tensors = case.inputs().remove(3);
    tensors_refused(other(Case { m: 11, ..case() }), "disagree on the rows: tensor `x1` is I8 [11, 8] here");
    tensors_refused(other(Case { n: 7, ..case() }), "disagree on n: tensor `x2` is I8 [8, 7] here");
    tensors_refused(other(Case { ty: OutputType::Bf16, ..case() }), "disagree on the output's type");
    tensors_refused(other(Case { case: 1, ..case() }), "disagree on the case: tensor `comm_quant_scale1` is absent");
    tensors_refused(|tensors| tensors.get_mut("comm_quant_scale2").unwrap().bytes[0] ^= 1, "`comm_quant_scale2`");
}

#[test]
fn ranks_may_differ_in_k_and_a_scale_may_be_a_plain_number() {
    let case = Case::plain(2, 2, [5, 8, 6]);
    let mut inputs = case.inputs();
    inputs[0].insert("dequant_scale", Tensor::filled(Dtype::F32, &[1], || 0.01f32.to_le_bytes()));
    let expected = output(&inputs, &case.settings());

    inputs[0].get_mut("dequant_scale").unwrap().shape.clear();
    let x1 = inputs[1].get_mut("x1").unwrap();
    (x1.shape, x1.bytes) = (vec![5, 9], x1.bytes.chunks(8).flat_map(|row| [row, &[0]].concat()).collect());
    let x2 = inputs[1].get_mut("x2").unwrap();
    (x2.shape, x2.bytes) = (vec![9, 6], [&x2.bytes[..], &[99; 6]].concat());
    assert_eq!(output(&inputs, &case.settings()), expected);
}

#[test]
fn no_damage_to_a_header_panics() {
    let (folder, case) = (tempfile::tempdir().unwrap(), Case { ranks: 1, ..case() });
    save(folder.path(), &case.inputs(), &[]);
    let path = folder.path().join("rank0.safetensors");
    let (whole, mut rng, mut refusals) = (fs::read(&path).unwrap(), Rng(3), 0);
    let header = 8 + usize::from(u16::from_le_bytes([whole[0], whole[1]]));
    for _ in 0..600 {
        let mut bytes = whole.clone();
        bytes[rng.below(header)] = rng.pick(b"0123456789-,[]\"IFU \xFF");
        fs::write(&path, bytes).unwrap();
        match Job::read(folder.path(), &case.settings(), None) {
            Ok(job) => assert_eq!(job.run(&RunOptions::default()).unwrap().0.shape(), [5, 6]),
            Err(error) => refusals += usize::from(error.to_string().contains("rank0.safetensors: ")),
        }
    }
    assert!(refusals > 500);
}

#[test]
fn a_comparison_gives_ulps_and_positions() {
    let tensor = |bits: [u16; 6]| Output::new(DType::Float16, &[2, 1, 3], bits.map(u16::to_le_bytes).as_flattened());
    let expected = tensor([0x3C00, 0x3C00, 0x0000, 0x0002, 0x3C00, 0x7BFF]).unwrap();
    let actual = tensor([0x3C00, 0x3C01, 0x8000, 0x8001, 0x3C00, 0x7C00]).unwrap();
    assert_eq!(
        Comparison::new(&expected, &actual).unwrap().to_string(),
        "\
4 of 6 elements differ (66.667%); worst: not finite
  sign of zero: 1
  1 ulp: 1
  3-4 ulps: 1
  not finite: 1
rows with a difference (2): 0-1
columns with a difference (3): 0-2
largest differences:
  [1, 0, 2]: expected 65504.0, got inf (not finite)
  [1, 0, 0]: expected 1.1920929e-7, got -5.9604645e-8 (3 ulps)
  [0, 0, 1]: expected 1.0, got 1.0009766 (1 ulp)
  [0, 0, 2]: expected 0.0, got -0.0 (0 ulps)
"
    );
    assert!(Comparison::new(&expected, &Output::new(DType::Bf16, &[2, 1, 3], &[0; 12]).unwrap()).is_err());
}
