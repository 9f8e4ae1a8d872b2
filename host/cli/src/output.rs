//! Where the commands' results go: the standard streams, files that appear whole or not at all, and progress.
//!
//! Use these in place of `println!`, which panics on a closed pipe and ignores `NO_COLOR`.

use std::ffi::OsStr;
use std::fmt::Display;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::styling::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::system;

pub(crate) const RED: Style = AnsiColor::BrightRed.on_default().bold();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const GREEN: Style = AnsiColor::BrightGreen.on_default().bold();
pub(crate) const BOLD: Style = Style::new().bold();

/// The forms of a report that has no findings to give a CI system.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Human,
    Json,
}

/// The real standard output, once [`reserve_stdout`] has set it aside.
static RESERVED: OnceLock<File> = OnceLock::new();

/// Keeps standard output for [`print`] alone. Whatever else writes to it, a kernel above all, reaches standard error.
pub(crate) fn reserve_stdout() -> io::Result<()> {
    if RESERVED.set(io::stdout().as_fd().try_clone_to_owned()?.into()).is_ok() {
        rustix::stdio::dup2_stdout(io::stderr())?;
    }
    Ok(())
}

/// Writes to standard output, adding no newline. Colours reach only a terminal that wants them.
///
/// A reader that has gone is no error, so that `hccl-sched check ... | head` keeps the verdict's exit code.
pub(crate) fn print(text: impl Display) -> Result<()> {
    let file =
        RESERVED.get().map_or_else(|| io::stdout().as_fd().try_clone_to_owned().map(File::from), File::try_clone);
    let mut stdout = anstream::AutoStream::auto(file.context("cannot write to standard output")?);
    match stdout.write_all(text.to_string().as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Writes a line to standard error.
pub(crate) fn eprintln(text: impl Display) {
    // There is nowhere left to report a failure.
    let _ = writeln!(anstream::stderr(), "{text}");
}

/// Reports bad usage or input, with its chain of causes.
pub(crate) fn print_error(error: &anyhow::Error) {
    eprintln(format_args!("{RED}error{RED:#}: {}", describe(error)));
}

/// An error with its chain of causes, and the machine's part in it.
pub(crate) fn describe(error: &anyhow::Error) -> String {
    let text = format!("{error:#}");
    let advice = system::diagnose(&text).filter(|advice| !text.contains(advice));
    advice.map_or(text.clone(), |advice| format!("{text}\n{advice}."))
}

/// Creates or replaces `path` with what `write` produces. If anything fails, an existing file is left as it was.
pub(crate) fn write_file(path: &Path, write: impl FnOnce(&mut BufWriter<File>) -> Result<()>) -> Result<()> {
    let attempt = || {
        let existing = fs::metadata(path).ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            // A rename would replace /dev/stdout or a named pipe itself.
            return fill(File::create(path)?, write);
        }
        // Write through a symbolic link, not over it.
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let permissions = existing.map_or(Permissions::from_mode(0o666), |metadata| metadata.permissions());
        let folder = path.parent().unwrap_or(&path);
        fs::metadata(folder)?;
        let (file, draft) = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?.into_parts();
        fill(file, write)?;
        Ok(draft.persist(&path).map_err(|failure| failure.error)?)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

fn fill(file: File, write: impl FnOnce(&mut BufWriter<File>) -> Result<()>) -> Result<()> {
    let mut writer = BufWriter::new(file);
    write(&mut writer)?;
    Ok(writer.flush()?)
}

/// [`write_file`] for bytes that are already in memory.
pub(crate) fn write_bytes(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_file(path, |file| Ok(file.write_all(bytes.as_ref())?))
}

/// A bar (or, with no `length`, a spinner) on standard error. It shows only on a terminal, and goes when dropped.
pub(crate) fn progress(message: &'static str, length: Option<u64>) -> ProgressBar {
    let (bar, template) = match length {
        Some(length) => (ProgressBar::new(length), "{bar:30} {pos}/{len} {elapsed} {wide_msg}"),
        None => (ProgressBar::new_spinner(), "{spinner} {elapsed} {wide_msg}"),
    };
    let style = ProgressStyle::with_template(template).expect("the template is well formed");
    let bar = bar.with_style(style).with_message(message).with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(120));
    }
    bar
}

/// `words` as a line to paste into a POSIX shell.
pub(crate) fn shell_command(words: &[impl AsRef<OsStr>]) -> String {
    let words: Vec<_> = words.iter().map(|word| word.as_ref().to_string_lossy()).collect();
    shlex::Quoter::new().allow_nul(true).join(words.iter().map(|word| &**word)).unwrap_or_default()
}

/// As in "1 rank" and "2 ranks".
pub(crate) fn counted(number: impl Into<u64>, noun: &str) -> String {
    let number = number.into();
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
