//! Whether each `acquire` was served when it should be.

use super::Checker;
use super::line::Party;
use super::supply::Ticket;
use crate::scheduler::coverage::Situation;
use crate::scheduler::share::Need;

pub enum Guest {
    Waits(Party, Vec<Need>),
    Holds(Ticket),
}

impl Checker<'_> {
    pub(super) fn acquires(&mut self, guest: usize, urgent: bool, needs: &[Need], granted: bool) {
        let party = Party::Guest { guest, urgent };
        if granted {
            let stood = self.lines.of(party).len();
            self.note(Situation::GuestServedAfterWait, stood > 0);
            self.note(Situation::GuestServedInLaterLine, stood > 1);
            let ticket = self.lines.take(party, self.task, needs);
            self.guests.insert(guest, Guest::Holds(ticket));
            return;
        }
        let is_new = self.guests.insert(guest, Guest::Waits(party, needs.to_vec())).is_none();
        let refusal = self.lines.refusal(party, needs);
        let must_wait = if self.lines.is_loose {
            let rivals = self.all_rivals();
            needs.iter().any(|&need| self.may_refuse((party, None), need, &rivals))
        } else {
            refusal.is_some()
                || is_new && !urgent && self.lines.has_had_turn(Some(self.task), needs)
        };
        assert!(must_wait, "acquire waits only if it must");
        self.lines.begin_arrivals();
        self.lines.stand(party, &needs[..refusal.map_or(needs.len(), |last| last + 1)]);
    }

    pub(super) fn guest_settles(&mut self, guest: usize, need: Need) {
        if let Guest::Holds(ticket) = self.guests[&guest] {
            self.lines.settle(ticket, need);
        }
    }

    pub(super) fn guest_leaves(&mut self, guest: usize) {
        match self.guests.remove(&guest).unwrap() {
            Guest::Waits(party, _) => {
                self.note(Situation::GuestGaveUp, true);
                self.lines.leave(party);
            }
            Guest::Holds(ticket) => self.lines.give_back(ticket),
        }
    }
}
