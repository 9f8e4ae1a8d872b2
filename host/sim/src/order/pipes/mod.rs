//! The pipes of one core: what each has waited for, and the races between them in local memory.
//!
//! A binding keeps one [`Pipes`] for each core and tells it of every instruction and event. Instructions still take
//! effect at once: pipes only order them. The engine hears of pipes where device memory is concerned, as the
//! [`Issue`] of a copy or a signal, and as the [`Lag`] of the scalar unit.
//!
//! As in the vendor's msSanitizer, each pipe has a vector clock. Here they count from what the scalar unit has waited
//! for, since that precedes all later work. So only unfinished work takes room, and the laps of a polling loop leave
//! the same numbers behind.

mod answer;
mod open;
mod run;
#[cfg(test)]
mod tests;

use std::fmt;
use std::hash::{Hash, Hasher};

use hccl_sched_core::{CoreKind, Platform};

pub use self::answer::Excuse;
pub(crate) use self::answer::STORING;
use self::answer::Trace;
use self::open::Open;
pub use self::run::Run;
use crate::order::{BLOCK, Pieces};
use crate::sites::Site;

/// A unit of a core that works alongside the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Pipe {
    /// The scalar unit, which issues all work.
    S,
    /// Vector calls.
    V,
    /// Matrix products.
    M,
    /// Copies from L1 to L0.
    Mte1,
    /// Copies from device memory.
    Mte2,
    /// Copies to device memory.
    Mte3,
    /// Copies out of L0C.
    Fix,
}

impl Pipe {
    #[doc(hidden)]
    pub const COUNT: usize = 7;
    pub(crate) const ALL: [Self; Self::COUNT] =
        [Self::S, Self::V, Self::M, Self::Mte1, Self::Mte2, Self::Mte3, Self::Fix];
    /// Those that reach device memory.
    pub(crate) const COPYING: [Self; 3] = [Self::Mte2, Self::Mte3, Self::Fix];

    /// The pipe with this `pipe_t`, or `None` for `PIPE_ALL`.
    #[doc(hidden)]
    pub fn from_raw(raw: u64) -> Option<Self> {
        if raw == 10 { Some(Self::Fix) } else { Self::ALL[..Self::Fix as usize].get(raw as usize).copied() }
    }

    /// Whether this kind of core has the pipe.
    pub fn is_on(self, kind: CoreKind) -> bool {
        match self {
            Self::V => kind == CoreKind::Aiv,
            Self::M | Self::Mte1 | Self::Fix => kind == CoreKind::Aic,
            Self::S | Self::Mte2 | Self::Mte3 => true,
        }
    }

    /// The counter of a [`Lag`] for the ticks of its copies.
    pub(crate) fn copy_counter(self) -> Option<usize> {
        (self as usize).checked_sub(Self::Mte2 as usize)
    }

    /// The counter for the cross-core waits that have held it alone.
    pub(crate) fn hold_counter(self) -> Option<usize> {
        Some(Self::COPYING.len() + (self as usize).checked_sub(1)?)
    }
}

impl fmt::Display for Pipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX"][*self as usize])
    }
}

pub(crate) const COUNTERS: usize = Pipe::COPYING.len() + Pipe::COUNT - 1;

/// For each counter that the engine keeps too, how many of its latest ticks have not been waited for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Lag(pub(crate) [u32; COUNTERS]);

impl Lag {
    /// Whether it has waited for all that `other` has.
    pub(crate) fn is_within(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(own, other)| own <= other)
    }

    /// Whether every copy from device memory has been waited for.
    pub(crate) fn has_all_loads(&self) -> bool {
        self.0[0] == 0
    }

    /// The same, but with none of those waited for.
    pub(crate) fn without_loads(mut self) -> Self {
        self.0[0] = u32::MAX;
        self
    }
}

/// The place of a copy or a signal among its core's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Issue {
    pub(crate) pipe: Pipe,
    pub(crate) lag: Lag,
    /// Whether an [`Excuse`] may name this signal.
    pub(crate) is_traced: bool,
}

