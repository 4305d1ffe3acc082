//! The limits, windows and items of a case, and how they are drawn.

use fastrand::Rng;

use super::contents::Contents;
use super::extras::{Adapter, Extras, Kit, Traits};
use super::share::Share;
use super::theme::Theme;

pub const MOST_WINDOWS: usize = 4;
pub const MOST_LIMITS: usize = 3;
pub const MOST_KEYS: usize = 12;
pub const TIMERS: bool = cfg!(feature = "tokio");

#[derive(Debug)]
pub struct Case {
    pub kit: Kit,
    pub capacities: Vec<usize>,
    /// For each limit that is a rate.
    pub periods: Vec<Option<u64>>,
    pub windows: Vec<Spec>,
    /// How many windows, from the first, make up a pipeline.
    pub stages: usize,
    pub theme: Theme,
    /// Whether sizes near `usize::MAX` are common.
    pub huge: bool,
    /// Whether every window is run to its end. Otherwise they are dropped as they stand.
    pub runs_out: bool,
}

#[derive(Debug)]
pub struct Spec {
    pub feed: Feed,
    pub fallible: bool,
    pub ordered: bool,
    pub form: Form,
    pub limit: usize,
    pub backlog: Option<usize>,
    pub lookahead: Option<usize>,
    pub keys: usize,
    pub per_key: Option<usize>,
    pub memory: Option<usize>,
    /// In the order of naming.
    pub shares: Vec<Share>,
    pub key_shares: Vec<Share>,
    pub fail_fast: bool,
    pub stop_when: bool,
    pub drain_when: bool,
    pub drain_on: bool,
    pub cancel_on: bool,
    pub deadline: Option<u64>,
    pub extras: Extras,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Feed {
    /// A source of `len` items, which says so by `size_hint` if it is `counted`.
    Script { len: usize, counted: bool, stalls: bool },
    /// The `Driven` of an earlier window. This window is made when that one is first driven.
    Upstream(usize),
    /// The window before this one, by `stage` or by `stage_with`.
    Stage(Option<Adapter>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Plain,
    Outcomes,
    JobOutcomes,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Item {
    /// Unique in the whole case.
    pub id: usize,
    pub key: usize,
    pub memory: usize,
    pub weights: [usize; MOST_LIMITS],
    pub pace: Pace,
    pub fails: bool,
    pub stops: bool,
    pub drains: bool,
    pub traits: Traits,
    pub contents: Contents,
    /// Whether it is a later value of a `Vec` that is pushed.
    pub follows: bool,
    /// The later stage whose view of the item this is.
    pub cast_for: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Pace {
    #[default]
    Ready,
    YieldsOnce,
    /// Runs until the director releases it.
    Held,
}

pub fn one_in(rng: &mut Rng, n: u32) -> bool {
    rng.u32(..n) == 0
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

impl Case {
    pub fn draw(rng: &mut Rng, kit: Kit, runs_out: bool) -> Self {
        let theme = Theme::draw(rng, kit);
        let huge = one_in(rng, 8);
        let (capacities, periods, windows, stages) = Default::default();
        let mut case = Self { kit, capacities, periods, windows, stages, theme, huge, runs_out };
        for _ in 0..theme.limits(rng) {
            case.capacities.push(case.capacity(rng));
            case.periods.push(None);
        }
        for _ in 0..theme.windows(rng) {
            let spec = case.spec(rng);
            case.windows.push(theme.bend(rng, spec));
        }
        if kit != Kit::Basic {
            case.draw_extras(rng);
        }
        if kit == Kit::Whole {
            case.draw_whole_kit(rng);
        }
        case
    }

    pub fn capacity(&self, rng: &mut Rng) -> usize {
        match self.theme {
            // Only the waiters that one capacity can serve set timers.
            Theme::Queued => rng.usize(5..10),
            _ => self.size(rng, &[0, 1, 1, 2, 2, 3, 3, 4, 4, 6, 9]),
        }
    }

    pub fn weight(&self, rng: &mut Rng) -> usize {
        match self.theme {
            Theme::Queued if !one_in(rng, 6) => pick(rng, &[1, 1, 2]),
            _ => self.size(rng, &[0, 1, 1, 1, 2, 2, 3, 5]),
        }
    }

    fn size(&self, rng: &mut Rng, usual: &[usize]) -> usize {
        const HUGE: [usize; 4] = [usize::MAX, usize::MAX - 1, usize::MAX / 2, usize::MAX / 2 + 1];
        let is_huge = self.huge && one_in(rng, 2);
        pick(rng, if is_huge { &HUGE } else { usual })
    }

    pub fn item(&self, rng: &mut Rng, window: usize, id: usize) -> Item {
        let rarely = match self.theme {
            Theme::Crowded => 60,
            Theme::Brittle => 3,
            _ => 7,
        };
        let is_quick = matches!(self.theme, Theme::Brittle | Theme::Brief) && !one_in(rng, 4);
        let paces = [Pace::Ready, Pace::YieldsOnce, Pace::Held, Pace::Held, Pace::Held];
        let item = Item {
            id,
            key: rng.usize(..self.windows[window].keys),
            memory: if self.theme == Theme::Stopping { 1 } else { self.weight(rng) },
            weights: std::array::from_fn(|_| self.weight(rng)),
            pace: pick(rng, if is_quick { &paces[..2] } else { &paces }),
            fails: one_in(rng, rarely),
            stops: if self.theme == Theme::Stopping {
                id > 3 && rng.bool()
            } else {
                one_in(rng, rarely)
            },
            drains: one_in(rng, rarely),
            ..Item::default()
        };
        self.with_traits(rng, item)
    }

    pub fn downstream(&self, window: usize) -> Option<usize> {
        self.windows.iter().position(|spec| spec.feed == Feed::Upstream(window))
    }

    fn spec(&self, rng: &mut Rng) -> Spec {
        let feed = match self.windows.len().checked_sub(1) {
            Some(previous) if one_in(rng, 4) => Feed::Upstream(previous),
            _ => Feed::Script {
                len: rng.usize(..9),
                counted: one_in(rng, 2),
                stalls: one_in(rng, 3),
            },
        };
        let fallible = one_in(rng, 3);
        let share = |limit| Share::common(limit, !one_in(rng, 3));
        let mut shares: Vec<_> = (0..self.capacities.len()).map(share).collect();
        shares.retain(|_| !one_in(rng, 4));
        rng.shuffle(&mut shares);
        let labelled = if fallible { Form::Outcomes } else { Form::JobOutcomes };
        Spec {
            feed,
            fallible,
            ordered: rng.bool(),
            form: pick(rng, &[Form::Plain, Form::Plain, Form::Plain, Form::Outcomes, labelled]),
            limit: draw_limit(rng),
            backlog: pick(rng, &[None, None, None, Some(0), Some(1), Some(3), Some(usize::MAX)]),
            lookahead: pick(rng, &[None, None, None, Some(1), Some(2), Some(4), Some(usize::MAX)]),
            keys: rng.usize(1..=3),
            per_key: pick(rng, &[None, Some(1), Some(1), Some(1), Some(2)]),
            memory: one_in(rng, 3).then(|| self.capacity(rng)),
            shares,
            key_shares: Vec::new(),
            fail_fast: one_in(rng, 4),
            stop_when: one_in(rng, 4),
            drain_when: one_in(rng, 5),
            drain_on: one_in(rng, 4),
            cancel_on: one_in(rng, 4),
            deadline: (one_in(rng, 6) && TIMERS).then(|| rng.u64(..30)),
            extras: Extras::default(),
        }
    }
}

pub fn draw_limit(rng: &mut Rng) -> usize {
    pick(rng, &[1, 2, 2, 3, 3, 4, 6, usize::MAX])
}
