//! What one check runs on, and the matrix of those that the options ask for.

use std::env;
use std::fmt;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use hccl_sched_core::{CcuRevision, KernelType, Platform, ServerType};
use hccl_sched_sim::Checker;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::defines::{self, Choices, Define};
use crate::output::counted;

const DEFAULT_WINDOW_MEGABYTES: u64 = 200;
const MAX_CONFIGURATIONS: usize = 10_000;

/// The options that choose configurations. Each list that has several values is an axis of a sweep.
#[derive(clap::Args)]
#[command(next_help_heading = "Configuration (lists run as a matrix)")]
pub(super) struct Axes {
    /// The chip [default: 950]
    #[arg(long, value_name = "CHIP,...", value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(["a2", "a3", "950"]).try_map(|name| name.parse::<Platform>()))]
    platform: Vec<Platform>,
    /// The number of devices [default: 2]
    #[arg(long, value_name = "N,...", value_delimiter = ',', allow_negative_numbers = true)]
    ranks: Vec<u32>,
    /// The blocks of a launch, unless the host function sets them [default: 2]
    #[arg(long, value_name = "N,...", value_delimiter = ',', allow_negative_numbers = true)]
    blocks: Vec<u32>,
    /// Define a macro
    ///
    /// `-D N=1,2` and `-D N=1 -D N=2` both check N=1 and N=2. A comma inside brackets or quotes, or written `\,`, is
    /// part of the value.
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE,...]", value_parser = Choices::parse)]
    defines: Vec<Choices>,
    /// As -D, but every comma belongs to the value. For the Python module.
    #[arg(long, value_name = "NAME[=VALUE]", value_parser = Choices::parse_one, hide = true)]
    define_one: Vec<Choices>,
    /// The size of each window [default: HCCL_BUFFSIZE MB, or else 200 MB]
    #[arg(long, value_name = "N,...", value_delimiter = ',', allow_negative_numbers = true)]
    window_bytes: Vec<u64>,
    /// The size of A3's extra window, which lies behind windowsExp [default: 1048576]
    #[arg(long, value_name = "N,...", value_delimiter = ',', allow_negative_numbers = true)]
    extra_window_bytes: Vec<u64>,
    /// The type of kernels that declare none, such as KERNEL_TYPE_MIX_AIV_1_0
    ///
    /// The default is KERNEL_TYPE_MIX_AIC_1_2. The kernel of an --operator that makes no cube call has
    /// KERNEL_TYPE_MIX_AIV_1_0.
    #[arg(long, value_name = "TYPE,...", value_delimiter = ',', ignore_case = true, hide_possible_values = true)]
    #[arg(value_parser = PossibleValuesParser::new(KernelType::ALL.iter().map(|one| one.name())).try_map(TypeName::try_from))]
    kernel_type: Vec<TypeName>,
    /// The 950's CCU client [default: a]
    #[arg(long, value_name = "REVISION,...", value_delimiter = ',', ignore_case = true)]
    ccu_revision: Vec<Revision>,
    /// Whether the vendor's compiler synchronises pipes by itself [default: on, or what an operator's build says]
    #[arg(long, value_name = "on|off,...", value_delimiter = ',', ignore_case = true, hide_possible_values = true)]
    auto_sync: Vec<Switch>,
    /// Judge the accesses of matrix products, and skip their arithmetic
    ///
    /// Their results are then unknown. Code that goes by one makes the verdict inconclusive.
    #[arg(long)]
    skip_products: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Switch {
    On,
    Off,
}

impl fmt::Display for Switch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::On { "on" } else { "off" })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Revision {
    /// The 2025 client, which the vendor's manual describes
    A,
    /// The July 2026 client
    B,
}

impl From<Revision> for CcuRevision {
    fn from(revision: Revision) -> Self {
        match revision {
            Revision::A => Self::A,
            Revision::B => Self::B,
        }
    }
}

/// A kernel type, which reports and replay files give by the vendor's name.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct TypeName(pub(crate) KernelType);

impl TryFrom<String> for TypeName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let known = KernelType::ALL.iter().find(|known| known.name().eq_ignore_ascii_case(&name));
        known.copied().map(Self).ok_or_else(|| format!("{name} is not a kernel type"))
    }
}

impl From<TypeName> for String {
    fn from(name: TypeName) -> Self {
        name.0.name().into()
    }
}