/// Numbers the parts of a copy that finish by themselves: each aligned block of a store, and a load as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ticks {
    start: u64,
    /// From piece to piece, if they are too far apart to share blocks.
    pitch: u64,
    per_piece: u32,
    count: u32,
}

impl Ticks {
    pub(crate) const ONE: Self = Self { start: 0, pitch: 0, per_piece: 0, count: 1 };
    /// No core has the local memory for a longer copy, so that one is out of bounds.
    const MOST: u64 = 1 << 20;

    pub(crate) fn of_store(&Pieces { device: start, device_pitch: pitch, bytes, count, .. }: &Pieces) -> Self {
        let blocks = |offset: u64, bytes: u64| bytes.saturating_add(offset).div_ceil(BLOCK).clamp(1, Self::MOST);
        if count <= 1 || pitch.saturating_sub(bytes) < BLOCK {
            let span = pitch.saturating_mul(count.saturating_sub(1)).saturating_add(bytes);
            return Self { start, count: blocks(start % BLOCK, span) as u32, ..Self::ONE };
        }
        let per_piece = blocks(BLOCK - 1, bytes);
        Self {
            start,
            pitch,
            per_piece: per_piece as u32,
            count: count.saturating_mul(per_piece).min(Self::MOST) as u32,
        }
    }

    pub(crate) fn count(self) -> u32 {
        self.count
    }

    pub(crate) fn of(self, address: u64) -> u32 {
        let piece = (address - self.start).checked_div(self.pitch).unwrap_or(0);
        piece as u32 * self.per_piece + (address / BLOCK - (self.start + piece * self.pitch) / BLOCK) as u32
    }
}

/// What sets an instruction apart when it races.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Nature {
    Plain,
    /// `GetValue`, `SetValue` or `operator()`, which automatic synchronisation sees.
    Element,
    /// `Duplicate`.
    Fill,
    /// A fill since which the scalar unit has waited for a pipe or for device memory.
    OldFill,
}

/// An instruction that touches local memory.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    pub name: &'static str,
    pub pipe: Pipe,
    pub nature: Nature,
}

/// One instruction's access to local memory.
#[derive(Clone, Copy, Debug)]
pub struct Touch {
    pub work: Work,
    pub run: Run,
    pub writes: bool,
}

/// Two unordered instructions that touch the same local byte.
#[derive(Clone, Copy, Debug)]
pub struct Conflict {
    pub earlier: Touch,
    pub earlier_site: Site,
    pub later: Touch,
    /// The first such byte.
    pub address: u32,
}

impl Conflict {
    /// Whether shipping kernels rely on this order, which a device has all but certainly.
    pub fn is_warning(&self) -> bool {
        self.earlier.work.pipe == Pipe::S || self.earlier.work.nature == Nature::OldFill
    }
}

/// A count for each pipe's batches of work, and then the counters of a [`Lag`].
type Counts = [u32; Pipe::COUNT + COUNTERS];

/// The keys of cross-core flags begin here, past those of events and locks.
const FLAG_KEYS: u32 = 1 << 30;

fn join(ours: &mut Counts, theirs: &Counts) {
    ours.iter_mut().zip(theirs).for_each(|(a, &b)| *a = b.max(*a));
}

/// The order among one core's instructions.
#[derive(Clone, Debug)]
pub struct Pipes {
    /// Whether the hardware orders dependent vector calls.
    orders_vectors: bool,
    auto_sync: bool,
    kind: CoreKind,
    /// What has been issued. A batch is a pipe's work between two sets or barriers.
    issued: Counts,
    /// Whether each pipe's latest batch can still grow.
    growing: [bool; Pipe::COUNT],
    /// What has finished before each pipe's next instruction starts. The scalar unit's counts are all 0.
    known: [Counts; Pipe::COUNT],
    /// The sets that have had no wait.
    sets: Vec<(u32, Counts)>,
    /// By pipe, the unfinished loads and stores.
    open: [[Open; 2]; Pipe::COUNT],
    /// How many signals it has given.
    signals: u32,
    has_fresh_fill: bool,
    has_news: bool,
}

