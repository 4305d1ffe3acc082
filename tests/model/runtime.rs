//! The paused clock and the cooperative budget. Without the `tokio` feature there is no runtime at
//! all, so a window that reached for one would panic.

pub use imp::*;

#[cfg(feature = "tokio")]
mod imp {
    use std::time::Duration;

    use futures::FutureExt;
    use tokio::task::coop;

    pub struct Runtime(tokio::runtime::Runtime);

    impl Runtime {
        pub fn new() -> Self {
            let mut builder = tokio::runtime::Builder::new_current_thread();
            Self(builder.enable_time().start_paused(true).build().unwrap())
        }

        /// Runs `action` on a fresh budget, and then lets timers and deferred wakes fire.
        pub fn run<T>(&self, action: impl FnOnce() -> T) -> T {
            self.0.block_on(async {
                let value = action();
                tokio::task::yield_now().await;
                value
            })
        }

        /// Runs `action` on the paused clock, and lets nothing fire.
        pub fn enter<T>(&self, action: impl FnOnce() -> T) -> T {
            let _entered = self.0.enter();
            action()
        }
    }

    /// Moves the clock. As with a blocked thread, no timer fires before the task yields.
    pub fn advance(millis: u64) {
        tokio::time::advance(Duration::from_millis(millis)).now_or_never();
    }

    pub fn is_spent() -> bool {
        !coop::has_budget_remaining()
    }

    pub fn spend_one() {
        coop::consume_budget().now_or_never();
    }

    /// Spends a fresh budget down to about `left`.
    pub fn leave(left: u8) {
        const FRESH: u8 = 128;
        (left..FRESH).for_each(|_| spend_one());
    }
}

#[cfg(not(feature = "tokio"))]
mod imp {

    pub struct Runtime;

    impl Runtime {
        pub fn new() -> Self {
            Self
        }

        pub fn run<T>(&self, action: impl FnOnce() -> T) -> T {
            action()
        }

        pub fn enter<T>(&self, action: impl FnOnce() -> T) -> T {
            action()
        }
    }

    pub fn advance(_: u64) {}

    pub fn is_spent() -> bool {
        false
    }

    pub fn spend_one() {}

    pub fn leave(_: u8) {}
}
