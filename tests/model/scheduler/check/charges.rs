//! What changes a limit's account: starts, permits, settling and a new capacity.

use super::line::{Lines, Party};
use super::supply::Ticket;
use crate::scheduler::coverage::Situation;
use crate::scheduler::event::Task;
use crate::scheduler::share::Need;

impl Lines {
    pub fn fits(&self, need: Need, reserved: u128) -> bool {
        self.supplies[need.limit].fits(need.weight, reserved)
    }

    pub fn in_use(&self) -> Vec<usize> {
        self.supplies.iter().map(|it| it.in_use.try_into().unwrap_or(usize::MAX)).collect()
    }

    pub fn take(&mut self, party: Party, task: Task, needs: &[Need]) -> Ticket {
        let refusal = self.refusal(party, needs).map(|index| needs[index]);
        assert_eq!(refusal, None, "nobody passes a limit, or takes what an earlier waiter needs");
        needs.iter().for_each(|&need| self.note_service(party, need));
        self.keep_lines_for(party, needs);
        self.places.remove(&party);
        self.tickets += 1;
        for &Need { limit, weight } in needs {
            // Its weight comes back before other weight, on which those behind it have counted.
            let overtakes = self.supplies[limit].is_overdrawn();
            self.supplies[limit].take(self.tickets, weight);
            if overtakes {
                self.move_up(limit, None);
            }
            if self.supplies[limit].is_rate() && self.waiters(limit).next().is_some() {
                self.served_at.insert((party, limit), (self.supplies[limit].now, task));
            }
        }
        self.tickets
    }

    pub fn give_back(&mut self, ticket: Ticket) {
        self.supplies.iter_mut().for_each(|supply| supply.give_back(ticket));
    }

    pub fn settle(&mut self, ticket: Ticket, Need { limit, weight }: Need) {
        let has_waiters = self.waiters(limit).next().is_some();
        let supply = &mut self.supplies[limit];
        let (old, out, is_rate) = (supply.charge(ticket), supply.in_use, supply.is_rate());
        supply.settle(ticket, weight);
        let situations = [
            (Situation::RefundedToWaiter, is_rate && supply.in_use < out && has_waiters),
            (Situation::RefundCameTooLate, weight < old && supply.in_use == out),
            (Situation::DebtWaitedForRoom, is_rate && weight > old && supply.is_overdrawn()),
            (Situation::SettledOverCapacity, !is_rate && weight > old.max(supply.capacity)),
        ];
        self.note(situations);
        if weight < old {
            self.move_up(limit, None);
        }
    }

    pub fn resize(&mut self, limit: usize, capacity: usize) {
        if capacity > std::mem::replace(&mut self.supplies[limit].capacity, capacity) {
            self.move_up(limit, None);
        }
    }

    /// Those who wait for a rate that `party` has just taken from.
    pub fn waiters_after_turn(&self, party: Party, need: &Need) -> impl Iterator<Item = Party> {
        let served = self.served_at.get(&(party, need.limit));
        let is_served = served.is_some_and(|&(at, _)| at == self.supplies[need.limit].now);
        self.waiters(need.limit).take_while(move |_| is_served)
    }

    /// Whether `task` has just taken from one of these rates ahead of others, and some still wait.
    /// A window that is handing over gives no task, and so passes for any other that does not.
    pub fn has_had_turn(&self, task: Option<Task>, needs: &[Need]) -> bool {
        needs.iter().any(|&Need { limit, .. }| {
            let is_it = |&(at, by): &(u64, Task)| {
                at == self.supplies[limit].now && task.is_none_or(|task| task == by)
            };
            self.served_at.iter().any(|(&(_, it), served)| it == limit && is_it(served))
                && self.waiters(limit).next().is_some()
        })
    }
}