/// One point of the matrix.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Configuration {
    #[serde(serialize_with = "serialize_platform", deserialize_with = "deserialize_platform")]
    pub(crate) platform: Platform,
    pub(crate) ranks: u32,
    pub(crate) blocks: u32,
    pub(crate) window_bytes: u64,
    #[serde(default = "default_extra_window_bytes")]
    pub(crate) extra_window_bytes: u64,
    pub(crate) kernel_type: Option<TypeName>,
    pub(crate) ccu_revision: Revision,
    pub(crate) auto_sync: Option<Switch>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) skip_products: bool,
    pub(crate) defines: Vec<Define>,
}

fn option_value(platform: Platform) -> String {
    platform.to_string().to_lowercase()
}

fn serialize_platform<S: Serializer>(platform: &Platform, serializer: S) -> Result<S::Ok, S::Error> {
    option_value(*platform).serialize(serializer)
}

fn deserialize_platform<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Platform, D::Error> {
    String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
}

impl Configuration {
    /// The options that choose this configuration alone. The window's size is left to `HCCL_BUFFSIZE` where that gives
    /// the same, so they hold in this environment.
    pub(crate) fn arguments(&self) -> Vec<String> {
        let mut options = vec![
            ("--platform", option_value(self.platform)),
            ("--ranks", self.ranks.to_string()),
            ("--blocks", self.blocks.to_string()),
        ];
        if default_window_bytes().ok() != Some(self.window_bytes) {
            options.push(("--window-bytes", self.window_bytes.to_string()));
        }
        if self.extra_window_bytes != default_extra_window_bytes() {
            options.push(("--extra-window-bytes", self.extra_window_bytes.to_string()));
        }
        options.extend(self.kernel_type.map(|name| ("--kernel-type", name.into())));
        if self.ccu_revision == Revision::B {
            options.push(("--ccu-revision", "b".into()));
        }
        options.extend(self.auto_sync.map(|switch| ("--auto-sync", switch.to_string())));
        let options = options.into_iter().flat_map(|(name, value)| [name.to_owned(), value]);
        let options = options.chain(self.skip_products.then(|| "--skip-products".into()));
        options.chain(self.defines.iter().map(Define::argument)).collect()
    }
}

/// As in "950, 4 ranks, 2 blocks, -DN=1". `{:#}` leaves out the blocks, for operators, whose tilings choose them.
impl fmt::Display for Configuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}", self.platform, counted(self.ranks, "rank"))?;
        if !f.alternate() {
            write!(f, ", {}", counted(self.blocks, "block"))?;
        }
        match self.window_bytes {
            bytes if bytes == DEFAULT_WINDOW_MEGABYTES << 20 => {}
            bytes if bytes % (1 << 20) == 0 => write!(f, ", windows of {} MB", bytes >> 20)?,
            bytes => write!(f, ", windows of {bytes} bytes")?,
        }
        if self.extra_window_bytes != default_extra_window_bytes() {
            write!(f, ", extra windows of {} bytes", self.extra_window_bytes)?;
        }
        self.kernel_type.iter().try_for_each(|TypeName(kernel_type)| write!(f, ", {kernel_type}"))?;
        if self.ccu_revision == Revision::B {
            f.write_str(", CCU revision B")?;
        }
        self.auto_sync.iter().try_for_each(|switch| write!(f, ", auto-sync {switch}"))?;
        if self.skip_products {
            f.write_str(", products skipped")?;
        }
        self.defines.iter().try_for_each(|define| write!(f, ", -D{define}"))
    }
}

fn default_extra_window_bytes() -> u64 {
    Checker::EXTRA_WINDOW_BYTES
}

fn default_window_bytes() -> Result<u64> {
    let setting = env::var_os("HCCL_BUFFSIZE").unwrap_or_default();
    let megabytes = match setting.to_string_lossy().trim() {
        "" => Some(DEFAULT_WINDOW_MEGABYTES),
        text => text.parse().ok().filter(|&megabytes| megabytes > 0),
    };
    let bytes = megabytes.and_then(|megabytes| megabytes.checked_mul(1 << 20));
    bytes.with_context(|| format!("HCCL_BUFFSIZE is {setting:?}, but must be a positive whole number of MB"))
}

/// The distinct `values` in ascending order, or else the default.
fn axis<T: Copy + Ord>(values: &[T], default: T) -> Vec<T> {
    let mut values = if values.is_empty() { vec![default] } else { values.to_vec() };
    values.sort_unstable();
    values.dedup();
    values
}

