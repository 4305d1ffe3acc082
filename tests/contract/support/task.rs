use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Poll, Wake, Waker};

use futures::{Stream, StreamExt};

/// Stands in for an executor's task, and counts its wakes.
pub struct Task {
    wakes: Arc<Wakes>,
    waker: Waker,
}

struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

impl Task {
    pub fn new() -> Self {
        let wakes = Arc::new(Wakes(AtomicUsize::new(0)));
        Self { waker: Waker::from(wakes.clone()), wakes }
    }

    /// Wakes since the last poll began.
    pub fn wakes(&self) -> usize {
        self.wakes.0.load(SeqCst)
    }

    /// Clones of this task's waker that others hold.
    pub fn wakers_held(&self) -> usize {
        Arc::strong_count(&self.wakes) - 2
    }

    pub fn poll_future<F: Future>(&self, future: Pin<&mut F>) -> Poll<F::Output> {
        self.wakes.0.store(0, SeqCst);
        future.poll(&mut Context::from_waker(&self.waker))
    }

    /// One turn.
    pub fn poll<S: Stream + Unpin>(&self, stream: &mut S) -> Poll<Option<S::Item>> {
        self.poll_future(Pin::new(&mut stream.next()))
    }

    /// Polls until the future is ready or asleep.
    pub fn run<F: Future>(&self, mut future: Pin<&mut F>) -> Poll<F::Output> {
        for _ in 0..10_000 {
            let poll = self.poll_future(future.as_mut());
            if poll.is_ready() || self.wakes() == 0 {
                return poll;
            }
        }
        panic!("the task spins");
    }

    /// Takes items until the stream ends or is asleep.
    pub fn take<S: Stream + Unpin>(&self, stream: &mut S) -> Vec<S::Item> {
        let mut items = Vec::new();
        while let Poll::Ready(Some(item)) = self.run(Pin::new(&mut stream.next())) {
            items.push(item);
            assert!(items.len() < 100_000, "the stream does not end");
        }
        items
    }

    /// Takes the rest of a stream that must end with no `Pending` at all, and then stay ended.
    #[track_caller]
    pub fn rest<S: Stream + Unpin>(&self, stream: &mut S) -> Vec<S::Item> {
        let mut items = Vec::new();
        loop {
            match self.poll(stream) {
                Poll::Ready(Some(item)) => items.push(item),
                Poll::Ready(None) => break,
                Poll::Pending => panic!("the stream waits after {} items", items.len()),
            }
            assert!(items.len() < 100_000, "the stream does not end");
        }
        assert!(matches!(self.poll(stream), Poll::Ready(None)));
        items
    }

    /// Polls a stream that must have nothing to hand over, until it is asleep.
    #[track_caller]
    pub fn idle<S: Stream + Unpin>(&self, stream: &mut S) {
        assert!(self.run(Pin::new(&mut stream.next())).is_pending());
    }

    /// Polls a future that must not finish, until it is asleep, and then drops it.
    #[track_caller]
    pub fn stall(&self, future: impl Future) {
        assert!(self.run(pin!(future)).is_pending());
    }
}
