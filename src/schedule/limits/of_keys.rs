//! The shared limits of each key. A key has one place, in its own lines and then in the common ones: with
//! two it could deadlock against a waiter that names them the other way round.
//!
//! # Invariants
//!
//! 1. A key stands in a line only if it is *blocked* by a limit of its own, is `woken` and has yet to try
//!    again, or is the key of the `next` item. Only that last one stands in a common line.
//! 2. A blocked key stands for its first item, with that item's weights. Whatever changes either unblocks it,
//!    except that a batch which grows stands for its old weights until those could start.
//! 3. A key has its limits from its first try until none of its items waits or runs.

use std::any::Any;
use std::sync::Arc;
use std::task::Waker;

use super::inbox::Inbox;
use super::waiter::{Attempt, Waiter};
use crate::schedule::id::Id;
use crate::shared_limit::{Claim, LimitByKey, Refused, Seniority, Turn, WaitsFor};
use crate::sync::Exclusive;

pub(super) struct KeyLimits {
    /// The schedule's `KeyedLimit`s, each with its `KeyedLimit::id`.
    named: Vec<(usize, Exclusive<Box<dyn LimitByKey>>)>,
    /// By the number of the key.
    keys: Vec<Key>,
    inbox: Arc<Inbox>,
    /// What the inbox was last told.
    told: Told,
    blocked: usize,
    /// Keys that a post has unblocked. They stay in line for their next try, or until [`Self::wait`].
    woken: Vec<Id>,
    /// Empty between calls, and kept for its allocation.
    posts: Vec<Id>,
    /// The key whose item last tried, until that starts, is blocked or steps aside.
    next: Option<Id>,
    /// The window's seniority in the common lines. It passes from key to key until one starts.
    seniority: Option<Seniority>,
}

struct Key {
    waiter: Waiter,
    waker: Waker,
    /// Whether the claims begin with the key's own. The common ones stay for the next key with this number.
    has_limits: bool,
    is_blocked: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Told {
    Awake,
    Asleep,
    Away,
}

impl Default for KeyLimits {
    fn default() -> Self {
        Self {
            named: Vec::new(),
            keys: Vec::new(),
            inbox: Inbox::new(),
            told: Told::Awake,
            blocked: 0,
            woken: Vec::new(),
            posts: Vec::new(),
            next: None,
            seniority: None,
        }
    }
}

impl KeyLimits {
    pub(super) fn add(&mut self, id: usize, limits: Box<dyn LimitByKey>) {
        self.named.push((id, Exclusive::new(limits)));
    }

    pub(super) fn len(&self) -> usize {
        self.named.len()
    }

    pub(super) fn index_of(&self, id: usize) -> Option<usize> {
        self.named.iter().position(|named| named.0 == id)
    }

    #[inline]
    pub(super) fn has_limits(&self, id: Id) -> bool {
        self.keys.get(id.index()).is_some_and(|key| key.has_limits)
    }

    #[inline(never)]
    pub(super) fn look_up(&mut self, id: Id, key: &dyn Any, common: &[Claim]) {
        while self.keys.len() <= id.index() {
            let claims = common.iter().map(|claim| Claim::new(claim.limit.clone(), 1)).collect();
            let waker = self.inbox.waker(Id::new(self.keys.len()));
            let waiter = Waiter { claims, ..Waiter::default() };
            self.keys.push(Key { waiter, waker, has_limits: false, is_blocked: false });
        }
        let Key { waiter: Waiter { claims, .. }, has_limits, .. } = &mut self.keys[id.index()];
        // A `make` that has panicked may have left some.
        claims.drain(..claims.len() - common.len());
        for (index, (_, limits)) in self.named.iter_mut().enumerate() {
            let limit = limits.get().limit_of(key);
            assert!(
                !claims.iter().any(|claim| claim.is_on(&limit)),
                "an item comes under one shared limit twice, so its job could wait for itself: \
                 have each `KeyedLimit` make limits that the schedule does not name otherwise"
            );
            claims.insert(index, Claim::new(limit, 1));
        }
        *has_limits = true;
    }

    #[inline]
    pub(super) fn waiter(&self, id: Id) -> &Waiter {
        &self.keys[id.index()].waiter
    }

    /// For the item that is next. If a limit of its key makes it wait, that key is blocked.
    #[inline(never)]
    pub(super) fn attempt(
        &mut self,
        id: Id,
        attempt: Attempt,
        weights: &[usize],
        turn: &mut Turn,
    ) -> Result<(), Refused> {
        self.wake_up();
        if let Some(other) = self.next.filter(|&other| other != id) {
            // Two windows that each made way first, for a key that the other has reserved, would wake each
            // other for ever.
            // It counts as woken meanwhile, since it may panic in a line.
            self.woken.push(id);
            let Key { waiter, waker, .. } = &mut self.keys[id.index()];
            waiter.set_weights(weights);
            let verdict = waiter.place.stand(&waiter.claims[..self.named.len()], Some(waker));
            verdict.inspect_err(|_| self.block(id))?;
            self.keys[other.index()].waiter.step_aside();
        }
        self.next = Some(id);
        let Key { waiter, waker, .. } = &mut self.keys[id.index()];
        let is_own = |refused: &Refused| refused.index < self.named.len();
        let mut verdict = waiter.attempt(attempt, weights, Some(waker), turn);
        if verdict.is_err_and(|refused| !is_own(&refused)) {
            if let Some(older) = self.seniority.filter(|&it| Some(it) < waiter.place.seniority()) {
                waiter.place.inherit(older, &waiter.claims);
                verdict = waiter.attempt(attempt, weights, Some(waker), turn);
            }
            self.seniority = waiter.place.seniority();
        }
        match verdict {
            Ok(()) if attempt == Attempt::Take => (self.next, self.seniority) = (None, None),
            Err(refused) if is_own(&refused) && refused.waits_for != WaitsFor::Yield => {
                self.next = None;
                self.block(id);
            }
            _ => {}
        }
        verdict
    }

