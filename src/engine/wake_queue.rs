//! Which slots were woken, in the order of their wakes. This is all that a job's waker can reach.
//!
//! Woken slots form a lock-free stack of indices. Wakers push, and the window takes the whole
//! stack at once, so a popped entry is never compared against and there is no ABA problem.
//!
//! ```text
//! Waker ─► Block ─────────────► the first Block
//!          links of 16 slots    links of 16 slots, and `Shared`: head, bell, the task's waker
//! ```
//!
//! # Invariants
//!
//! 1. A link is `IDLE` unless its slot is on the stack, or a waker is about to push it. Only the
//!    waker that moves it off `IDLE` pushes, so a slot is on the stack at most once.
//! 2. `head` is the newest woken slot, or one of the marks for an empty stack. Whoever replaces an
//!    `ASLEEP_*` mark wakes the window's task. Later wakes find no such mark and skip that cost.
//! 3. Every wake of a slot happens before a `take` that yields the slot returns.
//! 4. Nothing here owns a job, and the task's waker goes with the window. So a waker that outlives
//!    them keeps only these few words alive.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::{Arc, Weak};
use std::task::Waker;

use super::wakers;
use crate::sync::{AtomicBool, AtomicU32, Mutex, OnceLock, lock};

/// In a link: the slot is not queued.
const IDLE: u32 = u32::MAX;
/// The stack is empty, and the window will look at it again before it sleeps.
const AWAKE: u32 = u32::MAX - 1;
/// The stack is empty, and the window waits on `Shared::regular_parent`.
const ASLEEP_REGULAR: u32 = u32::MAX - 2;
/// The stack is empty, and the window waits on `Shared::parent`.
const ASLEEP: u32 = u32::MAX - 3;

pub(super) const BLOCK_LEN: usize = 16;
/// Sleeps after which a window's task counts as regular. A short batch would not earn that back.
pub(super) const SLEEPS_TO_REGULAR: u8 = 4;

fn is_slot(value: u32) -> bool {
    value < ASLEEP
}

/// The window's side of the queue.
pub(super) struct WakeQueue {
    first: Arc<Block>,
    others: Vec<Arc<Block>>,
    /// What `Shared::regular_parent` points to.
    regular_parent: Option<Arc<Waker>>,
    sleeps: u8,
}

pub(super) struct Block {
    links: [AtomicU32; BLOCK_LEN],
    /// The index of its first slot.
    base: u32,
    /// `None` in the first block itself.
    first: Option<Arc<Block>>,
    /// Used only in the first block, which spares a small window an allocation.
    own: Shared,
}

struct Shared {
    head: AtomicU32,
    /// Carries no value: it is swapped only for the ordering. See `Block::claim`.
    handshake: AtomicBool,
    /// Set by the waker of the stop signals, so that looking at them costs one load.
    bell: AtomicBool,
    parent: Mutex<Option<Waker>>,
    /// Most windows stay in one task, whose waker can then be used with no lock and no clone.
    regular_parent: OnceLock<Weak<Waker>>,
}

impl WakeQueue {
    #[inline]
    pub(super) fn new() -> Self {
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
        let end = u32::try_from(base + BLOCK_LEN).ok().filter(|&end| is_slot(end));
        end.expect("a window runs fewer than 2^32 - 16 jobs at once");
        self.others.push(Block::new(base as u32, Some(Arc::clone(&self.first))));
    }

    /// Makes a waker for a slot that has one already. This one is dearer to make and cheaper to use.
    pub(super) fn own_waker(&self, index: usize) -> Waker {
        wakers::own(Arc::clone(self.block(index)), index % BLOCK_LEN)
    }

    /// Makes the waker that rings the bell.
    pub(super) fn bell_waker(&self) -> Waker {
        wakers::bell(Arc::clone(&self.first))
    }

    #[inline]
    fn block(&self, index: usize) -> &Arc<Block> {
        self.others.get((index / BLOCK_LEN).wrapping_sub(1)).unwrap_or(&self.first)
    }

    /// Wakes the window's task if it sleeps.
    #[inline]
    pub(super) fn rouse(&self) {
        if matches!(self.first.own.head.load(Relaxed), ASLEEP | ASLEEP_REGULAR) {
            self.first.own.rouse();
        }
    }

    /// Whether the bell rang since the last call.
    #[inline]
    pub(super) fn answer_bell(&self) -> bool {
        // Acquire: the signal's state must be visible to the poll that follows.
        self.first.own.bell.load(Relaxed) && self.first.own.bell.swap(false, Acquire)
    }

    /// Whether `take` would find a slot. A wake that this misses makes `sleep` fail.
    #[inline]
    pub(super) fn has_woken(&self) -> bool {
        is_slot(self.first.own.head.load(Relaxed))
    }

    /// Appends every woken slot to `woken`, newest first.
    #[inline]
    pub(super) fn take(&self, woken: &mut Vec<u32>) {
        // Acquire: sees the links, and what each waker wrote before it pushed.
        let mut index = self.first.own.head.swap(AWAKE, Acquire);
        // In a local, which the compiler can keep in registers.
        let mut slots = std::mem::take(woken);
        while is_slot(index) {
            slots.push(index);
            let link = &self.block(index as usize).links[index as usize % BLOCK_LEN];
            // Relaxed: no waker writes this link before it has read the `IDLE` stored here.
            index = link.load(Relaxed);
            link.store(IDLE, Relaxed);
        }
        *woken = slots;
        // AcqRel: see `Block::claim`. This one swap stands for a swap of every link above.
        self.first.own.handshake.swap(true, AcqRel);
    }

