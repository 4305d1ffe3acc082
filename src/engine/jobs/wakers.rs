//! The waker of a flag, and the two kinds that a slot can have, which both only call [`Block::push`].
//!
//! A `Waker` is a pointer and a vtable. A *lane* waker points to the block that 16 slots share, and
//! its vtable says which of them it is for, so making one allocates nothing. But the processor
//! cannot predict calls through 16 vtables. So a slot that is used again and again gets a waker of
//! its *own*, which costs an allocation and has the same vtable as the others.

use std::sync::Arc;
use std::task::{Wake, Waker};

use bytemuck::{TransparentWrapper, TransparentWrapperAlloc};

use super::stack::{BLOCK_LEN, Block, WakeFlag};

#[derive(TransparentWrapper)]
#[repr(transparent)]
struct Lane<const LANE: usize>(Block);

struct Own {
    block: Arc<Block>,
    index: u32,
    first: Arc<Block>,
}

struct FlagWaker {
    first: Arc<Block>,
    flag: WakeFlag,
}

pub(super) fn lane(block: Arc<Block>, lane: usize) -> Waker {
    macro_rules! makers {
        ($($lane:literal)*) => { [$(|block| Waker::from(Lane::<$lane>::wrap_arc(block))),*] };
    }
    const MAKERS: [fn(Arc<Block>) -> Waker; BLOCK_LEN] =
        makers!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
    MAKERS[lane](block)
}

pub(super) fn own(block: Arc<Block>, index: u32, first: Arc<Block>) -> Waker {
    Waker::from(Arc::new(Own { block, index, first }))
}

pub(super) fn flag(first: Arc<Block>, flag: WakeFlag) -> Waker {
    Waker::from(Arc::new(FlagWaker { first, flag }))
}

impl<const LANE: usize> Wake for Lane<LANE> {
    fn wake(self: Arc<Self>) {
        self.0.wake(LANE);
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.0.wake(LANE);
    }
}

impl Wake for Own {
    fn wake(self: Arc<Self>) {
        self.block.push(self.index, &self.first);
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.block.push(self.index, &self.first);
    }
}

impl Wake for FlagWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.first.set_flag(self.flag);
    }
}
