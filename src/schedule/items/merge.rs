//! How one item absorbs another: by the caller's closure, or as a batch.
//!
//! These are named types and not closures. A closure that is made in a generic function counts as holding
//! `Item`, so boxing it would keep items from borrowing.

pub(in crate::schedule) trait Merge<Item>: Send {
    fn merge(&mut self, open: &mut Item, arrival: Item) -> Merged<Item>;
}

pub(in crate::schedule) enum Merged<Item> {
    /// With what is left of the arrival, if its allocation can be used again.
    Absorbed(Option<Item>),
    Refused(Item),
}

pub(in crate::schedule) struct Coalesce<F>(pub(in crate::schedule) F);

impl<Item, F: FnMut(&mut Item, Item) -> Option<Item> + Send> Merge<Item> for Coalesce<F> {
    fn merge(&mut self, open: &mut Item, arrival: Item) -> Merged<Item> {
        self.0(open, arrival).map_or(Merged::Absorbed(None), Merged::Refused)
    }
}

pub(in crate::schedule) struct Append;

impl<T> Merge<Vec<T>> for Append {
    fn merge(&mut self, open: &mut Vec<T>, mut arrival: Vec<T>) -> Merged<Vec<T>> {
        // Most arrivals are one value, for which a copy of any length is the slower way.
        if arrival.len() == 1 {
            open.extend(arrival.pop());
            return Merged::Absorbed(Some(arrival));
        }
        open.append(&mut arrival);
        Merged::Absorbed(None)
    }
}

/// What an arrival adds toward one bound of a batch.
pub(in crate::schedule) trait Size<Item>: Send {
    fn of(&mut self, arrival: &Item) -> usize;
}

pub(in crate::schedule) struct Count;

impl<T> Size<Vec<T>> for Count {
    fn of(&mut self, arrival: &Vec<T>) -> usize {
        arrival.len()
    }
}

pub(in crate::schedule) struct SumOf<F>(pub(in crate::schedule) F);

impl<T, F: FnMut(&T) -> usize + Send> Size<Vec<T>> for SumOf<F> {
    fn of(&mut self, arrival: &Vec<T>) -> usize {
        arrival.iter().map(&mut self.0).fold(0, usize::saturating_add)
    }
}
