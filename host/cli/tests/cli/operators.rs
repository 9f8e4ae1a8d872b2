//! `--operator` and `new DIR`: the layouts of folders, and what is said of bad ones.

use std::fs;
use std::path::Path;

use crate::{Folder, Run};

const TILING: &str = "pair_swap/op_host/pair_swap_tiling.cpp";
const KERNEL: &str = "pair_swap/op_kernel/pair_swap.cpp";
const CHECK: &str = "check pair_swap.cpp --operator pair_swap --platform a3";

impl Folder {
    /// Copies a file or a folder of the project's.
    fn take(&self, from: &Path, name: &str, convert: fn(String) -> String) {
        let Ok(entries) = fs::read_dir(from) else {
            return self.write(name, convert(fs::read_to_string(from).unwrap()));
        };
        for entry in entries.map(Result::unwrap) {
            self.take(&entry.path(), &format!("{name}/{}", entry.file_name().display()), convert);
        }
    }

    fn with_example() -> Self {
        let (folder, examples) = (Self::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../../device/examples"));
        ["pair_swap", "pair_swap.cpp"].iter().for_each(|name| folder.take(&examples.join(name), name, |text| text));
        folder
    }

    /// Runs the example's check while `file` has `new` in place of `old`. Also gives the place of that edit.
    fn check_with(&self, file: &str, old: &str, new: &str) -> (Run, String) {
        let text = String::from_utf8(self.read(file)).unwrap();
        let line = text[..text.find(old).unwrap()].matches('\n').count() + 1;
        self.write(file, text.replacen(old, new, 1));
        let run = self.run(CHECK);
        self.write(file, text);
        (run, format!("{file}:{line}"))
    }

    #[track_caller]
    fn refuses_edit(&self, file: &str, old: &str, new: &str, cause: &str) {
        let (run, place) = self.check_with(file, old, new);
        assert!(run.stderr.contains(&place) && !run.stderr.contains(".ii:"), "expected {place}: {run:#?}");
        run.refuses(cause);
    }
}

#[test]
fn a_repository_needs_no_flags_whatever_its_line_ends_and_path() {
    let folder = Folder::new();
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/repository");
    folder.take(&repository, "my ops", |text| format!("\u{feff}{}", text.replace('\n', "\r\n")));
    let check = |options| folder.run(&format!("check 'my ops/check.cpp' --operator 'my ops/fill/' {options}"));
    check("--platform a3,950 -DLAST_SCALE=2").exits(0);
    let unbuilt = check("--platform a3 -DLAST_SCALE=9").exits(1).stdout;
    assert!(unbuilt.contains("error[empty-launch]") && unbuilt.contains("SCALE = 9"), "{unbuilt}");
    check("--platform a2 -DLAST_SCALE=2").refuses("has configurations for ascend910_93 and ascend950");
}

#[test]
fn new_writes_a_host_function_for_a_folder() {
    let folder = Folder::with_example();
    let advice = folder.run("new pair_swap").exits(0).stdout;
    expect_test::expect_file!["snapshots/new_operator.txt"]
        .assert_eq(&String::from_utf8(folder.read("pair_swap_check.cpp")).unwrap());
    let report = folder.run(advice.rsplit_once("hccl-sched ").unwrap().1).exits(0).stdout;
    assert!(report.contains("A3, 2 ranks; "), "the tiling chooses the blocks: {report}");
    assert!(report.contains("Ran 6 launches") && report.contains("saw 12 flags"), "{report}");
    folder.run("new pair_swap --type Swap -o other.cpp").refuses("the types are PairSwap");
}

#[test]
fn a_folder_without_an_operator_is_refused() {
    let folder = Folder::with_example();
    folder.run("check pair_swap.cpp --operator absent").refuses("absent");
    folder.run("check pair_swap.cpp --operator pair_swap/op_host").refuses("it has no op_host/");
    folder.run("check pair_swap.cpp").refuses("give it with --operator");
    let definition = "pair_swap/op_host/pair_swap_def.cpp";
    folder.check_with(definition, "OP_ADD", "// OP_ADD").0.refuses("no file in pair_swap/op_host has an OP_ADD");
    folder.check_with(TILING, "IMPL_OP", "// IMPL_OP").0.refuses("registers a tiling function for PairSwap");
    folder.check_with(KERNEL, "void pair_swap", "void swap").0.refuses("must be called `pair_swap`");
}

#[test]
fn a_call_that_the_definition_lacks_is_refused_at_its_line() {
    let folder = Folder::with_example();
    for (old, new, cause) in [
        (r#""PairSwap""#, r#""Swap""#, "no --operator defines `Swap`; the types are PairSwap"),
        (r#"{"y", y}"#, r#"{"z", y}"#, "has no tensor `z`; it has x and y"),
        (r#", {"y", y}"#, "", "needs the tensor `y`"),
        (r#""group""#, r#""team""#, "has no attribute `team`; it has group"),
        (r#""all""#, "1", "is a string, not an integer"),
        (r#"{"y", y}"#, r#"{"y", rank.Tensor("y", DT_INT8, {1})}"#, "must be DT_INT32 or DT_FLOAT"),
    ] {
        folder.refuses_edit("pair_swap.cpp", old, new, cause);
    }
}

#[test]
fn a_tiling_function_that_crashes_or_loops_is_shown() {
    let folder = Folder::with_example();
    for (statement, cause) in [
        ("context->GetOptionalInputDesc(5)->GetDataType();", "accesses the invalid address"),
        ("for (volatile int spin = 1; spin;) {}", "is still running after 5 s"),
        ("void Absent(); Absent();", "calls `optiling::Absent()`, which neither its repository nor hccl-sched gives"),
    ] {
        folder.refuses_edit(TILING, "// A core for each row.", statement, cause);
    }
}

#[test]
fn what_a_build_misses_is_listed_once_as_ours_or_the_users() {
    let folder = Folder::with_example();
    let headers = "#include \"mine.h\"\n#include \"graph/absent.h\"\n#include \"mine.h\"\n#include \"log/log.h\"";
    let names = "Mine(); Mine(); context->GetAbsent(); context->GetAbsent();";
    for (old, new, users, ours) in [
        ("#include \"log/log.h\"", headers, "`mine.h` is yours", "`graph/absent.h` is the vendor's"),
        ("// A core for each row.", names, "`Mine` is declared neither", "`GetAbsent` is the vendor's"),
    ] {
        let message = folder.check_with(TILING, old, new).0.exits(2).stderr;
        assert_eq!([users, ours].map(|entry| message.matches(entry).count()), [1, 1], "{message}");
    }
}

#[test]
fn a_body_that_the_preprocessor_leaves_out_is_an_empty_launch() {
    let folder = Folder::with_example();
    let kernel = String::from_utf8(folder.read(KERNEL)).unwrap();
    let guarded = kernel.replace("    TPipe pipe;", "#if TILING_KEY_VAR == 7\n    TPipe pipe;");
    folder.write(KERNEL, guarded.replace("hccl.Finalize();", "hccl.Finalize();\n#endif"));
    let report = folder.run(CHECK).exits(1).stdout;
    assert!(report.contains("error[empty-launch]") && report.contains("no code that uses `x`"), "{report}");

    // Operators that share a header test each other's types.
    folder.write(KERNEL, kernel + "#if ORIG_DTYPE_RESIDUAL == DT_FLOAT16\n#endif\n");
    assert!(folder.run(CHECK).exits(1).stdout.contains("an #if tests ORIG_DTYPE_RESIDUAL"));
    folder.write("other/op_host/other_def.cpp", r#"void Define(OpDef& op) { op.Input("residual"); }"#);
    folder.run(CHECK).exits(0);
}

#[test]
fn tiling_objects_that_share_a_buffer_each_bring_their_own_fields() {
    let folder = Folder::with_example();
    let tiling = String::from_utf8(folder.read(TILING)).unwrap();
    let class = "BEGIN_TILING_DATA_DEF(Bytes) TILING_DATA_FIELD_DEF(uint8_t, low) TILING_DATA_FIELD_DEF(uint8_t, high)
        END_TILING_DATA_DEF namespace optiling {";
    folder.write(TILING, tiling.replacen("namespace optiling {", class, 1));
    let shared = r#"uint8_t place[8] = {0, 0, 3};
        { Bytes one(place), other; other.SetDataPtr(place); one.set_low(1); other.set_high(2); }
        OP_LOGE("", "the bytes are %d %d %d", place[0], place[1], place[2]); return ge::GRAPH_FAILED;"#;
    let report = folder.check_with(TILING, "// A core for each row.", shared).0.exits(1).stdout;
    assert!(report.contains("the bytes are 1 2 3"), "{report}");
}

#[test]
fn a_ready_tiling_serves_where_the_tiling_code_does_not_build() {
    let folder = Folder::with_example();
    folder.write(TILING, String::from_utf8(folder.read(TILING)).unwrap() + "#include \"unpublished.h\"\n");
    folder.run(CHECK).refuses("unpublished.h");
    let ready = r#"struct { Mc2InitTiling init; Mc2CcTiling cc; uint32_t columns = COLUMNS; } tiling;
        AscendC::Mc2CcTilingConfig config("all", 8, "AlltoAll=level0:fullmesh;level1:pairwise");
        config.GetTiling(tiling.init), config.GetTiling(tiling.cc);
        rank.Run("PairSwap", {{"x", x}, {"y", y}}, {{"group", "all"}}, {&tiling, sizeof tiling, 0, 4, 16 << 20}); //"#;
    folder.check_with("pair_swap.cpp", "rank.Run", ready).0.exits(0);
}
