//! A broken rule with its evidence, in fixed memory: a sentence with blanks, and the numbers that fill them.

use core::fmt;

use super::{Rule, Severity};
use crate::{CoreId, CoreKind, CoreType, DataType, Op, Platform, ReduceOp};

const MESSAGES: bool = cfg!(feature = "messages");
const VALUES: usize = if MESSAGES { 5 } else { 0 };

/// One breach of a [`Rule`]. Its `Display` is a one-line message with the numbers involved.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Violation {
    /// The rule that was broken.
    pub rule: Rule,
    /// How much it matters on this platform and in this situation.
    pub severity: Severity,
    /// Its blanks are `{}`, `{signed}`, `{hex}`, `{op}`, `{type}`, `{reduce}`, `{core}`, `{kind}` and `{platform}`.
    /// `{s}` takes no value: it is the plural ending for the number before it.
    sentence: [&'static str; MESSAGES as usize],
    values: [u64; VALUES],
}

impl Violation {
    #[cfg_attr(feature = "messages", cold, inline(never))]
    #[cfg_attr(not(feature = "messages"), inline(always))]
    pub(crate) fn new(rule: Rule, sentence: &'static str, evidence: &[u64]) -> Self {
        let mut values = [0; VALUES];
        if MESSAGES {
            values.iter_mut().zip(evidence).for_each(|(value, given)| *value = *given);
        }
        Self { rule, severity: Severity::Error, sentence: [sentence; MESSAGES as usize], values }
    }

    fn sentence(&self) -> &'static str {
        self.sentence.first().copied().unwrap_or("this build has no messages")
    }

    /// The same violation as a warning.
    #[must_use]
    pub(crate) const fn as_warning(mut self) -> Self {
        self.severity = Severity::Warning;
        self
    }

    /// Whether it can hang, corrupt or lose data.
    pub const fn is_error(&self) -> bool {
        matches!(self.severity, Severity::Error)
    }
}

/// Builds an error-severity [`Violation`] from a rule's name, a sentence and the values of its blanks.
macro_rules! violation {
    ($rule:ident, $sentence:expr $(, $value:expr)* $(,)?) => {
        $crate::Violation::new($crate::Rule::$rule, $sentence, &[$($crate::rule::Evidence::word($value)),*])
    };
}
pub(crate) use violation;

/// Returns a [`violation!`] from the function unless the condition holds.
macro_rules! require {
    ($condition:expr, $($violation:tt)*) => {
        if !$condition {
            return Err($crate::rule::violation!($($violation)*).into());
        }
    };
}
pub(crate) use require;

/// A value that can fill a blank.
pub(crate) trait Evidence {
    fn word(self) -> u64;
}

macro_rules! evidence_by_cast {
    ($($type:ty),*) => {$(
        impl Evidence for $type {
            fn word(self) -> u64 {
                self as u64
            }
        }
    )*};
}
evidence_by_cast!(u8, u16, u32, u64, usize, i8, i32, i64, Op, DataType, ReduceOp, CoreType, Platform);

const AIV_BIT: u64 = 1 << 16;

impl Evidence for CoreId {
    fn word(self) -> u64 {
        u64::from(self.index) | if self.kind == CoreKind::Aiv { AIV_BIT } else { 0 }
    }
}

fn named(f: &mut fmt::Formatter<'_>, name: Option<impl fmt::Display>, what: &str, raw: u64) -> fmt::Result {
    match name {
        Some(name) => name.fmt(f),
        None => write!(f, "{what} {raw}"),
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut values = self.values.iter().copied();
        let (mut rest, mut value) = (self.sentence(), 0);
        while let Some((text, (blank, tail))) =
            rest.split_once('{').and_then(|(text, tail)| Some((text, tail.split_once('}')?)))
        {
            f.write_str(text)?;
            rest = tail;
            if blank == "s" {
                f.write_str(if value == 1 { "" } else { "s" })?;
                continue;
            }
            value = values.next().unwrap_or(0);
            let raw = value as u32;
            match blank {
                "signed" => write!(f, "{}", value as i64),
                "hex" => write!(f, "{value:#x}"),
                "op" => named(f, Op::from_raw(raw), "opType", value),
                "type" => named(f, DataType::from_raw(raw), "type", value),
                "reduce" => named(f, ReduceOp::from_raw(raw), "reduce op", value),
                "kind" => named(f, CoreType::from_raw(raw), "core type", value),
                "platform" => named(f, Platform::ALL.get(raw as usize), "platform", value),
                "core" if value & AIV_BIT == 0 => write!(f, "{}", CoreId::aic(value as u16)),
                "core" => write!(f, "{}", CoreId::aiv(value as u16)),
                _ => write!(f, "{value}"),
            }?;
        }
        f.write_str(rest)
    }
}

impl fmt::Debug for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]: {self}", self.severity, self.rule)
    }
}

impl core::error::Error for Violation {}

#[cfg(feature = "defmt")]
impl defmt::Format for Violation {
    fn format(&self, f: defmt::Formatter<'_>) {
        if MESSAGES {
            defmt::write!(f, "{}: {}", self.rule, defmt::Display2Format(self));
        } else {
            defmt::write!(f, "{}", self.rule);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::string::ToString;

    use super::*;

    #[test]
    fn blanks_take_the_values_in_order() {
        let broken = violation!(
            WaitOrder,
            "{core}: {op} of {type}, {} round{s}, {signed}",
            CoreId::aiv(3),
            7u32,
            99u32,
            1u8,
            -1i8
        );
        assert_eq!(broken.to_string(), "AIV3: ReduceScatter of type 99, 1 round, -1");
    }
}
