//! Each rule, broken alone: its number, its status and the argument that it names.

use hccl_sched_core::Platform::{self, A2, A3, Ascend950};
use hccl_sched_core::quant::DType::{self, Bf16, Float, Float16, Int8, Int32, Int64, Uint64};
use hccl_sched_core::quant::{Arguments, Group, TensorDesc, validate};

type Args = Arguments<'static>;

fn tensor(dtype: DType, shape: &[i64]) -> Option<TensorDesc<'static>> {
    Some(TensorDesc::new(dtype, shape.to_vec().leak()))
}

fn plain(m: i64, k: i64, n: i64) -> Args {
    let mut args = Arguments::new(Group::Ranks(8));
    (args.x1, args.x2) = (tensor(Int8, &[m, k]), tensor(Int8, &[k, n]));
    (args.dequant_scale, args.output) = (tensor(Uint64, &[1]), tensor(Float16, &[m, n]));
    args
}

fn full() -> Args {
    let mut args = plain(6, 5, 7);
    (args.x1, args.bias) = (tensor(Int8, &[2, 3, 5]), tensor(Int32, &[7]));
    (args.x3, args.output) = (tensor(Float16, &[2, 3, 7]), tensor(Float16, &[2, 3, 7]));
    (args.dequant_scale, args.pertoken_scale) = (tensor(Float, &[1, 7]), tensor(Float, &[6]));
    (args.comm_quant_scale1, args.comm_quant_scale2) = (tensor(Float16, &[7]), tensor(Float16, &[7]));
    args
}

#[track_caller]
fn refused(platform: Platform, change: impl Fn(&mut Args), rule: u8, status: i32, argument: &str) {
    let mut args = full();
    change(&mut args);
    let error = validate(platform, &args).unwrap_err();
    assert_eq!((error.rule, error.status() as i32, error.argument), (rule, status, argument));
}

#[test]
fn valid_arguments_give_the_problem() {
    let problem = validate(A2, &full()).unwrap();
    assert_eq!((problem.m(), problem.k(), problem.n(), problem.ranks(), problem.case()), (6, 5, 7, 8, 3));
    assert_eq!(validate(Ascend950, &plain(i32::MAX.into(), 65535, 65535)).unwrap().case(), 1);
}

