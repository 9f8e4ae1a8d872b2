//! What the user's code prints.

use std::io::Write;

const MAX_KEPT_BYTES: usize = 16 << 20;

/// What becomes of the kernel's own output.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Printing {
    #[default]
    Drop,
    Keep,
    AtOnce,
}

pub(crate) struct Console {
    printing: Printing,
    pub(crate) kept: String,
}

impl Console {
    pub(crate) fn new(printing: Printing) -> Self {
        Self { printing, kept: String::new() }
    }

    pub(crate) fn print(&mut self, text: &str) {
        match self.printing {
            // A closed standard error is no reason to stop a check.
            Printing::AtOnce => drop(std::io::stderr().write_all(text.as_bytes())),
            Printing::Keep if self.kept.len() < MAX_KEPT_BYTES => self.kept.push_str(text),
            _ => {}
        }
    }
}
