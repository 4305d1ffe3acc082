//! Whether the bottleneck that a monitor names is true, and the first that is.

use futures_inflight::Bottleneck;

use super::batch::State;
use super::line::Party;
use super::{Checker, Watched};
use crate::scheduler::case::Feed;
use crate::scheduler::clocked::CAUSES;
use crate::scheduler::coverage::Situation;
use crate::scheduler::event::Task;

impl Checker<'_> {
    pub(super) fn check_cause(&mut self, window: usize, named: Bottleneck) {
        let seen = &self.windows[window].seen;
        let is_owed_poll =
            !seen.is_attended || !seen.released.is_empty() || !seen.yielded.is_empty();
        if is_owed_poll {
            return assert_eq!(named, Bottleneck::Consumer, "nobody polls a window that has work");
        }
        // A wake may be spare, and the monitor cannot tell.
        let last = self.shared.case.last_stage(window);
        // The wake of a window that is another's source may reach no task.
        let is_source = self.shared.case.downstream(last).is_some();
        let last = &self.windows[last].seen;
        let is_woken = |task: Option<Task>| task.is_none_or(|task| self.woken.contains(&task));
        let may_be_woken =
            is_woken(seen.watch.poller) || last.mode.is_some() && is_woken(last.driver);
        if (may_be_woken || is_source) && named == Bottleneck::Consumer || seen.watch.is_stale {
            return;
        }
        // After a trigger, the item that waits for its key may be one that will never start.
        let batch = &self.windows[window].batch;
        let has_unwanted = batch.count(State::Waiting) > batch.wanted().count();
        let first = || CAUSES.into_iter().find(|&cause| self.holds(window, cause, named));
        let is_true = self.for_some_guess(window, &self.all_rivals(), || match first() {
            Some(Bottleneck::Time) if has_unwanted && named == Bottleneck::Keys => true,
            // A stage may learn only after its turn that its source has ended, and all lingering with it.
            Some(Bottleneck::Order)
                if named == Bottleneck::Time && matches!(batch.spec.feed, Feed::Stage(_)) =>
            {
                batch.source_ended
                    && batch.next().is_some_and(|it| batch.entries[it].lingers_until > self.now)
            }
            first => first == Some(named),
        });
        assert!(is_true, "window {window} names {named:?}, and the first cause is {:?}", first());
        self.reached.insert(situation(named));
    }

    fn holds(&self, window: usize, cause: Bottleneck, named: Bottleneck) -> bool {
        let Watched { batch, .. } = &self.windows[window];
        let (running, next) = (batch.count(State::Running), batch.next());
        let has_waiting = batch.has_wanted();
        match cause {
            Bottleneck::Consumer => self.is_held_up_by_outputs(window),
            Bottleneck::LastJobs => running > 0 && !has_waiting && !batch.is_source_open(),
            Bottleneck::Slots => running >= batch.limit,
            Bottleneck::Order => {
                let unread = batch.next_to_read();
                let is_far = next.or(unread).is_some_and(|it| !batch.is_in_reach(it));
                batch.spec.ordered && (is_far || !batch.has_room())
            }
            Bottleneck::Memory => next.is_some() && batch.candidate().is_none(),
            Bottleneck::Shared(index) if self.lines.is_loose => {
                cause == named && index < batch.spec.shares.len() && next.is_some()
            }
            Bottleneck::Shared(index) => self.lines.of(Party::Window(window)).len() == index + 1,
            Bottleneck::Lookahead => batch.is_source_open() && batch.is_lookahead_full(),
            Bottleneck::Keys => {
                let running = batch.running_by_key();
                batch.blocked.get() != 0
                    || batch.wanted().any(|(_, entry)| batch.is_behind_key(entry, &running))
            }
            Bottleneck::Time => has_waiting,
            Bottleneck::Source => batch.is_source_open() && !self.could_pull(window),
            _ => panic!("the model knows no {cause:?}"),
        }
    }

    /// Whether the window would go on, or end, if the consumer took what there is for it.
    fn is_held_up_by_outputs(&self, window: usize) -> bool {
        let batch = &self.windows[window].batch;
        let has_outputs = batch.in_hand.is_some() || !batch.deliverable.is_empty();
        let unread = batch.next_to_read();
        let is_far = batch.next().or(unread).is_some_and(|it| !batch.is_in_reach(it));
        let lacks_memory = batch.next().is_some_and(|next| {
            batch.candidate().is_none() && batch.would_fit_without_outputs(next)
        });
        let has_slot = batch.count(State::Running) < batch.limit;
        let wants_start = batch.is_source_open() || batch.has_wanted();
        let lacks_room = wants_start && (!batch.has_room() || is_far);
        !batch.is_live() || has_outputs && has_slot && (lacks_room || lacks_memory)
    }
}

fn situation(cause: Bottleneck) -> Situation {
    match cause {
        Bottleneck::Consumer => Situation::ShownHeldUpByOutputs,
        Bottleneck::LastJobs => Situation::ShownLastJobs,
        Bottleneck::Slots => Situation::ShownSlots,
        Bottleneck::Order => Situation::ShownOrder,
        Bottleneck::Memory => Situation::ShownMemory,
        Bottleneck::Shared(0) => Situation::ShownFirstLimit,
        Bottleneck::Shared(_) => Situation::ShownLaterLimit,
        Bottleneck::Lookahead => Situation::ShownLookahead,
        Bottleneck::Keys => Situation::ShownKeys,
        Bottleneck::Time => Situation::ShownTime,
        _ => Situation::ShownSource,
    }
}
