//! The demo's checks of the model's record.
//!
//! The model sees arrivals, and a call can be held up for any time after its start. So the calls of
//! two periods may arrive together. These checks go by totals and by order instead.

use std::{collections::HashMap, time::Instant};

use anyhow::{Context, Result, ensure};

use super::gateway::{PERIOD, REQUESTS, TOKENS};
use super::model::Arrival;

/// Nothing started before `opened`, so `n` periods from then hold at most `n` quotas.
pub fn quotas(record: &[Arrival], opened: Instant) -> Result<()> {
    let mut tokens = HashMap::<_, usize>::new();
    for (Arrival { call, at, used }, requests) in record.iter().zip(1..) {
        let periods = 1 + (*at - opened).div_duration_f64(PERIOD) as usize;
        ensure!(requests <= periods * REQUESTS, "{requests} requests came by period {periods}");
        let (tenant, total) = (&call.tenant, tokens.entry(&call.tenant).or_default());
        *total += used;
        ensure!(*total <= periods * TOKENS, "{tenant} used {total} tokens by period {periods}");
    }
    Ok(())
}

/// The small tenant's callers came after all of the large one's, and yet passed a quarter of them
/// or more. Gives how many.
pub fn overtaking(record: &[Arrival]) -> Result<usize> {
    let is_large = |a: &&Arrival| a.call.tenant == "large" && a.call.prompt == "waits";
    let last_small = record.iter().rposition(|a| a.call.tenant == "small");
    let later = &record[last_small.context("the small tenant was not served")?..];
    let [passed, all] = [later, record].map(|part| part.iter().filter(is_large).count());
    ensure!(passed * 4 >= all, "the small tenant passed only {passed} of {all} callers");
    Ok(passed)
}

/// No caller who hung up reached the model. `charged` is what the limits had out after they left.
pub fn hang_ups(record: &[Arrival], charged: usize) -> Result<()> {
    let served = record.iter().filter(|a| a.call.prompt == "leaves").count();
    ensure!(served == 0, "the model worked for {served} callers who had hung up");
    ensure!(charged == 0, "callers who hung up were charged {charged} tokens and requests");
    Ok(())
}
