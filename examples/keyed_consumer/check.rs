//! The demo's checks of what the store was sent.

use anyhow::{Result, ensure};

use crate::handler::{Handler, MAX_TRIES, least_wait};
use crate::log::{self, Log, Message};
use crate::store::{OUTAGE_PAUSE, Trouble, is_poison};

/// Every message was applied once, in its key's order, but for the poison, which is in the dead
/// letters. A message that overtook a retry would have made the store ignore that one.
pub fn contents(log: &Log, handler: &Handler) -> Result<()> {
    let (poison, sound): (Vec<Message>, Vec<_>) =
        log.messages().iter().partition(|m| is_poison(m.offset));
    let is_whole = handler.store.table().applied == log::offsets_by_key(&sound);
    ensure!(is_whole, "a message was skipped or out of order");
    let dead = handler.dead_letters()?;
    ensure!(dead.iter().eq(poison.iter().map(|m| &m.offset)), "the dead letters are {dead:?}");
    Ok(())
}

/// Each retry waited, and only a last try made a dead letter. A wait begins when an answer has come
/// back, so delays can only lengthen what the store sees. A restart begins the count again, so this
/// is for a run without one.
pub fn retries(handler: &Handler) -> Result<()> {
    for (&offset, times) in &handler.store.table().tries {
        let tries = times.len();
        ensure!(!is_poison(offset) || tries == MAX_TRIES as usize, "{offset} had {tries} tries");
        for (pair, tries) in times.windows(2).zip(1..) {
            let wait = pair[1] - pair[0];
            ensure!(wait >= least_wait(tries), "{offset} came back {wait:?} after try {tries}");
        }
    }
    Ok(())
}

/// No try came within the `Retry-After` of the one before, even across the restart.
pub fn outage(handler: &Handler) -> Result<()> {
    let table = handler.store.table();
    let Trouble::Outage(offset) = table.trouble else { return Ok(()) };
    for pair in table.tries[&offset].windows(2).take(MAX_TRIES as usize) {
        ensure!(pair[1] - pair[0] >= OUTAGE_PAUSE, "{offset} came back within its Retry-After");
    }
    Ok(())
}