/// Batches are only ever compared, so each count of them is hashed as its place among the others. A loop that never
/// waits for one of its pipes then comes back to the same state.
impl Hash for Pipes {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let counts = || [&self.issued].into_iter().chain(&self.known).chain(self.sets.iter().map(|set| &set.1));
        for pipe in (0..Pipe::COUNT).filter(|&pipe| self.issued[pipe] > 0) {
            let entries = self.open[pipe].each_ref().map(|open| Vec::from_iter(open.essence()));
            let mut all =
                Vec::from_iter(counts().map(|counts| counts[pipe]).chain(entries.iter().flatten().map(|it| it.0)));
            all.push(0);
            all.sort_unstable();
            all.dedup();
            let place = |batches: u32| all.partition_point(|&other| other < batches) as u32;
            (pipe, entries[0].len(), entries[1].len(), self.growing[pipe]).hash(state);
            counts().for_each(|counts| place(counts[pipe]).hash(state));
            entries.iter().flatten().for_each(|it| (place(it.0), it.1, it.2, it.3).hash(state));
        }
        counts().for_each(|counts| u32::hash_slice(&counts[Pipe::COUNT..], state));
        self.sets.iter().for_each(|set| set.0.hash(state));
        (self.sets.len(), self.signals, self.has_fresh_fill, self.has_news).hash(state);
    }
}

impl Pipes {
    /// The compiler synchronises only AIVs.
    pub fn new(platform: Platform, kind: CoreKind, auto_sync: bool) -> Self {
        Self {
            orders_vectors: platform == Platform::Ascend950,
            auto_sync: auto_sync && kind == CoreKind::Aiv,
            kind,
            issued: Counts::default(),
            growing: Default::default(),
            known: Default::default(),
            sets: Vec::new(),
            open: Default::default(),
            signals: 0,
            has_fresh_fill: false,
            has_news: false,
        }
    }

    /// What has finished once the pipe's work so far has.
    fn close(&mut self, pipe: Pipe) -> Counts {
        self.growing[pipe as usize] = false;
        let mut counts = self.known[pipe as usize];
        let counters = [pipe.copy_counter(), pipe.hold_counter()].into_iter().flatten();
        counters
            .map(|counter| Pipe::COUNT + counter)
            .chain([pipe as usize])
            .for_each(|at| counts[at] = self.issued[at]);
        counts
    }

    fn learn(&mut self, pipe: Pipe, finished: &Counts) {
        if pipe != Pipe::S {
            return join(&mut self.known[pipe as usize], finished);
        }
        self.has_news |= finished[Pipe::COUNT..].iter().any(|&count| count > 0);
        for counts in self.known.iter_mut().chain(self.sets.iter_mut().map(|set| &mut set.1)).chain([&mut self.issued])
        {
            counts.iter_mut().zip(finished).for_each(|(count, &less)| *count = count.saturating_sub(less));
        }
        let has_stored = STORING.iter().filter_map(|pipe| pipe.copy_counter()).any(|at| finished[Pipe::COUNT + at] > 0);
        for (open, &batches) in self.open.iter_mut().zip(finished).filter(|(_, batches)| has_stored || **batches > 0) {
            open.iter_mut().for_each(|open| open.finish(batches, finished));
        }
        self.stall();
    }

    /// `SetFlag`. The key pairs it with its wait, and a second set of one key replaces the first.
    pub fn set(&mut self, from: Pipe, key: u32) {
        let counts = self.close(from);
        match self.sets.iter_mut().find(|set| set.0 == key) {
            Some(set) => set.1 = counts,
            None => self.sets.push((key, counts)),
        }
    }

    /// `WaitFlag`.
    pub fn wait(&mut self, to: Pipe, key: u32) {
        if let Some(at) = self.sets.iter().position(|set| set.0 == key) {
            let (_, counts) = self.sets.remove(at);
            self.learn(to, &counts);
        }
    }

