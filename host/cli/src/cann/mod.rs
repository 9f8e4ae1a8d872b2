//! The commands around CANN: building host programs against the model, and running on an installation's devices.

pub(crate) mod backend;
pub(crate) mod doctor;
pub(crate) mod flags;
mod libraries;
pub(crate) mod prefix;
mod trial;
