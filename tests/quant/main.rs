//! The operator's validation, scalar numerics, plans and schedule.

mod numerics;
mod plans;
mod validation;
