//! The steps of a [`Theme::Queued`](crate::scheduler::theme::Theme) case, which make timers too late.

use super::Director;
use crate::scheduler::case::one_in;

impl Director<'_> {
    /// A late timer shows only between the right time and its own, and only if nobody has left the line
    /// since, which would have it found. Hence the lulls, in which the clock moves by single milliseconds.
    pub(super) fn stir_the_line(&mut self) {
        if self.lull > 0 {
            self.lull -= 1;
            return if one_in(&mut self.rng, 4) { self.run_woken() } else { self.let_time_pass(1) };
        }
        let is_long = self.shared.limits[0].waiters() >= 4;
        match self.rng.u32(..12) {
            0..9 if !is_long => self.guests.come_or_give_up(&mut self.rng, true),
            _ if !is_long => self.let_time_pass(3),
            0..3 => self.guests.come_or_give_up(&mut self.rng, true),
            3..8 => self.move_the_line_up(),
            _ => self.run_woken(),
        }
    }

    fn move_the_line_up(&mut self) {
        match self.rng.u32(..6) {
            0..3 => self.guests.come_or_give_up(&mut self.rng, false),
            3 | 4 => self.guests.settle_any(&mut self.rng),
            _ => self.change_capacity(),
        }
        self.lull = if self.rng.bool() { 14 } else { 0 };
    }
}
