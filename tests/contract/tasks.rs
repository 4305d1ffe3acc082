//! Work on other threads ends with its window. Real threads are the subject, so time is real too.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt, future, poll, stream};
use futures_inflight::{InflightExt, Job, Outcome, StillRunning, Task, Tasks};
use static_assertions::{assert_impl_all, assert_not_impl_any};
use tokio::runtime::Builder;
use tokio::sync::oneshot;
use tokio::task::JoinError;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::support::{Boxing, ms};

assert_impl_all!(Tasks: Clone, Default, Send, Sync, Unpin);
assert_impl_all!(Task<std::marker::PhantomPinned, io::Error>: Send, Unpin);
assert_not_impl_any!(Task<(), io::Error>: Sync);
assert_impl_all!(StillRunning: Copy, Send, Sync, std::error::Error);

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(20);

/// Runs `test` on the single-thread runtime, then on the multi-thread one.
fn on_both_runtimes(blocking_threads: usize, test: impl AsyncFn(Tasks)) {
    for mut builder in [Builder::new_current_thread(), Builder::new_multi_thread()] {
        let runtime = builder.enable_time().max_blocking_threads(blocking_threads).build().unwrap();
        runtime.block_on(test(Tasks::default()));
    }
}

fn until_cancelled(token: CancellationToken) -> io::Result<()> {
    let start = Instant::now();
    while !token.is_cancelled() && start.elapsed() < 2 * PATIENCE {
        std::thread::sleep(ms(1));
    }
    Ok(())
}

#[test]
fn nothing_is_spawned_before_the_first_poll_so_a_job_is_built_without_a_runtime() {
    let (tasks, held) = (Tasks::new(), Arc::new(()));
    let (first, second) = (held.clone(), held.clone());
    let jobs: [Task<_, JoinError>; 2] =
        [tasks.run(async { Ok(first) }), tasks.run_blocking(|_| Ok(second))];
    assert_eq!(format!("{tasks:?} {:?}", jobs[0]), "Tasks { running: 0 } Task { .. }");
    drop(jobs);
    assert_eq!(Arc::strong_count(&held), 1);
}

#[test]
fn a_panic_becomes_that_jobs_error_under_its_id() {
    on_both_runtimes(4, async |tasks| {
        let jobs: [Job<_, Task<_, JoinError>>; 3] = [
            Job::new("task", tasks.run(async { panic!("in a task") })),
            Job::new("fine", tasks.run(async { Ok(1) })),
            Job::new("thread", tasks.run_blocking(|_| panic!("in a thread"))),
        ];
        let outcomes = stream::iter(jobs).buffer_ordered(3).job_outcomes().map(|outcome| {
            let Outcome::Finished { id, output } = outcome else { panic!("{outcome:?}") };
            (id, output.map_err(|error| *error.into_panic().downcast::<&str>().unwrap()))
        });
        let expected =
            [("task", Err("in a task")), ("fine", Ok(1)), ("thread", Err("in a thread"))];
        assert_eq!(outcomes.collect::<Vec<_>>().await, expected);
        assert_eq!(tasks.running(), 0);
    });
}

#[test]
fn an_early_end_aborts_the_tasks() {
    on_both_runtimes(1, async |tasks| {
        let held = Arc::new(());
        let jobs = stream::iter(0..).map(|i| {
            let held = held.clone();
            tasks.run(async move {
                let _held = held;
                if i == 3 {
                    Err::<(), _>(io::Error::other("broken"))
                } else {
                    future::pending().await
                }
            })
        });
        let mut window = jobs.boxed_jobs().buffer_ordered_failfast(4);
        assert_eq!(window.next().await.unwrap().unwrap_err().to_string(), "broken");
        assert_eq!(tasks.wait(PATIENCE).await, Ok(()));
        assert_eq!((window.report().cancelled, Arc::strong_count(&held)), (3, 1));
    });
}

#[test]
fn attempts_that_time_out_leave_no_thread_working() {
    on_both_runtimes(12, async |tasks| {
        for _ in 0..3 {
            let jobs = stream::repeat_with(|| tasks.run_blocking(until_cancelled));
            let mut window = jobs.boxed_jobs().buffer_completed(4);
            assert!(timeout(ms(10), window.next()).await.is_err());
            assert_eq!(tasks.running(), 4);
            drop(window);
            assert_eq!(tasks.wait(PATIENCE).await, Ok(()));
        }
    });
}

