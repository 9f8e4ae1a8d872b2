//! The shim, loading the model's CANN-compatible library as it would load CANN.
#![allow(unsafe_code)]

mod model;

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;
use std::time::Duration;

use hccl_sched_shim::experimental::{Entry, Kernel};
use hccl_sched_shim::{
    Cann, DataType, Error, Installation, Operator, QuantMatmulAllReduce, Rank, Tensor, WeightLayout,
};
use model::Model;

/// Never reached: a test that waited this long would count as hung.
const LONG: Duration = Duration::from_secs(3600);
const PACKED_ONE: [u8; 8] = 0x3F80_0000u64.to_le_bytes();
/// The float16 values (1 + 2) x [1 + 3, 2 + 4]: what two ranks make of [`inputs`].
const SUM: [u8; 4] = [0x00, 0x4A, 0x80, 0x4C];

/// x1, x2, the scale and the output.
fn inputs<'a>(rank: &'a Rank<'_>) -> Result<[Tensor<'a>; 4], Error> {
    Ok([
        rank.tensor(DataType::I8, &[1, 2], &[rank.id() as u8 + 1; 2])?,
        match rank.id() {
            0 => rank.weights([2, 2], WeightLayout::RowMajor, &[1, 2, 3, 4])?,
            _ => rank.weights([2, 2], WeightLayout::Transposed, &[1, 3, 2, 4])?,
        },
        rank.tensor(DataType::U64, &[1], &PACKED_ONE)?,
        rank.output(DataType::F16, &[1, 2])?,
    ])
}

fn built_in(rank: &Rank<'_>) -> Result<Vec<u8>, Error> {
    let [x1, x2, scale, output] = inputs(rank)?;
    QuantMatmulAllReduce::new(&x1, &x2, &scale).launch(rank, &output)?;
    output.read()
}