/// Replaces each configuration by one for each of `values`.
fn multiply<T>(matrix: &mut Vec<Configuration>, values: &[T], set: impl Fn(&mut Configuration, &T)) -> Result<()> {
    ensure!(
        matrix.len() * values.len() <= MAX_CONFIGURATIONS,
        "a sweep has at most {MAX_CONFIGURATIONS} configurations"
    );
    let points = matrix.iter().flat_map(|base| values.iter().map(move |value| (base.clone(), value)));
    *matrix = points
        .map(|(mut point, value)| {
            set(&mut point, value);
            point
        })
        .collect();
    Ok(())
}

impl Axes {
    /// Every configuration, smallest first: by cores in all, then ranks, then the macros' values.
    pub(super) fn matrix(&self) -> Result<Vec<Configuration>> {
        let window_bytes = self.window_bytes.first().copied().map_or_else(default_window_bytes, Ok)?;
        let (platform, ccu_revision) = (Platform::Ascend950, Revision::A);
        self.around(Configuration {
            platform,
            ranks: 2,
            blocks: 2,
            window_bytes,
            extra_window_bytes: default_extra_window_bytes(),
            kernel_type: None,
            ccu_revision,
            auto_sync: None,
            skip_products: false,
            defines: Vec::new(),
        })
    }

    /// The configuration of a replay. The options may repeat it and add macros, but not contradict it.
    pub(super) fn confirm(&self, saved: &Configuration) -> Result<Configuration> {
        let mut matrix = self.around(saved.clone())?;
        ensure!(matrix.len() == 1, "--replay runs one configuration, so the other options cannot be lists");
        let asked = matrix.remove(0);
        let kept = Configuration { defines: asked.defines[..saved.defines.len()].to_vec(), ..asked.clone() };
        ensure!(kept == *saved, "the replay was saved for {saved}, but the options ask for {asked}");
        Ok(asked)
    }

    /// The matrix, with `base` standing in for the options that were not given.
    fn around(&self, base: Configuration) -> Result<Vec<Configuration>> {
        let mut matrix =
            vec![Configuration { skip_products: base.skip_products || self.skip_products, ..base.clone() }];
        multiply(&mut matrix, &axis(&self.ranks, base.ranks), |point, &ranks| point.ranks = ranks)?;
        multiply(&mut matrix, &axis(&self.blocks, base.blocks), |point, &blocks| point.blocks = blocks)?;
        for mut values in defines::axes(&[&self.defines[..], &self.define_one].concat()) {
            values.sort_by_key(|define| define.value.as_ref().and_then(|value| value.parse::<i128>().ok()));
            multiply(&mut matrix, &values, |point, define| {
                match point.defines.iter_mut().find(|earlier| earlier.name == define.name) {
                    Some(earlier) => earlier.clone_from(define),
                    None => point.defines.push(define.clone()),
                }
            })?;
        }
        let windows = axis(&self.window_bytes, base.window_bytes);
        multiply(&mut matrix, &windows, |point, &bytes| point.window_bytes = bytes)?;
        let extra_windows = axis(&self.extra_window_bytes, base.extra_window_bytes);
        multiply(&mut matrix, &extra_windows, |point, &bytes| point.extra_window_bytes = bytes)?;
        if !self.kernel_type.is_empty() {
            let types = KernelType::ALL.iter().copied().map(TypeName).filter(|name| self.kernel_type.contains(name));
            multiply(&mut matrix, &Vec::from_iter(types), |point, &name| point.kernel_type = Some(name))?;
        }
        let switches: Vec<_> = self.auto_sync.iter().copied().map(Some).collect();
        multiply(&mut matrix, &axis(&switches, base.auto_sync), |point, &switch| point.auto_sync = switch)?;
        let asked = if self.platform.is_empty() { &[base.platform] } else { &self.platform[..] };
        let platforms: Vec<_> = Platform::ALL.iter().filter(|platform| asked.contains(platform)).collect();
        multiply(&mut matrix, &platforms, |point, &&platform| point.platform = platform)?;
        multiply(&mut matrix, &axis(&self.ccu_revision, base.ccu_revision), |point, &revision| {
            let has_ccu = point.platform.capabilities(ServerType::Ccu).is_some();
            point.ccu_revision = if has_ccu { revision } else { Revision::A };
        })?;
        matrix.dedup();
        matrix.sort_by_key(|point| u64::from(point.ranks) * u64::from(point.blocks));
        Ok(matrix)
    }
}
