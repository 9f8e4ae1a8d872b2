//! A kernel's launch, from the host's call to the return of its last core.

use hccl_sched_core::{CoreKind, KernelType, Platform, Rule, Severity};
use hccl_sched_sim::guest::{Contexts, Queued, Request, Site};

use super::actor::Caller;
use super::groups::{self, Names};
use crate::abi::Arguments;
use crate::fault::{Judged, intact, refused};
use crate::image::{Builds, Image};

/// What a kernel's parameters may take together.
const MAX_ARGUMENT_BYTES: u64 = 32 << 10;
/// How many of the keys that a kernel tests a finding lists.
const MAX_KEYS: usize = 12;

/// What a host function asks to have run.
pub(super) struct Order {
    pub(super) builds: Builds,
    /// The kernel, in the build for AIVs.
    pub(super) kernel: u64,
    /// `enter(copy of arguments, kernel)` calls it.
    pub(super) enter: u64,
    pub(super) arguments: Vec<u8>,
    /// The type that an operator's template key declares.
    pub(super) selected_type: Option<KernelType>,
    /// What an operator's build says of automatic synchronisation.
    pub(super) auto_sync: Option<bool>,
    /// The type, if neither the kernel nor the user names one.
    pub(super) default_type: KernelType,
    pub(super) blocks: u32,
    pub(super) tiling_key: u64,
    pub(super) groups: Names,
    pub(super) stream: u32,
    /// The mode, if the kernel names none.
    pub(super) schedule_mode: u32,
}

/// What one rank has launched.
#[derive(Default)]
pub(super) struct Launches {
    /// How many have been joined. The engine numbers them from 1.
    joined: u32,
    /// The others, in order.
    open: Vec<Launch>,
    /// Those of the latest launch.
    communicators: Option<[u32; 2]>,
}

struct Launch {
    order: Order,
    /// The kernel as built for an AIC and for an AIV.
    kernels: [u64; 2],
    /// Whether the kernel's own body names its type.
    declared: bool,
    communicators: [u32; 2],
    keys: KeyTests,
}

/// What has come of the launch's `TILING_KEY_IS`.
enum KeyTests {
    None,
    /// The first one's site, and the keys.
    AllFalse(Site, Vec<u64>),
    Matched,
}

/// `Rank::LaunchOn`.
pub(super) fn function(
    caller: Caller,
    &[kernel, enter, data, bytes, blocks, tiling_key, stream, schedule_mode, ..]: &Arguments,
) -> Judged<()> {
    if bytes > MAX_ARGUMENT_BYTES {
        return refused!("a kernel's parameters pass the limit of {} KiB", MAX_ARGUMENT_BYTES >> 10);
    }
    let (builds, arguments) = (caller.program().files, caller.bytes(data, bytes).to_vec());
    let (groups, default_type) = (groups::names_for(caller, &arguments), KernelType::MixAic12);
    queue(
        caller,
        Order {
            builds,
            kernel,
            enter,
            arguments,
            selected_type: None,
            auto_sync: None,
            default_type,
            blocks: blocks as u32,
            tiling_key,
            groups,
            stream: stream as u32,
            schedule_mode: schedule_mode as u32,
        },
    )
}

/// Puts a launch on its stream.
pub(super) fn queue(caller: Caller, order: Order) -> Judged<()> {
    let (program, Order { kernel, blocks, tiling_key, .. }) = (caller.program(), &order);
    let (kernel, blocks, tiling_key) = (*kernel, *blocks, *tiling_key);
    let [for_aic, for_aiv] = [CoreKind::Aic, CoreKind::Aiv].map(|kind| program.images.of(order.builds, kind));
    let Some(function) = for_aiv.symbols.at(kernel.wrapping_sub(for_aiv.base)) else {
        return refused!("Launch needs a kernel function that is defined in the checked files");
    };
    let twin = for_aic.twin_of(for_aiv, kernel);
    let declared = for_aiv.kernel_type(kernel, tiling_key).or_else(|| for_aic.kernel_type(twin?, tiling_key));
    let declared = order.selected_type.or(declared);
    let kernel_type = declared.or(program.kernel_type).unwrap_or(order.default_type);
    if twin.is_none() && kernel_type.cores(1).0 > 0 {
        return refused!("`{}` runs on AICs too, but is not compiled for them", function.readable());
    }
    let queued = match (order.stream, for_aiv.schedule_mode(kernel).unwrap_or(order.schedule_mode)) {
        (stream @ 0..=1, mode @ 0..=1) => Queued { stream: stream as u8, at_once: mode == 1 },
        (0..=1, mode) => return refused!("the launch has schedule mode {mode}, and the modes are 0 and 1"),
        (stream, _) => return refused!("the launch names stream {stream}, and the streams are 0 and 1"),
    };
    [for_aiv, for_aic].into_iter().for_each(|image| report_undefined_types(caller, image));
    let communicators = groups::communicators(caller, &order.groups)?;
    let (kernels, declared) = ([twin.unwrap_or(kernel), kernel], declared.is_some());
    let launch = Launch { order, kernels, declared, communicators, keys: KeyTests::None };
    of_rank(caller, |launches| {
        launches.communicators = Some(communicators);
        launches.open.push(launch);
    });

    let images = [for_aiv, for_aic].into_iter().filter(|_| program.platform == Platform::A3);
    let mut peer_links: Vec<_> = images.flat_map(|image| image.peer_links()).copied().collect();
    peer_links.sort_unstable();
    peer_links.dedup();
    let (kernel, contexts) = (function.range.start as usize, Contexts { communicators, peer_links: &peer_links });
    caller.ask(Request::Launch { kernel, kernel_type, blocks, tiling_key, queued, contexts });
    Ok(())
}

