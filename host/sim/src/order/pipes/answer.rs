//! Local work that a core has not waited for, but that another core's answer may show to have finished.
//!
//! Whoever has seen a copy land, or a signal fire, knows of all that its pipe had waited for. So each unfinished access
//! keeps the first copy and signal that follow it. Only when two accesses conflict is the engine asked whether news of
//! those has come back.

use super::{Conflict, Counts, Issue, Lag, Pipe, Pipes, Run, Ticks, Touch};
use crate::order::{BLOCK, Pieces, cut};

/// The pipes that store to device memory.
pub(crate) const STORING: [Pipe; 2] = [Pipe::Mte3, Pipe::Fix];

/// What others can see of an access's end. Ticks count from 1 as in [`Pipes`], and 0 stands for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Trace {
    /// For each of [`STORING`], the tick from which on all follow the access.
    pub(super) ticks: [u32; 2],
    /// By pipe, the number of the first signal that follows it, unless a tick says as much.
    pub(super) signals: [u32; Pipe::COUNT],
    /// Where the access goes, if it is the source of a copy.
    pub(super) sent: Option<Sent>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Sent {
    /// Its pipe's place in [`STORING`].
    lane: usize,
    first_tick: u32,
    ticks: Ticks,
    /// The pieces that the run may have joined.
    bytes: u32,
    pitches: [u64; 2],
}

/// What would order the two sides of a [`Conflict`] after all, if the later pipe had heard of it. Any one part is enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Excuse {
    /// What the later pipe has not waited for.
    pub(crate) lag: Lag,
    /// For each of [`STORING`], any of so many latest ticks.
    pub(crate) ticks: [u32; 2],
    /// By pipe, one of its own among so many latest signals of the core.
    pub(crate) signals: [u32; Pipe::COUNT],
    /// All the ticks that carry the shared bytes away: their pipe, and how far back the first and the last lie.
    pub(crate) own: Option<(Pipe, [u32; 2])>,
}

fn tick_counter(lane: usize) -> usize {
    Pipe::COUNT + 1 + lane
}

impl Trace {
    /// Whether all that excuses this access excuses an earlier one to the same bytes too.
    pub(super) fn stands_for(&self, earlier: &Self) -> bool {
        self.sent.is_none_or(|sent| (1..=sent.first_tick).contains(&earlier.ticks[sent.lane]))
    }

    /// Counts the ticks from after those that have finished.
    pub(super) fn finish(&mut self, counts: &Counts) {
        for (lane, tick) in self.ticks.iter_mut().enumerate() {
            *tick = tick.saturating_sub(counts[tick_counter(lane)]);
        }
        self.sent = self.sent.and_then(|sent| {
            let first_tick = sent.first_tick.checked_sub(counts[tick_counter(sent.lane)]).filter(|&tick| tick > 0)?;
            Some(Sent { first_tick, ..sent })
        });
    }
}

impl Sent {
    /// The first and last tick of each stretch that carries bytes of `later` away from `source`.
    fn stretches(&self, source: Run, later: Run) -> Vec<[u32; 2]> {
        let [local_pitch, device_pitch] = self.pitches;
        let count = u64::from(source.extent().len() as u32 - self.bytes).checked_div(local_pitch).unwrap_or(0) + 1;
        let mut stretches: Vec<[u32; 2]> = Vec::new();
        for piece in 0..count {
            let (local, device) =
                (source.start + (piece * local_pitch) as u32, self.ticks.start + piece * device_pitch);
            for part in cut(device..device + u64::from(self.bytes), BLOCK) {
                let bytes = local + (part.start - device) as u32..local + (part.end - device) as u32;
                let tick = self.first_tick + self.ticks.of(part.start);
                match stretches.last_mut() {
                    _ if later.first_shared(Run::of(bytes)).is_none() => {}
                    Some([_, last]) if (*last..=*last + 1).contains(&tick) => *last = tick,
                    _ => stretches.push([tick; 2]),
                }
            }
        }
        stretches
    }
}

impl Pipes {
    /// A store is about to be issued, which follows all that its pipe has waited for.
    pub(super) fn trace_store(&mut self, pipe: Pipe) {
        let Some(lane) = STORING.iter().position(|&it| it == pipe && pipe.is_on(self.kind)) else { return };
        let tick = self.issued[tick_counter(lane)] + 1;
        for (open, &batches) in self.open.iter_mut().zip(&self.known[pipe as usize]).filter(|it| *it.1 > 0) {
            for open in open {
                open.traces(batches).take_while(|it| it.ticks[lane] == 0).for_each(|it| it.ticks[lane] = tick);
            }
        }
    }

