//! `flags`, `prefix`, `doctor` and `--backend cann`, as a user runs them. The model's library stands in for CANN.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use hccl_sched_operator::to_nz;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use tempfile::TempDir;

const PROGRAM: &str = r#"
#include "../op_host/op_api/aclnn_quant_matmul_all_reduce_v3.h"
int main() { return aclInit(nullptr) + (printf("on %s", aclrtGetSocName()) < 0) + aclFinalize(); }
"#;

/// A folder with what `cargo build` leaves in `build`, and a prefix that was made from it and then moved.
struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        // On Cargo's file system, for the hard links: a copy that is open for writing while another test forks cannot
        // be executed.
        let folder = tempfile::Builder::new().prefix("two words").tempdir_in(env!("CARGO_TARGET_TMPDIR"));
        let machine = Self(folder.unwrap());
        let build = machine.path("build");
        fs::create_dir(&build).unwrap();
        fs::hard_link(env!("CARGO_BIN_EXE_hccl-sched"), build.join("hccl-sched")).unwrap();
        let library = "libhccl_sched_cann.so";
        fs::hard_link(env::current_exe().unwrap().with_file_name(library), build.join(library)).unwrap();
        // An empty archive: these tests only copy the device library, and the CMake example links the real one.
        fs::write(build.join("libhccl_sched_device.a"), "!<arch>\n").unwrap();
        says(&mut machine.shell("build/hccl-sched prefix first && mv first prefix"), 0, "installed");
        machine
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(&self.0).env_clear().env("PATH", env::var_os("PATH").unwrap());
        command.env("XDG_DATA_HOME", self.path("data")).env("ASCEND_HOME_PATH", self.path("prefix/cann"));
        command
    }

    fn tool(&self, arguments: &str) -> Command {
        self.shell(&format!("prefix/bin/hccl-sched {arguments}"))
    }

    fn operator(&self, options: &str) -> Command {
        self.tool(&format!("quant-matmul-all-reduce . {options}"))
    }

    /// Puts a library in place of the model's `name`, with `source` in front of the model's functions.
    fn interpose(&self, name: &str, source: &str) {
        fs::write(self.path("over.c"), source).unwrap();
        let library = format!("prefix/cann/lib64/{name}");
        let link = "-Wl,--no-as-needed \"$PWD/prefix/lib/libhccl_sched_cann.so\" -ldl";
        says(&mut self.shell(&format!("rm {library} && cc -shared -fPIC over.c -o {library} {link}")), 0, "");
    }
}

#[track_caller]
fn says(command: &mut Command, status: i32, part: &str) {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.code() == Some(status) && text.contains(part), "{}: {text}", output.status);
}

/// Four ranks of case 1, each with its weights in another layout. With `nz`, two of them are `FRACTAL_NZ`.
fn write_inputs(folder: &Path, nz: bool) {
    let (m, k, n) = (6usize, 20usize, 40usize);
    let mut rng = fastrand::Rng::with_seed(1);
    let mut bytes = |count| (0..count).map(|_| rng.u8(..)).collect::<Vec<u8>>();
    for rank in 0..4 {
        let (name, rows, columns) = if rank % 2 == 0 { ("x2", k, n) } else { ("x2_transposed", n, k) };
        let (mut shape, mut weights) = (vec![rows, columns], bytes(k * n));
        if nz && rank >= 2 {
            weights = to_nz(rows as u64, columns as u64, &weights).unwrap();
            shape = vec![columns.div_ceil(32), rows.div_ceil(16), 16, 32];
        }
        let (x1, scale) = (bytes(m * k), u64::from(0.01f32.to_bits()).to_le_bytes().repeat(n));
        let tensors = [
            ("x1", TensorView::new(Dtype::I8, vec![2, m / 2, k], &x1).unwrap()),
            (name, TensorView::new(Dtype::I8, shape, &weights).unwrap()),
            ("dequant_scale", TensorView::new(Dtype::I64, vec![n], &scale).unwrap()),
        ];
        let file = safetensors::serialize(tensors, None).unwrap();
        fs::write(folder.join(format!("rank{rank}.safetensors")), file).unwrap();
    }
}

#[test]
fn flags_build_a_program_that_finds_the_library_by_itself() {
    let machine = Machine::new();
    fs::write(machine.path("main.cpp"), PROGRAM).unwrap();
    for tool in ["build/hccl-sched", "prefix/bin/hccl-sched"] {
        let build = format!("eval c++ -Wall -Wextra -Werror $({tool} flags --cflags) main.cpp $({tool} flags --libs)");
        says(&mut machine.shell(&format!("{build} && HCCL_SCHED_PLATFORM=a2 ./a.out")), 0, "on Ascend910B3");
    }
    says(&mut machine.tool("flags"), 2, "--cflags");
}

