//! Which slots were woken, in the order of their wakes. This is the only code that threads share.
//!
//! Woken slots form a lock-free stack of indices. Wakers push, and the window takes the whole
//! stack at once, so a popped entry is never compared against and there is no ABA problem.
//!
//! ```text
//! Waker ─► SlotWaker ─► Block ────────────► Shared
//!          index        links of 32 slots   head, bell, the window's own waker
//! ```
//!
//! # Invariants
//!
//! 1. A link is `IDLE` unless its slot is on the stack, or a waker is about to push it. Only the
//!    waker that moves it off `IDLE` pushes, so a slot is on the stack at most once.
//! 2. `head` is the newest woken slot, or one of the marks for an empty stack. Whoever replaces an
//!    `ASLEEP_*` mark wakes the window's task. Later wakes find no such mark and skip that cost.
//! 3. Every wake of a slot happens before a `take` that yields the slot returns.
//! 4. Nothing here owns a job, and only the window owns its task's waker. So a waker that outlives
//!    them keeps only these few words alive.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};

use crate::sync::{AtomicBool, AtomicU32, Mutex, OnceLock, lock};

/// In a link: the slot is not queued.
const IDLE: u32 = u32::MAX;
/// The stack is empty, and the window will look at it again before it sleeps.
const AWAKE: u32 = u32::MAX - 1;
/// The stack is empty, and the window waits on `Shared::first_parent`.
const ASLEEP_FIRST: u32 = u32::MAX - 2;
/// The stack is empty, and the window waits on `Shared::later_parent`.
const ASLEEP_LATER: u32 = u32::MAX - 3;

const BLOCK_LEN: usize = 32;

fn is_slot(value: u32) -> bool {
    value < ASLEEP_LATER
}

/// The window's side of the queue.
pub(super) struct WakeQueue {
    shared: Arc<Shared>,
    blocks: Vec<Arc<Block>>,
    /// What `Shared::first_parent` points to.
    first_parent: Option<Arc<Waker>>,
    has_later_parent: bool,
}

struct Shared {
    head: AtomicU32,
    /// Carries no value: it is swapped only for the ordering. See `SlotWaker::claim`.
    handshake: AtomicBool,
    /// Set by the waker of the stop signals, so that looking at them costs one load.
    bell: AtomicBool,
    /// Most windows stay in one task, whose waker can then be used with no lock and no clone.
    first_parent: OnceLock<Weak<Waker>>,
    later_parent: Mutex<Option<Waker>>,
}

/// Links are kept together, not in the wakers, so that walking the stack stays in the cache.
struct Block {
    links: [AtomicU32; BLOCK_LEN],
    shared: Arc<Shared>,
}

struct SlotWaker {
    block: Arc<Block>,
    index: u32,
}

impl WakeQueue {
    pub(super) fn new() -> Self {
        let shared = Arc::new(Shared {
            head: AtomicU32::new(AWAKE),
            handshake: AtomicBool::new(false),
            bell: AtomicBool::new(false),
            first_parent: OnceLock::new(),
            later_parent: Mutex::new(None),
        });
        Self { shared, blocks: Vec::new(), first_parent: None, has_later_parent: false }
    }

    /// Makes the waker of a new slot. Indices must come in order, from 0.
    pub(super) fn slot_waker(&mut self, index: usize) -> Waker {
        if index % BLOCK_LEN == 0 {
            self.blocks.push(Arc::new(Block {
                links: std::array::from_fn(|_| AtomicU32::new(IDLE)),
                shared: Arc::clone(&self.shared),
            }));
        }
        let block = Arc::clone(&self.blocks[index / BLOCK_LEN]);
        let index = u32::try_from(index).ok().filter(|&index| is_slot(index));
        let index = index.expect("a window runs fewer than 2^32 - 4 jobs at once");
        Waker::from(Arc::new(SlotWaker { block, index }))
    }

    /// Makes the waker that rings the bell.
    pub(super) fn bell_waker(&self) -> Waker {
        Waker::from(Arc::clone(&self.shared))
    }

    /// Wakes the window's task if it sleeps.
    #[inline]
    pub(super) fn rouse(&self) {
        if matches!(self.shared.head.load(Relaxed), ASLEEP_FIRST | ASLEEP_LATER) {
            self.shared.rouse();
        }
    }

    /// Whether the bell rang since the last call.
    #[inline]
    pub(super) fn answer_bell(&self) -> bool {
        // Acquire: the signal's state must be visible to the poll that follows.
        self.shared.bell.load(Relaxed) && self.shared.bell.swap(false, Acquire)
    }

