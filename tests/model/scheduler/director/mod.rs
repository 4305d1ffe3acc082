//! The steps of a case: random ones, and those that let every window run to its end.

mod queue;

use std::collections::BTreeMap;

use fastrand::Rng;

use super::actors::Supply;
use super::case::{Feed, TIMERS, draw_limit, one_in, pick};
use super::consumer::{Handle, Order};
use super::event::{Event, Mode, Task};
use super::extras::Kit;
use super::guests::Guests;
use super::theme::Theme;
use super::world::Shared;
use crate::runtime;

pub struct Director<'a> {
    shared: &'a Shared,
    rng: Rng,
    /// The first window of each chain.
    heads: BTreeMap<usize, Handle<'static>>,
    guests: Guests,
    /// For how many more steps nobody comes or goes.
    lull: usize,
}

impl<'a> Director<'a> {
    pub fn new(shared: &'a Shared, rng: Rng) -> Self {
        let mut heads = BTreeMap::new();
        for (window, spec) in shared.case.windows.iter().enumerate() {
            if let Feed::Script { len, counted, stalls } = spec.feed {
                let supply = Supply::Script { left: len, counted, stalls };
                heads.insert(window, Handle::new(shared, window, supply));
            }
        }
        Self { shared, rng, heads, guests: Guests::new(shared), lull: 0 }
    }

    pub fn act(&mut self) {
        if self.shared.case.theme == Theme::Queued && (self.lull > 0 || !one_in(&mut self.rng, 10))
        {
            return self.stir_the_line();
        }
        let (shared, rng) = (self.shared, &mut self.rng);
        let window = shared.case.last_stage(rng.usize(..shared.case.windows.len()));
        if shared.case.kit == Kit::Whole && one_in(rng, 7) {
            return match rng.u32(..10) {
                0..3 => self.order(window, Order::TakeWaiting),
                3..5 => self.guests.settle_any(rng),
                5..7 => self.guests.come_or_go(rng),
                _ => self.order(window, Order::Push { delay: None }),
            };
        }
        if shared.case.kit != Kit::Basic && one_in(rng, 6) {
            return match rng.u32(..10) {
                #[cfg(feature = "tokio")]
                0 if !shared.limits.is_empty() => {
                    shared.pause(rng.usize(..shared.limits.len()), rng.u64(..8));
                }
                0..3 => self.guests.come_or_go(rng),
                _ => self.let_time_pass(3),
            };
        }
        let is_head_of_chain = shared.case.downstream(window).is_some();
        let order = match rng.u32(..100) {
            0..30 if shared.case.theme == Theme::Brittle => return self.try_briefly(window),
            0..12 if shared.case.theme == Theme::Brief => return shared.lock().fire_any(),
            84..100 if shared.case.theme == Theme::Tenants && rng.bool() => {
                Order::Push { delay: None }
            }
            0..8 if shared.case.theme == Theme::Tangled => Order::SetLimit(rng.usize(1..4)),
            42..90 if shared.case.theme == Theme::Stopping => return self.overtake(window),
            0..22 => return self.run_woken(),
            22..42 => return self.come_back(window),
            42..58 => return shared.lock().release_any(),
            58..61 => return shared.lock().feed_any(),
            61..63 => return shared.lock().fire_any(),
            63..67 => return self.let_time_pass(5),
            67..71 => return self.change_capacity(),
            71..78 => return self.guests.come_or_go(rng),
            78..84 => Order::Push { delay: None },
            84..88 => Order::Push { delay: TIMERS.then(|| rng.u64(..8)) },
            88..91 => Order::SetLimit(draw_limit(rng)),
            draw if draw < 95 || is_head_of_chain && rng.bool() => {
                let mode = pick(rng, &[Mode::Alongside, Mode::Drive, Mode::TryDrive]);
                Order::Enter { mode, apart: rng.bool() }
            }
            95..98 => Order::Finish,
            98 => Order::Abandon,
            _ if rng.bool() => Order::DropDriven,
            _ => Order::Close { keeps_waiting: rng.bool() },
        };
        self.order(window, order);
    }

