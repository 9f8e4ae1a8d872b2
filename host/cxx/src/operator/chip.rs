//! A platform as the vendor's build and host code know it.

use std::path::Path;

use hccl_sched_core::Platform;

/// The start of every workspace, which belongs to the system.
pub(crate) const SYSTEM_WORKSPACE_BYTES: u64 = 16 << 20;

/// What `AddConfig` and CMake files call the chip.
pub(super) fn names(platform: Platform) -> &'static [&'static str] {
    match platform {
        Platform::A2 => &["ascend910b"],
        Platform::A3 => &["ascend910_93"],
        _ => &["ascend950", "ascend910_95"],
    }
}

/// How well a file suits a platform, by the folders that it lies in. Better ones sort first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    Made,
    Shared,
    Foreign,
}

pub(super) fn fit(platform: Platform, file: &Path) -> Fit {
    let own: &[&str] = if platform.npu_arch() == 2201 { &["arch22", "arch32"] } else { &["arch35", "a5"] };
    let judge = |folder: &str| {
        let tag = folder.rsplit('_').next().unwrap_or_default();
        let is_tag = tag == "a5" || tag.strip_prefix("arch").is_some_and(|number| number.parse::<u8>().is_ok());
        is_tag.then(|| if own.contains(&tag) { Fit::Made } else { Fit::Foreign })
    };
    // What lies above `op_host` or `op_kernel` is the user's own choice of names.
    let folders = file.iter().rev().skip(1).map(|folder| folder.to_string_lossy());
    let mut inner = folders.take_while(|folder| !["op_host", "op_kernel"].contains(&&**folder)).take(3);
    inner.find_map(|folder| judge(&folder)).unwrap_or(Fit::Shared)
}

/// What `fe::PlatFormInfos` answers: label, key and value.
pub(super) fn facts(platform: Platform) -> Vec<(&'static str, &'static str, String)> {
    let (short, full, l0_c, l2) = match platform {
        Platform::A2 => ("Ascend910B", "Ascend910B2", 128 << 10, 192 << 20),
        Platform::A3 => ("Ascend910_93", "Ascend910_9391", 128 << 10, 192 << 20),
        _ => ("Ascend950", "Ascend950PR_9599", 256 << 10, 128 << 20),
    };
    let numbers = [
        ("version", "NpuArch", platform.npu_arch().into()),
        ("SoCInfo", "ai_core_cnt", platform.aic_cores().into()),
        ("SoCInfo", "cube_core_cnt", platform.aic_cores().into()),
        ("SoCInfo", "vector_core_cnt", platform.aiv_cores().into()),
        ("SoCInfo", "l2_size", l2),
        ("SoCInfo", "memory_size", 64 << 30),
        ("AICoreSpec", "l0_a_size", 64 << 10),
        ("AICoreSpec", "l0_b_size", 64 << 10),
        ("AICoreSpec", "l0_c_size", l0_c),
        ("AICoreSpec", "l1_size", 512 << 10),
        ("AICoreSpec", "ub_size", platform.local_bytes().into()),
        ("AICoreSpec", "bt_size", 1 << 10),
        ("AICoreSpec", "vector_reg_width", 256),
        ("hccl_sched", "system_workspace", SYSTEM_WORKSPACE_BYTES),
    ];
    let names = [("version", "Short_SoC_version", short.into()), ("version", "SoC_version", full.into())];
    numbers.into_iter().map(|(label, key, number)| (label, key, number.to_string())).chain(names).collect()
}
