//! The chips that the model knows.

/// An Ascend chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Platform {
    /// Atlas A2 (Ascend 910B).
    A2,
    /// Atlas A3.
    A3,
    /// Ascend 950PR and 950DT.
    Ascend950,
}
