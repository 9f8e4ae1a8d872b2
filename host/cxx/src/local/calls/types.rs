//! Which types a chip has a call for.

use std::fmt;

use super::Call;
use crate::fault::{Judged, broken};
use crate::local::Type;

/// A bit for each type.
pub(super) type Set = u32;

pub(super) const fn set(kind: Type) -> Set {
    1 << kind as u32
}

pub(super) const I4: Set = set(Type::Int4);
pub(super) const I8: Set = set(Type::Int8);
pub(super) const U8: Set = set(Type::Uint8);
pub(super) const I16: Set = set(Type::Int16);
pub(super) const U16: Set = set(Type::Uint16);
pub(super) const I32: Set = set(Type::Int32);
pub(super) const U32: Set = set(Type::Uint32);
pub(super) const I64: Set = set(Type::Int64);
pub(super) const U64: Set = set(Type::Uint64);
pub(super) const F16: Set = set(Type::Half);
pub(super) const BF16: Set = set(Type::Bfloat16);
pub(super) const F32: Set = set(Type::Float);
pub(super) const F64: Set = set(Type::Double);
pub(super) const HIF8: Set = set(Type::Hifloat8);
pub(super) const FP8: Set = set(Type::E4M3) | set(Type::E5M2);
pub(super) const FP4: Set = set(Type::E2M1) | set(Type::E1M2);

pub(super) const INT8S: Set = I8 | U8;
pub(super) const INT16S: Set = I16 | U16;
pub(super) const INT32S: Set = I32 | U32;
pub(super) const INT64S: Set = I64 | U64;
pub(super) const INTS: Set = INT8S | INT16S | INT32S | INT64S;
pub(super) const FLOATS: Set = F16 | F32;
/// What the arithmetic of A2 and A3 takes.
pub(super) const COMMON: Set = FLOATS | I16 | I32;
/// Every type of 16 and 32 bits.
pub(super) const WORDS: Set = INT16S | INT32S | FLOATS | BF16;
pub(super) const BYTE_FLOATS: Set = HIF8 | FP8 | set(Type::E8M0);
pub(super) const SMALL_FLOATS: Set = BYTE_FLOATS | FP4;

pub(super) enum Types {
    /// The chip lacks the call.
    Absent,
    Any,
    /// Sources and destination alike.
    Same(Set),
    /// The sources'. The destination holds bits or counts.
    From(Set),
    /// Sources, and the destinations that go with them.
    Pairs(&'static [(Set, Set)]),
    /// The same, with a bit for each `RoundMode` that the pair takes.
    Casts(&'static [(Set, Set, u8)]),
}

impl Types {
    pub(super) fn has(&self, to: Type, from: Type) -> bool {
        let has = |sources: Set, destinations: Set| sources & set(from) != 0 && destinations & set(to) != 0;
        match *self {
            Self::Absent => false,
            Self::Any => true,
            Self::Same(types) => has(types, set(from)),
            Self::From(types) => has(types, Set::MAX),
            Self::Pairs(pairs) => pairs.iter().any(|pair| has(pair.0, pair.1)),
            Self::Casts(pairs) => pairs.iter().any(|pair| has(pair.0, pair.1)),
        }
    }

    pub(super) fn check(&self, call: &Call) -> Judged<()> {
        let (name, platform, to, from) = (call.name(), call.core.platform, call.to, call.from);
        match self {
            _ if self.has(to, from) => Ok(()),
            Self::Absent => broken!(UnsupportedCall, "{platform} has no {name}"),
            Self::Casts(_) => broken!(UnsupportedType, "{platform} has no {name} from {from} to {to}"),
            Self::Pairs(_) => broken!(UnsupportedType, "{platform} has no {name} from {from} to {to}, only {self}"),
            _ => broken!(UnsupportedType, "{platform} has no {name} of {from}, only of {self}"),
        }
    }
}

pub(super) fn names(types: Set) -> String {
    let all = (0..Set::BITS).filter(|bit| types >> bit & 1 != 0).filter_map(|bit| Type::from_raw(bit.into()));
    all.map(|kind| kind.to_string()).collect::<Vec<_>>().join(", ")
}

impl fmt::Display for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pair = |from, to| format!("{} to {}", names(from), names(to));
        f.write_str(&match *self {
            Self::Absent => "none".into(),
            Self::Any => "any".into(),
            Self::Same(types) | Self::From(types) => names(types),
            Self::Pairs(pairs) => pairs.iter().map(|&(from, to)| pair(from, to)).collect::<Vec<_>>().join("; "),
            Self::Casts(_) => "see below".into(),
        })
    }
}