#[test]
fn a_binary_with_no_libraries_and_no_cargo_says_so() {
    let machine = Machine::new();
    says(machine.shell("rm build/lib*; build/hccl-sched flags --libs").env("CARGO", "absent"), 2, "cannot run cargo");
}

#[test]
fn a_prefix_can_be_renewed_but_never_covers_another_cann() {
    let machine = Machine::new();
    says(&mut machine.tool("prefix prefix"), 0, "installed");
    says(&mut machine.tool("doctor"), 0, "64 x Ascend950 (simulated");
    fs::create_dir_all(machine.path("Ascend/cann/lib64")).unwrap();
    says(&mut machine.tool("prefix Ascend"), 2, "Ascend/cann exists and is not the model's");
    says(&mut machine.tool("prefix build/hccl-sched"), 2, "cannot make the folder");
}

#[test]
fn doctor_runs_every_case_and_names_what_is_missing() {
    let machine = Machine::new();
    says(machine.tool("doctor --run").env("HCCL_SCHED_PLATFORM", "a2"), 0, "case 3, FLOAT16: all 115200 elements");
    says(machine.tool("doctor").env("CXX", "absent++"), 1, "absent++");
    says(machine.tool("doctor").env("ASCEND_HOME_PATH", "build"), 1, "build is not a CANN installation");
    says(&mut machine.tool("doctor --timeout 1"), 2, "--run");
    says(&mut machine.shell("rm prefix/cann/lib64/libopapi*"), 0, "");
    says(&mut machine.tool("doctor"), 1, "missing: aclnnQuantMatmulAllReduceV3GetWorkspaceSize");
    says(&mut machine.tool("doctor --run"), 2, "libopapi_transformer.so does not exist");
}

#[test]
fn the_backend_gives_the_models_bits_in_every_layout() {
    let machine = Machine::new();
    write_inputs(machine.0.path(), true);
    let mut on_devices = machine.operator("--backend cann --devices 7,0,3,4 --compare-model -o devices");
    says(on_devices.env("HCCL_SCHED_PLATFORM", "a2"), 0, "against the model: all 240 elements are bit-identical");
    says(&mut machine.operator("--platform a2 -o model"), 0, "wrote");
    assert_eq!(fs::read(machine.path("devices")).unwrap(), fs::read(machine.path("model")).unwrap());
}

#[test]
fn differences_from_the_model_or_between_ranks_fail() {
    let machine = Machine::new();
    write_inputs(machine.0.path(), false);
    says(&mut machine.operator("--backend cann --compare-model --sum f32"), 1, "elements differ");
    says(&mut machine.operator("--backend cann --compare-model --sum f32 --ulps 2000"), 0, "elements differ");
    let flip_a_bit_of_device_1 = r#"
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stddef.h>
        int aclrtGetDevice(int *);
        int aclrtMemcpy(char *to, size_t room, void *from, size_t count, int kind) {
            int device, code = ((__typeof__(&aclrtMemcpy))dlsym(RTLD_NEXT, "aclrtMemcpy"))(to, room, from, count, kind);
            if (kind == 2 && aclrtGetDevice(&device) == 0 && device == 1) *to ^= 1;
            return code;
        }"#;
    machine.interpose("libacl_rt.so", flip_a_bit_of_device_1);
    says(&mut machine.operator("--backend cann -o out"), 1, "rank 1 against rank 0: 1 of 240 elements differ");
    says(&mut machine.tool("doctor --run --devices 1"), 1, "1 of 115200 elements differ");
}

#[test]
fn the_backend_never_falls_back_to_the_model() {
    let machine = Machine::new();
    write_inputs(machine.0.path(), false);
    let run = |options: &str| machine.operator(&format!("-o out {options}"));
    says(run("--backend cann").env("ASCEND_HOME_PATH", "nowhere"), 2, "nowhere is not a CANN installation");
    says(run("--backend cann").env("ASCEND_RT_VISIBLE_DEVICES", "0,1"), 2, "rank 2 needs device 2");
    says(&mut run("--backend cann --devices 0,1"), 2, "--devices lists 2, but there are 4 ranks");
    says(&mut run("--backend cann --sum f32"), 2, "steer the model only");
    says(&mut run("--compare-model"), 2, "need --backend cann");
    machine.interpose("libopapi_transformer.so", "int aclnnQuantMatmulAllReduceV3(void) { return 561000; }");
    says(&mut run("--backend cann"), 2, "aclnnQuantMatmulAllReduceV3 failed with 561000");
    assert!(!machine.path("out").exists());
}
