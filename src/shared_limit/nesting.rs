//! Finds a wait for a limit from inside a window that is under the same limit.
//!
//! Each thread keeps a stack of the limits whose windows are taking a turn on it. It mostly has one
//! frame, so the top is kept apart, where it is cheap to reach.

use std::cell::{Cell, RefCell};

use super::Claim;

thread_local! {
    static TOP: Cell<Option<Frame>> = const { Cell::new(None) };
    static BELOW: RefCell<Vec<Frame>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Copy)]
struct Frame {
    limit: usize,
    role: Role,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// The window is polling its jobs, or anything else but its source.
    Jobs,
    Source,
    /// One more limit of the window in the frame above.
    SameWindow,
    /// Has no limit. What is polled above this moves even when the sources below it are not polled.
    Driven,
}

/// Takes its frames off the stack when it is dropped.
#[derive(Default)]
pub(crate) struct Inside {
    has_frames: bool,
    /// How many frames it has added below the top. If it was nested, the first is the old top.
    moved: usize,
    was_nested: bool,
}

impl Inside {
    #[inline(always)]
    fn new(limit: usize, role: Role) -> Self {
        let below = TOP.replace(Some(Frame { limit, role }));
        if let Some(frame) = below {
            BELOW.with_borrow_mut(|stack| stack.push(frame));
        }
        Self { has_frames: true, moved: below.is_some().into(), was_nested: below.is_some() }
    }

    #[inline(never)]
    fn unwind(&self) {
        let lowest = BELOW.with_borrow_mut(|stack| stack.drain(stack.len() - self.moved..).next());
        TOP.set(lowest.filter(|_| self.was_nested));
    }
}

impl Drop for Inside {
    #[inline(always)]
    fn drop(&mut self) {
        if self.moved > 0 {
            self.unwind();
        } else if self.has_frames {
            TOP.set(None);
        }
    }
}

/// Panics if it could deadlock to wait for one of `claims` here.
#[inline]
pub(super) fn check(claims: &[Claim]) {
    if let Some(top) = TOP.get() {
        check_from(top, claims);
    }
}

fn check_from(top: Frame, claims: &[Claim]) {
    let (mut is_driven, mut role) = (false, top.role);
    let mut is_dangerous = |frame: &Frame| {
        is_driven |= frame.role == Role::Driven;
        role = if frame.role == Role::SameWindow { role } else { frame.role };
        claims.iter().any(|claim| claim.limit.id() == frame.limit)
            && !(is_driven && role == Role::Source)
    };
    assert!(
        !is_dangerous(&top) && !BELOW.with_borrow(|stack| stack.iter().rev().any(is_dangerous)),
        "this waits for a shared limit inside a job or the source of a window under that same \
         limit, which can deadlock: limit the inner work only, `push` it to the outer window, or \
         `drive` the upstream window"
    );
}

/// Begins the turn of a window that waits for `claims`.
#[inline(always)]
pub(crate) fn enter_turn(claims: &[Claim]) -> Inside {
    let Some((first, others)) = claims.split_first() else { return Inside::default() };
    check(claims);
    let mut inside = Inside::new(first.limit.id(), Role::Jobs);
    if !others.is_empty() {
        let frame = |claim: &Claim| Frame { limit: claim.limit.id(), role: Role::SameWindow };
        BELOW.with_borrow_mut(|stack| stack.extend(others.iter().map(frame)));
        inside.moved += others.len();
    }
    inside
}

#[inline]
pub(crate) fn enter_driven() -> Inside {
    Inside::new(0, Role::Driven)
}

/// Only for the window whose turn is the innermost on the stack.
#[inline(always)]
pub(crate) fn set_in_source(is_in_source: bool) {
    let role = if is_in_source { Role::Source } else { Role::Jobs };
    TOP.set(TOP.get().map(|top| Frame { role, ..top }));
}
