//! Tries an item as it comes from the source. Most start at once, and so need never be stored or queued.

use std::task::Waker;

use super::Items;
use crate::engine::source::Room;
use crate::schedule::id::Id;
use crate::schedule::policy::{Admitted, Policy};

impl<Item> Items<Item> {
    /// Gives the item back with its position if it starts, and else has it wait. No other item is next.
    #[inline]
    pub(in crate::schedule) fn start_or_keep(
        &mut self,
        item: Item,
        policy: &mut Policy,
        room: &Room,
        waker: &Waker,
    ) -> Result<(u64, Item), Admitted> {
        let key = self.key_of(&item, policy);
        let mut arrival = Arrival { item: Some(item), key, row: None, items: self, policy };
        let Arrival { item: Some(item), row, items, policy, .. } = &mut arrival else {
            unreachable!()
        };
        if !policy.waiting.has_room_for(key) {
            return Err(Admitted::Again);
        }
        if let Some(limits) = &mut policy.limits {
            let new = limits.weights.new_row();
            items.at_start.weigh(item, new, &mut limits.weights);
            if let Err(held_up) = policy.charge_arrival(key, *row.insert(new), room, waker, *items)
            {
                arrival.keep();
                return Err(arrival.policy.hold(held_up, room, waker));
            }
        }
        let (gap, clone) = items.at_start.prepare_start(item);
        let clone = clone.map(|clone| items.store.insert(clone));
        let position = policy.start_arrival(key, clone, gap, room.slot);
        arrival.item.take().map(|item| (position, item)).ok_or(Admitted::Again)
    }
}

/// An item that has just been read. It waits unless it is taken out of here, so also after a panic.
struct Arrival<'a, Item> {
    item: Option<Item>,
    key: Option<Id>,
    row: Option<Id>,
    items: &'a mut Items<Item>,
    policy: &'a mut Policy,
}

impl<Item> Arrival<'_, Item> {
    #[inline]
    fn keep(&mut self) {
        if let Some(item) = self.item.take() {
            let id = self.items.store.insert(item);
            self.policy.add(id, 0, self.key, self.row);
        }
    }
}

impl<Item> Drop for Arrival<'_, Item> {
    #[inline]
    fn drop(&mut self) {
        self.keep();
    }
}
