//! A `Driven` on another thread than its `Drive`.

use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use futures::channel::oneshot;
use futures::executor::block_on;
use futures::{FutureExt, StreamExt, stream};
use futures_inflight::{InflightExt, SharedLimit};

use crate::helpers::Helpers;
use crate::watch::watched;
use crate::{Tally, jobs};

#[test]
fn a_driven_on_another_thread_gets_every_item_also_after_its_drive_is_gone() {
    const LEN: u64 = 100;
    watched(|progress| {
        let (helpers, limit) = (Helpers::new(), SharedLimit::new(5));
        for round in 0..jobs().div_ceil(20 * LEN) {
            let schedule = helpers.source(LEN).schedule(|job| job).limit_shared(&limit);
            let mut window = schedule.buffer_ordered(1 + round as usize % 8);
            // The `Drive` ends after this many items, which in some rounds is never.
            let driven_for = round * 7 % (2 * LEN);
            thread::scope(|scope| {
                block_on(window.drive(|mut driven| {
                    let (done, is_done) = oneshot::channel::<()>();
                    scope.spawn(move || {
                        let (mut tally, mut done) = (Tally::default(), Some(done));
                        while let Some(job) = block_on(driven.next()) {
                            assert_eq!(job, tally.count, "outputs come in source order");
                            tally.add(job);
                            done.take_if(|_| job == driven_for);
                        }
                        assert_eq!(tally, Tally::of(LEN), "every job gives its output once");
                    });
                    is_done.map(drop)
                }));
            });
            assert_eq!(limit.in_use(), 0, "all weight is given back");
            progress.store(round, Relaxed);
        }
    });
}

#[test]
fn a_drive_keeps_the_window_turning_after_each_item_that_another_thread_takes() {
    watched(|progress| {
        let len = jobs().div_ceil(100);
        let (started, starts) = std::sync::mpsc::channel();
        // A job ends at its second poll. The reader is blocked by then, so that is up to the `Drive`.
        let source = stream::iter(0..len).map(move |job| {
            started.send(job).unwrap();
            smol::future::yield_now().map(move |()| job)
        });
        let mut window = source.buffer_ordered(1).backlog(2);
        thread::scope(|scope| {
            block_on(window.drive(|mut driven| {
                let (done, is_done) = oneshot::channel::<()>();
                scope.spawn(move || {
                    let (_done, mut latest) = (done, 0);
                    for job in 0..len {
                        assert_eq!(block_on(driven.next()), Some(job), "no item is lost");
                        while latest < (job + 2).min(len - 1) {
                            latest = starts.recv().unwrap();
                        }
                        progress.store(job, Relaxed);
                    }
                });
                is_done.map(drop)
            }));
        });
    });
}
