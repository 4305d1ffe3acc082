//! What the loom models share.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::task::{Context, Poll, Wake, Waker};

use loom::sync::Notify;
use loom::sync::atomic::AtomicBool;

/// std's `OnceLock`, with a flag through which loom can hide a value that is not yet published.
pub(crate) struct OnceLock<T> {
    value: std::sync::OnceLock<T>,
    is_set: AtomicBool,
}

impl<T> OnceLock<T> {
    pub(crate) fn new() -> Self {
        Self { value: std::sync::OnceLock::new(), is_set: AtomicBool::new(false) }
    }

    pub(crate) fn get(&self) -> Option<&T> {
        self.is_set.load(Acquire).then(|| self.value.get()).flatten()
    }

    /// Only the window calls this, so there is no race to set the value.
    pub(crate) fn get_or_init(&self, init: impl FnOnce() -> T) -> &T {
        self.value.get_or_init(|| (init(), self.is_set.store(true, Release)).0)
    }
}

/// A task that sleeps until it is woken.
#[derive(Default)]
pub(crate) struct Parent {
    woken: AtomicBool,
    notify: Notify,
}

impl Wake for Parent {
    fn wake(self: Arc<Self>) {
        self.woken.swap(true, Release);
        self.notify.notify();
    }
}

impl Parent {
    pub(crate) fn park(&self) {
        while !self.woken.swap(false, Acquire) {
            self.notify.wait();
        }
    }
}

pub(crate) fn block_on<F: Future>(future: F) -> F::Output {
    let (parent, mut future) = (Arc::<Parent>::default(), std::pin::pin!(future));
    let waker = Waker::from(parent.clone());
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => parent.park(),
        }
    }
}

/// A relaxed flag that another thread sets just before it wakes the task. So it is seen only if the wake
/// itself orders the two.
pub(crate) fn made_ready_elsewhere() -> impl Future<Output = ()> + Send {
    let mut flag = None::<Arc<AtomicBool>>;
    std::future::poll_fn(move |cx| {
        let flag = flag.get_or_insert_with(|| {
            let (flag, waker) = (Arc::<AtomicBool>::default(), cx.waker().clone());
            let set = flag.clone();
            loom::thread::spawn(move || (set.store(true, Relaxed), waker.wake()));
            flag
        });
        if flag.load(Relaxed) { Poll::Ready(()) } else { Poll::Pending }
    })
}