    /// The copy that was just issued sends these pieces, which are all that its instruction reads.
    pub fn send(&mut self, pieces: &Pieces) {
        let Some(Issue { pipe, .. }) = pieces.issue else { return };
        let Some(lane) = STORING.iter().position(|&it| it == pipe) else { return };
        let (ticks, pitches) = (Ticks::of_store(pieces), [pieces.local_pitch, pieces.device_pitch]);
        // Pieces that lie on each other cannot be told apart.
        if pieces.count == 1 || pitches.iter().all(|&pitch| pitch >= pieces.bytes) {
            let first_tick = self.issued[tick_counter(lane)] + 1 - ticks.count();
            let sent = Sent { lane, first_tick, ticks, bytes: pieces.bytes as u32, pitches };
            self.open[pipe as usize][0].traces(u32::MAX).take(1).for_each(|trace| trace.sent = Some(sent));
        }
    }

    /// The engine has not heard of the latest store, so no tick after the first `finished` vouches for it.
    pub(super) fn trace_echo(&mut self, pipe: Pipe, finished: u32) {
        let Some(lane) = STORING.iter().position(|&it| it == pipe) else { return };
        let next = self.issued[tick_counter(lane)] + 1;
        for trace in self.open.iter_mut().flatten().flat_map(|open| open.traces(u32::MAX)) {
            trace.sent.take_if(|sent| sent.lane == lane && sent.first_tick > finished);
            if trace.ticks[lane] > finished {
                trace.ticks[lane] = next;
            }
        }
    }

    /// Counts a signal that follows this work. True if the ticks that it follows do not tell of all of that.
    pub(super) fn trace_signal(&mut self, pipe: Pipe, counts: &Counts) -> bool {
        self.signals += 1;
        let is_told = |trace: &Trace| {
            let is_covered = |lane: usize, tick: u32| (1..=counts[tick_counter(lane)]).contains(&tick);
            trace.sent.is_some_and(|sent| is_covered(sent.lane, sent.first_tick + sent.ticks.count() - 1))
                || (0..STORING.len()).any(|lane| is_covered(lane, trace.ticks[lane]))
        };
        let mut is_needed = false;
        for (open, &batches) in self.open.iter_mut().zip(counts).filter(|it| *it.1 > 0) {
            for trace in open.iter_mut().flat_map(|open| open.traces(batches)).filter(|trace| !is_told(trace)) {
                is_needed = true;
                if trace.signals[pipe as usize] == 0 {
                    trace.signals[pipe as usize] = self.signals;
                }
            }
        }
        is_needed
    }

    /// The conflicts of an access that [`Pipes::judge`] has found one for, errors first. It is a race unless each is
    /// excused.
    #[cold]
    pub fn conflicts(&self, later: Touch) -> Vec<(Conflict, Option<Excuse>)> {
        let lag = self.lag_behind(&self.known[later.work.pipe as usize]);
        let back = |latest: u32, first: u32| if first == 0 { 0 } else { (latest + 1).saturating_sub(first) };
        let back_on = |lane: usize, tick: u32| back(self.issued[tick_counter(lane)], tick);
        let mut all = Vec::new();
        for are_warnings in [false, true] {
            let start = all.len();
            let plain = self.conflict(later, |&found, trace| {
                if found.is_warning() != are_warnings {
                    return false;
                }
                let ticks = [0, 1].map(|lane| back_on(lane, trace.ticks[lane]));
                let signals = trace.signals.map(|first| back(self.signals, first));
                let excuse = Excuse { lag, ticks, signals, own: None };
                let Some(sent) = trace.sent else {
                    all.push((found, Some(excuse)));
                    return ticks.iter().chain(&signals).all(|&count| count == 0);
                };
                for stretch in sent.stretches(found.earlier.run, later.run) {
                    let own = Some((STORING[sent.lane], stretch.map(|tick| back_on(sent.lane, tick))));
                    all.push((found, Some(Excuse { own, ..excuse })));
                }
                false
            });
            if let Some(plain) = plain {
                all.truncate(start);
                all.push((plain, None));
                break;
            }
        }
        all
    }
}