    /// Has the next wake passed on to `parent`. Returns false if one has come already.
    pub(super) fn sleep(&mut self, parent: &Waker) -> bool {
        let shared = &self.first.own;
        let top = shared.head.load(Relaxed);
        if is_slot(top) {
            return false;
        }
        let mark = if self.regular_parent.as_ref().is_some_and(|regular| regular.will_wake(parent))
        {
            ASLEEP_REGULAR
        } else if self.sleeps == SLEEPS_TO_REGULAR && self.regular_parent.is_none() {
            let regular = self.regular_parent.insert(Arc::new(parent.clone()));
            shared.regular_parent.get_or_init(|| Arc::downgrade(regular));
            ASLEEP_REGULAR
        } else {
            self.sleeps = SLEEPS_TO_REGULAR.min(self.sleeps + 1);
            shared.swap_parent(Some(parent.clone()));
            ASLEEP
        };
        // Release: whoever finds the mark must find the parent too.
        // Acquire: a ring that came too early to find the mark must show in the load below.
        shared.head.compare_exchange(top, mark, AcqRel, Relaxed).is_ok()
            && !shared.bell.load(Relaxed)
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

impl Shared {
    fn rouse(&self) {
        // Writes even when nothing changes, so that it is ordered against the exchange in `sleep`.
        // Release: a `sleep` after this sees the bell. Acquire: one before it has set the parent.
        let rouse = |top| Some(if is_slot(top) { top } else { AWAKE });
        let (Ok(replaced) | Err(replaced)) = self.head.fetch_update(AcqRel, Relaxed, rouse);
        self.wake_parent(replaced);
    }

    /// Wakes the window's task if `replaced`, the old value of `head`, says that it sleeps. There is
    /// no waker if the window is gone, or if another thread has taken it and is waking it.
    #[inline(never)]
    fn wake_parent(&self, replaced: u32) {
        if replaced == ASLEEP_REGULAR {
            let parent = self.regular_parent.get().expect("set before the mark").upgrade();
            parent.inspect(|parent| parent.wake_by_ref());
        } else if replaced == ASLEEP {
            self.swap_parent(None).into_iter().for_each(Waker::wake);
        }
    }

    /// Returns the old waker, because waking or dropping it runs foreign code: not under the lock.
    fn swap_parent(&self, parent: Option<Waker>) -> Option<Waker> {
        std::mem::replace(&mut *lock(&self.parent), parent)
    }
}

impl Block {
    #[inline]
    fn new(base: u32, first: Option<Arc<Self>>) -> Arc<Self> {
        let own = Shared {
            head: AtomicU32::new(AWAKE),
            handshake: AtomicBool::new(false),
            bell: AtomicBool::new(false),
            parent: Mutex::new(None),
            regular_parent: OnceLock::new(),
        };
        let links = std::array::from_fn(|_| AtomicU32::new(IDLE));
        Arc::new(Self { links, base, first, own })
    }

    /// Queues one of this block's slots.
    #[inline]
    pub(super) fn wake(&self, lane: usize) {
        let shared = &self.first.as_deref().unwrap_or(self).own;
        let (link, index) = (&self.links[lane % BLOCK_LEN], self.base + lane as u32);
        let mut top = shared.head.load(Relaxed);
        if !Self::claim(link, top, shared) {
            return;
        }
        // Release: publishes the link, and what this wake announces.
        // Acquire: if this replaces a mark, the parent that was set before it must be visible.
        while let Err(newer) = shared.head.compare_exchange(top, index, AcqRel, Relaxed) {
            top = newer;
            link.store(top, Relaxed);
        }
        if !is_slot(top) && top != AWAKE {
            shared.wake_parent(top);
        }
    }

    /// Points a slot's link at `top`, unless the slot is queued and will be polled anyway.
    #[inline]
    fn claim(link: &AtomicU32, top: u32, shared: &Shared) -> bool {
        // Relaxed: the push publishes the link. The load spares a queued slot the exchange, and
        // lets loom try a stale value here, which it never does for a failed exchange.
        let try_claim = || {
            link.load(Relaxed) == IDLE && link.compare_exchange(IDLE, top, Relaxed, Relaxed).is_ok()
        };
        try_claim() || {
            // The link looks queued, but the window may be clearing it right now. Both sides swap
            // the handshake. If ours is first (Release), the window's poll sees what this wake
            // announces. If the window's is first (Acquire), the second try sees the cleared link.
            shared.handshake.swap(true, AcqRel);
            try_claim()
        }
    }

    /// Rings the bell. This must be the first block.
    pub(super) fn ring(&self) {
        // Release: publishes the signal's state. A swap, because a store would cut off what an
        // earlier ring from another thread published.
        self.own.bell.swap(true, Release);
        self.own.rouse();
    }
}
