//! Finds calls of macros and functions in C++ and CMake text, without parsing either language.

use std::ops::Range;

use bstr::ByteSlice;

pub(crate) fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// The end of the string literal that starts at `start`.
fn literal_end(text: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while at < text.len() && !matches!(text[at], b'"' | b'\n') {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    (at + 1).min(text.len())
}

/// `text` with spaces in place of its comments. Every line keeps its number.
pub(crate) fn without_comments(text: &[u8]) -> Vec<u8> {
    let (mut plain, mut at) = (text.to_vec(), 0);
    while let Some(distance) = text[at..].find_byteset("/\"'") {
        let start = at + distance;
        let until = |end: &str| text[start + 2..].find(end).map_or(text.len(), |length| start + 2 + length + end.len());
        at = match text[start..] {
            [b'/', b'/', ..] => until("\n"),
            [b'/', b'*', ..] => until("*/"),
            [b'\'', b'"', b'\'', ..] => start + 3,
            [b'"', ..] => literal_end(text, start),
            _ => start + 1,
        };
        if text[start] == b'/' && at > start + 1 {
            plain[start..at].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
    }
    plain
}

/// `name(arguments)`.
pub(crate) struct Call<'a> {
    pub(crate) name: &'a [u8],
    /// Split at the outermost commas, and trimmed. Empty ones are left out.
    pub(crate) arguments: Vec<&'a [u8]>,
    pub(crate) span: Range<usize>,
}

impl<'a> Call<'a> {
    /// The call whose name starts at `start`.
    pub(crate) fn at(text: &'a [u8], start: usize) -> Option<Self> {
        let name = &text[start..start + text[start..].iter().take_while(|&&byte| is_word(byte)).count()];
        let rest = text[start + name.len()..].trim_ascii_start().strip_prefix(b"(")?;
        let (mut at, mut depth, mut arguments) = (text.len() - rest.len(), 0, Vec::new());
        let mut argument = at;
        loop {
            match *text.get(at)? {
                b'"' => at = literal_end(text, at) - 1,
                b'(' | b'{' => depth += 1,
                b')' | b'}' if depth > 0 => depth -= 1,
                byte @ (b')' | b',') if depth == 0 => {
                    arguments.extend(Some(text[argument..at].trim_ascii()).filter(|text| !text.is_empty()));
                    argument = at + 1;
                    if byte == b')' {
                        return Some(Self { name, arguments, span: start..at + 1 });
                    }
                }
                _ => {}
            }
            at += 1;
        }
    }

    pub(crate) fn argument(&self, index: usize) -> &'a [u8] {
        self.arguments.get(index).copied().unwrap_or_default()
    }

    /// The arguments from `index` on, as the one type that they spell.
    pub(crate) fn rest(&self, index: usize) -> String {
        let parts = self.arguments.iter().skip(index).map(|part| part.to_str_lossy());
        parts.collect::<Vec<_>>().join(", ")
    }
}

/// The braces that `text` starts with, and what they hold.
pub(crate) fn block(text: &[u8]) -> Option<&[u8]> {
    let (mut at, mut depth) = (1, text.starts_with(b"{").then_some(1)?);
    while depth > 0 {
        match *text.get(at)? {
            b'"' => at = literal_end(text, at) - 1,
            b'\'' if text.get(at + 2) == Some(&b'\'') => at += 2,
            b'{' => depth += 1,
            b'}' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    Some(&text[..at])
}

/// Where `word` stands as a whole word.
pub(crate) fn words<'a>(text: &'a [u8], word: &'a str) -> impl Iterator<Item = usize> {
    let is_inside = |at: Option<usize>| at.and_then(|at| text.get(at)).is_some_and(|&byte| is_word(byte));
    text.find_iter(word).filter(move |&at| !is_inside(at.checked_sub(1)) && !is_inside(Some(at + word.len())))
}

pub(crate) fn calls<'a>(text: &'a [u8], name: &'a str) -> impl Iterator<Item = Call<'a>> {
    words(text, name).filter_map(|at| Call::at(text, at))
}

/// What `code` includes under any condition: the line, the name, and whether that stands in quotes.
pub(crate) fn includes(code: &[u8]) -> impl Iterator<Item = (usize, &str, bool)> {
    code.lines().zip(1..).filter_map(|(line, number)| {
        let rest = line.trim_ascii_start().strip_prefix(b"#")?.trim_ascii_start().strip_prefix(b"include")?;
        let (&opening, rest) = rest.trim_ascii_start().split_first()?;
        let name = rest[..rest.find_byteset("\">")?].to_str().ok()?;
        // The standard library's names have no ending.
        (matches!(opening, b'"' | b'<') && name.contains('.')).then_some((number, name, opening == b'"'))
    })
}

/// The word that `text` ends with, blanks aside.
pub(crate) fn last_word(text: &[u8]) -> &[u8] {
    let text = text.trim_ascii_end();
    &text[text.len() - text.iter().rev().take_while(|&&byte| is_word(byte)).count()..]
}

pub(crate) fn unquoted(text: &[u8]) -> &[u8] {
    text.strip_prefix(b"\"").and_then(|text| text.strip_suffix(b"\"")).unwrap_or(text)
}

/// An operator's type as its files and its entry spell it.
pub(crate) fn snake_case(name: &str) -> String {
    let (letters, mut snake) = (name.as_bytes(), String::new());
    for (at, letter) in letters.iter().enumerate() {
        let starts_word = at > 0
            && letter.is_ascii_uppercase()
            && (!letters[at - 1].is_ascii_uppercase() || letters.get(at + 1).is_some_and(u8::is_ascii_lowercase));
        snake.extend(starts_word.then_some('_').into_iter().chain([letter.to_ascii_lowercase().into()]));
    }
    snake
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_become_the_names_of_their_files() {
        let names = ["DispatchFFNCombine", "MoeDistributeDispatchV2", "Add", "NotifyDispatchA2"].map(snake_case);
        assert_eq!(names, ["dispatch_ffn_combine", "moe_distribute_dispatch_v2", "add", "notify_dispatch_a2"]);
    }

    #[test]
    fn calls_are_found_outside_comments_and_split_at_their_own_commas() {
        let text = without_comments(b"// F(a)\nGF(b) /* F(c)\n */ u = \"//\"; F (g(1, 2), \")\", {3, 4},) F(");
        let found: Vec<_> = calls(&text, "F").map(|call| call.arguments).collect();
        assert_eq!(found, [[&b"g(1, 2)"[..], b"\")\"", b"{3, 4}"]]);
        assert_eq!(text.lines().count(), 3);
    }
}