/// When the host function returns.
pub(super) fn finish(caller: Caller) {
    if of_rank(caller, |launches| !launches.open.is_empty()) {
        join(caller);
    }
}

/// `Rank::Join`.
pub(super) fn join(caller: Caller) {
    caller.ask(Request::Join);
    let ended = of_rank(caller, |launches| {
        launches.joined += launches.open.len() as u32;
        std::mem::take(&mut launches.open)
    });
    for Launch { order: Order { tiling_key, .. }, keys, .. } in ended {
        let KeyTests::AllFalse(site, keys) = keys else { continue };
        let mut tested: Vec<_> = keys.iter().take(MAX_KEYS).map(u64::to_string).collect();
        tested.extend((keys.len() > MAX_KEYS).then(|| "others".into()));
        let message =
            format!("the launch has the tiling key {tiling_key}, and the kernel tests only {}", tested.join(", "));
        caller
            .ask_at(&site, Request::Finding { rule: Rule::EmptyLaunch, severity: Severity::Error, message: &message });
    }
}

fn of_rank<T>(caller: Caller, work: impl FnOnce(&mut Launches) -> T) -> T {
    work(caller.program().hosts.borrow_mut().launches.entry(caller.me().rank).or_default())
}

/// Lends a core's launch.
fn report_undefined_types(caller: Caller, image: &Image) {
    for (name, offset) in &image.undefined_types {
        let mut site = caller.site();
        site.0.rotate_right(1);
        site.0[0] = caller.program().place(image.base + offset).unwrap_or_default();
        let message = &format!("an #if tests {name}, which is not defined, so the code for its type is left out");
        caller.ask_at(&site, Request::Finding { rule: Rule::EmptyLaunch, severity: Severity::Error, message });
    }
}

/// Lends the rank's latest launch.
fn with<T>(caller: Caller, work: impl FnOnce(&mut Launch) -> T) -> Option<T> {
    let number = caller.me().launch;
    of_rank(caller, |launches| launches.open.get_mut(number.checked_sub(launches.joined + 1)? as usize).map(work))
}

pub(super) fn run_kernel(caller: Caller) -> Judged<()> {
    let kind = caller.core_id()?.kind;
    let (enter, data, bytes, kernel) = intact(with(caller, |Launch { order, kernels, .. }| {
        (order.enter, order.arguments.as_ptr() as u64, order.arguments.len(), kernels[kind as usize])
    }))?;
    caller.call(enter, data, bytes, kernel);
    super::sync::end(caller)
}

/// Whether the vendor's compiler would add events to the running kernel.
pub(super) fn auto_sync(caller: Caller) -> bool {
    caller.program().auto_sync.or_else(|| with(caller, |launch| launch.order.auto_sync)?).unwrap_or(true)
}

/// A kernel type named in a function that the kernel calls was not known at the launch.
pub(super) fn confirm_type(caller: Caller, named: Option<KernelType>) -> Judged<()> {
    match named {
        Some(named) if named != caller.me().kernel_type && with(caller, |launch| launch.declared) != Some(true) => {
            refused!("{named} must be declared in the body of the function that is launched")
        }
        _ => Ok(()),
    }
}

/// `TILING_KEY_IS`.
#[inline(never)]
pub(super) fn tiling_key_is(caller: Caller, key: u64) -> bool {
    let matches = key == caller.me().tiling_key;
    with(caller, |launch| match &mut launch.keys {
        keys if matches => *keys = KeyTests::Matched,
        keys @ KeyTests::None => *keys = KeyTests::AllFalse(caller.site(), vec![key]),
        KeyTests::AllFalse(_, keys) if keys.len() <= MAX_KEYS && !keys.contains(&key) => keys.push(key),
        _ => {}
    });
    matches
}

/// The communicators of a core's launch, or of the host's latest.
pub(super) fn communicators(caller: Caller) -> [u32; 2] {
    let own = with(caller, |launch| launch.communicators);
    own.or_else(|| of_rank(caller, |launches| launches.communicators)).unwrap_or(Contexts::default().communicators)
}
