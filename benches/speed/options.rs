//! Our window with one option each, none of which ever fires, and with a monitor.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use futures::{FutureExt, Stream, StreamExt};
use futures_inflight::{InflightExt, Interrupted, Monitor, Outcome};
use tokio_util::sync::CancellationToken;

use crate::peers::{Inflight, Jobs, Peer};
use crate::plan::Plan;
use crate::rounds::{Contender, Order, Run, Workload, compare, nanos, versus};
use crate::synthetic::{OneWake, Parked, Ready, SelfWaking};

macro_rules! options {
    ($($peer:ident, $name:literal, |$window:ident| $outputs:expr;)*) => {
        $(
            struct $peer;

            impl Peer for $peer {
                const NAME: &str = $name;

                fn completed(jobs: impl Jobs, n: usize) -> impl Stream<Item = u64> {
                    let $window = jobs.map(|job| job.map(Ok::<_, Interrupted>)).buffer_completed(n);
                    $outputs.map(Result::unwrap)
                }
            }
        )*

        fn contenders<W: Workload>() -> Vec<Contender> {
            vec![$(Contender::of::<W, $peer>()),*]
        }
    };
}

options! {
    Plain, "no option", |window| window;

    FailFast, "`fail_fast`", |window| window.fail_fast();

    Outcomes, "`outcomes`", |window| window.outcomes().map(|outcome| match outcome {
        Outcome::Finished { output, .. } => output,
        _ => panic!("nothing ends this batch early"),
    });

    CancelOn, "`cancel_on`", |window| window.cancel_on(CancellationToken::new().cancelled_owned());

    Deadline, "`deadline`", |window| window.deadline(Instant::now() + Duration::from_secs(3600));
}

pub fn costs(plan: &Plan) {
    let rows = [("ready", contenders::<Ready>()), ("parked", contenders::<Parked>())];
    let header = ["jobs"].into_iter().chain(rows[0].1.iter().map(|option| option.name));
    let Some(mut table) = plan.page.table("What an option adds", header) else { return };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let _timers = runtime.enter();
    for (jobs, options) in rows {
        let scores = compare(&options, plan.case(Order::Completion, 16), 3 * plan.rounds);
        let extras = scores[1..].iter().map(|score| format!("{:+.1} ns", score.extra_nanos));
        table.row([jobs.to_owned(), nanos(scores[0].nanos)].into_iter().chain(extras));
    }
    table.publish_range(&[2, 3, 4, 5]);
}

struct Monitored;

impl Peer for Monitored {
    const NAME: &str = "monitored";

    fn completed(jobs: impl Jobs, n: usize) -> impl Stream<Item = u64> {
        static MONITOR: LazyLock<Monitor> = LazyLock::new(Monitor::new);
        jobs.buffer_completed(n).monitor(&MONITOR)
    }
}

pub fn monitor(plan: &Plan) {
    fn pair<W: Workload>() -> [Run; 2] {
        [W::run::<Inflight>, W::run::<Monitored>]
    }
    let header = ["jobs", "plain", Monitored::NAME];
    let Some(mut table) = plan.page.table("What a monitor costs", header) else { return };
    for (jobs, runs) in [
        ("ready", pair::<Ready>()),
        ("yield once", pair::<SelfWaking>()),
        ("parked", pair::<Parked>()),
        ("one wake per turn", pair::<OneWake>()),
    ] {
        table.row(versus([jobs], &runs, plan.case(Order::Completion, 16), 3 * plan.rounds));
    }
    table.publish_range(&[2]);
}
