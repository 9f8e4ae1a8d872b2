//! `TQue` and `TQueBind`: buffers that rotate between a producer's pipe and a consumer's.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::bank::{Bank, Buffer};
use super::events::{Event, Events, Order, Orders, Pipe, Token};
use crate::abi::Local;
use crate::fault::{Judged, broken, refused};

/// The producer and consumer of data that moves between two `TPosition`s.
pub(crate) fn handover(source: u8, destination: u8) -> Judged<Event> {
    use {Bank::*, Pipe::*};
    // GM and CO2.
    let bank = |position| if matches!(position, 0 | 8) { Ok(None) } else { Bank::of(position).map(Some) };
    let (from, to) = match (bank(source)?, bank(destination)?) {
        (None, Some(Unified)) => (Mte2, V),
        (None, Some(L1)) => (Mte2, Mte1),
        (None, Some(L0A | L0B)) => (Mte2, M),
        (Some(Unified), None) => (V, Mte3),
        (Some(Unified), Some(Unified)) => (Mte2, Mte3),
        (Some(Unified), Some(L1)) => (Mte3, Mte1),
        (Some(L1), Some(L0A | L0B | Bias)) => (Mte1, M),
        (Some(L1), Some(Fixpipe)) => (Mte1, Fix),
        (Some(L0C), _) => (M, Fix),
        _ => return refused!("the model has no queue between these two positions"),
    };
    Ok(Event { from, to })
}

/// What `InitBuffer` says of a queue.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Definition {
    pub(crate) position: u8,
    pub(crate) buffers: SmallVec<[Buffer; 2]>,
    /// 0 is the in-place form, which has no order of its own.
    pub(crate) depth: u32,
    pub(crate) event: Event,
    /// Whether each buffer has a lock, in place of ids from the pool.
    pub(crate) has_locks: bool,
    /// The first buffer's lock, if the queues of other pools may have it too: the pools' family, then eight bits.
    pub(crate) pool_lock: Option<u32>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Slot {
    taken: bool,
    /// The set of `FreeTensor` that nothing has waited for.
    freed: Option<Token>,
    /// What `EnQue` and `FreeTensor` always use, unless they draw ids as they go.
    own: Option<[Token; 2]>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Queue {
    /// A hash of the definition, and then the position in the list.
    number: u64,
    definition: Definition,
    slots: SmallVec<[Slot; 2]>,
    /// Buffers are handed out in turn, from this one.
    next: usize,
    /// Whether nothing has happened since its pool was reset.
    is_idle: bool,
    waiting: SmallVec<[(u8, Token); 2]>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Queues {
    all: Vec<Queue>,
    /// The pools' locks that a `FreeTensor` has released, each with its pipe.
    released: Vec<(Token, Pipe)>,
}

/// Keeps the locks of pools apart from those of single queues.
const POOLS: u16 = 1 << 15;

/// Where a queue draws its ids and leaves its orderings.
pub(crate) struct Signals<'a> {
    pub(crate) events: &'a mut Events,
    pub(crate) orders: &'a mut Orders,
}

impl Signals<'_> {
    fn set(&mut self, event: Event, own: Option<Token>) -> Judged<Token> {
        let token = own.map_or_else(|| self.events.allocate(event).map(Token::Id), Ok)?;
        self.orders.push(Order::Set(event, token));
        Ok(token)
    }

    fn wait(&mut self, event: Event, token: Token, slot: &Slot) {
        self.orders.push(Order::Wait(event, token));
        if let (Token::Id(id), None) = (token, slot.own) {
            self.events.release(event, id);
        }
    }
}

