//! Tells a window which of its keys have been woken by their limits, so that a wake costs no search.
//!
//! A window that is full or has handed over an output is *away*, and may not be polled for a long time. It
//! cannot leave the lines of all its keys each time. So a key leaves when its turn comes, inside the wake.
//!
//! # Invariants
//!
//! 1. A key is posted after it has been taken out of a line. So if it has meanwhile joined that line again,
//!    and is taken out by mistake, the window comes to know.
//! 2. While the window is away, no key that is posted stands in a line.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Wake, Waker};

use crate::schedule::id::Id;
use crate::shared_limit::Spots;
use crate::sync::{AtomicBool, Mutex, lock};

pub(super) struct Inbox {
    /// Spares an offer the lock. Relaxed: a stale value is found out by [`Self::sleep`].
    has_posts: AtomicBool,
    state: Mutex<State>,
}

struct State {
    window: WindowIs,
    posted: Vec<Id>,
    /// By key, for those that are blocked.
    spots: Vec<Option<Spots>>,
}

enum WindowIs {
    /// It will look here again before it sleeps or goes away.
    Awake,
    Asleep(Waker),
    Away,
}

impl Inbox {
    pub(super) fn new() -> Arc<Self> {
        let state = State { window: WindowIs::Awake, posted: Vec::new(), spots: Vec::new() };
        Arc::new(Self { has_posts: AtomicBool::new(false), state: Mutex::new(state) })
    }

    pub(super) fn waker(self: &Arc<Self>, key: Id) -> Waker {
        Arc::new(KeyWaker { inbox: Arc::clone(self), key }).into()
    }

    /// Where a key stands from now on.
    pub(super) fn set_spots(&self, key: Id, spots: Option<Spots>) {
        let mut state = lock(&self.state);
        if key.index() >= state.spots.len() {
            state.spots.resize_with(key.index() + 1, || None);
        }
        state.spots[key.index()] = spots;
    }

    /// Moves the posts to `keys`, which is empty.
    #[inline]
    pub(super) fn take_posts(&self, keys: &mut Vec<Id>) {
        if self.has_posts.load(Relaxed) {
            let mut state = lock(&self.state);
            self.has_posts.store(false, Relaxed);
            std::mem::swap(&mut state.posted, keys);
        }
    }

    /// The window says that it is awake. This wakes nobody.
    pub(super) fn wake_up(&self) {
        let _old = std::mem::replace(&mut lock(&self.state).window, WindowIs::Awake);
    }

    /// Has `task` woken by the next post, or at once if there is one.
    pub(super) fn sleep(&self, task: &Waker) {
        let asleep = WindowIs::Asleep(task.clone());
        let mut state = lock(&self.state);
        let has_posts = !state.posted.is_empty();
        let _old = std::mem::replace(&mut state.window, asleep);
        drop(state);
        if has_posts {
            task.wake_by_ref();
        }
    }

    /// Gives the keys that are posted already. The caller must take them out of their lines.
    pub(super) fn go_away(&self) -> Vec<Id> {
        let mut state = lock(&self.state);
        let (_old, posted) =
            (std::mem::replace(&mut state.window, WindowIs::Away), state.posted.clone());
        drop(state);
        posted
    }

    fn post(&self, key: Id) {
        let mut state = lock(&self.state);
        while matches!(state.window, WindowIs::Away) {
            let Some(spots) = state.spots.get_mut(key.index()).and_then(Option::take) else {
                break;
            };
            drop(state);
            spots.leave();
            state = lock(&self.state);
        }
        state.posted.push(key);
        self.has_posts.store(true, Relaxed);
        match std::mem::replace(&mut state.window, WindowIs::Awake) {
            WindowIs::Asleep(task) => {
                drop(state);
                task.wake();
            }
            same => state.window = same,
        }
    }
}

struct KeyWaker {
    inbox: Arc<Inbox>,
    key: Id,
}

thread_local! {
    /// The wakes that came during another on this thread. `None` if there is no such other.
    static NESTED: RefCell<Option<VecDeque<Arc<KeyWaker>>>> = const { RefCell::new(None) };
}

impl Wake for KeyWaker {
    /// A key that leaves a line wakes the next, whose window may be away too. That is a loop here, and no
    /// recursion, since a line can be of any length.
    fn wake(self: Arc<Self>) {
        let queue = |nested: &RefCell<Option<VecDeque<_>>>| {
            let mut nested = nested.borrow_mut();
            let is_first = nested.is_none();
            let queue = nested.get_or_insert_default();
            queue.extend((!is_first).then(|| Arc::clone(&self)));
            is_first
        };
        // While a thread ends there may be no queue, and each wake is dealt with as it comes.
        if NESTED.try_with(queue).unwrap_or(true) {
            let _rest = NestedWakes;
            self.inbox.post(self.key);
        }
    }
}

/// Deals with them when it is dropped, so also after the panic of a task's waker.
struct NestedWakes;

impl Drop for NestedWakes {
    fn drop(&mut self) {
        let next = |nested: &RefCell<Option<VecDeque<_>>>| {
            let next = nested.borrow_mut().as_mut()?.pop_front();
            next.or_else(|| nested.take().and(None))
        };
        while let Ok(Some(waker)) = NESTED.try_with(next) {
            let (waker, rest): (Arc<KeyWaker>, _) = (waker, Self);
            waker.inbox.post(waker.key);
            std::mem::forget(rest);
        }
    }
}
