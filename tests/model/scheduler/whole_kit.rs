//! What only a case of [`Kit::Whole`](super::extras::Kit) has. It is drawn on top of the extras.

use fastrand::Rng;

use super::case::{Case, Feed, Form, Item, Spec, TIMERS, one_in, pick};
use super::contents::{Contents, Merging};
use super::share::{MOST_FAMILIES, Share};
use super::theme::Theme;

impl Case {
    pub(super) fn draw_whole_kit(&mut self, rng: &mut Rng) {
        let has_families = self.theme == Theme::Tenants || one_in(rng, 6);
        for family in 0..if has_families { pick(rng, &[1, 1, MOST_FAMILIES]) } else { 0 } {
            self.draw_family(rng, family);
        }
        for window in 0..self.windows.len() {
            self.draw_merging(rng, window);
            let (is_piped, spec) = (window < self.stages, &mut self.windows[window]);
            spec.extras.skips = one_in(rng, 3);
            spec.extras.resumable =
                !is_piped && matches!(spec.feed, Feed::Script { .. }) && one_in(rng, 3);
            rng.shuffle(&mut spec.key_shares);
            for share in spec.shares.iter_mut().chain(&mut spec.key_shares) {
                let may_settle = share.family.is_some() || self.periods[share.limit].is_some();
                share.settled = may_settle && rng.bool();
            }
        }
    }

    /// The limits of one `KeyedLimit`. If they are fewer than the keys, some keys get the same.
    fn draw_family(&mut self, rng: &mut Rng, family: usize) {
        let (limit, spread) = (self.capacities.len(), pick(rng, &[1, 2, 3, 3]));
        for _ in 0..spread {
            let is_rate = rng.bool() && TIMERS && !(self.huge && self.runs_out);
            self.capacities.push(self.capacity(rng));
            self.periods.push(is_rate.then(|| self.millis(rng).max(1)));
        }
        for spec in self.windows.iter_mut().filter(|spec| spec.per_key.is_some()) {
            let common = Share::common(limit, !one_in(rng, 3));
            let share = Share { family: Some(family), spread, ..common };
            spec.key_shares.extend((!one_in(rng, 6)).then_some(share));
        }
    }

    fn draw_merging(&mut self, rng: &mut Rng, window: usize) {
        let spec = &self.windows[window];
        // Each further shape of window would be one more type to compile.
        let can_batch = match spec.feed {
            Feed::Stage(adapter) => adapter.is_none() && self.stages == 2,
            _ => window >= self.stages && !spec.fallible,
        } && spec.form == Form::Plain;
        let is_unlogged = spec.feed == Feed::Stage(None) && !spec.measures_arrivals();
        let merging = if can_batch && rng.bool() {
            let most_size = (is_unlogged || rng.bool()).then(|| self.capacity(rng).max(1));
            Some(Merging::Batches { most: pick(rng, &[1, 2, 3, 3, 4, usize::MAX]), most_size })
        } else {
            (!is_unlogged && one_in(rng, if self.theme == Theme::Tenants { 2 } else { 3 }))
                .then_some(Merging::Coalesce)
        };
        let linger = (merging.is_some() && TIMERS && rng.bool()).then(|| self.millis(rng));
        let spec = &mut self.windows[window];
        (spec.extras.merging, spec.extras.linger) = (merging, linger);
        // A source that has ended leaves nothing to linger for.
        if let (Feed::Script { len, stalls, .. }, Some(_)) = (&mut spec.feed, merging) {
            (*len, *stalls) = (*len + 4, *stalls || rng.bool());
        }
    }

    pub(super) fn with_contents(&self, rng: &mut Rng, mut item: Item) -> Item {
        item.contents = Contents::of(item.id, self.weight(rng));
        item.traits.key_weights = std::array::from_fn(|_| self.weight(rng));
        // Items of different priorities never merge.
        item.traits.priority *= i64::from(rng.bool());
        item
    }
}

impl Spec {
    pub fn has_batches(&self) -> bool {
        matches!(self.extras.merging, Some(Merging::Batches { .. }))
    }

    /// Whether a closure is asked about each item as it arrives, so that the log shows when that is.
    pub fn measures_arrivals(&self) -> bool {
        self.per_key.is_some()
            || self.extras.prioritized
            || matches!(self.extras.merging, Some(Merging::Batches { most_size: Some(_), .. }))
    }

    /// What an item that comes due is merged into depends on when the window looks.
    pub fn takes_delays(&self) -> bool {
        self.extras.merging.is_none()
            || self.measures_arrivals() && !matches!(self.feed, Feed::Stage(_))
    }
}