impl Queues {
    /// Returns the queue's number, which is never 0. One that a pool's `Reset` has left idle gives up its place to its
    /// successor: to the same object, whose number was `old`, or to one with the same buffers.
    pub(crate) fn add(&mut self, definition: Definition, old: u64, signals: &mut Signals) -> Judged<u64> {
        let reused =
            self.all.iter().position(|queue| queue.is_idle && (queue.number == old || queue.definition == definition));
        let index = reused.unwrap_or(self.all.len());
        let number = FxBuildHasher.hash_one(&definition) << 32 | 1 << 63 | index as u64;
        let (event, mut slots) = (definition.event, SmallVec::new());
        for buffer in 0..definition.buffers.len() {
            let mut slot = Slot::default();
            if let Some(first) = definition.pool_lock {
                slot.own = Some([Token::Lock(POOLS | (first >> 8) as u16, (first as usize + buffer) as u8); 2]);
            } else if definition.has_locks {
                slot.own = Some([Token::Lock(index as u16, buffer as u8); 2]);
            } else if definition.depth == 0 {
                slot.own = Some([
                    Token::Id(signals.events.allocate(event)?),
                    Token::Id(signals.events.allocate(event.reversed())?),
                ]);
            }
            slots.push(slot);
        }
        let queue = Queue { number, definition, slots, next: 0, is_idle: false, waiting: SmallVec::new() };
        self.all.splice(index..self.all.len().min(index + 1), [queue]);
        Ok(number)
    }

    pub(crate) fn get(&mut self, number: u64) -> Judged<&mut Queue> {
        match self.all.get_mut(number as u32 as usize) {
            Some(queue) if queue.number == number => Ok(queue),
            _ if number == 0 => broken!(KernelCrash, "a queue is used before its InitBuffer"),
            _ => broken!(KernelCrash, "a queue is used after its TPipe was reset"),
        }
    }

    pub(crate) fn allocate(&mut self, number: u64, signals: &mut Signals) -> Judged<Local> {
        let queue = self.get(number)?;
        let slot = queue.allocate(signals)?;
        let (tensor, to, own) = (queue.tensor(slot), queue.definition.event.from, queue.slots[slot].own);
        if let Some(at) = self.released.iter().position(|&(lock, _)| own == Some([lock; 2])) {
            let (lock, from) = self.released.remove(at);
            signals.orders.extend((from != to).then_some(Order::Wait(Event { from, to }, lock)));
        }
        tensor
    }

    /// A tensor knows its buffer, so on the device any queue can free it.
    pub(crate) fn free(&mut self, number: u64, tensor: &Local, signals: &mut Signals) -> Judged<()> {
        let is_own = self.get(number)?.slot_of(tensor).is_some();
        let owner = if is_own {
            self.get(number).ok()
        } else {
            self.all.iter_mut().find(|queue| queue.slot_of(tensor).is_some())
        };
        let Some(owner) = owner else {
            return broken!(KernelCrash, "FreeTensor gets a tensor that did not come from a queue");
        };
        let (slot, pipe) = (owner.free(tensor, signals)?, owner.definition.event.to);
        if let Some(lock) = owner.slots[slot].freed.take_if(|_| owner.definition.pool_lock.is_some()) {
            self.released.retain(|earlier| earlier.0 != lock);
            self.released.push((lock, pipe));
        }
        Ok(())
    }

    /// Waits for the outstanding `FreeTensor`s, of all queues or of those in a pool.
    pub(crate) fn settle(&mut self, pool: Option<Buffer>, signals: &mut Signals) {
        let in_pool = |buffer: &Buffer| pool.is_none_or(|pool| pool.holds(&(buffer.start..buffer.end)));
        for queue in self.all.iter_mut().filter(|queue| queue.definition.buffers.iter().all(in_pool)) {
            queue.settle(signals);
            queue.is_idle = queue.slots.iter().all(|slot| !slot.taken);
        }
    }

    pub(crate) fn clear(&mut self) {
        *self = Self::default();
    }
}

impl Queue {
    fn tensor(&self, slot: usize) -> Judged<Local> {
        let position = self.definition.position;
        Ok(self.definition.buffers[slot].tensor(position, Bank::of(position)?))
    }

