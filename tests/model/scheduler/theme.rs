//! The kinds of case. Left to chance alone, some situations would hardly ever come up.

use fastrand::Rng;

use super::case::{Feed, Form, MOST_KEYS, MOST_LIMITS, MOST_WINDOWS, Spec, one_in, pick};
use super::extras::Kit;
use super::share::Share;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Theme {
    Mixed,
    /// One window with many items and keys, so that its queues grow deep.
    Crowded,
    /// One ordered window with keys, whose later items keep overtaking the earlier ones.
    Tangled,
    /// The same, short of memory, and stopped by a late item while earlier ones still wait.
    Stopping,
    /// One window that fails soon, mostly under `try_drive`.
    Brittle,
    /// One window that soon runs dry, so that signals find it with nothing left to interrupt.
    Brief,
    /// Busy windows that all wait for one rate.
    Metered,
    /// One window in completion order with few keys, for gaps, priorities and retries to meet.
    Polite,
    /// Two or three stages, and perhaps other windows under the same limits.
    Piped,
    /// Windows whose keys have limits of their own.
    Tenants,
    /// A long line at one rate, whose waiters keep moving up and are seldom polled.
    Queued,
}

impl Theme {
    pub fn draw(rng: &mut Rng, kit: Kit) -> Self {
        if kit == Kit::Whole && rng.u32(..5) < 2 {
            return pick(
                rng,
                &[Self::Tenants, Self::Tenants, Self::Tenants, Self::Queued, Self::Queued],
            );
        }
        if kit != Kit::Basic && !one_in(rng, 3) {
            return pick(
                rng,
                &[Self::Metered, Self::Polite, Self::Piped, Self::Piped, Self::Piped],
            );
        }
        match rng.u32(..60) {
            0 => Self::Crowded,
            1..13 => Self::Tangled,
            13..18 => Self::Stopping,
            18..24 => Self::Brittle,
            24..28 => Self::Brief,
            _ => Self::Mixed,
        }
    }

    pub fn limits(self, rng: &mut Rng) -> usize {
        match self {
            Self::Mixed => pick(rng, &[1, 1, 2, 2, 2, MOST_LIMITS]),
            Self::Metered | Self::Queued => pick(rng, &[1, 1, 2]),
            Self::Piped | Self::Tenants => pick(rng, &[0, 1, 1, 2]),
            _ => pick(rng, &[0, 0, 0, 1]),
        }
    }

    pub fn windows(self, rng: &mut Rng) -> usize {
        match self {
            Self::Mixed => rng.usize(1..=MOST_WINDOWS),
            Self::Metered => rng.usize(2..=3),
            Self::Tenants => pick(rng, &[1, 1, 2, 2, 3]),
            Self::Piped => pick(rng, &[2, 2, 3, 3, MOST_WINDOWS]),
            _ => 1,
        }
    }

    pub fn bend(self, rng: &mut Rng, spec: Spec) -> Spec {
        let script = |len| Feed::Script { len, counted: false, stalls: false };
        match self {
            Self::Mixed => spec,
            // With a trigger in every stage, few items would get through.
            Self::Piped if rng.bool() => spec,
            Self::Piped => Spec { stop_when: false, drain_when: false, deadline: None, ..spec },
            Self::Crowded => {
                Spec { feed: script(rng.usize(30..70)), keys: rng.usize(2..=MOST_KEYS), ..spec }
            }
            Self::Tangled => Spec {
                feed: script(rng.usize(5..12)),
                ordered: true,
                limit: rng.usize(2..7),
                backlog: pick(rng, &[None, Some(0), Some(0), Some(1)]),
                lookahead: None,
                stop_when: rng.bool(),
                keys: 3,
                per_key: Some(1),
                memory: rng.bool().then(|| rng.usize(3..9)),
                ..spec
            },
            Self::Stopping => Spec {
                limit: 8,
                backlog: None,
                keys: 4,
                memory: Some(rng.usize(4..6)),
                shares: Vec::new(),
                fail_fast: false,
                stop_when: true,
                drain_when: false,
                ..Self::Tangled.bend(rng, spec)
            },
            Self::Brief => {
                let feed =
                    Feed::Script { len: rng.usize(1..4), counted: rng.bool(), stalls: false };
                Spec { feed, cancel_on: rng.bool(), drain_on: true, ..spec }
            }
            Self::Brittle => {
                Spec { form: Form::Plain, fail_fast: true, per_key: None, memory: None, ..spec }
            }
            Self::Tenants => Spec {
                feed: script(rng.usize(5..12)),
                keys: 3,
                per_key: Some(pick(rng, &[1, 2, usize::MAX])),
                deadline: None,
                ..spec
            },
            Self::Metered | Self::Queued => {
                let mut shares = vec![Share::common(0, one_in(rng, 3))];
                shares.extend(spec.shares.iter().filter(|share| share.limit != 0));
                rng.shuffle(&mut shares);
                let feed = script(rng.usize(5..12));
                Spec { feed, limit: 8, per_key: None, memory: None, shares, ..spec }
            }
            Self::Polite => Spec {
                feed: script(rng.usize(5..12)),
                ordered: false,
                per_key: Some(rng.usize(1..3)),
                fail_fast: false,
                stop_when: false,
                ..spec
            },
        }
    }
}
