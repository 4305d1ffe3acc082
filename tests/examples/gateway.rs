//! The demo as a process, and its parts with a model or a record that a test makes.

#[path = "../../examples/gateway/call.rs"]
mod call;
#[path = "../../examples/gateway/check.rs"]
mod check;
#[expect(clippy::module_inception, reason = "the example's other files name it so")]
#[path = "../../examples/gateway/gateway.rs"]
mod gateway;
#[path = "../../examples/gateway/model.rs"]
mod model;

use std::{sync::Arc, time::Instant};

use axum::{Router, http::StatusCode};

use crate::loopback;
use crate::process::{example, run};
use call::Call;
use gateway::{Gateway, PERIOD, REQUESTS, TOKENS};
use model::Arrival;

fn call(tenant: &str, prompt: &str) -> Call {
    Call { tenant: tenant.to_owned(), prompt: prompt.to_owned(), max_tokens: 100 }
}

async fn in_front_of(model: Router) -> Arc<Gateway> {
    let url = loopback::serve(model).await.unwrap().parse().unwrap();
    Gateway::new(loopback::client().build().unwrap(), url)
}

#[tokio::test]
async fn demo_serves_every_caller_who_waits_and_passes_its_checks() {
    let stdout = run(&mut example("gateway")).await.success();
    assert!(stdout.starts_with("35 callers and a batch of 68 took"), "{stdout}");
    assert!(stdout.contains("the model's 103 calls"), "{stdout}");
    assert_eq!(stdout.matches("\nverified: ").count(), 3, "{stdout}");
}

#[tokio::test]
async fn handler_and_batch_are_charged_what_the_model_used() {
    let gateway = in_front_of(model::app(Default::default())).await;
    // A blocking task that waits keeps the paused clock still, so no weight comes back by itself.
    tokio::time::pause();
    let (_done, wait) = std::sync::mpsc::channel::<()>();
    tokio::task::spawn_blocking(move || wait.recv());

    assert_eq!(gateway.answer(call("a/b?", "one")).await.unwrap(), 51);
    assert_eq!(gateway.run_batch(vec![call("a/b?", "one two")]).await.unwrap(), [52]);
    assert_eq!((gateway.tokens.get("a/b?").in_use(), gateway.requests.in_use()), (103, 2));
}

#[tokio::test]
async fn failure_of_the_model_is_a_502_and_a_wild_count_is_clamped() {
    for (status, expected) in
        [(StatusCode::INTERNAL_SERVER_ERROR, None), (StatusCode::OK, Some(101))]
    {
        let gateway = in_front_of(Router::new().fallback((status, "4000000000"))).await;
        let url = loopback::serve(gateway::app(gateway.clone())).await.unwrap().parse().unwrap();
        let used = call("a", "one").send(&loopback::client().build().unwrap(), &url).await;
        assert_eq!(
            used.map_err(|error| assert!(error.to_string().contains("(502 "))).ok(),
            expected
        );
        assert!(gateway.tokens.get("a").in_use() <= 101);
        assert_eq!(
            gateway.run_batch(vec![call("a", "one")]).await.ok(),
            expected.map(|used| vec![used])
        );
    }
}

#[tokio::test]
async fn call_over_the_whole_quota_is_a_413_and_reaches_no_model() {
    let record = model::Record::default();
    let gateway = in_front_of(model::app(record.clone())).await;
    let url = loopback::serve(gateway::app(gateway)).await.unwrap().parse().unwrap();
    let huge = Call { max_tokens: usize::MAX, ..call("a", "one") };
    let error = huge.send(&loopback::client().build().unwrap(), &url).await.unwrap_err();
    assert!(error.to_string().contains("(413 "), "{error}");
    assert!(record.lock().unwrap().is_empty());
}

#[test]
fn checks_catch_each_fault_and_allow_for_late_arrivals() {
    let opened = Instant::now();
    let arrivals = |count, tenant, prompt, used, period| {
        let at = opened + PERIOD * period;
        Vec::from_iter((0..count).map(|_| Arrival { call: call(tenant, prompt), at, used }))
    };
    for (count, used) in [(REQUESTS + 1, 1), (2, TOKENS / 2 + 1)] {
        assert!(check::quotas(&arrivals(count, "large", "waits", used, 0), opened).is_err());
        assert!(check::quotas(&arrivals(count, "large", "waits", used, 1), opened).is_ok());
    }
    for (place, is_fair) in [(6, true), (7, false)] {
        let mut record = arrivals(8, "large", "waits", 1, 0);
        record.splice(place..place, arrivals(1, "small", "waits", 1, 0));
        assert_eq!(check::overtaking(&record).is_ok(), is_fair);
    }
    assert!(check::hang_ups(&arrivals(1, "hasty", "leaves", 1, 0), 0).is_err());
    assert!(check::hang_ups(&[], 1).is_err());
}
