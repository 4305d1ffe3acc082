//! A shared limit for each key, made when the key turns up and forgotten when nobody could tell.

use std::any::Any;
use std::borrow::Borrow;
use std::fmt;
use std::hash::{BuildHasher, Hash, RandomState};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use hashbrown::HashTable;

use super::SharedLimit;
use crate::sync::{Mutex, lock};

/// With fewer keys than this, none is forgotten.
const FEW_KEYS: usize = 64;

/// A [`SharedLimit`] for each key: a quota for each tenant, or a pause for each host.
///
/// A server's handlers need no window and no queue. One that is dropped gives up its place in line:
///
/// ```
/// # use futures_inflight::{KeyedLimit, SharedLimit};
/// # use tokio::time::{Duration, Instant};
/// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// # #[cfg(feature = "tokio")] {
/// let minute = Duration::from_secs(60);
/// let tokens = KeyedLimit::new(move |_tenant: &String| SharedLimit::rate(1000, minute));
/// let start = Instant::now();
/// let handle = async |tenant: &str, estimate, used| {
///     let quota = tokens.get(tenant);
///     let mut permit = quota.acquire(estimate).await;
///     permit.settle(&quota, used);
///     start.elapsed().as_secs()
/// };
/// assert_eq!(handle("large", 900, 800).await, 0);
/// assert_eq!(tokio::join!(handle("large", 900, 800), handle("small", 900, 800)), (60, 0));
/// # }}
/// ```
///
/// A batch shares the same quotas through [`limit_shared_per_key`](crate::Schedule::limit_shared_per_key) or
/// [`limit_weighted_per_key`](crate::Schedule::limit_weighted_per_key). Clones share one table.
///
/// # Memory
///
/// A key is forgotten only when its limit is as good as new: no clone, permit or waiter has it, no weight is
/// out, it is not paused, and it has the capacity that it was made with. That happens as new keys come, with
/// no task and no timer. So memory stays within a small multiple of the most keys that could not be
/// forgotten at once.
///
/// **A changed capacity keeps its key for good**, until it is changed back. So does a `make` that gives
/// clones of one limit. Avoid that for another reason too: each key is a waiter of its own, so with many of
/// them in one line a window may have to try them all for each start.
#[doc(alias = "per_tenant", alias = "keyed_rate_limiter")]
pub struct KeyedLimit<K>(Arc<Shared<K>>);

type Make<K> = Box<dyn Fn(&K) -> SharedLimit + Send + Sync>;

struct Shared<K> {
    /// Its panic leaves the table as it was.
    make: AssertUnwindSafe<Make<K>>,
    /// Keys often come from outside, so the hash must be hard to predict.
    hasher: RandomState,
    table: Mutex<Table<K>>,
}

struct Table<K> {
    entries: HashTable<Entry<K>>,
    /// The number of keys at which the next new one looks for those to forget.
    sweeps_at: usize,
}

struct Entry<K> {
    key: K,
    hash: u64,
    limit: SharedLimit,
    first_capacity: usize,
}

impl<K: Hash + Eq + Send + 'static> KeyedLimit<K> {
    /// `make` gives the limit of a key that turns up, also if it has been forgotten before.
    ///
    /// ```
    /// # use futures_inflight::{KeyedLimit, SharedLimit};
    /// let hosts = KeyedLimit::new(|host: &String| SharedLimit::new(if host == "cdn" { 16 } else { 2 }));
    /// assert_eq!((hosts.get("cdn").capacity(), hosts.get("blog").capacity()), (16, 2));
    /// ```
    ///
    /// It runs under no lock. So when two threads bring a key at once, one result is dropped.
    #[must_use]
    pub fn new(make: impl Fn(&K) -> SharedLimit + Send + Sync + 'static) -> Self {
        let table = Mutex::new(Table { entries: HashTable::new(), sweeps_at: FEW_KEYS });
        let make = AssertUnwindSafe(Box::new(make) as Make<K>);
        Self(Arc::new(Shared { make, hasher: RandomState::new(), table }))
    }

    /// The limit of `key`, to acquire, pause or resize.
    ///
    /// ```
    /// # use futures::FutureExt;
    /// # use futures_inflight::{KeyedLimit, SharedLimit};
    /// let hosts = KeyedLimit::new(|_: &String| SharedLimit::new(2));
    /// let _permit = hosts.get("blog").acquire(1).now_or_never();
    /// assert_eq!((hosts.get("blog").in_use(), hosts.get("shop").in_use()), (1, 0));
    /// ```
    #[must_use]
    pub fn get<Q>(&self, key: &Q) -> SharedLimit
    where
        K: Borrow<Q>,
        Q: Hash + Eq + ToOwned<Owned = K> + ?Sized,
    {
        let hash = self.0.hasher.hash_one(key);
        let find = |table: &Table<K>| {
            table
                .entries
                .find(hash, |entry| entry.key.borrow() == key)
                .map(|entry| entry.limit.clone())
        };
        if let Some(limit) = find(&lock(&self.0.table)) {
            return limit;
        }
        let key = key.to_owned();
        let limit = (self.0.make.0)(&key);
        let entry = Entry { key, hash, limit: limit.clone(), first_capacity: limit.capacity() };

        // Declared first, so that no key's destructor runs under the lock.
        let _forgotten;
        let mut table = lock(&self.0.table);
        if let Some(made_meanwhile) = find(&table) {
            return made_meanwhile;
        }
        _forgotten = table.sweep();
        table.entries.insert_unique(hash, entry, |entry| entry.hash);
        limit
    }
}

impl<K> Table<K> {
    /// Takes out the keys that can be forgotten, if there are twice as many as the last sweep left. So a
    /// new key costs a constant on average.
    fn sweep(&mut self) -> Vec<Entry<K>> {
        if self.entries.len() < self.sweeps_at {
            return Vec::new();
        }
        let is_as_new = |entry: &mut Entry<K>| entry.limit.is_as_new(entry.first_capacity);
        let forgotten = self.entries.extract_if(is_as_new).collect();
        self.sweeps_at = FEW_KEYS.max(2 * self.entries.len());
        self.entries.shrink_to(2 * self.sweeps_at, |entry| entry.hash);
        forgotten
    }
}

impl<K> KeyedLimit<K> {
    /// The same for all clones, and different for any other that is alive.
    pub(crate) fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }
}

/// A [`KeyedLimit`], whatever the type of its keys.
pub(crate) trait LimitByKey: Send {
    /// `key` must have that type.
    fn limit_of(&self, key: &dyn Any) -> SharedLimit;
}

impl<K: Clone + Hash + Eq + Send + 'static> LimitByKey for KeyedLimit<K> {
    fn limit_of(&self, key: &dyn Any) -> SharedLimit {
        self.get::<K>(key.downcast_ref().expect("the types were compared when this was named"))
    }
}

impl<K> Clone for KeyedLimit<K> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<K> fmt::Debug for KeyedLimit<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys = lock(&self.0.table).entries.len();
        f.debug_struct("KeyedLimit").field("keys", &keys).finish_non_exhaustive()
    }
}
