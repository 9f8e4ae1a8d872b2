//! The C header is generated. `UPDATE_HEADER=1 cargo test -p hccl-sched-device --test header` rewrites it.

use std::{fs, path::Path};

use cbindgen::{Builder, Config, DocumentationStyle, Language, RenameRule, Style};
use hccl_sched_core::{DataType, KernelType, Op, ReduceOp, Rule};

const INTRODUCTION: &str = "\
// The HCCL task queue for firmware and launch stubs. Generated from the crate hccl-sched-device: do not edit.
//
// The caller owns all memory. Pointers are checked for null and alignment, and objects for having been made. Beyond
// that, a pointer must be valid during the call. An object is used by one thread at a time.";

fn enumeration<T: Copy>(comment: &str, prefix: &str, all: &[T], entry: impl Fn(T) -> (&'static str, u32)) -> String {
    let lines = all
        .iter()
        .map(|one| entry(*one))
        .map(|(name, value)| format!("    HCCL_SCHED_{prefix}{} = {value},\n", name.to_uppercase().replace('-', "_")));
    format!("\n// {comment}\nenum {{\n{}}};\n", lines.collect::<String>())
}

fn generate(root: &Path) -> String {
    let mut config = Config::default();
    (config.language, config.style, config.documentation_style) = (Language::C, Style::Both, DocumentationStyle::C99);
    (config.cpp_compat, config.usize_is_size_t, config.no_includes) = (true, true, true);
    (config.line_length, config.tab_width) = (120, 4);
    config.header = Some(INTRODUCTION.into());
    config.include_guard = Some("HCCL_SCHED_DEVICE_H".into());
    config.sys_includes = ["stdbool.h", "stddef.h", "stdint.h"].map(Into::into).to_vec();
    config.enumeration.rename_variants = RenameRule::QualifiedScreamingSnakeCase;
    config.layout.aligned_n = Some("HCCL_SCHED_ALIGNED".into());
    config.after_includes = Some(
        [
            "\n#define HCCL_SCHED_ALIGNED(bytes) __attribute__((aligned(bytes)))\n".into(),
            enumeration("`HcclCMDType`.", "OP_", Op::ALL, |op| (op.name(), op.raw())),
            enumeration("`HcclDataType`.", "TYPE_", DataType::ALL, |one| (one.name(), one.raw())),
            enumeration("`HcclReduceOp`.", "REDUCE_", ReduceOp::ALL, |op| (op.name(), op.raw())),
            enumeration("The mix of cores.", "", KernelType::ALL, |mix| (mix.name(), mix.raw())),
            enumeration("`hccl-sched explain` describes each.", "RULE_", Rule::ALL, |rule| {
                (rule.name(), rule as u32 + 1)
            }),
        ]
        .concat(),
    );
    let mut header = Vec::new();
    Builder::new().with_config(config).with_src(root.join("src/lib.rs")).generate().unwrap().write(&mut header);
    String::from_utf8(header).unwrap()
}

#[test]
fn the_header_matches_the_source() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (path, header) = (root.join("include/hccl_sched_device.h"), generate(root));
    if std::env::var_os("UPDATE_HEADER").is_some() {
        fs::write(&path, &header).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap().lines().eq(header.lines()), "run this test with UPDATE_HEADER=1");
}
