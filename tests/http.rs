//! The main job, end to end, over real loopback HTTP.

#[path = "../examples/support/loopback.rs"]
mod loopback;

use std::{cell::Cell, sync::Arc, time::Duration};

use axum::{Router, extract::Path, http::StatusCode, routing::get};
use futures::{StreamExt, future, stream};
use futures_inflight::InflightExt;
use tokio::{sync::Barrier, time::timeout};

#[tokio::test]
async fn failed_part_overtakes_a_slow_one_and_the_source_is_pulled_no_more() {
    // Part 2 fails once all three requests are in. The other two are never answered.
    let all_arrived = Arc::new(Barrier::new(3));
    let answer = move |Path(part): Path<u32>| async move {
        all_arrived.wait().await;
        if part == 2 { StatusCode::BAD_GATEWAY } else { future::pending().await }
    };
    let url = loopback::serve(Router::new().route("/{part}", get(answer))).await.unwrap();
    let client = loopback::client().build().unwrap();

    let pulled = Cell::new(0);
    let mut parts = stream::iter(0..100)
        .inspect(|_| pulled.set(pulled.get() + 1))
        .map(|part| client.get(format!("{url}/{part}")))
        .map(async |request| request.send().await?.error_for_status())
        .buffer_ordered_failfast(3);

    let first = timeout(Duration::from_secs(30), parts.next()).await.expect("waited for part 0");
    assert_eq!(first.unwrap().unwrap_err().status(), Some(StatusCode::BAD_GATEWAY));
    assert_eq!(parts.report().cancelled, 2);
    assert!(parts.next().await.is_none());
    assert_eq!(pulled.get(), 3);
}

/// Compiles only while the check for `Send` stays within the compiler's default depth.
#[expect(dead_code)]
fn fifteen_stages_can_be_spawned(client: reqwest::Client, urls: Vec<String>) {
    macro_rules! spawn {
        ($($_stage:literal)* => $window:ident => $next:expr) => {
            let (client, urls) = (client.clone(), urls.clone());
            tokio::spawn(async move {
                let get = async |url| client.get(url).send().await?.text().await;
                let $window = stream::iter(urls).map(get).buffer_ordered_failfast(4);
                $(let _ = $_stage; let $window = $next.buffer_ordered_failfast(4);)*
                $window.count().await
            });
        };
    }
    async fn get(url: String) -> reqwest::Result<String> {
        reqwest::get(url).await?.text().await
    }
    spawn!(2 3 4 5 6 7 8 9 10 11 12 13 14 15 => window => window.stage(get));
    spawn!(2 3 4 5 6 7 8 9 10 11 12 13 14 15 => window => window.stage_with(StreamExt::boxed, get));
    // An adapter that is not boxed names the window a second time, and by a longer way.
    spawn!(2 3 4 5 6 7 8 => window => window.stage_with(|urls| urls.fuse(), get));
}
