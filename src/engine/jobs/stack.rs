//! Which slots were woken, in the order of their wakes. This is all that a job's waker can reach.
//!
//! Woken slots form a lock-free stack of indices. Wakers push, and the window takes the whole
//! stack at once, so a popped entry is never compared against and there is no ABA problem.
//!
//! ```text
//! Waker ─► Block ─────────────► the first Block
//!          links of 16 slots    links of 16 slots, and `QueueState`: head, flags, the task's waker
//! ```
//!
//! # Invariants
//!
//! 1. A link is `IDLE` unless its slot is on the stack, or a waker is about to push it. Only the
//!    waker that moves it off `IDLE` pushes, so a slot is linked at most once. The first wake on an
//!    empty stack needs no link: it is pushed as `BOTTOM | index`, and that slot may be linked as well.
//! 2. `head` is the newest woken slot, or one of the marks for an empty stack. Whoever replaces an
//!    `ASLEEP_*` mark wakes the window's task. Later wakes find no such mark and skip that cost.
//! 3. Every wake of a slot happens before a `take` that yields the slot returns.
//! 4. Nothing here owns a job, and the task's waker goes with the window. So a waker that outlives
//!    them keeps only these few words alive.

use std::sync::atomic::Ordering::{AcqRel, Relaxed, Release};
use std::sync::{Arc, Weak};
use std::task::Waker;

use crate::sync::{AtomicBool, AtomicU8, AtomicU32, Mutex, OnceLock, lock};

/// In a link: the slot is not queued.
pub(super) const IDLE: u32 = u32::MAX;
/// The stack is empty, and the window will look at it again before it sleeps.
pub(super) const AWAKE: u32 = u32::MAX - 1;
/// The stack is empty, and the window waits on `QueueState::regular_parent`.
pub(super) const ASLEEP_REGULAR: u32 = u32::MAX - 2;
/// The stack is empty, and the window waits on `QueueState::parent`.
pub(super) const ASLEEP: u32 = u32::MAX - 3;

/// Set in the index of the slot at the bottom of the stack, if that has no link.
pub(super) const BOTTOM: u32 = 1 << 31;

pub(super) const BLOCK_LEN: usize = 16;

pub(super) fn is_slot(value: u32) -> bool {
    value < ASLEEP
}

/// A wake that is not a job's. Each is a bit of `QueueState::flags`, so looking for it costs one load.
#[derive(Clone, Copy)]
pub(crate) enum WakeFlag {
    Signals = 1,
    Source = 2,
}

pub(super) struct Block {
    pub(super) links: [AtomicU32; BLOCK_LEN],
    /// The index of its first slot.
    base: u32,
    /// `None` in the first block itself.
    first: Option<Arc<Block>>,
    /// Used only in the first block, which spares a small window an allocation.
    pub(super) own: QueueState,
}

pub(super) struct QueueState {
    pub(super) head: AtomicU32,
    /// Carries no value: it is swapped only for the ordering. See `Block::claim`.
    pub(super) handshake: AtomicBool,
    pub(super) flags: AtomicU8,
    parent: Mutex<Option<Waker>>,
    /// Most windows stay in one task, whose waker can then be used with no lock and no clone.
    pub(super) regular_parent: OnceLock<Weak<Waker>>,
}

impl QueueState {
    pub(super) fn wake_task(&self) {
        // Writes even when nothing changes, so that it is ordered against the exchange in `sleep`.
        // Release: a `sleep` after this sees the flag. Acquire: one before it has set the parent.
        let wake_task = |top| Some(if is_slot(top) { top } else { AWAKE });
        let (Ok(replaced) | Err(replaced)) = self.head.fetch_update(AcqRel, Relaxed, wake_task);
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
    pub(super) fn swap_parent(&self, parent: Option<Waker>) -> Option<Waker> {
        std::mem::replace(&mut *lock(&self.parent), parent)
    }
}

impl Block {
    #[inline]
    pub(super) fn new(base: u32, first: Option<Arc<Self>>) -> Arc<Self> {
        let own = QueueState {
            head: AtomicU32::new(AWAKE),
            handshake: AtomicBool::new(false),
            flags: AtomicU8::new(0),
            parent: Mutex::new(None),
            regular_parent: OnceLock::new(),
        };
        let links = std::array::from_fn(|_| AtomicU32::new(IDLE));
        Arc::new(Self { links, base, first, own })
    }

    /// Queues one of this block's slots.
    #[inline]
    pub(super) fn wake(&self, lane: usize) {
        self.push(self.base + lane as u32, self.first.as_deref().unwrap_or(self));
    }

    /// The same for a waker that knows more. A slot that wakes alone then reads nothing of this block.
    #[inline]
    pub(super) fn push(&self, index: u32, first: &Self) {
        let (link, shared) = (&self.links[index as usize % BLOCK_LEN], &first.own);
        let mut top = shared.head.load(Relaxed);
        // Release: publishes the link, and what this wake announces.
        // Acquire: if this replaces a mark, the parent that was set before it must be visible.
        let push = |top, new| shared.head.compare_exchange(top, new, AcqRel, Relaxed);
        if is_slot(top) || push(top, BOTTOM | index).is_err() {
            if !Self::claim(link, top, shared) {
                return;
            }
            while let Err(newer) = push(top, index) {
                top = newer;
                link.store(top, Relaxed);
            }
        }
        if !is_slot(top) && top != AWAKE {
            shared.wake_parent(top);
        }
    }

    /// Points a slot's link at `top`, unless the slot is queued and will be polled anyway.
    #[inline]
    fn claim(link: &AtomicU32, top: u32, shared: &QueueState) -> bool {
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

    /// This must be the first block.
    pub(super) fn set_flag(&self, flag: WakeFlag) {
        // Release: publishes the state of whatever wakes.
        self.own.flags.fetch_or(flag as u8, Release);
        self.own.wake_task();
    }
}
