//! Misuse panics at the caller's line. A binary of its own, because the panic hook is global.

use std::panic;
use std::sync::{Mutex, PoisonError};

use futures::{FutureExt, StreamExt, future, stream};
use futures_inflight::{InflightExt, Job, KeyedLimit, Schedule, SharedLimit};

static FILES: Mutex<Vec<String>> = Mutex::new(Vec::new());
/// Held by the test that has set the hook.
static HOOK: Mutex<()> = Mutex::new(());

#[test]
fn misuse_panics_at_the_callers_line() {
    let jobs = || stream::iter([Job::new((), future::ok::<(), ()>(()))]);
    let polled = || {
        let mut window = jobs().buffer_completed(1);
        window.next().now_or_never();
        window
    };
    let schedule = || stream::empty::<()>().schedule(future::ok::<(), ()>);
    let ended = || {
        let mut window = schedule().buffer_completed(1);
        window.next().now_or_never();
        window
    };
    let limit = SharedLimit::new(1);
    let misuses: [&(dyn Fn() + panic::RefUnwindSafe); 18] = [
        &|| drop(jobs().buffer_completed(0)),
        &|| drop(jobs().buffer_ordered(0)),
        &|| drop(jobs().buffer_ordered_failfast(0)),
        &|| jobs().buffer_completed(1).set_limit(0),
        &|| jobs().buffer_completed(1).outcomes().set_limit(0),
        &|| drop(polled().outcomes()),
        &|| drop(polled().job_outcomes()),
        &|| drop(jobs().map(Ok).try_buffer_completed(0)),
        &|| drop(jobs().map(Ok).try_buffer_ordered(0)),
        &|| drop(schedule().buffer_completed(0)),
        &|| drop(schedule().buffer_ordered_failfast(0)),
        &|| drop(schedule().lookahead(0)),
        &|| drop(schedule().limit_per_key(0, |()| ())),
        &|| drop(schedule().limit_per_key(1, |()| ()).limit_per_key(1, |()| ())),
        &|| drop(schedule().limit_memory(1, |()| 1).limit_memory(1, |()| 1)),
        &|| drop(schedule().limit_shared(&limit).limit_weighted(&limit, |()| 1)),
        &|| ended().push(()),
        &|| ended().extend([()]),
    ];
    assert_located(misuses);
}

#[test]
fn misuse_of_keys_priorities_and_urgency_panics_at_the_callers_line() {
    let keyed = || numbers().limit_per_key_with(|&item| item, |_| 1);
    let ranked = || numbers().priority(|_| 0);
    let polled = || {
        let mut acquire = SharedLimit::new(0).acquire(1);
        (&mut acquire).now_or_never();
        acquire
    };
    assert_located([
        &|| drop(keyed().limit_per_key(1, |_| ())),
        &|| drop(keyed().limit_per_key_with(|_| (), |()| 1)),
        &|| drop(ranked().priority(|_| 0)),
        &|| drop(ranked().buffer_ordered(1)),
        &|| drop(ranked().buffer_ordered_failfast(1)),
        &|| drop(polled().urgent()),
        &|| drop(numbers().buffer_completed(1).stage(future::ok::<_, ()>).buffer_completed(0)),
    ]);
}

#[cfg(feature = "tokio")]
#[test]
fn misuse_of_rates_gaps_and_retries_panics_at_the_callers_line() {
    let zero = std::time::Duration::ZERO;
    let paced = || numbers().limit_per_key(1, |_| ()).pace_per_key(move |_| zero);
    let retrying = || numbers().buffer_completed(1).retry_when(|_, _| None);
    let polled = || {
        let mut window = numbers().buffer_completed(1);
        window.next().now_or_never();
        window
    };
    assert_located([
        &|| drop(SharedLimit::rate(1, zero)),
        &|| drop(numbers().pace_per_key(move |_| zero)),
        &|| drop(paced().pace_per_key(move |_| zero)),
        &|| drop(polled().retry_when(|_, _| None)),
        &|| drop(retrying().retry_when(|_, _| None)),
        &|| drop(retrying().outcomes().retry_when(|_, _| None)),
    ]);
}

