//! The functions and variables of an image, local ones included.

use std::ops::Range;

use object::{Object, ObjectSymbol};

pub(crate) struct Symbol {
    pub(crate) name: String,
    /// Offsets from the image's base.
    pub(crate) range: Range<u64>,
}

impl Symbol {
    /// The name as the source spells it.
    pub(crate) fn readable(&self) -> String {
        demangled(&self.name)
    }

    /// Whether it has the tag of `__BLOCK_LOCAL__`. So has the guard of such a variable's initialiser.
    pub(crate) fn is_block_local(&self) -> bool {
        self.name.contains("B22hccl_sched_block_local") && !self.name.starts_with("_ZGV")
    }
}

pub(crate) fn demangled(name: &str) -> String {
    let symbol = cpp_demangle::Symbol::new(name).ok().filter(|_| name.starts_with("_Z"));
    symbol.and_then(|symbol| symbol.demangle().ok()).unwrap_or_else(|| name.into())
}

pub(crate) struct Symbols {
    /// By ascending offset, which for namesakes is the order of their files.
    defined: Vec<Symbol>,
    imported: Vec<String>,
}

impl Symbols {
    pub(super) fn new(file: &object::File) -> Self {
        let (mut defined, mut imported) = (Vec::new(), Vec::new());
        for symbol in file.symbols() {
            let name = symbol.name().unwrap_or_default().to_owned();
            if symbol.is_undefined() {
                imported.push(name);
            } else if symbol.size() > 0 && symbol.kind() != object::SymbolKind::Tls {
                defined.push(Symbol { name, range: symbol.address()..symbol.address() + symbol.size() });
            }
        }
        defined.sort_by_key(|symbol| symbol.range.start);
        Self { defined, imported }
    }

    pub(super) fn all(&self) -> &[Symbol] {
        &self.defined
    }

    pub(crate) fn at(&self, offset: u64) -> Option<&Symbol> {
        let after = self.defined.partition_point(|symbol| symbol.range.start <= offset);
        self.defined[..after].last().filter(|symbol| symbol.range.contains(&offset))
    }

    pub(super) fn named(&self, name: &str) -> impl Iterator<Item = &Symbol> {
        self.defined.iter().filter(move |symbol| symbol.name == name)
    }

    /// The symbols whose names start with `prefix`, each with the rest of its name.
    pub(crate) fn starting<'a>(&'a self, prefix: &str) -> impl Iterator<Item = (&'a Symbol, &'a str)> {
        self.defined.iter().filter_map(move |symbol| Some((symbol, symbol.name.strip_prefix(prefix)?)))
    }

    /// Whether a function, or a class that one belongs to, has this identifier.
    pub(crate) fn mention(&self, identifier: &str) -> bool {
        let mangled = format!("{}{identifier}", identifier.len());
        let is_whole = |name: &str, at: usize| !name[..at].ends_with(|letter: char| letter.is_ascii_digit());
        self.defined.iter().any(|Symbol { name, .. }| name.match_indices(&mangled).any(|(at, _)| is_whole(name, at)))
    }

    /// Whether the name of an import starts with one of `prefixes`.
    pub(super) fn imports(&self, prefixes: &[&str]) -> bool {
        self.imported.iter().any(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)))
    }
}
