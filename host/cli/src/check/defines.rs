//! What `-D` means: a macro with one value, or with several to sweep over.
//!
//! `-D N=1,2` and `-D N=1 -D N=2` both give N two values. A comma inside brackets or quotes, or written `\,`, belongs
//! to the value.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One macro definition, as the compiler gets it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Define {
    /// With its parameter list, if it has one.
    pub(crate) name: String,
    pub(crate) value: Option<String>,
}

impl fmt::Display for Define {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.value.iter().try_for_each(|value| write!(f, "={value}"))
    }
}

impl Define {
    /// The `-D` argument that gives exactly this definition, and no sweep.
    pub(crate) fn argument(&self) -> String {
        match &self.value {
            None => format!("-D{}", self.name),
            Some(value) => {
                let escaped: Vec<_> = split(value).map(|piece| piece.to_owned()).collect();
                format!("-D{}={}", self.name, escaped.join("\\,"))
            }
        }
    }
}

/// The definitions that one `-D` option lists.
#[derive(Clone, Debug)]
pub(crate) struct Choices(Vec<Define>);

impl Choices {
    /// One definition, whatever commas its value has.
    pub(crate) fn parse_one(text: &str) -> Result<Self, String> {
        let (name, value) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
        let identifier = name.split('(').next().unwrap_or(name);
        if !identifier.starts_with(|c: char| !c.is_ascii_digit()) || !identifier.chars().all(is_word) {
            return Err(format!("`{name}` is not a macro name; give each macro a -D of its own"));
        }
        Ok(Self(vec![Define { name: name.to_owned(), value: value.map(str::to_owned) }]))
    }

    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let whole = Self::parse_one(text)?;
        let Define { name, value: Some(values) } = &whole.0[0] else { return Ok(whole) };
        let define = |value| Define { name: name.clone(), value };

        let mut list: Vec<String> = Vec::new();
        for piece in split(values) {
            match list.last_mut().filter(|last| last.ends_with('\\')) {
                Some(last) => *last = format!("{},{piece}", &last[..last.len() - 1]),
                None => list.push(piece.to_owned()),
            }
        }
        if list.len() > 1 {
            list = list.iter().map(|value| value.trim().to_owned()).collect();
            if list.iter().any(String::is_empty) {
                return Err("the list has an empty value; write `\\,` for a comma that belongs to the value".into());
            }
        }
        Ok(Self(list.into_iter().map(|value| define(Some(value))).collect()))
    }
}

/// For each macro, in order of first mention, its distinct definitions.
pub(crate) fn axes(options: &[Choices]) -> Vec<Vec<Define>> {
    let mut axes: Vec<Vec<Define>> = Vec::new();
    for define in options.iter().flat_map(|choices| &choices.0) {
        match axes.iter_mut().find(|axis| axis[0].name == define.name) {
            Some(axis) if axis.contains(define) => {}
            Some(axis) => axis.push(define.clone()),
            None => axes.push(vec![define.clone()]),
        }
    }
    axes
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Cuts C++ text at the commas that lie outside brackets, template arguments and literals.
fn split(text: &str) -> impl Iterator<Item = &str> {
    let mut cuts = vec![0];
    let (mut brackets, mut templates, mut quote) = (0_u32, 0_u32, None);
    let mut characters = text.char_indices();
    while let Some((at, c)) = characters.next() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let word = &before[before.trim_end_matches(is_word).len()..];
        let in_number = word.starts_with(|c: char| c.is_ascii_digit());
        match (quote, c) {
            (Some(_), '\\') => _ = characters.next(),
            (Some(open), _) => quote = quote.filter(|_| c != open),
            // 1'000 has a digit separator.
            (_, '\'') if in_number => {}
            (_, '"' | '\'') => quote = Some(c),
            (_, '(' | '[' | '{') => brackets += 1,
            (_, ')' | ']' | '}') => brackets = brackets.saturating_sub(1),
            _ if brackets > 0 => {}
            (_, '<') if !word.is_empty() && !in_number && !after.starts_with(['<', '=']) && after.contains('>') => {
                templates += 1;
            }
            (_, '>') => templates = templates.saturating_sub(1),
            (_, ',') if templates == 0 => cuts.push(at + 1),
            _ => {}
        }
    }
    cuts.push(text.len() + 1);
    (1..cuts.len()).map(move |index| &text[cuts[index - 1]..cuts[index] - 1])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(option: &str) -> Vec<String> {
        Choices::parse(option).unwrap().0.into_iter().map(|define| define.value.unwrap()).collect()
    }

    #[test]
    fn a_bare_comma_separates_values() {
        assert_eq!(values("N=1, 2,16"), ["1", "2", "16"]);
        assert_eq!(values("N=1<<4,K<<5,M>>1"), ["1<<4", "K<<5", "M>>1"]);
        assert_eq!(values("N=1'000,2'000"), ["1'000", "2'000"]);
        assert_eq!(values("T=Pair<A,B<C,D>>,int"), ["Pair<A,B<C,D>>", "int"]);
        assert_eq!(values(r"DIMS=1\,2,3\,4"), ["1,2", "3,4"]);
    }

    #[test]
    fn a_comma_in_brackets_or_quotes_is_part_of_the_value() {
        for value in ["{1,2}", "max(a,b)", r#""a,\",b""#, "','", "std::pair<int,int>", ""] {
            assert_eq!(values(&format!("F(a,b)={value}")), [value]);
        }
    }

    #[test]
    fn a_repeated_macro_is_one_axis() {
        let options = ["N=1", "FAST", "N=2,1", "FAST"].map(|option| Choices::parse(option).unwrap());
        let shown: Vec<Vec<_>> =
            axes(&options).iter().map(|axis| axis.iter().map(Define::to_string).collect()).collect();
        assert_eq!(shown, [vec!["N=1", "N=2"], vec!["FAST"]]);
    }

    #[test]
    fn slips_are_refused() {
        for option in ["", "=1", "A,B", "1N=2", "N=1,,2", "N=1,"] {
            assert!(Choices::parse(option).is_err(), "{option}");
        }
    }

    #[test]
    fn the_argument_of_a_definition_parses_back_to_it() {
        for option in [r"N=1\,2,3", "T=A<B,C>,D", r#"S="a,b"\,(c,d)"#, "N=", "N"] {
            for define in Choices::parse(option).unwrap().0 {
                assert_eq!(Choices::parse(&define.argument()[2..]).unwrap().0, [define]);
            }
        }
    }
}
