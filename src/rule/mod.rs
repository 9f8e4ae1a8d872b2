//! The rules. Their one table supplies the text of findings, of `explain` and of `docs/rules.md`.

mod table;
mod violation;

use core::fmt;

pub use table::Rule;
pub use violation::Violation;
pub(crate) use violation::{Evidence, require, violation};

use crate::Platform;

/// How much a broken rule matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Severity {
    /// It can hang, corrupt or lose data on this platform.
    Error,
    /// It departs from the vendor's manual, or would break on another platform.
    Warning,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Error => "error",
            Self::Warning => "warning",
        })
    }
}

struct Entry {
    name: &'static str,
    severity: Severity,
    platforms: &'static [Platform],
    summary: &'static str,
    on_device: &'static str,
    fix: &'static str,
}

impl Rule {
    /// The name used in reports and on the command line, such as `early-finalize`.
    pub const fn name(self) -> &'static str {
        self.entry().name
    }

    /// The rule with this name, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|rule| rule.name().eq_ignore_ascii_case(name))
    }

    /// The usual severity. Each [`Violation`] carries the one that holds where it happened.
    pub const fn severity(self) -> Severity {
        self.entry().severity
    }

    /// The platforms on which the rule can be broken.
    pub const fn platforms(self) -> &'static [Platform] {
        self.entry().platforms
    }

    /// What breaks the rule.
    pub const fn summary(self) -> &'static str {
        self.entry().summary
    }

    /// What a real device then does, as read from the vendor's source and manual.
    pub const fn on_device(self) -> &'static str {
        self.entry().on_device
    }

    /// How to mend the kernel.
    pub const fn fix(self) -> &'static str {
        self.entry().fix
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
