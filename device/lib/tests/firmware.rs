//! What the firmware image does, on the host.

use hccl_sched_device::*;
use hccl_sched_firmware::{
    Board, RANKS, ROOM_WORDS, all_to_all_v_write,
    case3::{self, HOST_OUTPUT, Inputs, K, M, N},
    task_limit, validation,
};
use hccl_sched_operator::{
    Call, Executor, Operand, Platform, RunOptions, Settings,
    quant::{Arguments, DType, Group, TensorDesc},
};

#[test]
fn two_ranks_write_into_each_others_windows() {
    assert_eq!(&all_to_all_v_write(&mut vec![0; ROOM_WORDS])[1], b"0 to 11 to 1");
}

#[test]
fn the_64th_task_is_refused() {
    assert_eq!(task_limit(&mut vec![0; ROOM_WORDS]), 63);
}

#[test]
fn validation_blames_the_finalize() {
    assert_eq!(validation(&mut vec![0; ROOM_WORDS]), 5);
}

#[test]
fn an_all_reduce_folds_both_ranks() {
    let mut config = hccl_sched_core::tiling::TilingConfig::new(Platform::A2, b"pair", 2, b"");
    let (mut init, mut cc, mut room) = ([0; 64], [0; 512], vec![0; ROOM_WORDS]);
    config.write_init(&mut init).and_then(|()| config.write_cc(&mut init, &mut cc, 64)).unwrap();
    let mut board = Board::new(&mut room, HcclSchedTarget::default(), &[&init[..], &cc].concat());
    let outputs = [(0, [1, 9, 0xFF]), (1, [4, 2, 3])].map(|(rank, input)| {
        let (send, recv) = (board.allocate(3), board.allocate(3));
        board.bytes(send, 3).copy_from_slice(&input);
        let kind = HCCL_SCHED_ALL_REDUCE;
        board.run(
            rank,
            HcclSchedCall { kind, commit: true, send, recv, count: 3, reduce: 2, repeat: 1, ..Default::default() },
        );
        recv
    });
    board.entry = hccl_sched_client_call_ccu;
    let wait = HcclSchedCall { kind: HCCL_SCHED_WAIT, ..Default::default() };
    assert_eq!(board.call(0, wait), (HcclSchedStatus::BrokenRule, -1), "the CCU client takes no call for AICPU");
    assert!(board.serve());
    outputs.into_iter().for_each(|output| assert_eq!(board.bytes(output, 3), [4, 9, 3]));
}

fn bytes_of(inputs: &Inputs, operand: Operand) -> Vec<u8> {
    match operand {
        Operand::X1 => inputs.x1.map(i8::cast_unsigned).to_vec(),
        Operand::X2 => inputs.x2.map(i8::cast_unsigned).to_vec(),
        Operand::Bias => inputs.bias.map(i32::to_le_bytes).concat(),
        Operand::DequantScale => inputs.scale.map(f32::to_le_bytes).concat(),
        Operand::PertokenScale => inputs.pertoken.map(f32::to_le_bytes).concat(),
        Operand::CommQuantScale1 => inputs.scale1.map(u16::to_le_bytes).concat(),
        Operand::CommQuantScale2 => inputs.scale2.map(u16::to_le_bytes).concat(),
        _ => Vec::new(),
    }
}

#[test]
fn case_3_has_the_bits_of_the_hosts_operator() {
    let [m, k, n] = [M, K, N].map(|size| size as i64);
    let (x1, x2, output, rows, columns) = ([m, k], [k, n], [m, n], [m], [n]);
    let mut arguments = Arguments::new(Group::Ranks(RANKS as u32));
    arguments.x1 = Some(TensorDesc::new(DType::Int8, &x1));
    arguments.x2 = Some(TensorDesc::new(DType::Int8, &x2));
    arguments.bias = Some(TensorDesc::new(DType::Int32, &columns));
    arguments.dequant_scale = Some(TensorDesc::new(DType::Float, &columns));
    arguments.pertoken_scale = Some(TensorDesc::new(DType::Float, &rows));
    arguments.comm_quant_scale1 = Some(TensorDesc::new(DType::Float16, &columns));
    arguments.comm_quant_scale2 = arguments.comm_quant_scale1;
    arguments.output = Some(TensorDesc::new(DType::Float16, &output));
    let executor = Executor::new(&arguments, &Settings::new(Platform::A2)).unwrap();

    let inputs = [0, 1].map(|rank| Operand::ALL.map(|operand| bytes_of(&Inputs::of(rank), operand)));
    let mut outputs = [[[0; 2]; M * N]; RANKS];
    let calls = inputs.iter().zip(&mut outputs).map(|(inputs, output)| {
        Call::new(&executor, |operand| &inputs[operand as usize][..], output.as_flattened_mut())
    });
    hccl_sched_operator::run(calls.collect(), &RunOptions::default()).unwrap();

    let host = outputs.map(|output| output.map(u16::from_le_bytes));
    assert_eq!(case3::run(&mut vec![0; ROOM_WORDS]), host);
    assert_eq!(host, [HOST_OUTPUT; RANKS], "{:#06x?}", host[0]);
}
