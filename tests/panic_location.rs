//! Misuse panics at the caller's line. A binary of its own, because the panic hook is global.

use std::panic;
use std::sync::Mutex;

use futures::{FutureExt, StreamExt, future, stream};
use futures_inflight::{InflightExt, Job, SharedLimit};

static FILES: Mutex<Vec<String>> = Mutex::new(Vec::new());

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

    panic::set_hook(Box::new(|info| {
        FILES.lock().unwrap().push(info.location().unwrap().file().into())
    }));
    let panicked = misuses.map(|misuse| panic::catch_unwind(misuse).is_err());
    drop(panic::take_hook());
    assert_eq!(panicked, [true; 18]);
    assert_eq!(*FILES.lock().unwrap(), [file!(); 18]);
}
