//! Builds an operator's host code into a program of its own, the tiler.
//!
//! A repository links all its host code into one library. Here only the files that register the operator are compiled,
//! and then those that define what the linker misses. A function that none of them gives stops the tiler if it is called.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use object::{Object, ObjectSymbol};
use rustc_hash::FxHashMap;

use super::folder::{self, Folder};
use super::process::Tiler;
use super::{chip, headers};
use crate::Error;
use crate::compile::{Linked, Toolchain, in_parallel};
use crate::image::demangled;
use crate::text;

/// One compiled file.
struct Part {
    object: Vec<u8>,
    /// The repository's files that it may include.
    headers: Vec<PathBuf>,
}

fn compile(tools: &Toolchain, folder: &Folder, file: &Path) -> Result<Part, Error> {
    let headers = headers::find(tools, folder, file)?;
    Ok(Part { object: tools.compile_host_code(file, &headers.options)?, headers: headers.files })
}

/// A tiler from `sources`, and from whatever they need.
pub(super) fn build(tools: &Toolchain, folder: &Folder, sources: &[&Path]) -> Result<Tiler, Error> {
    let jobs: Vec<_> = [None].into_iter().chain(sources.iter().map(Some)).collect();
    let mut parts = in_parallel(&jobs, |job| match job {
        Some(file) => compile(tools, folder, file),
        None => Ok(Part { object: tools.compile_tiler()?, headers: Vec::new() }),
    })?;
    let mut library = Library { tools, folder, code: FxHashMap::default(), failures: FxHashMap::default() };
    let (mut sought, mut missing) = (BTreeSet::new(), Vec::new());
    loop {
        let objects: Vec<_> = parts.iter().map(|part| &part.object[..]).collect();
        let undefined = match tools.link_tiler(&objects)? {
            Linked::Program(program) => return Tiler::new(tools, program, library.failures),
            Linked::Undefined(symbols) => symbols,
        };
        let known = parts.len();
        for symbol in undefined.iter().filter(|symbol| sought.insert((*symbol).clone())) {
            if !parts[known..].iter().any(|part| defines(part, symbol)) {
                let part = library.find(symbol, &parts);
                missing.extend(part.is_none().then(|| symbol.clone()));
                parts.extend(part);
            }
        }
        if parts.len() == known {
            missing.retain(|symbol| undefined.contains(symbol));
            parts.push(library.stand_ins(&std::mem::take(&mut missing), &undefined)?);
        }
    }
}

fn defines(part: &Part, symbol: &str) -> bool {
    let defines = |file: object::File| {
        file.symbols().any(|one| one.name() == Ok(symbol) && one.is_global() && !one.is_undefined())
    };
    object::File::parse(&*part.object).is_ok_and(defines)
}

/// The repository's host code, as far as it has been looked at.
struct Library<'a> {
    tools: &'a Toolchain,
    folder: &'a Folder,
    code: FxHashMap<&'a Path, Vec<u8>>,
    /// For each symbol, why the file that seems to define it does not compile.
    failures: FxHashMap<String, String>,
}

impl<'a> Library<'a> {
    fn find(&mut self, symbol: &str, parts: &[Part]) -> Option<Part> {
        let (folder, name) = (self.folder, Name::of(symbol));
        let stems: BTreeSet<_> = parts.iter().flat_map(|part| &part.headers).map(|header| header.file_stem()).collect();
        for files in folder.reach() {
            let is_host = |file: &&PathBuf| folder::is_source(file) && !file.iter().any(|part| part == "op_kernel");
            let mut files: Vec<_> = files.iter().filter(is_host).collect();
            files.sort_by_key(|file| (!stems.contains(&file.file_stem()), chip::fit(folder.platform, file)));
            for file in files {
                let code = self.code.entry(file).or_insert_with(|| folder::code(file).unwrap_or_default());
                match name.seems_defined_in(code).then(|| compile(self.tools, folder, file)) {
                    Some(Ok(part)) if defines(&part, symbol) => return Some(part),
                    Some(Err(error)) => _ = self.failures.entry(symbol.into()).or_insert(error.to_string()),
                    _ => {}
                }
            }
        }
        None
    }

    /// A function for each of `missing`. No such thing can stand in for a variable.
    fn stand_ins(&self, missing: &[String], undefined: &[String]) -> Result<Part, Error> {
        let is_variable = |symbol: &&String| symbol.starts_with("_Z") && !demangled(symbol).contains('(');
        if let Some(symbol) = missing.iter().find(is_variable).or(undefined.first().filter(|_| missing.is_empty())) {
            let failure = self.failures.get(symbol).map(|failure| format!("\n{failure}")).unwrap_or_default();
            let (folder, name) = (self.folder.path.display(), demangled(symbol));
            return Err(Error::Operator(format!(
                "the host code in {folder} uses `{name}`, which nothing defines{failure}"
            )));
        }
        let mut code = String::from("extern \"C\" void hccl_sched_missing(const char*);\n");
        for (number, symbol) in missing.iter().enumerate() {
            _ = writeln!(
                code,
                "void f{number}() asm(\"{symbol}\"); void f{number}() {{ hccl_sched_missing(\"{symbol}\"); }}"
            );
        }
        Ok(Part { object: self.tools.compile_host_text(code.as_bytes())?, headers: Vec::new() })
    }
}

/// What the text of a symbol's definition must hold.
struct Name {
    /// Its class or namespace.
    scope: String,
    own: String,
    is_function: bool,
}

impl Name {
    fn of(symbol: &str) -> Self {
        let full = demangled(symbol).replace("[abi:cxx11]", "");
        // A class's tables lie with its first virtual function.
        let class = full.strip_prefix("{vtable(").or_else(|| full.strip_prefix("typeinfo for "));
        let path = class.unwrap_or(&full).split(['(', ')', '<']).next().unwrap_or_default();
        let mut words = path.rsplit([':', ' ', '~']).filter(|word| !word.is_empty()).map(str::to_owned);
        let own = words.next().unwrap_or_default();
        Self { scope: words.next().unwrap_or_default(), own, is_function: class.is_none() && full.contains('(') }
    }

    fn seems_defined_in(&self, code: &[u8]) -> bool {
        let has_body = |call: text::Call| {
            let after = code[call.span.end..].trim_ascii_start();
            ["{", ":", "const", "noexcept"].iter().any(|start| after.starts_with_str(start))
        };
        let is_assigned = |at: usize| {
            let after = code[at + self.own.len()..].trim_ascii_start();
            ["=", "{", "[", "::"].iter().any(|start| after.starts_with_str(start))
        };
        code.contains_str(&self.scope)
            && (text::calls(code, &self.own).any(has_body)
                || !self.is_function && text::words(code, &self.own).any(is_assigned))
    }
}
