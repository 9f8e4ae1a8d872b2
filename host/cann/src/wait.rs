//! Waiting for a stream, and saying why it did not finish.
//!
//! Only the time spent waiting for other ranks counts against a time-out. The CPU is far slower than a device, and a
//! limit chosen for the device must not fail a correct program here.

use std::collections::BTreeMap;
use std::sync::PoisonError;
use std::time::{Duration, Instant};

use crate::failure::{Failure, Result, code, warn};
use crate::handle::Handle;
use crate::runtime::{Guard, Runtime, lock};
use crate::stream::{CHANGED, Task, Work};

/// After this long, a wait with no limit says what it waits for, and a release stops waiting.
const PATIENCE: Duration = Duration::from_secs(10);

/// Why a stream's first task is held.
struct Obstacle {
    description: String,
    /// Whether a rank that is needed can never come.
    permanent: bool,
}

impl Obstacle {
    fn into_failure(self) -> Failure {
        Failure::new(code::STREAM_TIMEOUT, format!("the stream timed out: {}", self.description))
    }
}

impl Runtime {
    fn obstacle(&self, stream: Handle) -> Option<Obstacle> {
        let Task { function, work: Work::Collective(share), .. } = self.streams.live.get(&stream)?.held.front()? else {
            return None;
        };
        let (group, own_rank) = (&share.communicator.group, share.communicator.rank);
        let mut absent = BTreeMap::<_, Vec<_>>::new();
        let mut permanent = false;
        for (rank, device) in group.devices.iter().enumerate() {
            let reason = match self.oldest_share(group, rank) {
                Some((_, 0)) => continue,
                Some(_) => "queued behind a call that waits for another communicator",
                None if self.is_connected(group, rank) => "not launched",
                None => {
                    permanent = true;
                    "not launched, and the communicator is destroyed"
                }
            };
            absent.entry(reason).or_default().push(format!("rank {rank} (device {device})"));
        }
        let absent: Vec<_> = absent.iter().map(|(reason, ranks)| format!("{}: {reason}", ranks.join(", "))).collect();
        // The waiting rank goes by its device, so that every rank in the message is one that is missing.
        let (device, name) = (group.devices[own_rank], &group.name);
        let description = format!("{function} of {name} on device {device} waits for {}", absent.join("; "));
        Some(Obstacle { description, permanent })
    }
}

/// Waits until nothing of the stream is in flight, and nothing is held or it has been held for `limit`.
fn settle(mut runtime: Guard, stream: Handle, limit: Duration) -> (Guard, Option<Obstacle>) {
    let mut idle_since = Instant::now();
    loop {
        if runtime.streams.live.get(&stream).is_some_and(|stream| stream.in_flight > 0) {
            runtime = CHANGED.wait(runtime).unwrap_or_else(PoisonError::into_inner);
            idle_since = Instant::now();
            continue;
        }
        let left = limit.saturating_sub(idle_since.elapsed());
        match runtime.obstacle(stream) {
            Some(obstacle) if !obstacle.permanent && !left.is_zero() => {
                runtime = CHANGED.wait_timeout(runtime, left).unwrap_or_else(PoisonError::into_inner).0;
            }
            obstacle => return (runtime, obstacle),
        }
    }
}

/// Without `limit`, `HCCL_EXEC_TIMEOUT` applies. Work that timed out stays queued, and runs if the ranks still come.
pub(crate) fn synchronise(stream: Handle, limit: Option<Duration>) -> Result {
    let mut runtime = lock();
    let (stream, _) = runtime.usable_stream(stream)?;
    let total = limit.unwrap_or(runtime.config()?.exec_timeout);
    let quiet = limit.unwrap_or(total.min(PATIENCE));
    let (mut runtime, mut obstacle) = settle(runtime, stream, quiet);
    if let Some(Obstacle { description, .. }) = obstacle.as_ref().filter(|found| !found.permanent && quiet < total) {
        warn(&format!("for {} s now, {description}", quiet.as_secs()));
        (runtime, obstacle) = settle(runtime, stream, total - quiet);
    }
    let stream = runtime.streams.get("stream", stream)?;
    stream.timed_out = obstacle.is_some();
    stream.failure.take().or(obstacle.map(Obstacle::into_failure)).map_or(Ok(()), Err)
}

/// Synchronises every stream of the current context, and returns the first failure.
pub(crate) fn synchronise_device() -> Result {
    let runtime = lock();
    let context = runtime.current()?.handle;
    let streams = runtime.streams.live.iter().filter(|(_, stream)| stream.context == context);
    let streams: Vec<Handle> = streams.map(|(handle, _)| *handle).collect();
    drop(runtime);
    let outcomes: Vec<Result> = streams.into_iter().map(|stream| synchronise(stream, None)).collect();
    outcomes.into_iter().collect()
}

pub(crate) fn destroy_stream(stream: Handle, force: bool) -> Result {
    let mut runtime = lock();
    if force {
        runtime.streams.get("stream", stream)?.held.clear();
    }
    destroy(runtime, stream)
}

/// Ends a stream, whatever it returns. Work that waits for a rank is dropped: at once if it has timed out before.
pub(crate) fn destroy(mut runtime: Guard, stream: Handle) -> Result {
    let reported = runtime.streams.get("stream", stream)?.timed_out;
    let (mut runtime, obstacle) = settle(runtime, stream, if reported { Duration::ZERO } else { PATIENCE });
    runtime.streams.remove("stream", stream)?;
    runtime.advance();
    obstacle.filter(|_| !reported).map_or(Ok(()), |obstacle| Err(obstacle.into_failure()))
}
