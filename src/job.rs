//! A future with an id.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project::pin_project;

/// A future with an id of your choice, for [`Window::job_outcomes`](crate::Window::job_outcomes).
///
/// ```
/// # use futures_inflight::Job;
/// # futures::executor::block_on(async {
/// let job = Job::new("answer", async { 42 });
/// assert_eq!(job.await, 42);
/// # });
/// ```
///
/// The window never looks at an id: it may be of any type, and ids may repeat.
#[pin_project]
#[must_use = "a job does nothing until it is polled"]
pub struct Job<Id, F> {
    /// `None` only inside a window that has moved the id to the job's outcome.
    id: Option<Id>,
    #[pin]
    future: F,
}

impl<Id, F> Job<Id, F> {
    /// Labels `future` with `id`.
    ///
    /// ```
    /// # use futures_inflight::Job;
    /// let jobs = ["a.txt", "b.txt"].map(|name| Job::new(name, async move { name.len() }));
    /// assert_eq!(jobs[1].id(), &"b.txt");
    /// ```
    pub fn new(id: Id, future: F) -> Self {
        Self { id: Some(id), future }
    }

    /// The job's id.
    ///
    /// ```
    /// # use futures_inflight::Job;
    /// assert_eq!(Job::new(7, async {}).id(), &7);
    /// ```
    pub fn id(&self) -> &Id {
        self.id.as_ref().expect("a job outside a window has its id")
    }

    /// Takes the job apart: for example one that never started, to save its id.
    ///
    /// ```
    /// # use futures_inflight::Job;
    /// let (id, future) = Job::new("answer", async { 42 }).into_parts();
    /// assert_eq!((id, futures::executor::block_on(future)), ("answer", 42));
    /// ```
    pub fn into_parts(mut self) -> (Id, F) {
        (self.take_id(), self.future)
    }

    pub(crate) fn take_id(&mut self) -> Id {
        self.id.take().expect("a job starts once")
    }
}

impl<Id, F: Future> Future for Job<Id, F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        self.project().future.poll(cx)
    }
}

impl<Id: fmt::Debug, F> fmt::Debug for Job<Id, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job").field("id", self.id()).finish_non_exhaustive()
    }
}
