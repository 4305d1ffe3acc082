//! The waker that a driven window is always polled with. It wakes both `Drive` and `Driven`, which
//! may be in different tasks.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::task::{Wake, Waker};

use crate::sync::{AtomicU32, Mutex, lock};

#[derive(Default)]
pub(super) struct Relay {
    wakers: Mutex<Wakers>,
    /// Changes with every wake, under the lock.
    wakes: AtomicU32,
}

#[derive(Default)]
struct Wakers {
    drive: Option<Waker>,
    driven: Option<Waker>,
}

/// The count of wakes before `Driven` polled the window.
pub(super) struct Seen(u32);

impl Relay {
    /// `Drive` sets its waker before it turns the window, since it mostly goes on to wait.
    pub(super) fn set_drive(&self, waker: Option<Waker>) {
        let _old = std::mem::replace(&mut lock(&self.wakers).drive, waker);
    }

    #[inline]
    pub(super) fn seen(&self) -> Seen {
        // Acquire: a wake that is counted here must have its cause seen by the poll that follows.
        Seen(self.wakes.load(Acquire))
    }

    /// `Driven` sets its waker only once the window has answered `Pending`, so that an item costs no
    /// lock here. A wake that came in between is passed on at once.
    pub(super) fn set_driven(&self, waker: &Waker, seen: Seen) {
        let mut kept = Some(waker.clone());
        let mut wakers = lock(&self.wakers);
        if self.wakes.load(Relaxed) == seen.0 {
            std::mem::swap(&mut wakers.driven, &mut kept);
            drop(wakers);
        } else {
            drop(wakers);
            waker.wake_by_ref();
        }
    }

    pub(super) fn wake_drive(&self) {
        let waker = lock(&self.wakers).drive.take();
        waker.into_iter().for_each(Waker::wake);
    }

    pub(super) fn wake_driven(&self) {
        let waker = lock(&self.wakers).driven.take();
        waker.into_iter().for_each(Waker::wake);
    }
}

impl Wake for Relay {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let Wakers { drive, driven } = {
            let mut wakers = lock(&self.wakers);
            self.wakes.store(self.wakes.load(Relaxed).wrapping_add(1), Release);
            std::mem::take(&mut *wakers)
        };
        let is_same = drive.as_ref().zip(driven.as_ref()).is_some_and(|(a, b)| a.will_wake(b));
        driven.filter(|_| !is_same).into_iter().chain(drive).for_each(Waker::wake);
    }
}