    /// A set and its wait at once. From a pipe to itself, that is a `PipeBarrier`.
    pub fn order(&mut self, from: Pipe, to: Pipe) {
        let counts = self.close(from);
        self.learn(to, &counts);
    }

    /// `PipeBarrier<PIPE_ALL>`. A binding may let the pipes that this kind of core lacks stand for other workers.
    pub fn drain(&mut self) {
        let (mut counts, kind) = (Counts::default(), self.kind);
        Pipe::ALL.into_iter().filter(|pipe| pipe.is_on(kind)).for_each(|pipe| join(&mut counts, &self.close(pipe)));
        self.learn(Pipe::S, &counts);
    }

    /// The scalar unit takes a slow step, such as a load from device memory.
    #[inline]
    pub fn stall(&mut self) {
        if std::mem::take(&mut self.has_fresh_fill) {
            self.open[Pipe::V as usize][1].age();
        }
    }

    fn lag_behind(&self, counts: &Counts) -> Lag {
        Lag(std::array::from_fn(|counter| self.issued[Pipe::COUNT + counter] - counts[Pipe::COUNT + counter]))
    }

    /// How far the scalar unit is behind its pipes.
    pub fn lag(&self) -> Lag {
        self.lag_behind(&Counts::default())
    }

    /// What the engine must be told, if the scalar unit has waited for something that concerns it.
    #[inline]
    pub fn news(&mut self) -> Option<Lag> {
        std::mem::take(&mut self.has_news).then(|| self.lag_behind(&Counts::default()))
    }

    /// Issues a copy between local and device memory, for one request to the engine.
    pub fn copy(&mut self, pipe: Pipe, pieces: &Pieces, stores: bool) -> Option<Issue> {
        self.copy_behind(pipe, pipe, pieces, stores)
    }

    /// The same for a copy that has waited only for what the pipe `front` has.
    pub fn copy_behind(&mut self, front: Pipe, pipe: Pipe, pieces: &Pieces, stores: bool) -> Option<Issue> {
        let (counter, lag) = (pipe.copy_counter()?, self.lag_behind(&self.known[front as usize]));
        if stores && front == pipe {
            self.trace_store(pipe);
        }
        self.issued[Pipe::COUNT + counter] += if stores { Ticks::of_store(pieces) } else { Ticks::ONE }.count();
        Some(Issue { pipe, lag, is_traced: false })
    }

    /// Lets the store that was just issued take the place of an equal one before it, which becomes unfinished again.
    pub fn echo(&mut self, pieces: &Pieces) {
        let Some(Issue { pipe, .. }) = pieces.issue else { return };
        let Some(at) = pipe.copy_counter().map(|counter| Pipe::COUNT + counter) else { return };
        let ticks = Ticks::of_store(pieces).count();
        let finished = self.issued[at].saturating_sub(2 * ticks);
        self.issued[at] = finished + ticks;
        let others = self.known.iter_mut().chain(self.sets.iter_mut().map(|set| &mut set.1));
        others.for_each(|counts| counts[at] = counts[at].min(finished));
        self.trace_echo(pipe, finished);
    }

    /// Issues a signal to other cores, which fires after the pipe's work so far. If the core's own wait for a flag
    /// needs the signal too, `flag` names that.
    pub fn signal(&mut self, pipe: Pipe, flag: Option<u16>) -> Issue {
        let counts = self.close(pipe);
        if let Some(key) = flag.map(|flag| FLAG_KEYS + u32::from(flag)) {
            // Sets fire in any order, so the n-th wait gets the n-th least of each count.
            let mut most = counts;
            for (_, earlier) in self.sets.iter_mut().filter(|set| set.0 == key) {
                earlier.iter_mut().zip(&mut most).for_each(|(a, b)| (*a, *b) = ((*a).min(*b), (*a).max(*b)));
            }
            self.sets.push((key, most));
        }
        Issue { pipe, lag: self.lag_behind(&counts), is_traced: self.trace_signal(pipe, &counts) }
    }

