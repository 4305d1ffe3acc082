//! Misuse panics at the caller's line. A binary of its own, because the panic hook is global.

use std::panic;
use std::sync::{Mutex, PoisonError};

use futures::{FutureExt, StreamExt, future, stream};
use futures_inflight::{InflightExt, Job, Schedule, SharedLimit};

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
