//! The examples' progress lines and closing account, on the paused clock.

#[expect(dead_code, reason = "only a terminal needs the rest")]
#[path = "../../examples/support/progress.rs"]
mod support;

use std::time::Duration;

use futures::{StreamExt, stream};
use futures_inflight::{Bottleneck, InflightExt, SharedLimit};
use tokio::time::sleep;

use support::{Progress, account};

#[tokio::test(start_paused = true)]
async fn line_and_account_name_the_limit_in_the_examples_own_words() {
    let meter = Progress::default().meter("calls", &[(Bottleneck::Shared(0), "the pool")], |_| 4);
    let line = || meter.describe(&meter.monitor.status());
    let pool = SharedLimit::new(1);
    let calls = stream::iter([1; 4]).schedule(|s| sleep(Duration::from_secs(s)));
    let calls = calls.limit_shared(&pool).buffer_completed(8).monitor(&meter.monitor);

    let watch = async {
        sleep(Duration::from_millis(500)).await;
        line()
    };
    assert_eq!(tokio::join!(calls.count(), watch), (4, "1 running, waits for the pool".into()));
    assert_eq!(line(), "");
    let rows = [
        "where the time went:",
        "       calls  75%   3.00s waiting for the pool",
        "              25%   1.00s waiting for the last jobs",
    ];
    assert_eq!(account([&meter]), rows.join("\n"));
}

#[tokio::test(start_paused = true)]
async fn account_leaves_out_tiny_shares_and_windows_that_never_ran() {
    let [used, unused] = ["used", "unused"].map(|name| Progress::default().meter(name, &[], |_| 2));
    let jobs = stream::iter([99, 1]).schedule(|s| sleep(Duration::from_secs(s)));
    let jobs = jobs.limit_per_key(1, |_| ()).buffer_completed(2).monitor(&used.monitor);
    assert_eq!(jobs.count().await, 2);
    let expected = "where the time went:\n        used  99%  99.00s waiting for busy keys";
    assert_eq!(account([&unused, &used]), expected);
}
