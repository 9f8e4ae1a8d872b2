//! The cube unit's arithmetic, and what a Matmul object remembers. Nothing here knows cores, pipes or the engine.
//!
//! An [`Object`] says which [`Matrix`] blocks a product takes. [`Sums`] adds their product up and narrows it.

use std::rc::Rc;

mod matrix;
mod object;
mod sums;

pub(crate) use self::matrix::{FRACTAL_ROWS, Matrix, Rows};
pub(crate) use self::object::{Block, Object, Setters};
pub(crate) use self::sums::{Factor, Output, Room, Sums};

/// What a core holds for all its Matmul objects.
#[derive(Clone, Default)]
pub(crate) struct Unit {
    /// The accumulator of each object, by its address.
    sums: Vec<(u64, Rc<Sums>)>,
    /// The block on its way out, and a byte for each of its own that is nonzero where that is initialised.
    pub(crate) outgoing: Rc<[Vec<u8>; 2]>,
}

/// The part of that which belongs to a core's state.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Modes {
    /// Whether the client has waited for its server to open, and whether it has tied the server to itself.
    pub(crate) is_connected: bool,
    pub(crate) is_tied: bool,
    /// Whether the latest `Mmad`, and the latest `Fixpipe`, had a `unitFlag`.
    pub(crate) unit_flags: [bool; 2],
}

impl Unit {
    pub(crate) fn sums(&mut self, object: u64) -> &mut Sums {
        let at = self.sums.iter().position(|entry| entry.0 == object).unwrap_or_else(|| {
            self.sums.push((object, Rc::default()));
            self.sums.len() - 1
        });
        Rc::make_mut(&mut self.sums[at].1)
    }
}
