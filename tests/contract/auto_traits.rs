//! The auto traits of every public type, which a later release must keep. `types.rs` and `tasks.rs`
//! have `Send`, `Sync` and `Unpin` for the types that are not here under those.

use std::cell::Cell;
use std::fmt::Debug;
use std::marker::PhantomPinned as Pinned;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::rc::Rc;

use futures::stream::{FusedStream, Stream};
use futures_inflight::{
    Acquire, Adapted, Alongside, Drive, Driven, End, Interrupted, Job, KeyedLimit, Outcome,
    Outcomes, Permit, Report, Schedule, SharedLimit, Staged, TryDrive, TryJob, TrySource, Upstream,
    Window,
};
use static_assertions::{assert_impl_all, assert_not_impl_any};

type Local = Rc<()>;
type Plain = Window<(), (), ()>;

assert_impl_all!(Plain: UnwindSafe, RefUnwindSafe);
assert_impl_all!(Window<Cell<()>, Cell<()>, Cell<()>>: UnwindSafe);
assert_impl_all!(Outcomes<(), (), (), ()>: UnwindSafe, RefUnwindSafe);
assert_impl_all!(Outcomes<Cell<()>, Cell<()>, Cell<()>, Cell<()>>: UnwindSafe);
assert_impl_all!(Alongside<'_, Plain, ()>: RefUnwindSafe);
assert_not_impl_any!(Alongside<'_, Plain, ()>: UnwindSafe);
assert_impl_all!(Job<(), ()>: UnwindSafe, RefUnwindSafe);
assert_impl_all!(Outcome<(), ()>: Send, Sync, Unpin, UnwindSafe, RefUnwindSafe);
assert_impl_all!(Report: UnwindSafe, RefUnwindSafe);
assert_impl_all!(End: UnwindSafe, RefUnwindSafe);
assert_impl_all!(Interrupted: UnwindSafe, RefUnwindSafe);

#[cfg(feature = "tokio")]
mod on_tokio {
    use std::fmt::Display;
    use std::hash::Hash;

    use futures_inflight::{Bottleneck, Monitor, Status, StillRunning, Task, Tasks};

    use super::*;

    assert_impl_all!(Tasks: UnwindSafe, RefUnwindSafe);
    assert_not_impl_any!(Task<(), ()>: UnwindSafe, RefUnwindSafe);
    assert_impl_all!(StillRunning: UnwindSafe, RefUnwindSafe);

    assert_impl_all!(Monitor: Send, Sync, Unpin, UnwindSafe, RefUnwindSafe, Clone, Default, Debug);
    assert_impl_all!(Status: Send, Sync, Unpin, UnwindSafe, RefUnwindSafe, Clone, Debug, Display);
    assert_impl_all!(Bottleneck: Send, Sync, Unpin, UnwindSafe, RefUnwindSafe);
    assert_impl_all!(Bottleneck: Copy, Eq, Hash, Debug, Display);
}

assert_impl_all!(TrySource<()>: Send, Sync, Unpin, UnwindSafe, RefUnwindSafe);
assert_not_impl_any!(TrySource<(Local, Pinned)>: Send, Sync, Unpin);
assert_impl_all!(TryJob<(), ()>: Send, Sync, Unpin, UnwindSafe, RefUnwindSafe);
assert_not_impl_any!(TryJob<(Local, Pinned), ()>: Send, Sync, Unpin);
assert_not_impl_any!(TryJob<(), Local>: Send, Sync);

assert_impl_all!(Schedule<(), Pinned, Pinned, Local>: Send, Sync, Unpin, UnwindSafe, RefUnwindSafe);
assert_impl_all!(Schedule<Cell<()>, Cell<()>, Cell<()>, (), true>: Send, UnwindSafe);
assert_not_impl_any!(Schedule<(Local, Pinned), (), (), ()>: Send, Sync, Unpin, Stream);
assert_not_impl_any!(Schedule<(), Local, (), ()>: Send, Sync);
assert_not_impl_any!(Schedule<(), (), Local, ()>: Send, Sync);

assert_impl_all!(SharedLimit: Clone, Send, Sync, Unpin, UnwindSafe, RefUnwindSafe);
assert_impl_all!(Acquire: Send, Sync, Unpin, UnwindSafe, RefUnwindSafe);
assert_impl_all!(Permit: Send, Sync, Unpin, UnwindSafe, RefUnwindSafe);
assert_impl_all!(KeyedLimit<String>: Clone, Debug, Send, Sync, Unpin, UnwindSafe, RefUnwindSafe);
assert_impl_all!(KeyedLimit<(Cell<()>, Pinned)>: Clone, Debug, Send, Sync, Unpin, UnwindSafe, RefUnwindSafe);
assert_not_impl_any!(KeyedLimit<Local>: Send, Sync);

assert_impl_all!(Driven<'_, Window<Cell<()>, Pinned, ()>>: Send, Sync, Unpin, UnwindSafe, RefUnwindSafe);
assert_not_impl_any!(Driven<'_, Window<(), Local, ()>>: Send, Sync);
assert_impl_all!(Drive<'_, Plain, ()>: Send, Sync, Unpin, UnwindSafe, RefUnwindSafe);
assert_not_impl_any!(Drive<'_, Plain, (Local, Pinned)>: Send, Sync, Unpin);
assert_not_impl_any!(Drive<'_, Window<(), Local, ()>, ()>: Send, Sync);
assert_impl_all!(TryDrive<'_, Plain, ()>: Send, Sync, Unpin, UnwindSafe, RefUnwindSafe);
assert_not_impl_any!(TryDrive<'_, Plain, (Local, Pinned)>: Send, Sync, Unpin);

type Fallible = Window<(), (), Result<(), ()>>;
type Unshared = Window<Cell<()>, Pinned, ()>;

assert_impl_all!(Staged<Fallible>: Stream<Item = ()>, FusedStream, Debug);
assert_impl_all!(Staged<Unshared>: Send, Sync, Unpin, UnwindSafe, RefUnwindSafe);
assert_not_impl_any!(Staged<Window<(), Local, ()>>: Send, Sync);
assert_impl_all!(Upstream<Plain>: Send, Sync, UnwindSafe, RefUnwindSafe, Debug);
assert_impl_all!(Upstream<Unshared>: Send, Unpin);
assert_not_impl_any!(Upstream<Window<(), Local, ()>>: Send, Sync);
assert_not_impl_any!(Upstream<Fallible>: Stream);
assert_impl_all!(Adapted<Unshared, (), ()>: Send, Sync, UnwindSafe, RefUnwindSafe, Debug);
assert_impl_all!(Adapted<Unshared, (), Pinned>: Unpin);
assert_not_impl_any!(Adapted<Window<(), Local, ()>, (), ()>: Send, Sync);
assert_not_impl_any!(Adapted<Plain, (Local, Pinned), ()>: Send, Sync, Unpin);
assert_not_impl_any!(Adapted<Plain, (), Local>: Send, Sync);
assert_not_impl_any!(Adapted<Fallible, Staged<Fallible>, ()>: Stream);

/// Compiles only while a window is covariant in its source and jobs.
#[expect(dead_code)]
fn shorten<'a>(window: Window<&'static (), &'static (), ()>) -> Window<&'a (), &'a (), ()> {
    window
}
