//! Finds what a host function needs in a kernel's source: the kernels, their tiling and their collectives.
//!
//! This reads tokens and expands no macro. What it misses is left for the user to fill in.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::source;

/// A `__global__` function.
#[derive(Debug, PartialEq)]
pub(super) struct Kernel {
    pub(super) name: String,
    /// The text between `template <` and `>`.
    pub(super) template: Option<String>,
    pub(super) parameters: Vec<Parameter>,
    /// The tiling struct that the body names, and the parameter that it is read from.
    pub(super) tiling_type: Option<String>,
    pub(super) tiling_parameter: Option<String>,
    pub(super) tiling_key: Option<String>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Parameter {
    /// Without `__gm__`.
    pub(super) type_name: String,
    pub(super) name: String,
}

/// The tokens of a file, without comments, literals and preprocessor lines.
#[derive(Default)]
pub(super) struct Tokens {
    pub(super) words: Vec<String>,
    /// The names in its `#include "..."` lines.
    includes: Vec<String>,
}

impl Tokens {
    pub(super) fn of(text: &str) -> Self {
        let text = text.replace("\r\n", "\n").replace("\\\n", "");
        let (mut tokens, mut rest) = (Self::default(), text.as_str());
        while let Some(first) = rest.chars().next() {
            let through = |end: &str| rest.find(end).map_or(rest.len(), |at| at + end.len());
            let length = match first {
                '/' if rest.starts_with("//") => through("\n"),
                '/' if rest.starts_with("/*") => through("*/"),
                '#' => {
                    let line = &rest[..through("\n")];
                    if line[1..].trim_start().starts_with("include") {
                        tokens.includes.extend(line.split('"').nth(1).map(str::to_owned));
                    }
                    line.find("/*").unwrap_or(line.len())
                }
                '"' | '\'' => literal_length(rest, first),
                _ if first.is_whitespace() => first.len_utf8(),
                _ => {
                    let in_word = |c: char| is_word(c) || (c == '\'' && first.is_ascii_digit());
                    let length = rest.find(|c| !in_word(c)).unwrap_or(rest.len()).max(first.len_utf8());
                    let length = if rest.starts_with("::") { 2 } else { length };
                    tokens.words.push(rest[..length].to_owned());
                    length
                }
            };
            rest = &rest[length..];
        }
        tokens
    }

    /// These tokens of the file at `path`, followed by those of the headers that it includes in quotes.
    pub(super) fn with_headers(&self, path: &Path, folders: &[PathBuf]) -> Vec<String> {
        let mut words = self.words.clone();
        let mut pending: Vec<_> = self.includes.iter().map(|name| (path.to_owned(), name.clone())).collect();
        let mut seen = HashSet::new();
        while let Some((includer, name)) = pending.pop() {
            let mut folders = includer.parent().into_iter().chain(folders.iter().map(PathBuf::as_path));
            let Some(header) = folders.find_map(|folder| folder.join(&name).canonicalize().ok()) else { continue };
            if let (true, Ok(text)) = (seen.insert(header.clone()), source::read_text(&header)) {
                let tokens = Self::of(&text);
                words.extend(tokens.words);
                pending.extend(tokens.includes.into_iter().map(|name| (header.clone(), name)));
            }
        }
        words
    }

