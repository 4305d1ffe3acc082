//! The window's side of the [stack](super::stack) of woken slots: it makes the wakers, takes what they
//! have pushed, and goes to sleep.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::task::Waker;

use super::stack::{
    ASLEEP, ASLEEP_REGULAR, AWAKE, BLOCK_LEN, BOTTOM, Block, IDLE, WakeFlag, is_slot,
};
use super::wakers;

/// Sleeps after which a window's task counts as regular. A short batch would not earn that back.
pub(super) const SLEEPS_TO_REGULAR: u8 = 4;

pub(crate) struct WakeQueue {
    first: Arc<Block>,
    others: Vec<Arc<Block>>,
    /// What `QueueState::regular_parent` points to.
    regular_parent: Option<Arc<Waker>>,
    sleeps: u8,
}

impl WakeQueue {
    #[inline]
    pub(crate) fn new() -> Self {
        Self { first: Block::new(0, None), others: Vec::new(), regular_parent: None, sleeps: 0 }
    }

    /// Makes the waker of a new slot. Indices must come in order, from 0.
    #[inline]
    pub(super) fn slot_waker(&mut self, index: usize) -> Waker {
        if index / BLOCK_LEN > self.others.len() {
            self.add_block(index);
        }
        wakers::lane(Arc::clone(self.block(index)), index % BLOCK_LEN)
    }

    #[cold]
    fn add_block(&mut self, base: usize) {
        let end = u32::try_from(base + BLOCK_LEN).ok().filter(|&end| end < BOTTOM);
        end.expect("a window runs fewer than 2^31 - 16 jobs at once");
        self.others.push(Block::new(base as u32, Some(Arc::clone(&self.first))));
    }

    /// Makes a waker for a slot that has one already. This one is dearer to make and cheaper to use.
    pub(super) fn own_waker(&self, index: usize) -> Waker {
        wakers::own(Arc::clone(self.block(index)), index as u32, Arc::clone(&self.first))
    }

    pub(crate) fn flag_waker(&self, flag: WakeFlag) -> Waker {
        wakers::flag(Arc::clone(&self.first), flag)
    }

    #[inline]
    fn block(&self, index: usize) -> &Arc<Block> {
        self.others.get((index / BLOCK_LEN).wrapping_sub(1)).unwrap_or(&self.first)
    }

    /// Wakes the window's task if it sleeps.
    #[inline]
    pub(crate) fn wake_task(&self) {
        if matches!(self.first.own.head.load(Relaxed), ASLEEP | ASLEEP_REGULAR) {
            self.first.own.wake_task();
        }
    }

    #[inline]
    pub(crate) fn is_flag_set(&self, flag: WakeFlag) -> bool {
        self.first.own.flags.load(Relaxed) & flag as u8 != 0
    }

    /// Whether the flag was set since the last call, which clears it.
    #[inline]
    pub(crate) fn take_flag(&self, flag: WakeFlag) -> bool {
        // Acquire: the state of whatever set it must be visible to the poll that follows.
        self.is_flag_set(flag) && self.first.own.flags.fetch_and(!(flag as u8), Acquire) != 0
    }

    /// Whether `take` would find a slot. A wake that this misses makes `sleep` fail.
    #[inline]
    pub(crate) fn has_woken(&self) -> bool {
        is_slot(self.first.own.head.load(Relaxed))
    }

    /// Fills `woken`, which is empty, with every woken slot, newest first.
    #[inline]
    pub(crate) fn take(&self, woken: &mut Vec<u32>) {
        // Acquire: sees the links, and what each waker wrote before it pushed.
        let mut index = self.first.own.head.swap(AWAKE, Acquire);
        if index < BOTTOM {
            index = self.take_linked(index, woken);
        }
        if is_slot(index) {
            woken.push(index - BOTTOM);
        }
    }

    /// Returns what is under the linked slots.
    #[inline(never)]
    fn take_linked(&self, mut index: u32, woken: &mut Vec<u32>) -> u32 {
        while index < BOTTOM {
            woken.push(index);
            let link = &self.block(index as usize).links[index as usize % BLOCK_LEN];
            // Relaxed: no waker writes this link before it has read the `IDLE` stored here.
            index = link.load(Relaxed);
            link.store(IDLE, Relaxed);
        }
        // A slot that was woken twice keeps the place of its first wake.
        if woken.contains(&(index - BOTTOM)) {
            woken.retain(|&slot| slot != index - BOTTOM);
        }
        // AcqRel: see `Block::claim`. This one swap stands for a swap of every link above.
        self.first.own.handshake.swap(true, AcqRel);
        index
    }

    /// Has the next wake passed on to `parent`. Returns false if one has come already.
    #[inline]
    pub(crate) fn sleep(&mut self, parent: &Waker) -> bool {
        let top = self.first.own.head.load(Relaxed);
        if is_slot(top) {
            return false;
        }
        let is_regular = self.regular_parent.as_ref().is_some_and(|it| it.will_wake(parent));
        let mark = if is_regular { ASLEEP_REGULAR } else { self.set_parent(parent) };
        let shared = &self.first.own;
        // Release: whoever finds the mark must find the parent too.
        // Acquire: a flag that was set too early to find the mark must show in the load below.
        shared.head.compare_exchange(top, mark, AcqRel, Relaxed).is_ok()
            && shared.flags.load(Relaxed) == 0
    }

    /// Returns the mark that leads to it.
    #[inline(never)]
    fn set_parent(&mut self, parent: &Waker) -> u32 {
        if self.sleeps == SLEEPS_TO_REGULAR && self.regular_parent.is_none() {
            let regular = self.regular_parent.insert(Arc::new(parent.clone()));
            self.first.own.regular_parent.get_or_init(|| Arc::downgrade(regular));
            return ASLEEP_REGULAR;
        }
        self.sleeps = SLEEPS_TO_REGULAR.min(self.sleeps + 1);
        self.first.own.swap_parent(Some(parent.clone()));
        ASLEEP
    }
}

impl Drop for WakeQueue {
    #[inline]
    fn drop(&mut self) {
        // Otherwise no waker is left, and the parent goes with the block.
        if Arc::strong_count(&self.first) > 1 {
            self.first.own.swap_parent(None);
        }
    }
}
