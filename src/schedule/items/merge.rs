//! How one item absorbs another: by the caller's closure, or as a batch.
//!
//! These are named types and not closures. A closure that is made in a generic function counts as holding
//! `Item`, so boxing it would keep items from borrowing.

pub(in crate::schedule) trait Merge<Item>: Send {
    /// What is left of an arrival that is absorbed may go to `spare`, for its allocation.
    fn merge(&mut self, open: &mut Item, arrival: Item, spare: &mut Option<Item>) -> Merged<Item>;

    /// Whether it is known, with no arrival to offer, that the item can absorb no more.
    fn is_full(&self, item: &Item) -> bool;
}

pub(in crate::schedule) enum Merged<Item> {
    Absorbed { is_full: bool },
    Refused(Item),
}

pub(in crate::schedule) struct Coalesce<F>(pub(in crate::schedule) F);

impl<Item, F: FnMut(&mut Item, Item) -> Option<Item> + Send> Merge<Item> for Coalesce<F> {
    fn merge(&mut self, open: &mut Item, arrival: Item, _: &mut Option<Item>) -> Merged<Item> {
        self.0(open, arrival).map_or(Merged::Absorbed { is_full: false }, Merged::Refused)
    }

    fn is_full(&self, _: &Item) -> bool {
        false
    }
}

pub(in crate::schedule) struct Append {
    pub(in crate::schedule) most: usize,
}

impl<T> Merge<Vec<T>> for Append {
    fn merge(
        &mut self,
        open: &mut Vec<T>,
        mut arrival: Vec<T>,
        spare: &mut Option<Vec<T>>,
    ) -> Merged<Vec<T>> {
        if arrival.len() > self.most - open.len() {
            return Merged::Refused(arrival);
        }
        // Most arrivals are one value from the source, for which a copy of any length is the slower way.
        if arrival.capacity() == 1 {
            arrival.pop().into_iter().for_each(|value| open.push(value));
            *spare = Some(arrival);
        } else {
            open.append(&mut arrival);
        }
        Merged::Absorbed { is_full: self.is_full(open) }
    }

    fn is_full(&self, batch: &Vec<T>) -> bool {
        batch.len() >= self.most
    }
}

/// What an arrival adds toward a bound on the weight of a batch.
pub(in crate::schedule) trait Size<Item>: Send {
    fn of(&mut self, arrival: &Item) -> usize;
}

pub(in crate::schedule) struct SumOf<F>(pub(in crate::schedule) F);

impl<T, F: FnMut(&T) -> usize + Send> Size<Vec<T>> for SumOf<F> {
    fn of(&mut self, arrival: &Vec<T>) -> usize {
        arrival.iter().map(&mut self.0).fold(0, usize::saturating_add)
    }
}