    /// The kernels that the file defines.
    pub(super) fn kernels(&self) -> Vec<Kernel> {
        let starts = (0..self.words.len()).filter(|&at| self.words[at] == "__global__");
        starts.filter_map(|at| kernel_at(&self.words, at)).collect()
    }
}

fn kernel_at(words: &[String], at: usize) -> Option<Kernel> {
    let name = at + words[at..].iter().position(|word| word == "void")? + 1;
    let list = enclosed(words.get(name + 1..)?, "(", ")")?;
    let body = enclosed(&words[name + list.len() + 3..], "{", "}")?;
    let head = words[..at].rsplit(|word| word == ";" || word == "}" || word == "{").next()?;
    let template = head.iter().position(|word| word == "template").and_then(|at| enclosed(&head[at + 1..], "<", ">"));

    let parameters = list.split(|word| word == ",").filter(|words| !words.is_empty() && *words != ["void"]);
    let parameters = parameters.enumerate().map(|(index, words)| {
        let words: Vec<_> = words.iter().filter(|word| *word != "__gm__").cloned().collect();
        match words.split_last() {
            Some((name, type_name)) if !type_name.is_empty() && name.starts_with(is_word) => {
                Parameter { type_name: join(type_name), name: name.clone() }
            }
            _ => Parameter { type_name: join(&words), name: format!("argument{index}") },
        }
    });
    let with_struct = arguments(body, "GET_TILING_DATA_WITH_STRUCT");
    let reader = with_struct.clone().or_else(|| arguments(body, "GET_TILING_DATA"));
    Some(Kernel {
        name: words[name].clone(),
        template: template.map(join),
        parameters: parameters.collect(),
        tiling_type: with_struct.or_else(|| arguments(body, "REGISTER_TILING_DEFAULT")).map(|list| list[0].clone()),
        tiling_parameter: reader.and_then(|list| list.last().cloned()),
        tiling_key: arguments(body, "TILING_KEY_IS").map(|list| list[0].clone()),
    })
}

/// The data members of the struct or class `name`, as (type, name).
pub(super) fn members(words: &[String], name: &str) -> Vec<(String, String)> {
    let name = name.rsplit("::").next().unwrap_or(name);
    let opens = (1..words.len()).filter(|&at| words[at] == name && matches!(&*words[at - 1], "struct" | "class" | ")"));
    let body = opens.filter_map(|at| enclosed(&words[at + 1..], "{", "}")).next().unwrap_or_default();
    let statements = body.split(|word| word == ";").filter(|words| !words.iter().any(|word| word == "("));
    let member = |statement: &[String]| {
        let statement = statement.rsplit(|word| word == ":").next()?;
        let declaration = statement.split(|word| matches!(&**word, "=" | "{" | "[")).next()?;
        let mut declarators = declaration.split(|word| word == ",");
        let (first, type_name) = declarators.next()?.split_last()?;
        let type_name = type_name.last()?;
        let names = [first].into_iter().chain(declarators.filter_map(<[String]>::last));
        Some(names.map(|name| (type_name.clone(), name.clone())).collect::<Vec<_>>())
    };
    statements.filter_map(member).flatten().collect()
}

/// The arguments of the first use of `function`.
fn arguments(words: &[String], function: &str) -> Option<Vec<String>> {
    let at = words.iter().position(|word| word == function)?;
    Some(enclosed(&words[at + 1..], "(", ")")?.split(|word| word == ",").map(join).collect())
}

/// What lies between the bracket that `words` starts with and its partner.
fn enclosed<'a>(words: &'a [String], open: &str, close: &str) -> Option<&'a [String]> {
    let mut depth = 0;
    let end = words.iter().position(|word| {
        depth += i32::from(word == open) - i32::from(word == close);
        depth <= 0
    })?;
    words.get(1..end)
}

fn join(words: &[String]) -> String {
    words.iter().fold(String::new(), |text, word| {
        let spaced = (text.ends_with(is_word) && word.starts_with(is_word)) || text.ends_with(',');
        text + if spaced { " " } else { "" } + word
    })
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn literal_length(text: &str, quote: char) -> usize {
    let mut escaped = true;
    let end = text.find(|c| {
        let closes = !escaped && (c == quote || c == '\n');
        escaped = !escaped && c == '\\';
        closes
    });
    end.map_or(text.len(), |end| end + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_is_found_among_comments_literals_and_declarations() {
        let tokens = Tokens::of(
            r#"// __global__ void comment() {}  内核
            extern "C" __global__ __aicore__ void declared(GM_ADDR x);
            const char* text = "__global__ void \" literal() {}";
            template <typename T, int N>
            __global__ __aicore__ void real(GM_ADDR x, /* ) */ __gm__ float* y, uint32_t, GM_ADDR t) {
                GET_TILING_DATA_WITH_STRUCT(ns::Tiling, tiling, t);
                if (TILING_KEY_IS(1'000)) {}
            }"#,
        );
        let [kernel] = &tokens.kernels()[..] else { panic!("{:?}", tokens.kernels()) };
        assert_eq!((&*kernel.name, kernel.template.as_deref()), ("real", Some("typename T, int N")));
        let parameters: Vec<_> = kernel.parameters.iter().map(|p| format!("{} {}", p.type_name, p.name)).collect();
        assert_eq!(parameters, ["GM_ADDR x", "float* y", "uint32_t argument2", "GM_ADDR t"]);
        let found = [&kernel.tiling_type, &kernel.tiling_parameter, &kernel.tiling_key].map(Option::as_deref);
        assert_eq!(found, [Some("ns::Tiling"), Some("t"), Some("1'000")]);
    }

    #[test]
    fn members_skip_access_labels_initialisers_and_methods() {
        let text = "class T; class T { public: AscendC::Mc2InitTiling init; int m, k; int n = 3; int a[4]; int f(); };";
        let found: Vec<_> = members(&Tokens::of(text).words, "ns::T").into_iter().map(|(a, b)| a + " " + &b).collect();
        assert_eq!(found, ["Mc2InitTiling init", "int m", "int k", "int n", "int a"]);
    }
}
