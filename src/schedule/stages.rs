//! A schedule passes the phases of a poll on to the stages before it.

use std::pin::Pin;
use std::task::Context;

use super::{ItemSource, Schedule};
use crate::engine::stages::{Filled, Stages, SteppedAside, Woken};
use crate::shared_limit::nesting::{self, Role};

impl<St, Item, F, Fut, const TRY: bool> Schedule<St, Item, F, Fut, TRY> {
    /// For the two phases that poll anything. They come inside this window's turn.
    #[inline]
    fn poll_stages<R>(self: Pin<&mut Self>, phase: impl FnOnce(Pin<&mut St>) -> R) -> Option<R>
    where
        St: Stages,
    {
        let this = self.project();
        let (mut stages, claims) = (this.source.as_pin_mut()?, this.policy.claims());
        nesting::set_role(claims, Role::Stages);
        let reply = phase(stages.as_mut());
        nesting::set_role(claims, Role::Jobs);
        *this.earlier_work = stages.work_done();
        Some(reply)
    }
}

impl<St: ItemSource, Item, F, Fut, const TRY: bool> Stages for Schedule<St, Item, F, Fut, TRY> {
    const HAS_STAGES: bool = St::HAS_STAGES;

    #[inline]
    fn poll_woken(self: Pin<&mut Self>, cx: &mut Context<'_>, polls_jobs: bool) -> Woken {
        self.poll_stages(|stages| stages.poll_woken(cx, polls_jobs)).unwrap_or(Woken::Idle)
    }

    #[inline]
    fn fill(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Filled {
        let filled = self.as_mut().poll_stages(|stages| stages.fill(cx));
        if self.source.as_ref().is_some_and(St::has_ended) {
            self.project().source.set(None);
        }
        filled.unwrap_or(Filled::Empty)
    }

    #[inline]
    fn park(self: Pin<&mut Self>, cx: &mut Context<'_>) -> bool {
        self.project().source.as_pin_mut().is_none_or(|stages| stages.park(cx))
    }

    #[inline]
    fn step_aside(self: Pin<&mut Self>, cx: &mut Context<'_>, keeps_place: bool) -> SteppedAside {
        let stages = self.project().source.as_pin_mut();
        stages.map_or(SteppedAside::Needless, |stages| stages.step_aside(cx, keeps_place))
    }

    #[inline]
    fn work_done(&self) -> u64 {
        self.earlier_work + self.policy.withdrawn + self.policy.merged
    }
}
