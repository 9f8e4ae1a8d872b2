//! The help, `explain`, `new`, and the pages of the manual that must match them.

use expect_test::expect_file;

use crate::{Folder, SUM};

#[test]
fn the_page_of_rules_is_current() {
    expect_file!["../../../../docs/rules.md"].assert_eq(&Folder::new().run("explain --markdown").exits(0).stdout);
}

#[test]
fn a_rule_is_explained_and_a_misspelt_one_suggested() {
    let folder = Folder::new();
    let text = folder.run("explain Early-Finalize").exits(0).stdout;
    assert!(
        text.starts_with("early-finalize (error") && text.contains("On a device:") && text.contains("Fix:"),
        "{text}"
    );
    folder.run("explain early-finalise").refuses("early-finalize");
}

#[test]
fn every_command_has_examples_and_completions() {
    let folder = Folder::new();
    let (help, script) = (folder.run("--help").exits(0).stdout, folder.run("completions bash").exits(0).stdout);
    let list = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<_> = list.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    assert!(commands.contains(&"check"));
    for command in commands.into_iter().filter(|command| !["", "help"].contains(command)) {
        assert!(folder.run(&format!("{command} --help")).exits(0).stdout.contains("Example"), "{command}");
        assert!(script.contains(command), "{command}");
    }
}

#[test]
fn the_command_line_page_has_every_option_of_check() {
    let (help, page) =
        (Folder::new().run("check -h").exits(0).stdout, include_str!("../../../../docs/command-line.md"));
    for option in help.split_whitespace().filter(|word| word.starts_with("--") && *word != "--help") {
        assert!(page.contains(option.trim_end_matches(|c: char| !c.is_alphabetic())), "{option}");
    }
}

#[test]
fn new_writes_a_host_function_that_runs() {
    let folder = Folder::new();
    folder.run("new sum.cpp").refuses("has a host function already");
    let (kernel, _) = SUM.split_once("HCCL_SCHED_HOST").unwrap();
    folder.write("op kernel/sum.cpp", kernel.replace("#include \"hccl_sched/host.h\"\n", ""));
    folder.run("new 'op kernel/sum.cpp' -o check.cpp").exits(0);
    expect_file!["snapshots/new.txt"].assert_eq(&String::from_utf8(folder.read("check.cpp")).unwrap());
    folder.run("check check.cpp --platform a2,950").exits(0);
    folder.run("check check.cpp -DNO_BARRIER").exits(1);
    folder.run("new 'op kernel/sum.cpp' -o check.cpp").refuses("check.cpp exists");
    folder.run("new 'op kernel/sum.cpp' --kernel product").refuses("the file has sum");
}

#[test]
fn the_first_kernel_behaves_as_its_page_says() {
    let page = include_str!("../../../../docs/first-kernel.md");
    let listings: Vec<_> = page.split("```cpp\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    let folder = Folder::new();
    folder.write("sum.cpp", listings[0]);
    folder.write("sum_check.cpp", listings[1]);
    let hang = folder.run("check sum_check.cpp --ranks 8").exits(1).stdout;
    assert!(page.contains(&hang.split_inclusive('\n').take(2).collect::<String>()), "the page should show:\n{hang}");
    folder.write("sum.cpp", listings[0].replace("    hccl.Finalize();\n", listings[2]));
    folder.run("check sum_check.cpp --platform a2,950 --ranks 2,8").exits(0);
}