fn custom(rank: &Rank<'_>, operator: &Operator) -> Result<Vec<u8>, Error> {
    let [x1, x2, scale, output] = inputs(rank)?;
    let (bias, shape) = (None::<&Tensor<'_>>, rank.int_array(&[2, 2])?);
    let arguments =
        (&x1, &x2, bias, &scale, &shape, 0.5f32, -1i8, rank.group(), 0.25f64, true, 7i32, u64::MAX, &output);
    // SAFETY: these are the parameters in package.c.
    unsafe { rank.launch(operator, arguments) }?;
    output.read()
}

fn direct(rank: &Rank<'_>) -> Result<Vec<u8>, Error> {
    let entry = if rank.id() == 0 { Entry::Name(c"copy") } else { Entry::TilingKey(1000) };
    let kernel = Kernel::load(rank, "Cargo.toml", entry)?;
    assert_eq!(kernel.sync_address()?, 0x5000);
    // SAFETY: direct.c reads one number of the tiling.
    assert_eq!(unsafe { kernel.hccl_context(&mut 700u32) }?, 700 + rank.id() as u64);
    let (from, to) = (rank.buffer(4)?, rank.buffer(4)?);
    from.write(&SUM)?;
    // SAFETY: the kernel copies a byte for each block between its two arguments.
    unsafe { kernel.launch(4, &[from.address(), to.address()]) }?;
    to.read()
}

/// Fails each call on each rank in turn, and returns the functions that the errors name.
fn fail_each_step(model: &Model, host: impl Fn(&Rank<'_>) -> Result<Vec<u8>, Error> + Sync) -> BTreeSet<String> {
    let (cann, devices) = (model.load(), [5u32, 2]);
    let mut functions = BTreeSet::new();
    for (failing, device) in devices.into_iter().enumerate() {
        for step in 0.. {
            model.inject(None, device.cast_signed(), step);
            let outcome = cann.run(&devices, LONG, &host);
            let past_the_last_step = model.call("hcclSchedCancelFailure") == 1;
            model.assert_released(&format!("step {step} of rank {failing}: {outcome:?}"));
            if past_the_last_step {
                assert_eq!(outcome.unwrap(), [SUM; 2]);
                break;
            }
            let cause = match outcome.unwrap_err() {
                Error::OnRank { rank, cause, .. } if rank == failing => *cause,
                other => other,
            };
            let Error::Call { function, detail, .. } = cause else { panic!("step {step} of rank {failing}: {cause}") };
            assert!(detail.contains("injected"), "step {step} of rank {failing}: {detail}");
            functions.insert(function);
        }
    }
    functions
}

fn common_steps_and(own: &str) -> BTreeSet<String> {
    let common = "aclrtSetDevice HcclCommInitAll aclrtCreateContext aclrtSetCurrentContext aclrtCreateStream \
        HcclGetCommName aclrtMalloc aclrtMemcpy aclrtSynchronizeStreamWithTimeout aclrtFree aclrtDestroyStream \
        HcclCommDestroy aclrtDestroyContext aclrtResetDevice";
    common.split_whitespace().chain(own.split_whitespace()).map(String::from).collect()
}

#[test]
fn the_quantised_operator_survives_a_failure_at_every_step() {
    let own =
        "aclCreateTensor aclDestroyTensor aclnnQuantMatmulAllReduceV3GetWorkspaceSize aclnnQuantMatmulAllReduceV3";
    assert_eq!(fail_each_step(&Model::new(), built_in), common_steps_and(own));
}

#[test]
fn an_operator_package_survives_a_failure_at_every_step() {
    let model = Model::new();
    let cann = model.load();
    let operator = cann.operator(model.home.path().join("package"), "aclnnMyProduct").unwrap();
    let own = "aclCreateTensor aclDestroyTensor aclCreateIntArray aclDestroyIntArray aclnnMyProductGetWorkspaceSize \
        aclnnMyProduct";
    assert_eq!(fail_each_step(&model, |rank| custom(rank, &operator)), common_steps_and(own));
}

#[test]
fn a_direct_launch_survives_a_failure_at_every_step() {
    let own = "aclrtBinaryLoadFromFile aclrtBinaryGetFunction aclrtBinaryGetFunctionByEntry aclrtGetHardwareSyncAddr \
        HcclAllocComResourceByTiling aclrtLaunchKernelWithHostArgs aclrtBinaryUnLoad";
    assert_eq!(fail_each_step(&Model::new(), direct), common_steps_and(own));
}

#[test]
fn a_rank_that_stalls_on_the_host_is_named_and_cannot_launch_alone() {
    let model = Model::new();
    let cann = model.load();
    let given_up = Barrier::new(2);
    let errors = cann.run(&[0, 1], Duration::from_millis(10), |rank| {
        let early = (rank.id() == 0).then(|| built_in(rank));
        given_up.wait();
        Ok(early.unwrap_or_else(|| built_in(rank)).unwrap_err())
    });
    let errors = errors.unwrap();
    assert_eq!(errors[0].to_string(), "ranks [1] did not arrive within 10ms");
    assert!(matches!(errors[1], Error::RankLeft(0) | Error::RanksLate { .. }), "{}", errors[1]);
    model.assert_released("a stall");
}

#[test]
fn a_launch_that_never_ends_times_out_and_ends_the_stream() {
    let model = Model::new();
    let cann = model.load();
    let (ready, done) = (Barrier::new(2), Barrier::new(2));
    let outcome = cann.run(&[0, 1], Duration::from_millis(10), |rank| {
        ready.wait();
        // Rank 1 comes to the meeting and launches nothing. On a busy host, it may take the two some tries to meet.
        let attempt = || if rank.id() == 0 { built_in(rank).map(drop) } else { rank.barrier() };
        let outcome = std::iter::repeat_with(attempt).find(|tried| !matches!(tried, Err(Error::RanksLate { .. })));
        done.wait();
        if rank.id() == 0 {
            assert_eq!(attempt().unwrap_err().to_string(), "an earlier launch failed and ended the stream");
        }
        outcome.unwrap()
    });
    let error = outcome.unwrap_err();
    assert_eq!(error.code(), Some(507046), "{error}");
    assert!(error.to_string().contains("rank 1 (device 1): not launched"), "{error}");
    model.assert_released("a time-out");
}

#[test]
fn a_rank_that_returns_or_panics_frees_the_others() {
    let model = Model::new();
    let cann = model.load();
    let outcome = cann.run(&[0, 1], LONG, |rank| if rank.id() == 0 { built_in(rank) } else { Ok(Vec::new()) });
    assert_eq!(outcome.unwrap_err().to_string(), "rank 0 (device 0): rank 1 ended without reaching this point");
    model.assert_released("a return");

    let host = |rank: &Rank<'_>| {
        let _held = inputs(rank)?;
        assert!(rank.id() == 0, "planted");
        built_in(rank)
    };
    let panic = catch_unwind(AssertUnwindSafe(|| cann.run(&[0, 1], LONG, host))).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&"planted"));
    model.assert_released("a panic");
}

