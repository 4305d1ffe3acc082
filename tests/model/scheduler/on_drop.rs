//! A guard that logs when the thing that owns it is dropped.

use super::event::Act;
use super::world::Shared;

impl Shared {
    /// Records `act` when the guard is dropped.
    pub fn on_drop(&self, window: usize, act: impl Into<Act>) -> OnDrop {
        OnDrop { shared: self.clone(), window, act: Some(act.into()) }
    }
}

pub struct OnDrop {
    shared: Shared,
    window: usize,
    act: Option<Act>,
}

impl OnDrop {
    pub fn disarm(&mut self) {
        self.act = None;
    }
}

impl Drop for OnDrop {
    fn drop(&mut self) {
        if let Some(act) = self.act.take() {
            self.shared.record(self.window, act);
        }
    }
}
