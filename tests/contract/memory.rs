//! What a window allocates, counted on the test's own thread.

use std::task::Waker;

use allocation_counter::measure;
use futures::{FutureExt, Stream, StreamExt, future, stream};
use futures_inflight::{InflightExt, Job};

use crate::support::Task;

fn yielding_jobs() -> impl Stream<Item = impl Future<Output = Result<u64, String>>> {
    stream::iter(0..).map(|i| async move {
        for _ in 0..i % 3 {
            smol::future::yield_now().await;
        }
        Ok(i)
    })
}

fn allocations_once_warm(mut window: impl Stream + Unpin) -> u64 {
    let mut run = |outputs| {
        assert_eq!(futures::executor::block_on(window.by_ref().take(outputs).count()), outputs);
    };
    // Long enough for an ordered window to have used all of its backlog.
    run(20_000);
    measure(|| run(5_000)).count_total
}

#[test]
fn no_job_allocates_once_the_slots_exist() {
    for n in [1, 16, 100] {
        assert_eq!(allocations_once_warm(yielding_jobs().buffer_completed(n)), 0);
        assert_eq!(allocations_once_warm(yielding_jobs().buffer_ordered_failfast(n)), 0);
    }
}

#[test]
fn options_and_outcomes_allocate_nothing_per_job() {
    let never = future::pending::<()>;
    let window = yielding_jobs().map(|job| Job::new("id", job)).buffer_ordered(16);
    let window = window.stop_when(|_| false).drain_on(never()).cancel_on(never());
    assert_eq!(allocations_once_warm(window.job_outcomes()), 0);
}

#[test]
fn three_jobs_with_no_limit_take_under_4_kib() {
    let task = Task::new();
    let used = measure(|| {
        let jobs = || stream::iter(0..3).map(|_| smol::future::yield_now());
        for mut window in [jobs().buffer_completed(usize::MAX), jobs().buffer_ordered(usize::MAX)] {
            assert_eq!(task.take(&mut window).len(), 3);
            assert_eq!(window.report().peak_running, 3);
        }
    });
    assert!(used.bytes_max < 4096, "{used:?}");
    assert_eq!(used.bytes_current, 0);
}

#[test]
fn large_jobs_take_memory_only_for_those_that_run() {
    const SIZE: usize = 20_000;
    let job = async |position: u8| {
        let large = [position; SIZE];
        smol::future::yield_now().await;
        large[SIZE - 1]
    };
    let task = Task::new();
    for n in [1, 5] {
        let used = measure(|| {
            let mut window = stream::iter(0..12).map(job).buffer_ordered(n);
            assert_eq!(task.take(&mut window), Vec::from_iter(0..12));
        });
        assert_eq!(used.bytes_max as usize / SIZE, n, "{used:?}");
    }
}

#[test]
fn a_window_of_one_keeps_room_for_one_large_output() {
    const SIZE: usize = 20_000;
    let jobs = stream::iter(0..5).map(async |position: u8| [position; SIZE]);
    let mut lasts = jobs.buffer_completed(1).map(|large| large[SIZE - 1]);
    let used = measure(|| assert_eq!(Task::new().take(&mut lasts), [0, 1, 2, 3, 4]));
    assert_eq!(used.bytes_max as usize / SIZE, 1, "{used:?}");
}

#[test]
fn a_slot_for_a_small_job_takes_fewer_than_two_allocations() {
    let task = Task::new();
    let mut window = stream::repeat(future::pending::<()>()).buffer_completed(1000);
    let used = measure(|| task.idle(&mut window));
    assert_eq!(window.report().running, 1000);
    assert!(used.count_total < 1400, "{used:?}");
}

#[test]
fn a_waker_that_outlives_the_window_keeps_no_jobs_memory() {
    let (task, mut kept) = (Task::new(), None::<Waker>);
    let used = measure(|| {
        let job = async {
            let large = [0_u8; 50_000];
            future::poll_fn(|cx| {
                (kept = Some(cx.waker().clone()), std::task::Poll::<()>::Pending).1
            })
            .await;
            large
        };
        task.idle(&mut stream::iter([job.map(drop)]).buffer_completed(1));
    });
    assert!(used.bytes_max > 50_000 && used.bytes_current < 1024, "{used:?}");
    kept.unwrap().wake();
}

#[test]
fn three_jobs_take_at_most_six_allocations() {
    let task = Task::new();
    let used = measure(|| {
        let jobs = stream::iter(0..3).map(|_| smol::future::yield_now());
        assert_eq!(task.run(std::pin::pin!(jobs.buffer_ordered(9).count())), 3.into());
    });
    assert!(used.count_total <= 6, "{used:?}");
}

#[test]
fn a_slot_gets_a_waker_of_its_own_once_and_only_if_it_is_used_a_lot() {
    let allocations = |jobs| {
        let window = stream::iter(0..jobs).map(|_| smol::future::yield_now()).buffer_completed(10);
        let task = Task::new();
        measure(|| assert!(task.run(std::pin::pin!(window.count())).is_ready())).count_total
    };
    assert_eq!([30, 50, 2000].map(|jobs| allocations(jobs) - allocations(10)), [0, 10, 10]);
}

#[test]
fn the_slots_of_a_very_large_window_get_no_wakers_of_their_own() {
    for (n, own_wakers) in [(8192, 1), (8193, 0)] {
        let (task, wakers) = (Task::new(), std::cell::RefCell::new(Vec::with_capacity(n)));
        let park = |cx: &mut std::task::Context<'_>| {
            wakers.borrow_mut().push(cx.waker().clone());
            std::task::Poll::<()>::Pending
        };
        let mut window = stream::repeat_with(|| future::poll_fn(park)).buffer_completed(n);
        let used = measure(|| {
            task.idle(&mut window);
            // So that no pass begins at a round number of wakes.
            wakers.borrow_mut().pop().unwrap().wake();
            for _ in 0..6 {
                task.idle(&mut window);
                wakers.borrow_mut().drain(..).for_each(Waker::wake);
            }
        });
        assert_eq!(used.count_total as usize / n, own_wakers);
    }
}

#[test]
fn a_window_allocates_once_for_its_tasks_waker_and_only_after_a_few_sleeps() {
    let task = Task::new();
    let mut window = stream::pending::<future::Ready<()>>().buffer_completed(1);
    let sleeps = [(); 7].map(|()| measure(|| task.idle(&mut window)).count_total);
    assert_eq!(sleeps, [0, 0, 0, 0, 1, 0, 0]);
}

#[test]
fn room_for_a_pass_and_its_outputs_is_made_in_one_step() {
    let (rig, task) = (crate::support::Rig::default(), Task::new());
    let mut window = rig.source(100).buffer_completed(100);
    task.idle(&mut window);
    rig.succeed(0..100);
    let used = measure(|| assert!(task.poll(&mut window).is_ready()));
    // The rig's log of drops grows six times.
    assert_eq!(used.count_total, 2 + 6);
}