    /// The buffer that the tensor lies in. Empty buffers are alike, and then it is a taken one.
    fn slot_of(&self, tensor: &Local) -> Option<usize> {
        let is_its = |&slot: &usize| Some(self.definition.buffers[slot]) == Buffer::of_handle(tensor.handle);
        (0..self.slots.len()).filter(is_its).max_by_key(|&slot| self.slots[slot].taken)
    }

    pub(crate) fn queued(&self) -> usize {
        self.waiting.len()
    }

    pub(crate) fn has_room(&self) -> bool {
        self.queued() < if self.definition.depth == 0 { self.slots.len() } else { self.definition.depth as usize }
    }

    pub(crate) fn has_free_buffer(&self) -> bool {
        self.slots.iter().any(|slot| !slot.taken)
    }

    fn await_free(&mut self, slot: usize, signals: &mut Signals) {
        if let Some(token) = self.slots[slot].freed.take() {
            signals.wait(self.definition.event.reversed(), token, &self.slots[slot]);
        }
    }

    /// `FreeAllEvent`. Locks need no wait.
    pub(crate) fn settle(&mut self, signals: &mut Signals) {
        if !self.definition.has_locks {
            (0..self.slots.len()).for_each(|slot| self.await_free(slot, signals));
        }
    }

    fn allocate(&mut self, signals: &mut Signals) -> Judged<usize> {
        let count = self.slots.len();
        let Some(slot) = (self.next..count).chain(0..self.next).find(|&slot| !self.slots[slot].taken) else {
            return broken!(
                Deadlock,
                "AllocTensor finds none of the queue's {count} buffers free: a FreeTensor is missing"
            );
        };
        (self.slots[slot].taken, self.next, self.is_idle) = (true, (slot + 1) % count, false);
        self.await_free(slot, signals);
        Ok(slot)
    }

    /// `event` is that of `EnQue<from, to>`.
    pub(crate) fn enqueue(&mut self, tensor: &Local, event: Option<Event>, signals: &mut Signals) -> Judged<()> {
        let Some(slot) = self.slot_of(tensor).filter(|&slot| self.slots[slot].taken) else {
            return broken!(KernelCrash, "EnQue gets a tensor that is freed, or is not from this queue's AllocTensor");
        };
        if !self.has_room() {
            return broken!(KernelCrash, "EnQue finds the queue full: its depth is {}", self.queued());
        }
        let token = signals.set(event.unwrap_or(self.definition.event), self.slots[slot].own.map(|own| own[0]))?;
        self.waiting.push((slot as u8, token));
        Ok(())
    }

    /// The in-place form names the tensor that it wants.
    pub(crate) fn dequeue(&mut self, wanted: &Local, event: Option<Event>, signals: &mut Signals) -> Judged<Local> {
        let wanted = self.slot_of(wanted).filter(|_| self.definition.depth == 0);
        let Some(at) =
            self.waiting.iter().position(|&(slot, _)| wanted.is_none_or(|wanted| wanted == usize::from(slot)))
        else {
            return broken!(Deadlock, "DeQue finds the queue empty: an EnQue is missing");
        };
        let (slot, token) = self.waiting.remove(at);
        signals.wait(event.unwrap_or(self.definition.event), token, &self.slots[usize::from(slot)]);
        self.tensor(slot.into())
    }

    fn free(&mut self, tensor: &Local, signals: &mut Signals) -> Judged<usize> {
        let Some(index) = self.slot_of(tensor).filter(|&slot| self.slots[slot].taken) else {
            return broken!(KernelCrash, "FreeTensor gets a tensor that is already free");
        };
        let slot = &mut self.slots[index];
        let token = signals.set(self.definition.event.reversed(), slot.own.map(|own| own[1]))?;
        (slot.taken, slot.freed) = (false, Some(token));
        Ok(index)
    }
}
