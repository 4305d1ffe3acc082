//! Tells which of the rare situations a start, a refusal or a service is.

use futures_inflight::End;

use super::batch::State;
use super::line::{Lines, Party};
use super::supply::Supply;
use super::{Checker, Watched};
use crate::scheduler::case::Feed;
use crate::scheduler::coverage::Situation;
use crate::scheduler::event::Mode;
use crate::scheduler::share::Need;

impl Checker<'_> {
    pub(super) fn note_start(&mut self, window: usize, position: usize) {
        use Situation::*;
        let Watched { batch, seen } = &self.windows[window];
        let (fits, is_alone) = (batch.fits_in_memory(position), batch.outstanding() == 0);
        let kept = batch
            .entries
            .iter()
            .skip(batch.oldest)
            .filter(|it| it.state == State::Finished || it.state == State::Running);
        let undropped: u128 =
            kept.chain([&batch.entries[position]]).map(|it| it.item.memory as u128).sum();
        let needs_dropped = batch.spec.memory.is_some_and(|max| undropped > max as u128);
        let unasked = seen.turn == Some(false);
        let shares_upstream =
            |it: usize| batch.spec.shares_a_limit_with(self.windows[it].batch.spec);
        let (entry, key) = (&batch.entries[position], batch.keys[batch.entries[position].item.key]);
        let others = batch.wanted().filter(|&(other, _)| other != position);
        let (kin, strangers): (Vec<_>, Vec<_>) =
            others.partition(|it| it.1.item.key == entry.item.key);
        let (is_retry, has_keys) = (entry.tries > 0, batch.spec.per_key.is_some());
        let rank = batch.rank(position);
        let situations = [
            (StartedAsGapEnded, key.gap_ends == batch.now && batch.now > 0),
            (
                PassedKeyInGap,
                strangers.iter().any(|it| batch.keys[it.1.item.key].gap_ends > batch.now),
            ),
            (PriorityWithinKey, has_keys && !is_retry && kin.iter().any(|it| it.0 < position)),
            (RetriedAtOnce, is_retry && entry.started_at == batch.now),
            (
                RetryPassedHigherOfKey,
                has_keys && is_retry && kin.iter().any(|it| batch.rank(it.0) < rank),
            ),
            (RetryFilledGap, is_retry && batch.end.is_some()),
            (LongerBackOffCounted, is_retry && key.backs_off_until > entry.due),
            (KeyPassed, batch.entries[..position].iter().any(|it| it.state == State::Waiting)),
            (OldestPassedBacklog, !batch.has_room()),
            (OldestPassedMemory, !fits && !is_alone),
            (HeavierThanMemory, !fits && is_alone),
            (GapFilledAfterDrain, batch.end == Some(End::Drained)),
            (GapFilledAfterStop, batch.end == Some(End::Stopped)),
            (
                TookDroppedMemory,
                batch.end == Some(End::Stopped) && fits && needs_dropped && position > batch.oldest,
            ),
            (PassedBlockedKey, batch.blocked.get() != 0),
            (
                TookKeyAndCommonLimits,
                !batch.spec.key_shares.is_empty() && !batch.spec.shares.is_empty(),
            ),
            (PassedLingeringItem, batch.lingering().any(|it| it < position)),
            (
                LingeredToTheEnd,
                entry.lingers_until == batch.now
                    && batch.spec.extras.linger > Some(0)
                    && entry.is_open,
            ),
            (StartedAfterReadingEnough, batch.has_read_enough() && entry.is_open),
            (BatchRetried, is_retry && entry.absorbed > 0),
            (
                StageStartedBatch,
                batch.spec.has_batches()
                    && batch.spec.feed == Feed::Stage(None)
                    && entry.absorbed > 0,
            ),
            (DelayedItemStarted, batch.entries[position].was_delayed),
            (StartedAlongside, unasked && seen.mode == Some(Mode::Alongside)),
            (StartedByDrive, unasked && seen.mode != Some(Mode::Alongside)),
            (
                ChainUnderOneLimit,
                matches!(batch.spec.feed, Feed::Upstream(it) if shares_upstream(it)),
            ),
        ];
        situations.into_iter().for_each(|(situation, is_reached)| self.note(situation, is_reached));
    }
}

impl Lines {
    pub(super) fn note<const N: usize>(&mut self, situations: [(Situation, bool); N]) {
        self.reached.extend(situations.into_iter().filter_map(|(it, is)| is.then_some(it)));
    }

    pub(super) fn note_refusal(&mut self, party: Party, lines: &[Need]) {
        use Situation::*;
        let need = lines[lines.len() - 1];
        let supply @ &Supply { capacity, in_use, .. } = &self.supplies[need.limit];
        let urgent = self.waiters(need.limit).any(|other| other != party && other.is_urgent());
        let before = self.of(party);
        let situations = [
            (WaitedForRate, supply.is_rate() && !supply.is_paused()),
            (RateInLaterLine, supply.is_rate() && lines.len() > 1),
            (TookTurnsAtRate, self.refusal(party, lines).is_none()),
            (WaitedForHeavyItem, supply.is_rate() && supply.is_overdrawn()),
            (WaitedOutPause, supply.is_paused() && need.weight == 0),
            (UrgentBehindUrgent, party.is_urgent() && urgent),
            (Paused, capacity == 0 && need.weight == 0),
            (CapacityBelowUse, capacity > 0 && in_use > capacity as u128),
            (HugeWeightsAddedUp, in_use + need.weight as u128 > usize::MAX as u128),
            (HeldBackForEarlier, self.fits(need, 0)),
            (StoodInLaterLine, lines.len() > 1),
            (LeftLaterLine, lines.len() < before.len()),
            (NeedChangedInLine, before.first().is_some_and(|&first| first != lines[0])),
        ];
        self.note(situations);
    }

    pub(super) fn note_service(&mut self, party: Party, need: Need) {
        use Situation::*;
        let reserved = self.reserved(party, need.limit);
        let is_back = self.has_stepped_aside(party);
        let as_newcomer = self.reserved(Party::Window(usize::MAX), need.limit);
        let capacity = self.supplies[need.limit].capacity;
        let situations = [
            (
                UrgentTookReserved,
                party.is_urgent() && !self.stands(party) && !self.fits(need, as_newcomer),
            ),
            (HeavierThanCapacity, need.weight > capacity),
            (WeightlessPassed, need.weight == 0 && reserved > capacity as u128),
            (StartedBesideEarlier, need.weight > 0 && reserved > 0),
            (PassedOneWhoWasAway, self.has_absent_senior(party)),
            (SeniorityKept, is_back && !self.fits(need, as_newcomer)),
        ];
        self.note(situations);
    }
}
