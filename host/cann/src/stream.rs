//! Streams, and the thread that does their work.
//!
//! A task is *held* on its stream until all before it have been released and, if it is a rank's share of a collective,
//! the same is true on every other rank. Released work runs in order on one worker thread and always ends. So a
//! stream with nothing in flight and something held is waiting for a rank, and can say for which.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar};
use std::thread::{self, JoinHandle};

use crate::failure::{Failure, Result, code, contain, require};
use crate::group::Group;
use crate::handle::Handle;
use crate::operators::Share;
use crate::runtime::{Guard, Runtime, lock};

/// Signalled when anything that a wait may depend on has changed.
pub(crate) static CHANGED: Condvar = Condvar::new();

type Job = Box<dyn FnOnce() -> Result + Send>;

pub(crate) enum Work {
    Local(Job),
    Collective(Box<Share>),
}

pub(crate) struct Task {
    /// Orders the tasks that one rank has on several streams.
    ticket: Handle,
    pub(crate) function: &'static str,
    pub(crate) work: Work,
}

pub(crate) struct Stream {
    pub(crate) context: Handle,
    pub(crate) device: i32,
    pub(crate) held: VecDeque<Task>,
    pub(crate) in_flight: usize,
    /// The first failure since the last synchronisation.
    pub(crate) failure: Option<Failure>,
    /// Whether the program has been told that the first held task timed out.
    pub(crate) timed_out: bool,
}

impl Stream {
    pub(crate) fn new(context: Handle, device: i32) -> Self {
        Self { context, device, held: VecDeque::new(), in_flight: 0, failure: None, timed_out: false }
    }
}

/// Released work, with the streams that wait for it.
struct Batch {
    function: &'static str,
    streams: Vec<Handle>,
    job: Job,
}

/// The thread exists only while there is work.
pub(crate) struct Worker {
    queue: VecDeque<Batch>,
    busy: bool,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    pub(crate) const fn new() -> Self {
        Self { queue: VecDeque::new(), busy: false, thread: None }
    }

    /// Drops the work that has not started, and waits for the rest.
    pub(crate) fn join(mut runtime: Guard) {
        runtime.worker.queue.clear();
        let thread = runtime.worker.thread.take();
        drop(runtime);
        CHANGED.notify_all();
        // The thread contains its jobs' panics.
        let _ = thread.map(JoinHandle::join);
    }

    fn work() {
        let mut runtime = lock();
        while let Some(Batch { function, streams, job }) = runtime.worker.queue.pop_front() {
            drop(runtime);
            let outcome = contain(function, job);
            runtime = lock();
            runtime.finish(function, &streams, &outcome);
        }
        runtime.worker.busy = false;
    }
}

impl Runtime {
    /// The stream that a handle means, with its device. Null is the current context's default stream.
    pub(crate) fn usable_stream(&mut self, handle: Handle) -> Result<(Handle, i32)> {
        let handle = if handle == Handle::NULL { self.current()?.default_stream } else { handle };
        let Stream { context, device, .. } = *self.streams.get("stream", handle)?;
        require!(self.contexts.live.contains_key(&context), code::STREAM_CONTEXT, "the stream's context was destroyed");
        Ok((handle, device))
    }

    pub(crate) fn enqueue(&mut self, stream: Handle, function: &'static str, work: Work) -> Result {
        self.streams.get("stream", stream)?.held.push_back(Task { ticket: Handle::fresh(), function, work });
        self.advance();
        Ok(())
    }

    /// Releases every task that can run.
    pub(crate) fn advance(&mut self) {
        while let Some(streams) =
            self.streams.live.values().zip(self.streams.live.keys()).find_map(|(stream, handle)| {
                match &stream.held.front()?.work {
                    Work::Local(_) => Some(vec![*handle]),
                    Work::Collective(share) => self.assembled(&share.communicator.group),
                }
            })
        {
            self.release(streams);
        }
        if !self.worker.busy && !self.worker.queue.is_empty() {
            self.start_worker();
        }
        CHANGED.notify_all();
    }

    /// The stream on which a rank has its oldest held share of `group`, and the number of tasks before it.
    pub(crate) fn oldest_share(&self, group: &Arc<Group>, rank: usize) -> Option<(Handle, usize)> {
        let is_share =
            |task: &Task| matches!(&task.work, Work::Collective(share) if share.communicator.is(group, rank));
        let streams = self.streams.live.iter().filter(|(_, stream)| stream.device == group.devices[rank]);
        let shares = streams.filter_map(|(handle, stream)| {
            let position = stream.held.iter().position(is_share)?;
            Some((stream.held[position].ticket, *handle, position))
        });
        shares.min().map(|(_, handle, position)| (handle, position))
    }

    /// Each rank's stream, if all have a share of `group` at their front.
    fn assembled(&self, group: &Arc<Group>) -> Option<Vec<Handle>> {
        let front = |rank| self.oldest_share(group, rank).filter(|(_, position)| *position == 0).map(|share| share.0);
        (0..group.devices.len()).map(front).collect()
    }

    fn release(&mut self, streams: Vec<Handle>) {
        let (mut function, mut local, mut shares) = ("", None, Vec::new());
        for handle in &streams {
            let stream = self.streams.live.get_mut(handle).expect("the caller has just found the stream");
            let task = stream.held.pop_front().expect("the caller has just found the task");
            stream.in_flight += 1;
            stream.timed_out = false;
            function = task.function;
            match task.work {
                Work::Local(job) => local = Some(job),
                Work::Collective(share) => shares.push(*share),
            }
        }
        let job = local.unwrap_or_else(|| Box::new(move || Share::run_all(&shares)));
        self.worker.queue.push_back(Batch { function, streams, job });
    }

    fn start_worker(&mut self) {
        match thread::Builder::new().name("hccl-sched".into()).spawn(Worker::work) {
            Ok(thread) => {
                self.worker.busy = true;
                // The one before has given up the lock for good, so this does not wait long.
                let _ = self.worker.thread.replace(thread).map(JoinHandle::join);
            }
            Err(error) => {
                let outcome = Err(Failure::new(code::INTERNAL, format!("cannot start a thread: {error}")));
                while let Some(batch) = self.worker.queue.pop_front() {
                    self.finish(batch.function, &batch.streams, &outcome);
                }
            }
        }
    }

    fn finish(&mut self, function: &str, streams: &[Handle], outcome: &Result) {
        for handle in streams {
            let Some(stream) = self.streams.live.get_mut(handle) else { continue };
            stream.in_flight -= 1;
            if let Err(Failure { code, message }) = outcome {
                stream.failure.get_or_insert_with(|| Failure::new(*code, format!("{function} failed: {message}")));
            }
        }
        CHANGED.notify_all();
    }
}
