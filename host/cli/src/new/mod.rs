//! `hccl-sched new`: a host function for a kernel or an operator, to start from.

mod operator;
mod scan;

use std::path::{Component, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use hccl_sched_core::Platform;

use self::scan::{Kernel, Tokens};
use crate::{output, source};

/// Write a host function for a kernel file or an operator's folder, to start from
///
/// For a file, it includes the kernel, allocates a buffer for each argument, builds the tiling and launches. For a
/// folder, it runs the operator with every tensor and attribute of its definition, which is compiled and run to learn
/// them. Nothing of yours is edited. Lines marked TODO are for you to complete.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hccl-sched new my_kernel.cpp && hccl-sched check my_kernel_check.cpp
  hccl-sched new ops/dispatch --platform a3
  hccl-sched new op_kernel/moe.cpp --kernel moe_dispatch -I include --output tests/dispatch.cpp")]
pub(crate) struct Args {
    /// The file that defines the kernel, or an operator's folder with op_host/ and op_kernel/
    #[arg(value_name = "FILE|DIR")]
    file: PathBuf,
    /// The kernel to launch or the operator to run, if there are several
    #[arg(long, visible_alias = "type", value_name = "NAME")]
    kernel: Option<String>,
    /// The chip whose definition a folder is read for [default: the first of a3, 950 and a2 that it is built for]
    #[arg(long, value_name = "CHIP", ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(["a2", "a3", "950"]).try_map(|name| name.parse::<Platform>()))]
    platform: Option<Platform>,
    /// A folder to search for headers
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// The file to create [default: FILE's name with _check, beside it; for a folder, in the current one]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

/// The calls that need a tiling: method, `HcclCMDType` and A3's algorithm.
const COLLECTIVES: [(&str, &str, &str); 7] = [
    ("AllReduce", "ALLREDUCE", "AllReduce=level0:doublering"),
    ("AllGather", "ALLGATHER", "AllGather=level0:doublering"),
    ("ReduceScatter", "REDUCE_SCATTER", "ReduceScatter=level0:doublering"),
    ("AlltoAll", "ALLTOALL", "AlltoAll=level0:fullmesh;level1:pairwise"),
    ("AlltoAllV", "ALLTOALLV", "AlltoAll=level0:fullmesh;level1:pairwise"),
    ("AlltoAllvWrite", "HALF_ALLTOALLV", "AlltoAll=level0:fullmesh;level1:pairwise"),
    ("BatchWrite", "BATCH_WRITE", "BatchWrite=level0:fullmesh"),
];

/// A host function that is yet to be written to its file.
struct Draft {
    target: PathBuf,
    text: String,
    /// What `check` needs besides that file and `-I`.
    options: Vec<String>,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let Draft { target, text, options } = if args.file.is_dir() { operator::draft(&args)? } else { draft(&args)? };
    ensure!(!target.exists(), "{} exists; remove it, or choose another name with --output", target.display());
    output::write_bytes(&target, text)?;

    let mut command = [vec!["hccl-sched".into(), "check".into(), target.display().to_string()], options].concat();
    command.extend(args.include.iter().map(|folder| format!("-I{}", folder.display())));
    let (target, command) = (target.display(), output::shell_command(&command));
    output::print(format_args!("Wrote {target}. Complete its TODO lines, then run:\n  {command}\n"))?;
    Ok(ExitCode::SUCCESS)
}

fn draft(args: &Args) -> Result<Draft> {
    let shown = args.file.display();
    let tokens = Tokens::of(&source::read_text(&args.file)?);
    let kernel = choose(tokens.kernels(), args.kernel.as_deref()).with_context(|| shown.to_string())?;
    let words = tokens.with_headers(&args.file, &args.include);
    ensure!(
        !words.iter().any(|word| word == "HCCL_SCHED_HOST"),
        "{shown} has a host function already: check it as it is"
    );

    let stem = args.file.file_stem().unwrap_or_default().to_string_lossy();
    let target = args.output.clone().unwrap_or_else(|| args.file.with_file_name(format!("{stem}_check.cpp")));
    let text = host_file(&kernel, &words, &include_path(&args.file, &target)?);
    Ok(Draft { target, text, options: args.platform.into_iter().flat_map(platform_option).collect() })
}

fn platform_option(platform: Platform) -> [String; 2] {
    ["--platform".into(), platform.to_string().to_lowercase()]
}

fn choose(mut kernels: Vec<Kernel>, wanted: Option<&str>) -> Result<Kernel> {
    ensure!(!kernels.is_empty(), "no `__global__` function is defined here (macros are not expanded)");
    let names = kernels.iter().map(|kernel| &*kernel.name).collect::<Vec<_>>().join(", ");
    kernels.retain(|kernel| wanted.is_none_or(|wanted| kernel.name == wanted));
    kernels.dedup_by(|a, b| a.name == b.name);
    match kernels.len() {
        0 => bail!("no kernel is named {}; the file has {names}", wanted.unwrap_or_default()),
        1 => Ok(kernels.remove(0)),
        _ => bail!("there are several kernels; choose one of {names} with --kernel"),
    }
}

/// The path of `kernel` as an `#include` in `target` spells it.
fn include_path(kernel: &Path, target: &Path) -> Result<String> {
    let folder = std::path::absolute(target)?.parent().map(Path::canonicalize).transpose();
    let folder = folder.with_context(|| format!("cannot write {}", target.display()))?.unwrap_or_default();
    let kernel = kernel.canonicalize()?;
    let shared = folder.components().zip(kernel.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let path: PathBuf = up.chain(kernel.components().skip(shared)).collect();
    let spelt = path.to_str().filter(|path| !path.contains(|c: char| c == '"' || c.is_control()));
    spelt.map(str::to_owned).with_context(|| format!("an #include cannot spell the name {path:?}"))
}

fn host_file(kernel: &Kernel, words: &[String], include: &str) -> String {
    let is_tiling = |name: &str| match &kernel.tiling_parameter {
        Some(parameter) => name == parameter,
        None => name.to_lowercase().contains("tiling"),
    };
    let is_pointer = |type_name: &str| type_name.ends_with("GM_ADDR") || type_name.ends_with('*');
    let (mut body, mut arguments) = (Vec::new(), Vec::new());
    if kernel.parameters.iter().any(|parameter| is_pointer(&parameter.type_name) && is_tiling(&parameter.name)) {
        body = tiling(kernel, words);
        body.push(String::new());
    }
    body.push("// TODO: give each buffer its real size, and fill the inputs. Outputs are best left unwritten.".into());
    body.push("const uint64_t bufferBytes = 1 << 20;".into());
    for scan::Parameter { type_name, name } in &kernel.parameters {
        let taken = ["rank", "config", "hostTiling", "bufferBytes", &kernel.name].contains(&name.as_str());
        let variable = if taken { format!("{name}Argument") } else { name.clone() };
        if !is_pointer(type_name) {
            body.push(format!("{type_name} {variable}{{}};  // TODO: set it"));
        } else if is_tiling(name) {
            body.push(format!("GM_ADDR {variable} = rank.Tiling(hostTiling);"));
        } else {
            body.push(format!("GM_ADDR {variable} = rank.Alloc(\"{name}\", bufferBytes);"));
            body.push(format!("std::memset({variable}, 0, bufferBytes);"));
        }
        let typed = type_name.ends_with('*');
        arguments.push(if typed {
            format!(", reinterpret_cast<{type_name}>({variable})")
        } else {
            format!(", {variable}")
        });
    }
    body.push(String::new());
    body.extend(kernel.tiling_key.iter().map(|key| format!("rank.SetTilingKey({key});")));
    let template = kernel.template.as_ref().map(|list| format!("</* TODO: {list} */>")).unwrap_or_default();
    body.push(format!("rank.Launch({}{template}{});", kernel.name, arguments.concat()));
    body.push(String::new());
    body.push("// TODO: check the results, as in rank.Expect(y[0] == rank.Count(), \"y holds the sum\");".into());

    let body: Vec<_> = body.iter().map(|line| format!("    {line}").trim_end().to_owned()).collect();
    format!(
        "// The host side of a check of {}. It runs once on each rank.\n#include <cstring>\n\n#include \"{include}\"\n\
         #include \"hccl_sched/host.h\"\n\nHCCL_SCHED_HOST(rank) {{\n    using namespace AscendC;\n\n{}\n}}\n",
        kernel.name,
        body.join("\n")
    )
}

/// The lines that declare and fill `hostTiling`.
fn tiling(kernel: &Kernel, words: &[String]) -> Vec<String> {
    let mut lines = Vec::new();
    let members = match &kernel.tiling_type {
        Some(name) => {
            lines.push(format!("{name} hostTiling{{}};"));
            scan::members(words, name)
        }
        None => {
            lines.push("// TODO: use the kernel's own tiling struct.".into());
            lines.push("struct { Mc2InitTiling init; Mc2CcTiling cc; } hostTiling{};".into());
            vec![("Mc2InitTiling".into(), "init".into()), ("Mc2CcTiling".into(), "cc".into())]
        }
    };
    let of_type =
        |wanted: &'static str| members.iter().filter(move |member| member.0 == wanted).map(|member| &member.1);
    let first_word = |prefix: &str| words.iter().find(|word| word.starts_with(prefix)).map(String::as_str);
    let mut calls: Vec<(&str, &str, &str)> = Vec::new();
    for pair in words.windows(2).filter(|pair| matches!(&*pair[0], "." | ">" | "template")) {
        calls.extend(COLLECTIVES.into_iter().find(|call| call.0 == pair[1] && !calls.contains(call)));
    }

    if let Some(init) = of_type("Mc2InitTiling").next() {
        let (call, command, algorithm) = calls.first().copied().unwrap_or(COLLECTIVES[0]);
        let reduces = calls.iter().any(|call| call.0.contains("Reduce"));
        let reduce = first_word("HCCL_REDUCE_").filter(|_| reduces).unwrap_or("HCCL_REDUCE_SUM");
        let assumed = if call == "AlltoAllvWrite" { "HCCL_DATA_TYPE_INT8" } else { "HCCL_DATA_TYPE_FP16" };
        let data_type = first_word("HCCL_DATA_TYPE_").unwrap_or(assumed);
        lines.extend([
            "// TODO: match the operator's tiling code. On CCU these types replace the call's.".into(),
            format!("Mc2CcTilingConfig config(\"group\", static_cast<uint32_t>(HcclCMDType::HCCL_CMD_{command}),"),
            format!("                         \"{algorithm}\", HcclReduceOp::{reduce},"),
            format!("                         HcclDataType::{data_type}, HcclDataType::{data_type});"),
            format!("config.GetTiling(hostTiling.{init});"),
        ]);
        for (index, cc) in of_type("Mc2CcTiling").enumerate() {
            if let Some((_, command, algorithm)) = calls.get(index).filter(|_| index > 0) {
                lines.push(format!("config.SetOpType(static_cast<uint32_t>(HcclCMDType::HCCL_CMD_{command}));"));
                lines.push(format!("config.SetAlgConfig(\"{algorithm}\");"));
            }
            lines.push(format!("config.GetTiling(hostTiling.{cc});"));
        }
    } else if !calls.is_empty() {
        lines.push("// TODO: fill its Mc2InitTiling and Mc2CcTiling with an Mc2CcTilingConfig's GetTiling.".into());
    }
    let others = members.iter().filter(|(type_name, _)| !["Mc2InitTiling", "Mc2CcTiling"].contains(&&**type_name));
    lines.extend(others.map(|(_, name)| format!("// TODO: set hostTiling.{name}")));
    lines
}
