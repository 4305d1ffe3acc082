//! Finds a wait for a limit from inside a window that is under the same limit.
//!
//! Each thread keeps a stack of the limits whose windows are taking a turn on it.

use std::cell::RefCell;

use super::Claim;

thread_local! {
    static STACK: RefCell<Vec<Frame>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Copy)]
enum Frame {
    Turn {
        limit: usize,
        is_in_source: bool,
    },
    /// What is polled above this moves even when the sources below it are not polled.
    Driven,
}

/// Takes its frames off the stack when it is dropped.
#[derive(Default)]
pub(crate) struct Inside {
    frames: usize,
}

impl Drop for Inside {
    #[inline]
    fn drop(&mut self) {
        if self.frames > 0 {
            STACK.with_borrow_mut(|stack| stack.truncate(stack.len() - self.frames));
        }
    }
}

/// Panics if it could deadlock to wait for one of `claims` here.
pub(super) fn check(claims: &[Claim]) {
    STACK.with_borrow(|stack| check_against(stack, claims));
}

#[inline]
fn check_against(stack: &[Frame], claims: &[Claim]) {
    let mut is_driven = false;
    for &frame in stack.iter().rev() {
        match frame {
            Frame::Driven => is_driven = true,
            Frame::Turn { is_in_source: true, .. } if is_driven => {}
            Frame::Turn { limit, .. } => assert!(
                claims.iter().all(|claim| claim.limit.id() != limit),
                "this waits for a shared limit inside a job or the source of a window under that \
                 same limit, which can deadlock: limit the inner work only, `push` it to the outer \
                 window, or `drive` the upstream window"
            ),
        }
    }
}

/// Begins the turn of a window that waits for `claims`.
#[inline]
pub(crate) fn enter_turn(claims: &[Claim]) -> Inside {
    STACK.with_borrow_mut(|stack| {
        check_against(stack, claims);
        let frame = |claim: &Claim| Frame::Turn { limit: claim.limit.id(), is_in_source: false };
        stack.extend(claims.iter().map(frame));
    });
    Inside { frames: claims.len() }
}

/// Says whether the window whose turn it is, which waits for `claims`, is polling its source.
#[inline]
pub(crate) fn set_in_source(claims: &[Claim], now: bool) {
    STACK.with_borrow_mut(|stack| {
        for frame in stack.iter_mut().rev().take(claims.len()) {
            if let Frame::Turn { is_in_source, .. } = frame {
                *is_in_source = now;
            }
        }
    });
}

#[inline]
pub(crate) fn enter_driven() -> Inside {
    STACK.with_borrow_mut(|stack| stack.push(Frame::Driven));
    Inside { frames: 1 }
}