    fn order(&mut self, window: usize, order: Order) {
        let (_, head) = self.heads.range_mut(..=window).next_back().unwrap();
        head.order(window, order);
    }

    fn run(&mut self, task: Task) {
        let waker = self.shared.lock().run(task);
        match task {
            Task::Consumer(window) => self.order(window, Order::Poll(waker)),
            Task::Reader(window) => self.order(window, Order::Read(waker)),
            Task::Guest(guest) => self.guests.poll(guest, &waker),
        }
    }

    pub fn run_woken(&mut self) {
        let woken = self.shared.lock().woken();
        self.rng.choice(woken).into_iter().for_each(|task| self.run(task));
    }

    /// The consumer asks for more. Every step is checked, so such a poll cannot hide a lost wake.
    fn come_back(&mut self, window: usize) {
        let items = self.rng.usize(1..4);
        self.order(window, Order::Allow(items));
        let is_reader = one_in(&mut self.rng, 4);
        self.run(if is_reader { Task::Reader(window) } else { Task::Consumer(window) });
    }

    fn overtake(&mut self, window: usize) {
        self.shared.lock().release_newest();
        self.run(Task::Consumer(window));
    }

    /// A body that reads a little and returns in one poll, or a reader that finds the failure first.
    fn try_briefly(&mut self, window: usize) {
        let items = pick(&mut self.rng, &[0, 1, 1, 1, 3]);
        let apart = one_in(&mut self.rng, 3);
        self.order(window, Order::Enter { mode: Mode::TryDrive, apart });
        if apart {
            let (drive, reader) = (Task::Consumer(window), Task::Reader(window));
            return [drive, drive, reader, drive, reader].into_iter().for_each(|it| self.run(it));
        }
        self.order(window, Order::Allow(items));
        self.order(window, Order::Finish);
        self.run(Task::Consumer(window));
    }

    pub fn let_time_pass(&mut self, most: u64) {
        let millis = self.rng.u64(1..=most);
        runtime::advance(millis);
        let world = &mut *self.shared.lock();
        world.now += millis;
        world.record(Event::Clock(world.now));
    }

    fn change_capacity(&mut self) {
        if let Some(limit) = self.rng.choice(0..self.shared.limits.len()) {
            let capacity = self.shared.case.capacity(&mut self.rng);
            self.set_capacity(limit, capacity);
        }
    }

    fn set_capacity(&mut self, limit: usize, capacity: usize) {
        self.shared.lock().record(Event::Capacity { limit, capacity });
        let limit = &self.shared.limits[limit];
        if self.rng.bool() {
            limit.set_capacity(capacity);
        } else {
            assert_eq!(limit.update_capacity(|_| capacity), capacity, "an update gives its result");
        }
        assert_eq!(limit.capacity(), capacity, "the capacity is the one that was set last");
    }

    pub fn clear_the_way(&mut self) {
        self.guests.dismiss_all();
        for limit in 0..self.shared.limits.len() {
            let capacity = self.shared.limits[limit].capacity().max(1);
            self.set_capacity(limit, capacity);
        }
    }

    /// Gives everything that waits what it needs, and has every consumer read on.
    pub fn help_along(&mut self) {
        for window in 0..self.shared.case.windows.len() {
            self.shared.lock().release_any();
            self.shared.lock().feed_any();
            let window = self.shared.case.last_stage(window);
            // A later window that has ended reads no more, so the earlier one must be read itself.
            if self.shared.lock().done.contains(&(window + 1)) || one_in(&mut self.rng, 8) {
                self.order(window, Order::Finish);
                self.order(window, Order::DropDriven);
            }
            self.order(window, Order::Allow(2));
            self.run(Task::Reader(window));
            self.run(Task::Consumer(window));
        }
        // A monitor's times can be told only if it was read just before the clock moved.
        if self.shared.case.kit == Kit::Basic {
            self.let_time_pass(5);
        }
    }

    pub fn close_all(&mut self) {
        for window in (0..self.shared.case.windows.len()).rev() {
            self.order(window, Order::Abandon);
            self.order(window, Order::DropDriven);
            self.order(window, Order::Close { keeps_waiting: true });
        }
        self.guests.dismiss_all();
    }
}
