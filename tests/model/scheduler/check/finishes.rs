//! What follows a job's last poll: its weights are settled, the retry rule is asked, and it is dropped.

use super::batch::State;
use super::{Checker, Watched};
use crate::scheduler::case::Pace;
use crate::scheduler::coverage::Situation;
use crate::scheduler::share::Need;

impl Checker<'_> {
    pub(super) fn polled(&mut self, window: usize, id: usize, ready: bool) {
        let Watched { batch, seen } = &mut self.windows[window];
        let position = batch.position(id).unwrap();
        let entry = &batch.entries[position];
        assert_eq!(entry.state, State::Running, "a finished or cancelled job is not polled");
        seen.released.remove(&id);
        seen.yielded.remove(&id);
        if ready {
            seen.unsettled = batch.spec.all_shares().filter(|it| it.settled).copied().collect();
            seen.unjudged = Some(id);
            self.finish_if_judged(window, position);
        } else if entry.item.pace == Pace::YieldsOnce {
            seen.yielded.insert(id);
        }
    }

    fn finish_if_judged(&mut self, window: usize, position: usize) {
        let Watched { batch, seen } = &mut self.windows[window];
        if seen.unsettled.is_empty() && !batch.spec.extras.retries {
            seen.unjudged = None;
            batch.finish(position);
        }
    }

    pub(super) fn settled(
        &mut self,
        window: usize,
        id: usize,
        limit: usize,
        weight: Option<usize>,
    ) {
        let Watched { batch, seen } = &mut self.windows[window];
        let index = seen.unsettled.iter().position(|share| share.limit == limit);
        let index = index.filter(|_| seen.unjudged == Some(id)).expect("settle sees each try once");
        let (share, position) = (seen.unsettled.remove(index), batch.position(id).unwrap());
        let (entry, is_own) = (&batch.entries[position], share.family.is_some());
        let limit = share.limit_of(entry.item.key);
        if let Some(weight) = weight.filter(|_| self.lines.supplies[limit].is_rate()) {
            self.lines.settle(entry.ticket, Need { limit, weight });
            self.lines.note([
                (Situation::SettledPerKey, is_own),
                (Situation::SettledRetry, entry.tries > 1),
            ]);
            self.items_move(window);
        }
        self.finish_if_judged(window, position);
    }

    #[cfg(feature = "tokio")]
    pub(super) fn tried(&mut self, window: usize, id: usize, tries: u32, delay: Option<u64>) {
        let Watched { batch, seen } = &mut self.windows[window];
        assert_eq!(seen.unjudged.take(), Some(id), "the retry rule sees only the outputs of jobs");
        assert!(seen.unsettled.is_empty(), "settle sees an output before the retry rule");
        let position = batch.position(id).unwrap();
        assert_eq!(tries, batch.entries[position].tries, "the retry rule is told the tries so far");
        let Some(delay) = delay else { return batch.finish(position) };
        batch.retry(position, delay);
        seen.forget_weights(id);
        let stays = position >= batch.barrier;
        self.note(Situation::RetryLeftWaiting, stays);
        self.note(Situation::BackedOffForEver, delay == crate::scheduler::extras::NEVER);
    }

    pub(super) fn dropped(&mut self, window: usize, id: usize) {
        let Watched { batch, seen } = &mut self.windows[window];
        let position = batch.position(id).unwrap();
        let is_over = batch.entries[position].state != State::Running || seen.unjudged == Some(id);
        assert!(is_over || seen.is_gone, "only a trigger cancels a job");
        assert!(seen.alive.remove(&id), "a job is dropped once");
        seen.released.remove(&id);
        seen.yielded.remove(&id);
        self.lines.give_back(batch.entries[position].ticket);
    }
}