#[test]
fn the_leak_check_sees_a_forgotten_buffer() {
    let model = Model::new();
    let cann = model.load();
    cann.run(&[0], LONG, |rank| rank.buffer(1).map(std::mem::forget)).unwrap();
    assert_ne!(model.call("hcclSchedCheckReleased"), 0);
}

#[test]
fn bad_arguments_are_refused_before_they_reach_cann() {
    let model = Model::new();
    let cann = model.load();
    let refusal = |devices: &[u32], host: fn(&Rank<'_>) -> Result<(), Error>| {
        cann.run(devices, LONG, host).unwrap_err().to_string()
    };
    assert!(refusal(&[], |_| Ok(())).contains("at least one device"));
    assert!(refusal(&[1, 1], |_| Ok(())).contains("device 1 is given to two ranks"));
    assert!(refusal(&[0, 99], |_| Ok(())).contains("rank 1 needs device 99"));
    assert!(refusal(&[0], |rank| rank.tensor(DataType::F16, &[3], &[0; 3]).map(drop)).contains("where 6 are needed"));
    assert!(refusal(&[0], |rank| rank.output(DataType::I8, &[usize::MAX, 2]).map(drop)).contains("too large"));
    assert!(refusal(&[0], |rank| rank.weights([2, 2], WeightLayout::Nz, &[0; 4]).map(drop)).contains("where 512"));
    assert!(refusal(&[0], |rank| Kernel::load(rank, "no.o", Entry::TilingKey(0)).map(drop)).contains("open no.o"));
    model.assert_released("refusals");
}

#[test]
fn the_runtime_is_finalised_by_its_last_user() {
    let model = Model::new();
    let cann = model.load();
    let installation = Installation::at(model.home.path()).unwrap();
    drop(Cann::load(&installation).unwrap());
    assert_eq!(cann.run(&[0, 1], LONG, built_in).unwrap(), [SUM; 2]);
    model.inject(Some(c"aclFinalize"), -1, 0);
    drop(cann);
    assert_eq!(model.call("hcclSchedCancelFailure"), 0, "aclFinalize was not called");
    model.inject(Some(c"aclInit"), -1, 0);
    assert!(Cann::load(&installation).unwrap_err().to_string().starts_with("aclInit failed"));
}

#[test]
fn what_an_installation_lacks_is_named() {
    let model = Model::new();
    let cann = model.load();
    let complete = Installation::at(model.home.path()).unwrap();
    assert!(complete.is_model());
    assert!(complete.survey().iter().flat_map(|part| &part.symbols).all(|symbol| symbol.library.is_ok()));
    let error = cann.operator(model.home.path().join("package"), "aclnnOther").unwrap_err().to_string();
    assert!(
        error.contains("aclnnOtherGetWorkspaceSize") && error.contains("libcust_opapi.so does not define"),
        "{error}"
    );

    let home = tempfile::tempdir().unwrap();
    assert!(matches!(Installation::at(home.path()), Err(Error::NoLibraries(_))));
    let lib64 = home.path().join("lib64");
    fs::create_dir(&lib64).unwrap();
    symlink(model::library_path(), lib64.join("libascendcl.so")).unwrap();
    fs::write(lib64.join("libhccl.so"), "not a library").unwrap();
    let error = Cann::load(&Installation::at(home.path()).unwrap()).unwrap_err().to_string();
    for words in ["cannot find HcclCommInitAll", "libhcomm.so does not exist", "libhccl.so does not load"] {
        assert!(error.contains(words), "{error}");
    }
}
