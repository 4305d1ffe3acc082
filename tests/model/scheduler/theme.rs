//! The kinds of case. Left to chance alone, some situations would hardly ever come up.

use fastrand::Rng;

use super::case::{Feed, Form, MOST_KEYS, Spec, pick};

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
}

impl Theme {
    pub fn draw(rng: &mut Rng) -> Self {
        match rng.u32(..60) {
            0 => Self::Crowded,
            1..13 => Self::Tangled,
            13..18 => Self::Stopping,
            18..24 => Self::Brittle,
            24..28 => Self::Brief,
            _ => Self::Mixed,
        }
    }

    pub fn bend(self, rng: &mut Rng, spec: Spec) -> Spec {
        let script = |len| Feed::Script { len, counted: false, stalls: false };
        match self {
            Self::Mixed => spec,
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
        }
    }
}