    /// A wait for other cores has held this pipe.
    pub fn hold(&mut self, pipe: Pipe, flag: u16) {
        self.wait(pipe, FLAG_KEYS + u32::from(flag));
        let Some(at) = pipe.hold_counter().map(|counter| Pipe::COUNT + counter) else { return self.stall() };
        self.issued[at] += 1;
        self.known[pipe as usize][at] = self.issued[at];
    }

    /// Whether the compiler may have to make an element's access to device memory wait for a copy.
    #[inline]
    pub fn guards_elements(&self) -> bool {
        self.auto_sync && self.issued[Pipe::COUNT..][..Pipe::COPYING.len()].iter().any(|&ticks| ticks > 0)
    }

    /// Adds the events for the engine's answer to `Request::Conflicts`.
    pub fn await_copies(&mut self, answer: u64) {
        let kind = self.kind;
        Pipe::COPYING
            .into_iter()
            .filter(|&pipe| pipe.is_on(kind) && answer >> pipe as u32 & 1 == 1)
            .for_each(|pipe| self.order(pipe, Pipe::S));
    }

    /// Whether the compiler puts an event or a barrier between the two.
    fn is_automatic(&self, earlier: Work, later: Work) -> bool {
        let pairs = |element: Work, other: Work| {
            element.nature == Nature::Element && matches!(other.pipe, Pipe::V | Pipe::Mte2 | Pipe::Mte3)
        };
        self.auto_sync
            && ((earlier.pipe, later.pipe) == (Pipe::V, Pipe::V) || pairs(earlier, later) || pairs(later, earlier))
    }

    /// The first conflict of an access that is `wanted`.
    #[inline]
    fn conflict(&self, later: Touch, mut wanted: impl FnMut(&Conflict, &Trace) -> bool) -> Option<Conflict> {
        let pipe = later.work.pipe;
        let keeps_order = pipe == Pipe::S || pipe == Pipe::V && self.orders_vectors;
        let known = &self.known[pipe as usize];
        let mut others = (0..Pipe::COUNT)
            .filter(|&other| self.issued[other] > known[other] && !(keeps_order && other == pipe as usize));
        others.find_map(|other| {
            let [loads, stores] = &self.open[other];
            let mut among = |open: &Open| open.conflict(known[other], later, &mut wanted);
            among(stores).or_else(|| later.writes.then(|| among(loads)).flatten())
        })
    }

    /// Judges an access that is about to be made, after adding what the compiler would. An error comes before a
    /// warning.
    #[inline]
    pub fn judge(&mut self, later: Touch) -> Option<Conflict> {
        self.conflict(later, |_, _| true)?;
        while let Some(found) = self.conflict(later, |found, _| self.is_automatic(found.earlier.work, later.work)) {
            self.order(found.earlier.work.pipe, later.work.pipe);
        }
        self.conflict(later, |found, _| !found.is_warning()).or_else(|| self.conflict(later, |_, _| true))
    }

    /// Notes an access, once all those of its instruction are judged. A scalar load has finished at once.
    #[inline]
    pub fn record(&mut self, touch: Touch, site: &Site) {
        let pipe = touch.work.pipe as usize;
        if touch.work.pipe == Pipe::S && !touch.writes {
            return;
        }
        self.issued[pipe] += u32::from(!std::mem::replace(&mut self.growing[pipe], true));
        self.has_fresh_fill |= touch.work.nature == Nature::Fill;
        self.open[pipe][usize::from(touch.writes)].push(self.issued[pipe], touch, site);
    }

    /// The latest call of some pipe that nothing has waited for.
    pub fn unfinished(&self) -> Option<(Work, Site)> {
        let own = Pipe::ALL[1..].iter().rev().filter(|pipe| pipe.is_on(self.kind));
        own.flat_map(|&pipe| &self.open[pipe as usize]).find_map(Open::last)
    }
}
