//! A rank's two streams: their queues of launches, and the cores that those take.
//!
//! Blocks get their cores at once, as if the chip had enough for both streams. Only an execution that tries a suspect
//! of [`jam`] keeps to the chip's number. Even then, waiting for a core orders nothing: another schedule admits
//! the launches the other way round.

use std::collections::VecDeque;
use std::ops::{Index, IndexMut};

use super::jam::{self, Load};
use super::{Launch, LaunchId, LaunchLog, Suspects};
use crate::memory::BufferId;
use crate::order::{Clock, Meeting, Stream};

struct Queue {
    /// The running launch, or else the latest.
    launch: Launch,
    waiting: VecDeque<Launch>,
}

struct RankStreams {
    queues: [Queue; 2],
    /// What `Tiling` has given the next launch.
    next_tiling: Option<BufferId>,
    /// How many launches the host has made.
    launches: u32,
    /// Those that have ended since the last `Join`.
    ended: Vec<LaunchLog>,
}

/// The streams of all ranks. Indexed by one, it gives the running launch, or else the latest.
#[derive(Default)]
pub(crate) struct Streams {
    ranks: Vec<RankStreams>,
    /// The launches that have shared a rank with those of the other stream.
    shared: Vec<LaunchLog>,
}

/// Launches that never get their cores.
pub(crate) struct Starvation {
    pub(crate) starved: Vec<Stream>,
    /// Those of them that were held back.
    pub(crate) causes: Vec<Stream>,
    /// The one to speak of.
    pub(crate) first: Stream,
}

impl Streams {
    /// Adds a rank, with what stands for the latest launch until there is one.
    pub(crate) fn add_rank(&mut self, placeholders: [Launch; 2]) {
        let queues = placeholders.map(|launch| Queue { launch, waiting: VecDeque::new() });
        self.ranks.push(RankStreams { queues, next_tiling: None, launches: 0, ended: Vec::new() });
    }

    fn queue(&mut self, stream: Stream) -> &mut Queue {
        &mut self.ranks[usize::from(stream.rank)].queues[usize::from(stream.number)]
    }

    pub(crate) fn set_tiling(&mut self, rank: u16, tiling: BufferId) {
        self.ranks[usize::from(rank)].next_tiling = Some(tiling);
    }

    /// Gives out the number and the tiling of the rank's next launch.
    pub(crate) fn next_launch(&mut self, rank: u16) -> (u32, Option<BufferId>) {
        let state = &mut self.ranks[usize::from(rank)];
        state.launches += 1;
        (state.launches, state.next_tiling.take())
    }

    pub(crate) fn push(&mut self, stream: Stream, launch: Launch) {
        self.queue(stream).waiting.push_back(launch);
    }

    pub(crate) fn is_idle(&self, rank: u16) -> bool {
        Stream::both(rank).into_iter().all(|stream| self[stream].actors == 0)
    }

    /// Goes on to the next launch, if the present one has ended and there is one.
    pub(crate) fn start_next(&mut self, stream: Stream) -> bool {
        let Queue { launch, waiting } = self.queue(stream);
        if launch.actors == 0
            && let Some(mut next) = waiting.pop_front()
        {
            // What the host has joined, it has passed on already.
            next.log.start.1 = (!launch.is_joined).then(|| Meeting::of(&launch.exits));
            *launch = next;
            return true;
        }
        false
    }

    /// A core or a server's queue has exited.
    pub(crate) fn exit(&mut self, stream: Stream) {
        let launch = &mut self[stream];
        launch.actors -= 1;
        if launch.actors == 0 {
            let (firsts, lasts) = (std::mem::take(&mut launch.log.firsts), std::mem::take(&mut launch.log.lasts));
            let log = LaunchLog { firsts, lasts, start: launch.log.start.clone(), ..launch.log };
            self.ranks[usize::from(stream.rank)].ended.push(log);
        }
    }

    fn cores_in_use(&self, rank: u16) -> Load {
        let launches = Stream::both(rank).map(|stream| &self[stream]);
        launches.into_iter().fold(Load::default(), |load, launch| load.with(launch.grid, launch.blocks_running()))
    }

    /// The next blocks that fit, of a launch that is not `held`. The launch with more of them to go is first, which leaves
    /// both short if any order does.
    pub(crate) fn next_blocks(&self, rank: u16, held: &[LaunchId]) -> Option<(Stream, u32)> {
        let launches = Stream::both(rank).map(|stream| (stream, &self[stream]));
        let due = launches.into_iter().filter(|(_, launch)| {
            launch.blocks_waiting() > 0
                && !held.contains(&launch.log.id)
                && self.cores_in_use(rank).has_room(launch.grid, launch.step())
        });
        due.max_by_key(|(_, launch)| launch.blocks_waiting()).map(|(stream, launch)| (stream, launch.step()))
    }

    /// Orders the host of an idle rank after its launches.
    pub(crate) fn join(&mut self, host: &mut Clock) {
        let state = &mut self.ranks[usize::from(host.now.actor.rank)];
        for Queue { launch, .. } in state.queues.iter_mut().filter(|queue| !queue.launch.is_joined) {
            host.leave(&Meeting::of(&std::mem::take(&mut launch.exits)));
            launch.is_joined = true;
        }
        host.settle();
        let mut ended = std::mem::take(&mut state.ended);
        if ended.iter().any(|log| log.stream != ended[0].stream) {
            self.shared.append(&mut ended);
        }
    }

    /// How the launches of a finished execution may keep each other from starting.
    pub(crate) fn suspects(&self) -> Suspects {
        jam::suspects(&self.shared)
    }

    pub(crate) fn starvation(&self, late: &[LaunchId]) -> Option<Starvation> {
        let streams = (0..self.ranks.len() as u16).flat_map(Stream::both);
        let starved: Vec<_> = streams.filter(|&stream| self[stream].blocks_waiting() > 0).collect();
        let causes: Vec<_> = starved.iter().copied().filter(|&stream| late.contains(&self[stream].log.id)).collect();
        let first = *causes.first().or(starved.first())?;
        Some(Starvation { starved, causes, first })
    }
}

impl Index<Stream> for Streams {
    type Output = Launch;

    fn index(&self, stream: Stream) -> &Launch {
        &self.ranks[usize::from(stream.rank)].queues[usize::from(stream.number)].launch
    }
}

impl IndexMut<Stream> for Streams {
    fn index_mut(&mut self, stream: Stream) -> &mut Launch {
        &mut self.queue(stream).launch
    }
}
