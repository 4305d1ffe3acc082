//! How a schedule makes items of what its source gives, and jobs of its items.

use super::Schedule;
use crate::TryJob;

/// All in which `schedule` and `try_schedule` differ.
pub(crate) trait ItemForm<Pulled> {
    type Item;
    type Make;
    type Job;

    /// Tells an item from an error, which is a job already.
    fn sort(pulled: Pulled) -> Result<Self::Item, Self::Job>;

    fn make(job: &mut Self::Make, item: Self::Item) -> Self::Job;
}

impl<St, Item, F: FnMut(Item) -> Fut, Fut> ItemForm<Item> for Schedule<St, Item, F, Fut, false> {
    type Item = Item;
    type Make = F;
    type Job = Fut;

    #[inline]
    fn sort(item: Item) -> Result<Item, Fut> {
        Ok(item)
    }

    #[inline]
    fn make(job: &mut F, item: Item) -> Fut {
        job(item)
    }
}

impl<St, Item, F: FnMut(Item) -> Fut, Fut, E> ItemForm<Result<Item, E>>
    for Schedule<St, Item, F, TryJob<Fut, E>, true>
{
    type Item = Item;
    type Make = F;
    type Job = TryJob<Fut, E>;

    #[inline]
    fn sort(pulled: Result<Item, E>) -> Result<Item, Self::Job> {
        pulled.map_err(|error| TryJob::new(Err(error)))
    }

    #[inline]
    fn make(job: &mut F, item: Item) -> Self::Job {
        TryJob::new(Ok(job(item)))
    }
}
