use half::{bf16, f16};
use hccl_sched_core::{DataType, ReduceOp, reduce};

fn fold<const N: usize>(data_type: DataType, op: ReduceOp, mut a: [u8; N], b: [u8; N]) -> [u8; N] {
    reduce::fold(data_type, data_type, op, &mut a, &b);
    a
}

fn widen(from: DataType, byte: u8) -> f32 {
    let mut wide = [0; 4];
    reduce::first(from, DataType::Fp32, &mut wide, &[byte]);
    f32::from_le_bytes(wide)
}

#[test]
fn integers_wrap_and_compare_with_their_sign() {
    assert_eq!(fold(DataType::Int8, ReduceOp::Sum, [127, 5], [1, 0xFF]), [128, 4]);
    assert_eq!(fold(DataType::Int16, ReduceOp::Max, (-1i16).to_le_bytes(), 256i16.to_le_bytes()), 256i16.to_le_bytes());
    assert_eq!(fold(DataType::Int32, ReduceOp::Min, 1i32.to_le_bytes(), (-2i32).to_le_bytes()), (-2i32).to_le_bytes());
}

#[test]
fn floats_round_to_their_own_type_with_ties_to_even() {
    let half = |value: f32| f16::from_f32(value).to_le_bytes();
    assert_eq!(fold(DataType::Fp16, ReduceOp::Sum, half(2048.0), half(1.0)), half(2048.0));
    assert_eq!(fold(DataType::Fp16, ReduceOp::Sum, half(2050.0), half(1.0)), half(2052.0));
    assert_eq!(fold(DataType::Fp16, ReduceOp::Min, half(-3.0), half(-2.0)), half(-3.0));
    let brain = |value: f32| bf16::from_f32(value).to_le_bytes();
    assert_eq!(fold(DataType::Bfp16, ReduceOp::Sum, brain(258.0), brain(1.0)), brain(260.0));
    assert!(
        f32::from_le_bytes(fold(DataType::Fp32, ReduceOp::Max, 1f32.to_le_bytes(), f32::NAN.to_le_bytes())).is_nan()
    );
}

#[test]
fn a_widening_sum_does_not_wrap() {
    let mut sum = [0; 2];
    reduce::first(DataType::Int8, DataType::Fp16, &mut sum, &[0x80]);
    reduce::fold(DataType::Int8, DataType::Fp16, ReduceOp::Sum, &mut sum, &[0x81]);
    assert_eq!(f16::from_le_bytes(sum).to_f32(), -255.0);
}

#[test]
fn hifloat8_has_the_values_of_the_en_dtypes_package() {
    let bits = |byte| Some(widen(DataType::Hif8, byte)).filter(|value| !value.is_nan()).map_or(0, f32::to_bits);
    let weighted: u64 = (0..=255).map(|byte| (u64::from(byte) + 1) * u64::from(bits(byte))).sum();
    assert_eq!(weighted, 87_733_145_960_448);
}

#[test]
fn eight_bit_floats_have_their_published_ranges() {
    for (format, finite, least, most) in [
        (DataType::Fp8E4M3, 126, 0.5f32.powi(9), 448.0),
        (DataType::Fp8E5M2, 123, 0.5f32.powi(16), 57344.0),
        (DataType::Hif8, 126, 0.5f32.powi(22), 32768.0),
    ] {
        let mut values: Vec<f32> = (1..128).map(|byte| widen(format, byte)).filter(|value| value.is_finite()).collect();
        values.sort_by(f32::total_cmp);
        values.dedup();
        assert_eq!((values.len(), values[0], values[values.len() - 1]), (finite, least, most), "{format}");
        assert_eq!(widen(format, 0xA5), -widen(format, 0x25));
    }
    assert_eq!(
        [0x08, 0x10, 0x18, 0x2C, 0x6F].map(|byte| widen(DataType::Hif8, byte)),
        [1.0, 2.0, 0.5, 12.0, f32::INFINITY]
    );
}