#[test]
fn misuse_of_withdrawals_and_batches_panics_at_the_callers_line() {
    let lists = || stream::empty::<Vec<u8>>().schedule(future::ready);
    let batches = |most| stream::empty::<u8>().schedule_batches(most, future::ready);
    let merging = || numbers().coalesce(|_, _| None);
    assert_located([
        &|| drop(numbers().skip_when(|_| true).skip_when(|_| true)),
        &|| drop(numbers().buffer_completed(1).into_rest()),
        &|| drop(numbers().buffer_completed(1).outcomes().into_rest()),
        &|| drop(merging().coalesce(|_, _| None)),
        &|| drop(batches(1).coalesce(|_, _| None)),
        &|| drop(batches(0)),
        &|| drop(numbers().buffer_completed(1).stage_batches(0, future::ok::<_, ()>)),
        &|| drop(batches(1).limit_batch(0, |_| 1)),
        &|| drop(lists().limit_batch(1, |_| 1)),
        &|| drop(lists().coalesce(|_, _| None).limit_batch(1, |_| 1)),
    ]);
    #[cfg(feature = "tokio")]
    assert_located([
        &|| drop(numbers().linger(SECOND)),
        &|| drop(merging().linger(SECOND).linger(SECOND)),
        &|| drop(batches(1).linger(SECOND).linger(SECOND)),
    ]);
}

#[test]
fn misuse_of_joint_acquires_and_of_limits_per_key_panics_at_the_callers_line() {
    let [first, second] = [(); 2].map(|()| SharedLimit::new(1));
    let polled = || {
        let mut acquire = SharedLimit::new(0).acquire(1);
        (&mut acquire).now_or_never();
        acquire
    };
    let keyed = || numbers().limit_per_key(1, |&item| item);
    let limits = || KeyedLimit::new(|_: &u8| SharedLimit::new(1));
    let of_words = || KeyedLimit::new(|_: &String| SharedLimit::new(1));
    assert_located([
        &|| drop(first.acquire(1).and(&first, 1)),
        &|| drop(first.acquire(1).and(&second, 1).and(&second.clone(), 0)),
        &|| drop(polled().and(&first, 1)),
        &|| first.acquire(1).now_or_never().unwrap().settle(&second, 1),
        &|| drop(numbers().limit_shared_per_key(&limits())),
        &|| drop(numbers().limit_weighted_per_key(&limits(), |_| 1)),
        &|| drop(keyed().limit_shared_per_key(&of_words())),
        &|| drop(keyed().limit_weighted_per_key(&of_words(), |_| 1)),
        &|| {
            let limits = limits();
            drop(keyed().limit_shared_per_key(&limits).limit_weighted_per_key(&limits, |_| 1))
        },
        &|| drop(numbers().limit_shared(&first).buffer_completed(1).settle(&first, |_| None)),
        &|| drop(keyed().buffer_completed(1).settle_per_key(&limits(), |_| None)),
    ]);
}

#[cfg(feature = "tokio")]
#[test]
fn misuse_of_settling_panics_at_the_callers_line() {
    let rate = SharedLimit::rate(9, SECOND);
    let rates = panic::AssertUnwindSafe(KeyedLimit::new(|_: &u8| SharedLimit::rate(9, SECOND)));
    let rates = || (*rates).clone();
    let window = || {
        let schedule = numbers().limit_per_key(1, |&item| item).limit_shared_per_key(&rates());
        schedule.limit_shared(&rate).buffer_completed(1)
    };
    let polled = || {
        let mut window = window();
        window.next().now_or_never();
        window
    };
    assert_located([
        &|| drop(window().settle(&SharedLimit::rate(9, SECOND), |_| None)),
        &|| drop(window().settle(&rate, |_| None).settle(&rate, |_| None)),
        &|| drop(window().settle(&rate, |_| None).outcomes().settle(&rate, |_| None)),
        &|| drop(polled().settle(&rate, |_| None)),
        &|| drop(window().settle_per_key(&rates(), |_| None).settle_per_key(&rates(), |_| None)),
        &|| drop(polled().settle_per_key(&rates(), |_| None)),
    ]);
}

#[cfg(feature = "tokio")]
const SECOND: std::time::Duration = std::time::Duration::from_secs(1);

type Done = future::Ready<Result<u8, ()>>;
type Maker = fn(u8) -> Done;

fn numbers() -> Schedule<stream::Repeat<u8>, u8, Maker, Done> {
    stream::repeat(0).schedule(future::ok)
}

fn assert_located<const N: usize>(misuses: [&(dyn Fn() + panic::RefUnwindSafe); N]) {
    let _hook = HOOK.lock().unwrap_or_else(PoisonError::into_inner);
    panic::set_hook(Box::new(|info| {
        FILES.lock().unwrap().push(info.location().unwrap().file().into())
    }));
    let panicked = misuses.map(|misuse| panic::catch_unwind(misuse).is_err());
    drop(panic::take_hook());
    let files = std::mem::take(&mut *FILES.lock().unwrap());
    assert_eq!(panicked, [true; N]);
    assert_eq!(files, [file!(); N]);
}
