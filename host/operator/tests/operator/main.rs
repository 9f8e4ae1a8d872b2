//! The whole operator: against the NumPy oracle, through its API and its files, and under the checker.

mod api;
mod files;
mod inputs;
mod oracle;
mod proof;
mod sums;
