//! What a case of [`Kit::Basic`] lacks. It is drawn on top of one.

use std::ops::Range;

use fastrand::Rng;

use super::case::{Case, Feed, Form, Item, TIMERS, one_in, pick};
use super::contents::Merging;
use super::share::MOST_FAMILIES;
use super::theme::Theme;

/// A time that no case reaches. The window is given the longest `Duration` for it.
pub const NEVER: u64 = u64::MAX;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kit {
    /// Keys, memory, shared limits, pushes and drives, which are few enough to meet often.
    Basic,
    Full,
    /// That, and all that [`whole_kit`](super::whole_kit) draws.
    Whole,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Extras {
    /// Whether a key gets a new limit each time that it turns up.
    pub limits_each_key: bool,
    pub paced: bool,
    pub prioritized: bool,
    pub retries: bool,
    #[cfg(feature = "tokio")]
    pub monitored: bool,
    /// Whether one of the calls that the window makes is to panic.
    pub panics: bool,
    /// Whether a later stage has a rule that logs errors. Nothing else shows when one comes over.
    pub logs_errors: bool,
    pub skips: bool,
    pub resumable: bool,
    pub merging: Option<Merging>,
    pub linger: Option<u64>,
    /// What a stage draws its own view of an item from.
    salt: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Adapter {
    /// Gives no, one or two items for each.
    Flatten,
    Pairs,
    /// Ends early, and says so by `size_hint`.
    Take(usize),
    /// Drops the earlier stages, and goes on without them.
    LetGo(usize),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Traits {
    pub gap: u64,
    pub priority: i64,
    /// How many of its tries are to be repeated.
    pub retries: u32,
    pub delay: u64,
    /// The limit that its job pauses as it finishes, and for how long.
    pub pauses: Option<(usize, u64)>,
    pub key_weights: [usize; MOST_FAMILIES],
}

impl Case {
    pub(super) fn draw_extras(&mut self, rng: &mut Rng) {
        for limit in 0..self.periods.len() {
            let is_rate = matches!(self.theme, Theme::Metered | Theme::Queued) && limit == 0
                || one_in(rng, 3);
            // A huge weight would not come back in time.
            let can_be = TIMERS && !(self.huge && self.runs_out);
            let least = if self.theme == Theme::Queued { 10 } else { 1 };
            self.periods[limit] = (is_rate && can_be).then(|| self.millis(rng).max(least));
        }
        if self.theme == Theme::Piped {
            self.draw_stages(rng);
        }
        for window in 0..self.windows.len() {
            self.windows[window].extras = self.extras(rng, window);
        }
    }

    fn draw_stages(&mut self, rng: &mut Rng) {
        let last = rng.usize(1..self.windows.len().min(3));
        self.stages = last + 1;
        for (window, spec) in self.windows.iter_mut().enumerate().take(last + 1) {
            let has_outcomes = last == 1 && window == last && one_in(rng, 3);
            spec.form = if has_outcomes { Form::Outcomes } else { Form::Plain };
            if window > 0 {
                let few = pick(rng, &[0, 1, 1, 1, 2, 3]);
                let adapters =
                    [Adapter::Flatten, Adapter::Pairs, Adapter::Take(few), Adapter::LetGo(few)];
                spec.feed = Feed::Stage(rng.bool().then(|| pick(rng, &adapters)));
                spec.fallible = false;
                // A later stage is often the narrow one.
                if one_in(rng, 3) {
                    (spec.limit, spec.backlog) = (1, Some(0));
                }
                // An item that waits for a limit shows in the log only if it is weighed.
                if spec.per_key.is_none() && spec.memory.is_none() {
                    spec.shares.iter_mut().take(1).for_each(|share| share.weighted = true);
                }
            } else if let Feed::Script { len, .. } = &mut spec.feed {
                *len += 2;
            }
        }
    }

    /// The stages of the pipeline that `window` is in, or just that window.
    pub fn stages(&self, window: usize) -> Range<usize> {
        if window < self.stages { 0..self.stages } else { window..window + 1 }
    }

    /// The window that the consumer holds.
    pub fn last_stage(&self, window: usize) -> usize {
        self.stages(window).end - 1
    }

    /// An item keeps its id from stage to stage, but each has other keys, weights and fates for it.
    pub fn cast(&self, window: usize, item: Item) -> Item {
        let spec = &self.windows[window];
        if spec.feed != Feed::Stage(None) || item.cast_for == window {
            return item;
        }
        let rng = &mut Rng::with_seed(spec.extras.salt ^ item.id as u64);
        Item { cast_for: window, ..self.item(rng, window, item.id) }
    }

    fn extras(&self, rng: &mut Rng, window: usize) -> Extras {
        let spec = &self.windows[window];
        let rarely = match self.theme {
            Theme::Polite | Theme::Tangled | Theme::Crowded | Theme::Tenants => 2,
            Theme::Metered => 8,
            _ => 4,
        };
        let has_keys = spec.per_key.is_some();
        Extras {
            limits_each_key: has_keys && one_in(rng, 3),
            paced: has_keys && one_in(rng, rarely) && TIMERS,
            prioritized: !spec.ordered && (one_in(rng, rarely) || one_in(rng, rarely)),
            retries: (one_in(rng, rarely) || one_in(rng, rarely)) && TIMERS,
            #[cfg(feature = "tokio")]
            monitored: !one_in(rng, 3),
            panics: one_in(rng, 7),
            logs_errors: matches!(spec.feed, Feed::Stage(_)) && !self.windows[window - 1].fail_fast,
            salt: rng.u64(..),
            ..Extras::default()
        }
    }

    pub(super) fn with_traits(&self, rng: &mut Rng, item: Item) -> Item {
        if self.kit == Kit::Basic {
            return item;
        }
        let limit = rng.choice(0..self.capacities.len()).filter(|_| TIMERS && one_in(rng, 16));
        let traits = Traits {
            gap: self.millis(rng),
            priority: pick(rng, &[0, 0, 0, 1, 1, 2, -1, i64::MIN, i64::MAX]),
            retries: pick(rng, &[0, 0, 0, 1, 1, 2]),
            delay: self.millis(rng),
            pauses: limit.map(|limit| (limit, rng.u64(..6))),
            ..Traits::default()
        };
        let item = Item { traits, ..item };
        if self.kit == Kit::Whole { self.with_contents(rng, item) } else { item }
    }

    /// A gap, a delay or a period.
    pub(super) fn millis(&self, rng: &mut Rng) -> u64 {
        if self.huge && !self.runs_out && one_in(rng, 6) {
            return NEVER;
        }
        pick(rng, &[0, 0, 1, 2, 3, 5, 8])
    }
}
