//! The simulator and checker.
