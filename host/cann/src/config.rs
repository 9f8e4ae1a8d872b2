//! What the environment says about the devices.

use std::env;
use std::time::Duration;

use hccl_sched_operator::{Platform, Settings};

use crate::failure::{Failure, Result, code};

/// HCCL's default for the AICPU and CCU servers.
const DEFAULT_EXEC_TIMEOUT: Duration = Duration::from_secs(1836);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Config {
    pub(crate) settings: Settings,
    pub(crate) devices: u32,
    /// How long a rank waits for the others when the caller sets no limit.
    pub(crate) exec_timeout: Duration,
}

impl Config {
    pub(crate) fn from_environment() -> Result<Self> {
        let platform = variable("HCCL_SCHED_PLATFORM", "a2 or 950", |text| {
            text.parse().ok().filter(|platform| [Platform::A2, Platform::Ascend950].contains(platform))
        })?;
        let platform = platform.unwrap_or(Platform::Ascend950);
        let installed = if platform == Platform::A2 { 8 } else { 64 };
        let devices = variable("ASCEND_RT_VISIBLE_DEVICES", &format!("a list of ids below {installed}"), |text| {
            let ids = text.split(',').map(|id| id.trim().parse().ok().filter(|id: &u32| *id < installed));
            Some(ids.collect::<Option<std::collections::BTreeSet<_>>>()?.len() as u32)
        })?;
        let exec_timeout = variable("HCCL_EXEC_TIMEOUT", "a number of seconds", |text| match text.parse().ok()? {
            0.0 => Some(Duration::MAX),
            seconds => Duration::try_from_secs_f64(seconds).ok(),
        })?;
        let settings = Settings::new(platform).with_environment();
        Ok(Self {
            settings: settings.map_err(|error| Failure::new(code::INVALID_PARAM, error))?,
            devices: devices.unwrap_or(installed),
            exec_timeout: exec_timeout.unwrap_or(DEFAULT_EXEC_TIMEOUT),
        })
    }
}

/// An empty variable counts as unset.
fn variable<T>(name: &str, expected: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>> {
    let value = env::var_os(name).unwrap_or_default();
    let value = value.to_string_lossy();
    if value.trim().is_empty() {
        return Ok(None);
    }
    let refusal = || Failure::new(code::INVALID_PARAM, format!("{name} is {value:?}, but must be {expected}"));
    parse(value.trim()).map(Some).ok_or_else(refusal)
}
