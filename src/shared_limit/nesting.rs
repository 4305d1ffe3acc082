//! Finds a wait for a limit from inside a window that is under the same limit.
//!
//! Each thread keeps a stack of the limits whose windows are taking a turn on it. It mostly has one
//! frame, so the top is kept apart, where it is cheap to reach.

use std::cell::{Cell, RefCell};

use super::Claim;

thread_local! {
    static TOP: Top = const { Top { limit: Cell::new(0), role: Cell::new(None) } };
    static BELOW: RefCell<Vec<Frame>> = const { RefCell::new(Vec::new()) };
}

/// In two cells, since the role changes for every item.
struct Top {
    limit: Cell<usize>,
    /// `None` if the stack is empty.
    role: Cell<Option<Role>>,
}

#[inline]
fn top() -> Option<Frame> {
    TOP.with(|top| Some(Frame { role: top.role.get()?, limit: top.limit.get() }))
}

#[inline]
fn set_top(frame: Option<Frame>) {
    TOP.with(|top| {
        top.role.set(frame.map(|frame| frame.role));
        frame.inspect(|frame| top.limit.set(frame.limit));
    });
}

#[derive(Clone, Copy)]
struct Frame {
    limit: usize,
    role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// The window is polling its jobs, or anything else but its source.
    Jobs,
    Source,
    /// It is turning its earlier stages, which it does whether or not it has room.
    Stages,
    /// One more limit of the window in the frame above.
    SameWindow,
    /// Has no limit. What is polled above this moves even when the sources below it are not polled.
    Driven,
}

/// Takes its frames off the stack when it is dropped.
#[derive(Default)]
pub(crate) struct Inside {
    /// The top before, if it has added frames.
    outer: Option<Option<Frame>>,
    /// How many frames it has added below the top.
    added: usize,
}

/// The frames below the top are lost while a thread ends, and then only the top is checked.
fn below<T: Default>(action: impl FnOnce(&mut Vec<Frame>) -> T) -> T {
    BELOW.try_with(|stack| action(&mut stack.borrow_mut())).unwrap_or_default()
}

#[inline(never)]
fn push(frame: Frame) {
    below(|stack| stack.push(frame));
}

#[inline(never)]
fn pop(frames: usize) {
    below(|stack| stack.truncate(stack.len() - frames));
}

impl Inside {
    #[inline]
    fn new(limit: usize, role: Role) -> Self {
        let outer = top();
        set_top(Some(Frame { limit, role }));
        if let Some(frame) = outer {
            push(frame);
        }
        Self { outer: Some(outer), added: outer.is_some().into() }
    }
}

impl Drop for Inside {
    #[inline]
    fn drop(&mut self) {
        if let Some(outer) = self.outer {
            set_top(outer);
            if self.added > 0 {
                pop(self.added);
            }
        }
    }
}

/// Panics if it could deadlock to wait for one of `claims` here.
#[inline]
pub(super) fn check(claims: &[Claim]) {
    if let Some(top) = top() {
        check_from(top, claims);
    }
}

fn check_from(top: Frame, claims: &[Claim]) {
    let (mut is_driven, mut role) = (false, top.role);
    let mut is_dangerous = |frame: &Frame| {
        is_driven |= frame.role == Role::Driven;
        role = if frame.role == Role::SameWindow { role } else { frame.role };
        claims.iter().any(|claim| claim.limit.id() == frame.limit)
            && role != Role::Stages
            && !(is_driven && role == Role::Source)
    };
    assert!(
        !is_dangerous(&top) && !below(|stack| stack.iter().rev().any(is_dangerous)),
        "this waits for a shared limit inside a job or the source of a window under that same \
         limit, which can deadlock: limit the inner work only, `push` it to the outer window, or \
         join the windows with `stage` or `drive`"
    );
}

/// Begins the turn of a window that waits for `claims`.
#[inline]
pub(crate) fn enter_turn(claims: &[Claim]) -> Inside {
    claims.first().map_or_else(Inside::default, |first| enter_under(first, claims))
}

#[inline]
fn enter_under(first: &Claim, claims: &[Claim]) -> Inside {
    check(claims);
    let mut inside = Inside::new(first.limit.id(), Role::Jobs);
    if claims.len() > 1 {
        add_frames(&claims[1..]);
        inside.added += claims.len() - 1;
    }
    inside
}

#[inline(never)]
fn add_frames(others: &[Claim]) {
    let frame = |claim: &Claim| Frame { limit: claim.limit.id(), role: Role::SameWindow };
    below(|stack| stack.extend(others.iter().map(frame)));
}

#[inline]
pub(crate) fn enter_driven() -> Inside {
    Inside::new(0, Role::Driven)
}

/// Only for the window whose turn is the innermost on the stack, with its `claims`.
#[inline]
pub(crate) fn set_role(claims: &[Claim], role: Role) {
    if !claims.is_empty() {
        TOP.with(|top| top.role.set(Some(role)));
    }
}