    fn block(&mut self, id: Id) {
        let Key { waiter, is_blocked, .. } = &mut self.keys[id.index()];
        (self.blocked, *is_blocked) = (self.blocked + 1, true);
        self.inbox.set_spots(id, Some(waiter.place.spots(&waiter.claims)));
    }

    /// A slot is free, so a key that this wakes keeps its turn. It needs that wake even if it is the same key.
    #[inline(never)]
    pub(super) fn give_back(&mut self, id: Id, weights: &[usize]) {
        self.wake_up();
        for (claim, &weight) in self.keys[id.index()].waiter.claims.iter().zip(weights) {
            claim.limit.give_back(weight, || None);
        }
    }

    /// The window has room, or is about to, so its keys keep their turns.
    #[inline]
    pub(super) fn wake_up(&mut self) {
        if std::mem::replace(&mut self.told, Told::Awake) != Told::Awake {
            self.inbox.wake_up();
        }
    }

    /// Unblocks the keys whose limits have woken them, and tells `unblocked` of each.
    pub(super) fn read_posts(&mut self, unblocked: &mut dyn FnMut(Id)) {
        self.wake_up();
        self.inbox.take_posts(&mut self.posts);
        while let Some(id) = self.posts.pop() {
            if self.unblock(id) {
                self.woken.push(id);
                unblocked(id);
            }
        }
    }

    /// Takes a blocked key out of its lines, to try again. Returns whether it was blocked.
    pub(super) fn try_again(&mut self, id: Id) -> bool {
        let was_blocked = self.unblock(id);
        if was_blocked {
            self.keys[id.index()].waiter.step_aside();
        }
        was_blocked
    }

    fn unblock(&mut self, id: Id) -> bool {
        let was_blocked =
            self.keys.get_mut(id.index()).is_some_and(|key| std::mem::take(&mut key.is_blocked));
        if was_blocked {
            self.blocked -= 1;
            self.inbox.set_spots(id, None);
        }
        was_blocked
    }

    /// Nothing more starts in this turn, so the keys that were woken and could not use it pass up their turn.
    /// With no `task`, the window steps aside next.
    pub(super) fn wait(&mut self, next_stands: bool, task: Option<&Waker>) {
        if !next_stands {
            self.leave_for_next();
        }
        self.leave_for_woken();
        if let Some(task) = task.filter(|_| self.blocked > 0 || self.next.is_some()) {
            self.told = Told::Asleep;
            self.inbox.sleep(task);
        }
    }

    /// Returns whether that gives up a wake.
    #[inline(never)]
    pub(super) fn go_away(&mut self) -> bool {
        let leaves_blocked = self.blocked > 0 && self.told != Told::Away;
        if leaves_blocked || self.told == Told::Asleep {
            self.told = Told::Away;
            for id in self.inbox.go_away() {
                self.keys[id.index()].waiter.step_aside();
            }
        }
        self.leave_for_next() | self.leave_for_woken() | leaves_blocked
    }

    fn leave_for_next(&mut self) -> bool {
        self.next.take().is_some_and(|id| self.keys[id.index()].waiter.step_aside())
    }

    fn leave_for_woken(&mut self) -> bool {
        let mut stood = false;
        while let Some(id) = self.woken.pop() {
            let key = &mut self.keys[id.index()];
            stood |= !key.is_blocked && self.next != Some(id) && key.waiter.step_aside();
        }
        stood
    }

    /// No item of this key waits or runs.
    #[inline(never)]
    pub(super) fn forget(&mut self, id: Id) {
        self.unblock(id);
        if let Some(key) = self.keys.get_mut(id.index()).filter(|key| key.has_limits) {
            key.has_limits = false;
            key.waiter.place.give_up(&key.waiter.claims);
            key.waiter.claims.drain(..self.named.len());
        }
    }

    /// Takes every key out of its lines, and tells `unblocked` of those that were blocked.
    pub(super) fn unblock_all(&mut self, unblocked: &mut dyn FnMut(Id)) {
        self.go_away();
        let mut keys = (0..self.keys.len()).map(Id::new);
        while let Some(id) = keys.next().filter(|_| self.blocked > 0) {
            if self.try_again(id) {
                unblocked(id);
            }
        }
    }
}