#[test]
fn a_blocking_closure_that_was_still_queued_never_runs() {
    on_both_runtimes(1, async |tasks| {
        let (ran, first_runs) = (Arc::new(AtomicUsize::new(0)), CancellationToken::new());
        let jobs = stream::repeat_with(|| {
            let (ran, first_runs) = (ran.clone(), first_runs.clone());
            tasks.run_blocking(move |token| {
                ran.fetch_add(1, SeqCst);
                first_runs.cancel();
                until_cancelled(token)
            })
        });
        let window =
            jobs.boxed_jobs().buffer_completed(50).cancel_on(first_runs.clone().cancelled_owned());
        assert!(window.try_collect::<()>().await.is_err());
        assert_eq!(tasks.wait(PATIENCE).await, Ok(()));
        assert_eq!(ran.load(SeqCst), 1);
    });
}

#[test]
fn a_thread_that_ignores_its_token_is_reported_in_time_and_the_tasks_can_be_used_again() {
    on_both_runtimes(2, async |tasks| {
        let mut releases = Vec::new();
        for _ in 0..2 {
            let ((release, blocked), (runs, running)) = (mpsc::channel::<()>(), oneshot::channel());
            let mut job = tasks.clone().run_blocking(move |_| {
                runs.send(()).unwrap();
                io::Result::Ok(blocked.recv_timeout(2 * PATIENCE))
            });
            assert!(poll!(&mut job).is_pending());
            running.await.unwrap();
            releases.push(release);
        }

        let start = Instant::now();
        let error = tasks.wait(ms(30)).await.unwrap_err();
        assert!((ms(30)..PATIENCE).contains(&start.elapsed()));
        assert_eq!((error.count, error.to_string()), (2, "2 tasks are still running".into()));

        drop(releases);
        assert_eq!(tasks.wait(Duration::MAX).await, Ok(()));
        assert_eq!(tasks.run_blocking(|_| io::Result::Ok(7)).await.unwrap(), 7);
        assert_eq!(tasks.wait(Duration::ZERO).await, Ok(()));
    });
}

#[tokio::test(start_paused = true)]
async fn waiters_with_different_grace_times_do_not_disturb_each_other() {
    let (tasks, start) = (Tasks::new(), tokio::time::Instant::now());
    let job = tasks.run(crate::support::after(50, io::Result::Ok(())));
    let wait =
        async |grace| (tasks.wait(ms(grace)).await.map_err(|e| e.to_string()), start.elapsed());
    let (_, short, long) = future::join3(job, wait(10), wait(1000)).await;
    assert_eq!((short, long), ((Err("1 task is still running".into()), ms(10)), (Ok(()), ms(50))));
}

#[tokio::test(start_paused = true)]
async fn work_that_starts_just_after_a_wait_has_succeeded_is_not_its_error() {
    let tasks = Tasks::new();
    let mut job = tasks.run(async { io::Result::Ok(()) });
    let mut wait = Box::pin(tasks.wait(PATIENCE));
    assert!(poll!(&mut job).is_pending() && poll!(&mut wait).is_pending());
    job.await.unwrap();

    let mut later = tasks.run(future::pending::<io::Result<()>>());
    assert!(poll!(&mut later).is_pending());
    assert_eq!(wait.await, Ok(()));
}

/// Says when its drop has begun, and then stays in it until it is let go.
struct SlowToDrop(Option<oneshot::Sender<()>>, mpsc::Receiver<()>);

impl Drop for SlowToDrop {
    fn drop(&mut self) {
        self.0.take().unwrap().send(()).unwrap();
        _ = self.1.recv_timeout(PATIENCE);
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn abandoned_work_counts_until_its_result_has_been_dropped() {
    for is_blocking in [true, false] {
        let tasks = Tasks::new();
        let ((begin, begun), (tell, dropping)) = (oneshot::channel(), oneshot::channel());
        let ((go_on, gate), (let_go, held)) = (mpsc::channel::<()>(), mpsc::channel());
        let work = move || {
            begin.send(()).unwrap();
            _ = gate.recv();
            io::Result::Ok(SlowToDrop(Some(tell), held))
        };
        let mut job =
            if is_blocking { tasks.run_blocking(|_| work()) } else { tasks.run(async { work() }) };
        assert!(poll!(&mut job).is_pending());
        begun.await.unwrap();
        drop((job, go_on));
        dropping.await.unwrap();
        assert_eq!(tasks.running(), 1);
        drop(let_go);
        assert_eq!(tasks.wait(PATIENCE).await, Ok(()));
    }
}
