use futures::{Stream, StreamExt, stream};
use futures_inflight::{InflightExt, KeyedLimit, SharedLimit};
use std::{io, sync::Arc};
use tokio::time::{Duration, Instant, sleep, timeout};

use crate::SECOND;

/// The prompt says how many tokens it uses, or else fails.
async fn ask(prompt: String) -> io::Result<usize> {
    sleep(SECOND / 10).await;
    prompt.parse().map_err(io::Error::other)
}

struct Limits {
    calls: KeyedLimit<String>,
    tokens: KeyedLimit<String>,
    requests: SharedLimit,
}

#[rustfmt::skip]
impl Limits {
    fn new() -> Self {
        const MINUTE: Duration = Duration::from_secs(60);
        Self {
            calls: KeyedLimit::new(|_| SharedLimit::new(8)),
            tokens: KeyedLimit::new(|_| SharedLimit::rate(10_000, MINUTE)),
            requests: SharedLimit::rate(10, MINUTE / 60),
        }
    }

    async fn handle(&self, tenant: &str, prompt: String) -> io::Result<usize> {
        let _turn = self.calls.get(tenant).acquire(1).await;
        let quota = self.tokens.get(tenant);
        let mut permit = quota.acquire(prompt.len() / 4 + 500).and(&self.requests, 1).await;
        ask(prompt).await.inspect(|&used| permit.settle(&quota, used.min(10_000)))
    }

    async fn batch(&self, prompts: impl Stream<Item = (String, String)>) -> Vec<io::Result<usize>> {
        prompts.schedule(|(_, prompt)| ask(prompt))
            .limit_per_key(8, |(tenant, _)| tenant.clone())
            .limit_weighted_per_key(&self.tokens, |(_, prompt)| prompt.len() / 4 + 500)
            .limit_shared(&self.requests)
            .lookahead(usize::MAX) // Sees past a large tenant, as the backlog does.
            .buffer_ordered(64)
            .backlog(usize::MAX)
            .settle_per_key(&self.tokens, |used| Some(*used.as_ref().ok()?.min(&10_000)))
            .collect()
            .await
    }
}

/// Whether a fourth tenant is answered in 3 s, when three others have five minutes of calls waiting.
async fn newcomer_is_served<F>(handle: fn(Arc<Limits>, &'static str) -> F) -> bool
where
    F: Future<Output: Send> + Send + 'static,
{
    let limits = Arc::new(Limits::new());
    for tenant in ["a", "b", "c"].repeat(1000) {
        tokio::spawn(handle(limits.clone(), tenant));
    }
    sleep(10 * SECOND + SECOND / 2).await;
    timeout(3 * SECOND, handle(limits, "d")).await.is_ok()
}

#[tokio::test(start_paused = true)]
async fn a_newcomer_waits_one_round() {
    let handle = |limits: Arc<Limits>, tenant| async move {
        limits.handle(tenant, "1".into()).await.unwrap()
    };
    assert!(newcomer_is_served(handle).await);
}

#[tokio::test(start_paused = true)]
async fn a_newcomer_waits_behind_all_older_calls_if_its_turn_is_joined_by_and() {
    let handle = |limits: Arc<Limits>, tenant| async move {
        let _permit = limits.calls.get(tenant).acquire(1).and(&limits.requests, 1).await;
        ask("1".into()).await.unwrap()
    };
    assert!(!newcomer_is_served(handle).await);
}

#[tokio::test(start_paused = true)]
async fn a_failed_call_keeps_its_estimate_and_one_that_left_the_queue_costs_nothing() {
    let limits = Limits::new();
    assert!(limits.handle("a", "?".into()).await.is_err());
    assert_eq!(limits.handle("a", "9400".into()).await.unwrap(), 9400);
    assert!(timeout(SECOND / 2, limits.handle("a", "1".into())).await.is_err());

    let in_use = [limits.calls.get("a"), limits.tokens.get("a"), limits.requests];
    assert_eq!(in_use.map(|limit| limit.in_use()), [0, 9900, 2]);
}

#[tokio::test(start_paused = true)]
async fn a_large_tenant_in_a_batch_holds_up_only_itself() {
    let limits = Limits::new();
    let prompts = [vec![("large", "1000"); 2000], vec![("small", "?"), ("small", "7")]].concat();
    let prompts = stream::iter(prompts).map(|(tenant, prompt)| (tenant.into(), prompt.into()));
    let others = async {
        sleep(5 * SECOND).await;
        assert_eq!(limits.tokens.get("small").in_use(), 507);
        let start = Instant::now();
        limits.handle("small", "1".into()).await.unwrap();
        assert_eq!(start.elapsed(), SECOND / 10);
        assert!(timeout(30 * SECOND, limits.handle("large", "1".into())).await.is_err());
    };
    tokio::select! {
        _ = limits.batch(prompts) => panic!("the quota was not kept"),
        () = others => {}
    }
}

#[tokio::test(start_paused = true)]
async fn a_driven_window_with_a_slow_consumer_leaves_room_for_another_tenants() {
    let (start, all) = (Instant::now(), SharedLimit::new(4));
    let batch = async |requests: u32, save: Duration| {
        // The first call ends early, so that others run during the first save.
        let calls = stream::iter(0..requests).schedule(|i| sleep(SECOND * (1 + i.min(1)) / 2));
        let calls = calls.limit_shared(&SharedLimit::new(3)).limit_shared(&all);
        calls.buffer_completed(8).drive(|answers| answers.for_each(|()| sleep(save))).await;
        start.elapsed()
    };
    let (_, small) = tokio::join!(batch(100, 20 * SECOND), batch(6, Duration::ZERO));
    assert!(small <= 4 * SECOND);
}
