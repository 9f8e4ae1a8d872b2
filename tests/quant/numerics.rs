//! Known values at the places where the arithmetic is easy to get wrong.

use hccl_sched_core::quant::OutputType::{Bf16, Float16};
use hccl_sched_core::quant::WeightLayout;
use hccl_sched_core::quant::numerics::*;

#[test]
fn packing_a_scale_truncates() {
    assert_eq!(pack_scale(0.1), 0x4000_3DCC_C000);
    assert_eq!(unpack_scale(0x4000_3DCC_C000), 1638.0 / 16384.0);
    assert_eq!(unpack_scale(0xFFFF_FFFF_3F80_1FFF), 1.0);
}

#[test]
fn the_bias_wraps() {
    assert_eq!(accumulate([1, -128], [1, -128], i32::MAX), i32::MIN + 16384);
}

#[test]
fn rounding_is_to_even_and_overflows_to_infinity() {
    assert_eq!(widen(Float16, dequantise(Float16, 2049, 1.0, None)), 2048.0);
    assert_eq!(widen(Float16, dequantise(Float16, 2051, 1.0, None)), 2052.0);
    assert_eq!(dequantise(Float16, 65520, 1.0, None), 0x7C00);
    assert_eq!(dequantise(Float16, 3, 2f32.powi(-24), Some(0.5)), 2);
}

#[test]
fn the_two_sums_differ() {
    let [big, one] = [2048.0, 1.0].map(|value| narrow(Float16, value));
    assert_eq!(add(Float16, add(Float16, big, one), one), big);
    assert_eq!(widen(Float16, float32_sum(Float16, [big, one, one])), 2050.0);
    assert_eq!(float32_sum(Float16, [0x8000]), 0, "the float32 sum starts from +0");
}

#[test]
fn quantising_rounds_twice_even_for_bf16() {
    let q = |y, s| quantise(Bf16, narrow(Bf16, y), narrow(Bf16, s));
    // 132 / 1.9844 = 66.5197 becomes 66.5 in float16, and so 66 rather than 67.
    assert_eq!(q(132.0, 127.0 / 64.0), 66);
    assert_eq!((q(1.0, 0.0), q(-1.0, 0.0), q(0.0, 0.0)), (127, -128, 0));
}

#[test]
fn nans_have_the_same_bits_on_every_processor() {
    assert_eq!(add(Float16, 0x7C00, 0xFC00), 0xFE00);
    assert_eq!(add(Float16, 0x7E01, 0xFE02), 0x7E01);
    assert_eq!(add(Bf16, 0x3F80, 0x7F81), 0x7FC0);
}

#[test]
fn the_vendors_sample_gives_8() {
    let partial = dequantise(Float16, accumulate([1; 64], [1; 64], 1), f32::from_bits(1), Some(f32::from_bits(1)));
    let q = quantise(Float16, add(Float16, partial, 1), 1);
    assert_eq!(restore(Float16, requantise(Float16, 8 * i32::from(q), 1, 1), 1), 8);
}

#[test]
fn nz_pads_and_cuts_into_strips() {
    let layout = WeightLayout::new(510, 270, false, true);
    assert_eq!((layout.bytes(), layout.nz_shape()), (147_456, [9, 32, 16, 32]));
    assert_eq!(layout.offset(3, 70), (2 * 512 + 3) * 32 + 6);
    assert_eq!(WeightLayout::new(510, 270, true, true).offset(70, 3), (2 * 272 + 3) * 32 + 6);
}
