//! Which vector instructions the processor has, and running plain loops compiled for them.
#![allow(unsafe_code)]

use std::fmt;
use std::str::FromStr;

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    #[cfg(target_arch = "x86_64")]
    Avx512Vnni,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "aarch64")]
    NeonDot,
    Portable,
}

/// A set of vector instructions that this processor has. All give the same bits; the default is the fastest.
///
/// The names are `avx512-vnni`, `avx2`, `neon-dot` and `portable`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instructions(Kind);

impl Instructions {
    /// The sets that can be used here, fastest first. No other value of this type can be made.
    pub fn available() -> Vec<Self> {
        let kinds = [
            #[cfg(target_arch = "x86_64")]
            (
                Kind::Avx512Vnni,
                is_x86_feature_detected!("avx512f")
                    && is_x86_feature_detected!("avx512bw")
                    && is_x86_feature_detected!("avx512vl")
                    && is_x86_feature_detected!("avx512vnni"),
            ),
            #[cfg(target_arch = "x86_64")]
            (Kind::Avx2, is_x86_feature_detected!("avx2")),
            #[cfg(target_arch = "aarch64")]
            (Kind::NeonDot, std::arch::is_aarch64_feature_detected!("dotprod")),
            (Kind::Portable, true),
        ];
        kinds.into_iter().filter_map(|(kind, present)| present.then_some(Self(kind))).collect()
    }

    pub(crate) fn kind(self) -> Kind {
        self.0
    }

    /// Runs `body`, with its loops vectorised for this set. That takes an `#[inline(always)]` closure.
    #[inline]
    pub(crate) fn vectorise<R>(self, body: impl FnOnce() -> R) -> R {
        #[cfg(target_arch = "x86_64")]
        {
            #[target_feature(enable = "avx512f,avx512bw,avx512vl")]
            fn avx512<R>(body: impl FnOnce() -> R) -> R {
                body()
            }
            #[target_feature(enable = "avx2")]
            fn avx2<R>(body: impl FnOnce() -> R) -> R {
                body()
            }
            match self.0 {
                // SAFETY: `available` detected these features.
                Kind::Avx512Vnni => return unsafe { avx512(body) },
                // SAFETY: `available` detected this feature.
                Kind::Avx2 => return unsafe { avx2(body) },
                Kind::Portable => {}
            }
        }
        body()
    }
}

impl Default for Instructions {
    fn default() -> Self {
        Self::available()[0]
    }
}

impl fmt::Display for Instructions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self.0 {
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512Vnni => "avx512-vnni",
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => "avx2",
            #[cfg(target_arch = "aarch64")]
            Kind::NeonDot => "neon-dot",
            Kind::Portable => "portable",
        })
    }
}

impl FromStr for Instructions {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let available = Self::available();
        let names: Vec<_> = available.iter().map(Self::to_string).collect();
        let position = names.iter().position(|known| known.eq_ignore_ascii_case(name));
        position
            .map(|at| available[at])
            .ok_or_else(|| Error::Setting(format!("this processor has {}", names.join(", "))))
    }
}
