//! The course of a case: random steps, a rest, perhaps a run to the end, and the drop of it all.

use fastrand::Rng;

use super::case::{Case, Feed};
use super::check::Checker;
use super::coverage::Reached;
use super::director::Director;
use super::extras::Kit;
use super::theme::Theme;
use super::world::Shared;
use crate::runtime::Runtime;

pub fn play(seed: u64, kit: Kit) -> Reached {
    let (mut rng, runtime) = (Rng::with_seed(seed), Runtime::new());
    let shared = runtime.run(|| Shared::new(Case::draw(&mut rng, kit, seed % 3 == 0), rng.fork()));
    let case = &*shared.case;
    let mut checker = Checker::new(&shared);
    let steps = rng.usize(match case.theme {
        Theme::Crowded => 20..300,
        Theme::Queued => 80..160,
        Theme::Tenants => 40..120,
        _ => 20..20 + 30 * case.windows.len(),
    });
    let mut director = runtime.run(|| Director::new(&shared, rng));
    let mut step = |action: &dyn Fn(&mut Director<'_>)| {
        let before = shared.lock().log.len();
        runtime.run(|| action(&mut director));
        // Many an order makes no sense at the time, and leaves nothing new to check.
        if shared.lock().log.len() != before {
            runtime.enter(|| shared.rest());
            checker.read_log();
        }
    };
    for _ in 0..steps {
        step(&|director| director.act());
        if shared.lock().done.len() == case.windows.len() && case.theme != Theme::Queued {
            break;
        }
    }
    let mut polls = 0..200;
    while !shared.lock().woken().is_empty() {
        assert!(polls.next().is_some(), "when nothing changes, every task comes to rest");
        step(&|director| director.run_woken());
    }
    if case.runs_out {
        step(&|director| director.clear_the_way());
        for window in 0..case.windows.len() {
            let mut rounds = 0..300;
            while is_to_end(&shared, window) {
                assert!(rounds.next().is_some(), "window {window} ends once nothing holds it up");
                step(&|director| director.help_along());
                if kit != Kit::Basic {
                    step(&|director| director.let_time_pass(30));
                }
            }
        }
    }
    step(&|director| director.close_all());
    assert!(shared.limits.iter().all(|limit| limit.waiters() == 0), "nobody waits in the end");
    for (used, period) in runtime.enter(|| shared.in_use()).into_iter().zip(&case.periods) {
        assert!(used == 0 || period.is_some(), "nothing is in use in the end");
    }
    checker.reached()
}

/// A later window of a chain may never have been made, or be gone with the body that held it.
fn is_to_end(shared: &Shared, window: usize) -> bool {
    let is_head = matches!(shared.case.windows[window].feed, Feed::Script { .. });
    is_head && !shared.lock().done.contains(&window)
}
