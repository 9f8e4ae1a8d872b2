//! `hccl-sched inspect`: reads dumps from files, and has the core decode and compare them.

mod hex;
mod view;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use hccl_sched_core::ServerType;
use hccl_sched_core::postmortem::{self, Area, CCU_DUMP_BYTES, CCU_WORKSPACE_BYTES, Dump};

use self::view::{Findings, GroupView, TilingView};
use crate::{output, source};

/// Room for a whole workspace, and for that as hex text.
const MAX_DUMP_BYTES: usize = 32 << 20;
const MAX_FILE_BYTES: u64 = 256 << 20;

/// Decode tilings, and message areas dumped from the ranks of a hung device
///
/// A file is binary, or hex text as xxd, hexdump, `od -Ax` or gdb print it. A name such as rank3-group1.bin gives the
/// rank and communicator; otherwise the files are ranks 0, 1, 2... in the order given.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  hccl-sched inspect tiling.bin
  hccl-sched inspect rank0.hex rank1.hex
  hccl-sched check kernel.cpp --dump dumps; hccl-sched inspect dumps")]
pub(crate) struct Args {
    /// The dumps, or folders of them
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The size of the communicator [default: one more than the highest rank]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MAX_RANKS))]
    ranks: Option<u32>,
    /// The form of the report
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: output::Format,
}

const MAX_RANKS: i64 = 1024;

/// A file, and the bytes that it stands for.
struct Input {
    path: PathBuf,
    bytes: Vec<u8>,
}

pub(crate) fn run(args: Args) -> Result<ExitCode> {
    let mut findings = Findings::default();
    let mut groups: BTreeMap<u32, Vec<Input>> = BTreeMap::new();
    for path in args.files.iter().map(|path| files_in(path)).collect::<Result<Vec<_>>>()?.concat() {
        let input = Input::read(path)?;
        match input.decode(1)? {
            Dump::Tiling(tiling) => findings.tilings.push(TilingView::new(&input.path, tiling)),
            Dump::Area(_) => groups.entry(number_after("group", &input.path).unwrap_or(0)).or_default().push(input),
            _ => bail!("{} is a kind of dump that this command cannot show", input.path.display()),
        }
    }
    for (group, inputs) in groups {
        let by_rank = by_rank(&inputs)?;
        let (&highest, file) = by_rank.last_key_value().context("there is no dump")?;
        let (ranks, name) = (args.ranks.unwrap_or(highest.saturating_add(1)), file.path.display());
        ensure!(i64::from(highest) < MAX_RANKS, "{name} names rank {highest}, but the limit is {MAX_RANKS} ranks");
        ensure!(highest < ranks, "{name} is rank {highest}, but --ranks is {ranks}");
        let mut areas: Vec<(u32, Area)> = Vec::new();
        for (&rank, input) in &by_rank {
            let Dump::Area(area) = input.decode(ranks)? else { continue };
            let other = areas.first().map(|first| first.1.server).filter(|&server| server != area.server);
            ensure!(
                other.is_none(),
                "{} is from another kind of server than the ranks before it",
                input.path.display()
            );
            areas.push((rank, area));
        }
        findings.groups.push(GroupView::new(group, ranks, areas));
    }
    output::print(match args.format {
        output::Format::Human => findings.to_string(),
        output::Format::Json => serde_json::to_string_pretty(&findings)? + "\n",
    })?;
    Ok(ExitCode::SUCCESS)
}

impl Input {
    fn read(path: PathBuf) -> Result<Self> {
        let raw = source::read_bytes(&path, MAX_FILE_BYTES)?;
        let bytes = dump_bytes(raw).with_context(|| path.display().to_string())?;
        Ok(Self { path, bytes })
    }

    fn decode(&self, ranks: u32) -> Result<Dump<'_>> {
        postmortem::decode(&self.bytes, ranks).with_context(|| self.path.display().to_string())
    }
}

/// Every dump has zero bytes, and no text has.
fn dump_bytes(raw: Vec<u8>) -> Result<Vec<u8>> {
    let (text, ..) = encoding_rs::UTF_8.decode(&raw);
    let bytes = if text.contains('\0') { raw } else { hex::decode(&text, MAX_DUMP_BYTES).context("not a hex dump")? };
    ensure!(!bytes.is_empty(), "the file is empty");
    Ok(bytes)
}

fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.with_context(|| format!("cannot read {}", path.display()))?;
    files.retain(|file| {
        file.is_file() && !file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    });
    ensure!(!files.is_empty(), "{} holds no file", path.display());
    files.sort_by_key(|file| (file.as_os_str().len(), file.clone()));
    Ok(files)
}

/// The ranks that the files' names give, or else their positions.
fn by_rank(inputs: &[Input]) -> Result<BTreeMap<u32, &Input>> {
    let named = inputs.iter().any(|input| number_after("rank", &input.path).is_some());
    let mut ranks = BTreeMap::new();
    for (position, input) in (0..).zip(inputs) {
        let name = input.path.display();
        let rank = if named { number_after("rank", &input.path) } else { Some(position) };
        let rank = rank.with_context(|| format!("{name} names no rank, though other files do"))?;
        if let Some(other) = ranks.insert(rank, input) {
            bail!("{} and {name} are both rank {rank}", other.path.display());
        }
    }
    Ok(ranks)
}

/// 3 for `rank` in `dumps/Rank_3.bin`, or in `rank3/area.bin`.
fn number_after(word: &str, path: &Path) -> Option<u32> {
    path.iter().rev().take(2).find_map(|name| {
        name.to_string_lossy().to_lowercase().split(word).skip(1).find_map(|rest| {
            rest.trim_start_matches(['-', '_', ' ']).split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
        })
    })
}

/// Writes the model's dumps as `inspect` reads them, and points out older ones, which it would take for part of this run.
pub(crate) fn write_dumps(folder: &Path, dumps: &[hccl_sched_sim::Dump]) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let mut written = Vec::new();
    for dump in dumps {
        let mut bytes = dump.bytes.clone();
        if dump.server == ServerType::Ccu {
            // AlltoAllV's tables follow, and have no fixed size.
            bytes.drain(CCU_WORKSPACE_BYTES..CCU_WORKSPACE_BYTES + bytes.len().saturating_sub(CCU_DUMP_BYTES));
        }
        let path = folder.join(format!("rank{}-group{}.bin", dump.rank, dump.group));
        output::write_bytes(&path, bytes)?;
        written.push(path);
    }
    if dumps.is_empty() {
        output::eprintln("note: no launch started a server, so there is no message area to dump");
    }
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.file_name().is_some_and(|name| number_after("rank", name.as_ref()).is_some())
            && !written.contains(&path)
        {
            output::eprintln(format_args!("warning: {} is left from another run", path.display()));
        }
    }
    Ok(())
}
