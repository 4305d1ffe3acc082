//! `push_at`, on tokio's paused clock.

use futures::{StreamExt, future, stream};
use futures_inflight::{InflightExt, Interrupted};
use tokio::time::{Instant, sleep};

use crate::support::{Rig, Task, Timeline, after, assert_panics, listed, ms};

#[tokio::test(start_paused = true)]
async fn delayed_items_hold_no_slot_and_start_when_due_in_that_order() {
    let start = Instant::now();
    let mut window = stream::iter(["pulled"]).schedule(|name| after(5, name)).buffer_ordered(1);
    for (name, at) in [("late", 100), ("first", 20), ("second", 20)] {
        window.push_at(name, start + ms(at));
    }
    assert_eq!(window.report().waiting, 3);
    let outputs: Vec<_> = window.map(|name| (name, start.elapsed().as_millis())).collect().await;
    assert_eq!(outputs, [("pulled", 5), ("first", 25), ("second", 30), ("late", 105)]);
}

#[tokio::test(start_paused = true)]
async fn an_earlier_item_moves_the_timer_forward() {
    let start = Instant::now();
    let mut window = stream::empty().schedule(future::ready).buffer_completed(1);
    window.push_at(2, start + ms(100));
    Task::new().idle(&mut window);
    window.push_at(1, start + ms(10));
    assert_eq!((window.next().await, start.elapsed()), (Some(1), ms(10)));
}

#[tokio::test(start_paused = true)]
async fn an_item_that_came_due_unseen_goes_before_a_later_push_or_pull() {
    let start = Instant::now();
    let mut window = stream::iter([5]).schedule(future::ready).buffer_ordered(9);
    window.push_at(1, start + ms(10));
    window.push_at(4, start + ms(25));
    sleep(ms(20)).await;
    window.push_at(2, start + ms(20));
    window.push_at(3, start);
    sleep(ms(20)).await;
    assert_eq!(window.collect::<Vec<_>>().await, [1, 2, 3, 4, 5]);
}

#[tokio::test(start_paused = true)]
async fn a_deadline_ends_a_batch_that_only_waits_and_the_items_come_back_by_due_time() {
    let start = Instant::now();
    let schedule = stream::empty().schedule(future::ok::<u8, Interrupted>);
    let mut window = schedule.buffer_completed(1).deadline(start + ms(5));
    window.push_at(3, start + ms(90));
    window.push_at(2, start + ms(60));
    assert_eq!(window.by_ref().collect::<Vec<_>>().await, [Err(Interrupted::Deadline)]);
    window.push(1);
    assert_eq!((start.elapsed(), window.into_waiting()), (ms(5), vec![1, 2, 3]));
}

#[tokio::test(start_paused = true)]
async fn the_timer_lets_go_of_the_task_when_the_batch_ends() {
    let (rig, task) = (Rig::default(), Task::new());
    let mut window = listed([0]).schedule(rig.maker()).buffer_completed(2).fail_fast();
    window.push_at(1, Instant::now() + ms(10));
    task.idle(&mut window);
    rig.fail(0);
    task.rest(&mut window);
    sleep(ms(20)).await;
    assert_eq!(task.wakes(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_push_is_not_lost_when_a_closure_panics_on_an_item_that_has_come_due() {
    let clock = Timeline::new(10);
    let schedule = clock.schedule([]).priority(|&item| i64::from(u8::try_from(item).unwrap()));
    let mut window = schedule.buffer_completed(1);
    window.push_at(256, clock.at(5));
    clock.until(5).await;
    assert_panics(&["TryFromIntError"], || window.push(1));
    assert_eq!(window.into_waiting(), [1]);
}
