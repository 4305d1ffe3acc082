//! The time at each bottleneck.

use std::fmt;
use std::time::Duration;

use super::Bottleneck;

/// A window meets only a few, so a search is as quick as an index. In nanoseconds.
#[derive(Clone, Default)]
pub(super) struct Times(Vec<(Bottleneck, u64)>);

impl Times {
    #[inline]
    pub(super) fn add(&mut self, bottleneck: Bottleneck, nanos: u64) {
        match self.0.iter_mut().find(|entry| entry.0 == bottleneck) {
            Some((_, total)) => *total = total.saturating_add(nanos),
            None => self.0.push((bottleneck, nanos)),
        }
    }

    pub(super) fn at(&self, bottleneck: Bottleneck) -> Duration {
        Duration::from_nanos(
            self.0.iter().find(|entry| entry.0 == bottleneck).map_or(0, |entry| entry.1),
        )
    }
}

impl fmt::Debug for Times {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spent = self.0.iter().filter(|entry| entry.1 > 0);
        f.debug_map().entries(spent.map(|&(at, nanos)| (at, Duration::from_nanos(nanos)))).finish()
    }
}