#[test]
fn pointers_types_and_shapes() {
    for p in [A2, Ascend950] {
        refused(p, |a| a.x1 = None, 1, 161001, "x1");
        refused(p, |a| a.x2 = None, 1, 161001, "x2");
        refused(p, |a| a.dequant_scale = None, 1, 161001, "dequantScale");
        refused(p, |a| a.output = None, 1, 161001, "output");
        refused(p, |a| a.x1 = tensor(Int32, &[2, 3, 5]), 2, 161002, "x1");
        refused(p, |a| a.x2 = tensor(DType::Other, &[5, 7]), 2, 161002, "x2");
        refused(p, |a| a.dequant_scale = tensor(Float16, &[7]), 2, 161002, "dequantScale");
        refused(p, |a| a.output = tensor(Float, &[2, 3, 7]), 2, 161002, "output");
        refused(p, |a| a.bias = tensor(Float, &[7]), 3, 161002, "bias");
        refused(p, |a| a.x3 = tensor(Bf16, &[2, 3, 7]), 3, 161002, "x3");
        refused(p, |a| a.dequant_scale = tensor(Bf16, &[7]), 4, 161002, "dequantScale");
        refused(p, |a| a.pertoken_scale = tensor(Float16, &[6]), 5, 161002, "pertokenScale");
        refused(p, |a| a.dequant_scale = tensor(Int64, &[7]), 5, 161002, "dequantScale");
        refused(p, |a| a.comm_quant_scale2 = tensor(Bf16, &[7]), 6, 161002, "commQuantScale2");
        refused(p, |a| a.reduce_op = None, 7, 161002, "reduceOp");
        refused(p, |a| a.reduce_op = Some(b"SUM"), 7, 161002, "reduceOp");
        refused(p, |a| a.stream_mode = 0, 7, 161002, "streamMode");
        refused(p, |a| a.x1 = tensor(Int8, &[5]), 8, 161002, "x1");
        refused(p, |a| a.x1 = tensor(Int8, &[-2, -3, 5]), 8, 161002, "x1");
        refused(p, |a| a.x2 = tensor(Int8, &[7, 5]), 9, 161002, "x2");
        refused(p, |a| a.output = tensor(Float16, &[6, 7]), 10, 161002, "output");
        refused(p, |a| a.bias = tensor(Int32, &[1, 7]), 11, 161002, "bias");
        refused(p, |a| a.x3 = tensor(Float16, &[6, 7]), 11, 161002, "x3");
        refused(p, |a| a.dequant_scale = tensor(Float, &[1, 1]), 11, 161002, "dequantScale");
        refused(p, |a| a.pertoken_scale = tensor(Float, &[2, 3]), 11, 161002, "pertokenScale");
        refused(p, |a| a.comm_quant_scale1 = None, 12, 161002, "commQuantScale1");
        refused(p, |a| a.comm_quant_scale2 = tensor(Float16, &[1, 7]), 12, 161002, "commQuantScale2");
        refused(p, |a| a.x2 = a.x2.map(|x2| x2.with_strides(&[8, 1])), 13, 161002, "x2");
        refused(p, |a| a.x1 = a.x1.map(|x1| x1.with_strides(&[30, 10, 2])), 13, 161002, "x1");
        refused(p, |a| a.group = Group::Null, 14, 161001, "group");
        refused(p, |a| a.has_workspace_size = false, 14, 161001, "workspaceSize");
        refused(p, |a| a.has_executor = false, 14, 161001, "executor");
    }
    refused(Ascend950, |a| a.x2 = a.x2.map(|x2| x2.with_nz(true)), 13, 161002, "x2");
}

#[test]
fn the_tiling_stage() {
    for p in [A2, Ascend950] {
        refused(p, |a| a.group = Group::Unknown, 15, 561002, "group");
        for ranks in [0, 3, 128] {
            refused(p, |a| a.group = Group::Ranks(ranks), 15, 561002, "group");
        }
        refused(p, |a| a.comm_turn = 1, 16, 561002, "commTurn");
        refused(p, |a| a.pertoken_scale = None, 17, 561002, "dequantScale");
        refused(p, |a| *a = plain(1 << 31, 1, 1), 18, 561002, "x1");
        refused(p, |a| *a = plain(i64::MAX, i64::MAX, 1), 18, 561002, "x1");
        refused(p, |a| *a = plain(1, 65536, 1), 18, 561002, "x1");
        refused(p, |a| *a = plain(1, 2, 65536), 18, 561002, "x2");
        refused(p, |a| *a = plain(0, 1, 1), 19, 561002, "x1");
        refused(p, |a| *a = plain(1, 0, 1), 19, 561002, "x1");
        refused(p, |a| *a = plain(1, 1, 0), 19, 561002, "x2");
    }
    refused(A2, |a| a.group = Group::Ranks(16), 15, 561002, "group");
    refused(A3, |_| {}, 15, 561002, "group");
}

#[test]
fn a_transposed_x2_may_be_wider() {
    let accepts = |platform, n| {
        let mut args = plain(1, 2, n);
        args.x2 = args.x2.map(|x2| x2.with_strides(&[1, 2]));
        validate(platform, &args).is_ok()
    };
    assert!(accepts(Ascend950, i32::MAX.into()) && !accepts(Ascend950, 1 << 31));
    assert!(accepts(A2, 1 << 31) && !accepts(A2, i64::MAX));
}

#[test]
fn the_first_broken_rule_decides() {
    refused(A2, |a| (a.group, a.stream_mode, a.comm_turn) = (Group::Null, 0, 1), 7, 161002, "streamMode");
    refused(
        A2,
        |a| (a.comm_quant_scale1, a.comm_quant_scale2) = (tensor(Bf16, &[7]), None),
        12,
        161002,
        "commQuantScale2",
    );
}