    /// Whether `take` would find a slot. A wake that this misses makes `sleep` fail.
    #[inline]
    pub(super) fn has_woken(&self) -> bool {
        is_slot(self.shared.head.load(Relaxed))
    }

    /// Appends every woken slot to `woken`, newest first.
    #[inline]
    pub(super) fn take(&self, woken: &mut Vec<u32>) {
        // Acquire: sees the links, and what each waker wrote before it pushed.
        let mut index = self.shared.head.swap(AWAKE, Acquire);
        while is_slot(index) {
            woken.push(index);
            let link = self.blocks[index as usize / BLOCK_LEN].link(index);
            // Relaxed: no waker writes this link before it has read the `IDLE` stored here.
            index = link.load(Relaxed);
            link.store(IDLE, Relaxed);
        }
        // AcqRel: see `SlotWaker::claim`. This one swap stands for a swap of every link above.
        self.shared.handshake.swap(true, AcqRel);
    }

    /// Has the next wake passed on to `parent`. Returns false if one has come already.
    pub(super) fn sleep(&mut self, parent: &Waker) -> bool {
        let shared = &*self.shared;
        let top = shared.head.load(Relaxed);
        if is_slot(top) {
            return false;
        }
        let first = self.first_parent.get_or_insert_with(|| {
            let first = Arc::new(parent.clone());
            shared.first_parent.get_or_init(|| Arc::downgrade(&first));
            first
        });
        let mark = if first.will_wake(parent) {
            ASLEEP_FIRST
        } else {
            self.has_later_parent = true;
            shared.swap_later_parent(Some(parent.clone()));
            ASLEEP_LATER
        };
        // Release: whoever finds the mark must find the parent too.
        // Acquire: a ring that came too early to find the mark must show in the load below.
        shared.head.compare_exchange(top, mark, AcqRel, Relaxed).is_ok()
            && !shared.bell.load(Relaxed)
    }
}

impl Drop for WakeQueue {
    fn drop(&mut self) {
        if self.has_later_parent {
            self.shared.swap_later_parent(None);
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

    /// Wakes the window's task if `replaced`, the old value of `head`, says that it sleeps.
    #[inline]
    fn wake_parent(&self, replaced: u32) {
        if replaced == ASLEEP_FIRST {
            // `None` means that the window is gone.
            if let Some(parent) = self.first_parent.get().expect("set before the mark").upgrade() {
                parent.wake_by_ref();
            }
        } else if replaced == ASLEEP_LATER {
            // `None` means that another thread took it, and is waking it.
            if let Some(parent) = self.swap_later_parent(None) {
                parent.wake();
            }
        }
    }

    /// Returns the old waker, because waking or dropping it runs foreign code: not under the lock.
    fn swap_later_parent(&self, parent: Option<Waker>) -> Option<Waker> {
        std::mem::replace(&mut *lock(&self.later_parent), parent)
    }
}

/// Rings the bell.
impl Wake for Shared {
    fn wake(self: Arc<Self>) {
        // Release: publishes the signal's state. A swap, because a store would cut off what an
        // earlier ring from another thread published.
        self.bell.swap(true, Release);
        self.rouse();
    }
}

impl Block {
    #[inline]
    fn link(&self, index: u32) -> &AtomicU32 {
        &self.links[index as usize % BLOCK_LEN]
    }
}

impl SlotWaker {
    /// Points this slot's link at `top`, unless the slot is queued and will be polled anyway.
    #[inline]
    fn claim(&self, top: u32) -> bool {
        let link = self.block.link(self.index);
        // Relaxed: the push publishes the link. The load spares a queued slot the exchange, and
        // lets loom try a stale value here, which it never does for a failed exchange.
        let try_claim = || {
            link.load(Relaxed) == IDLE && link.compare_exchange(IDLE, top, Relaxed, Relaxed).is_ok()
        };
        try_claim() || {
            // The link looks queued, but the window may be clearing it right now. Both sides swap
            // the handshake. If ours is first (Release), the window's poll sees what this wake
            // announces. If the window's is first (Acquire), the second try sees the cleared link.
            self.block.shared.handshake.swap(true, AcqRel);
            try_claim()
        }
    }
}

impl Wake for SlotWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    #[inline]
    fn wake_by_ref(self: &Arc<Self>) {
        let shared = &*self.block.shared;
        let mut top = shared.head.load(Relaxed);
        if !self.claim(top) {
            return;
        }
        // Release: publishes the link, and what this wake announces.
        // Acquire: if this replaces a mark, the parent that was set before it must be visible.
        while let Err(newer) = shared.head.compare_exchange(top, self.index, AcqRel, Relaxed) {
            top = newer;
            self.block.link(self.index).store(top, Relaxed);
        }
        shared.wake_parent(top);
    }
}
