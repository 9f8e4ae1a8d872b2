//! Files as users have them, and the compile cache.

use std::path::Path;
use std::{fs, thread};

use hccl_sched_core::{Platform, Rule};
use hccl_sched_cxx::Build;
use hccl_sched_sim::{Checker, Finding};
use tempfile::TempDir;

use crate::support::{PRELUDE, build, compilers, write};

/// The programs here report through a failed `Expect`.
fn finding_of(build: &Build) -> Finding {
    let program = build.compile().unwrap_or_else(|error| panic!("{error}"));
    Checker::new(Platform::A2).run(&program).unwrap().assert_fails(Rule::ExpectationFailed).clone()
}

fn entries(cache: &Path) -> Vec<std::path::PathBuf> {
    let paths = fs::read_dir(cache.join("builds")).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.is_file()).collect()
}

#[test]
fn encodings_and_odd_paths_change_nothing() {
    let source = "#include \"word.h\"\n// 等待所有核\nHCCL_SCHED_HOST(rank) {\n    rank.Expect(false, WORD);\n}\n";
    let utf16: Vec<_> = format!("\u{feff}{source}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let gbk = [b"#include \"word.h\"\n// \xb5\xc8\xb4\xfd", source.split_once('核').unwrap().1.as_bytes()].concat();
    let variants = [
        format!("\u{feff}{}", source.replace('\n', "\r\n")).into_bytes(),
        source.replace(' ', "\u{a0}").into_bytes(),
        utf16,
        gbk,
    ];
    for compiler in compilers() {
        for text in &variants {
            let folder = TempDir::new().unwrap();
            write(
                &folder,
                "my 算子, v2/word.h",
                format!("\u{feff}{PRELUDE}const\u{a0}char* WORD = \"甲\u{a0}乙\";\r\n"),
            );
            let file = write(&folder, "my 算子, v2/a \"kernel\".asc", text);
            let finding = finding_of(&build(Platform::A2).compiler(compiler).file(&file));
            assert!(finding.message.contains("甲\u{a0}乙"), "{finding}");
            assert_eq!(finding.location().map(|at| (&at.file, at.line)), Some((&file, 4)), "{compiler}");
        }
    }
}

#[test]
fn several_files_keep_their_own_static_kernels() {
    let folder = TempDir::new().unwrap();
    let part = |name: &str, aic: u8, kernel_type: &str| {
        let text = format!(
            "{PRELUDE}static __global__ void kernel(GM_ADDR y) {{ KERNEL_TASK_TYPE_DEFAULT({kernel_type});\n\
             if ASCEND_IS_AIC {{ y[64 * GetBlockIdx()] += {aic}; }} }}\n\
             void {name}(hccl_sched::Rank& rank, GM_ADDR y) {{ rank.Launch(kernel, y); }}"
        );
        write(&folder, &format!("{name}.cpp"), text)
    };
    let host = "void one(hccl_sched::Rank&, GM_ADDR), two(hccl_sched::Rank&, GM_ADDR);\nHCCL_SCHED_HOST(rank) {\n\
        GM_ADDR y = rank.Alloc(\"y\", 128); memset(y, 'A', 128); one(rank, y); two(rank, y);\n\
        const char text[] = {'<', char(y[64]), '>', 0}; rank.Expect(false, text); }";
    let host = write(&folder, "host.cpp", format!("{PRELUDE}{host}"));
    let files = [part("one", 1, "KERNEL_TYPE_AIC_ONLY"), host, part("two", 4, "KERNEL_TYPE_MIX_AIC_1_2")];
    for compiler in compilers() {
        assert!(
            finding_of(&files.iter().fold(build(Platform::A2).compiler(compiler), Build::file)).message.contains("<F>")
        );
    }
}

#[test]
fn the_cache_follows_every_edit_and_survives_damage() {
    let (folder, cache) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let source = format!("{PRELUDE}#include \"word.h\"\nHCCL_SCHED_HOST(rank) {{ rank.Expect(false, WORD TAIL); }}");
    let build = Build::new(Platform::A2).cache(&cache).file(write(&folder, "kernel.cpp", source));
    let build = build.include(folder.path().join("far")).define("TAIL=");
    let says = |build: &Build, word: &str| assert!(finding_of(build).message.contains(word), "{word}");

    write(&folder, "far/word.h", "#define WORD \"first\"");
    thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(|| says(&build, "first")))));
    assert_eq!(entries(cache.path()).len(), 3, "the runtime, and one object and library for both kinds of core");
    write(&folder, "far/word.h", "#define WORD \"again\"");
    says(&build, "again");
    write(&folder, "word.h", "#define WORD \"nearer\"");
    says(&build.clone().define("TAIL=\" still\""), "nearer still");

    says(&build, "nearer");
    let count = entries(cache.path()).len();
    for entry in entries(cache.path()) {
        fs::File::options().write(true).open(entry).unwrap().set_len(3000).unwrap();
    }
    says(&build, "nearer");
    assert_eq!(entries(cache.path()).len(), count);
}
