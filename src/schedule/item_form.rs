//! How a schedule makes items of what its source gives, and jobs of its items.

use super::Schedule;
use crate::TryJob;

/// All in which `schedule` and `try_schedule` differ. Batches differ only in [`FromValue`].
pub(crate) trait ItemForm<Pulled> {
    type Item;
    type Make;
    type Job;

    /// Tells an item from an error, which is a job already. `spare` is an empty batch.
    fn sort(pulled: Pulled, spare: &mut Option<Self::Item>) -> Result<Self::Item, Self::Job>;

    fn make(job: &mut Self::Make, item: Self::Item) -> Self::Job;
}

/// A value from the source is an item, or else a batch of one.
pub(crate) trait FromValue<T>: Sized {
    fn from_value(value: T, spare: &mut Option<Self>) -> Self;
}

impl<T> FromValue<T> for T {
    #[inline]
    fn from_value(value: T, _: &mut Option<T>) -> T {
        value
    }
}

impl<T> FromValue<T> for Vec<T> {
    #[inline]
    fn from_value(value: T, spare: &mut Option<Self>) -> Self {
        let mut batch = spare.take().unwrap_or_else(|| Vec::with_capacity(1));
        batch.push(value);
        batch
    }
}

impl<St, T, Item, F, Fut> ItemForm<T> for Schedule<St, Item, F, Fut, false>
where
    Item: FromValue<T>,
    F: FnMut(Item) -> Fut,
{
    type Item = Item;
    type Make = F;
    type Job = Fut;

    #[inline]
    fn sort(value: T, spare: &mut Option<Item>) -> Result<Item, Fut> {
        Ok(Item::from_value(value, spare))
    }

    #[inline]
    fn make(job: &mut F, item: Item) -> Fut {
        job(item)
    }
}

impl<St, T, Item, F, Fut, E> ItemForm<Result<T, E>> for Schedule<St, Item, F, TryJob<Fut, E>, true>
where
    Item: FromValue<T>,
    F: FnMut(Item) -> Fut,
{
    type Item = Item;
    type Make = F;
    type Job = TryJob<Fut, E>;

    #[inline]
    fn sort(pulled: Result<T, E>, spare: &mut Option<Item>) -> Result<Item, Self::Job> {
        pulled.map(|value| Item::from_value(value, spare)).map_err(|error| TryJob::new(Err(error)))
    }

    #[inline]
    fn make(job: &mut F, item: Item) -> Self::Job {
        TryJob::new(Ok(job(item)))
    }
}
