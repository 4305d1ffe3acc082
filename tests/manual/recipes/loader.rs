use futures::{StreamExt, future::join_all, stream};
use futures_inflight::InflightExt;
use std::collections::{HashMap, HashSet};
use std::{cell::RefCell, io, sync::Arc};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Duration, sleep};

use crate::SECOND;

const BROKEN: u32 = 999;

thread_local!(static FETCHES: RefCell<Vec<usize>> = RefCell::default());

/// There is no row 0.
async fn select(ids: HashSet<u32>) -> io::Result<HashMap<u32, String>> {
    FETCHES.with_borrow_mut(|fetches| fetches.push(ids.len()));
    sleep(SECOND).await;
    if ids.contains(&BROKEN) {
        return Err(io::Error::other("broken"));
    }
    Ok(ids.into_iter().filter(|&id| id > 0).map(|id| (id, id.to_string())).collect())
}

type Load = (u32, oneshot::Sender<Result<Option<String>, Arc<io::Error>>>);

#[rustfmt::skip]
async fn load(mut queue: mpsc::Receiver<Load>) {
    let fetch = |loads: Vec<Load>| async move {
        let rows = select(loads.iter().map(|load| load.0).collect()).await.map_err(Arc::new);
        for (id, reply) in loads {
            let _ = reply.send(rows.as_ref().map(|rows| rows.get(&id).cloned()).map_err(Arc::clone));
        }
    };
    let batches = stream::poll_fn(|cx| queue.poll_recv(cx)).schedule_batches(100, fetch);
    batches.linger(Duration::from_millis(2)).buffer_completed(4).collect().await
}

/// Each id has its own caller. The loader's sender is dropped while they wait.
async fn rows(ids: Vec<u32>) -> Vec<Result<Option<String>, Arc<io::Error>>> {
    let (loader, queue) = mpsc::channel(1024);
    let answers = join_all(ids.into_iter().map(move |id| {
        let (reply, answer) = oneshot::channel();
        loader.try_send((id, reply)).unwrap();
        answer
    }));
    tokio::join!(answers, load(queue)).0.into_iter().map(Result::unwrap).collect()
}

#[tokio::test(start_paused = true)]
async fn callers_share_a_fetch_and_a_popular_row_is_asked_for_once_in_it() {
    let ids = [vec![7; 998], vec![0, 8]].concat();
    for (row, id) in rows(ids.clone()).await.into_iter().zip(ids) {
        assert_eq!(row.unwrap(), (id > 0).then(|| id.to_string()));
    }
    assert_eq!(FETCHES.take(), [1, 1, 1, 1, 1, 1, 1, 1, 1, 3]);
}

#[tokio::test(start_paused = true)]
async fn a_failed_fetch_reaches_its_own_callers_only() {
    let rows = rows((BROKEN..BROKEN + 150).collect()).await;
    assert!(rows[..100].iter().all(Result::is_err) && rows[100..].iter().all(Result::is_ok));
}

#[tokio::test(start_paused = true)]
async fn a_lone_caller_is_answered_although_another_has_left() {
    let (loader, queue) = mpsc::channel(8);
    tokio::spawn(load(queue));
    let (reply, answer) = oneshot::channel();
    loader.try_send((1, oneshot::channel().0)).unwrap();
    loader.try_send((2, reply)).unwrap();
    assert_eq!(answer.await.unwrap().unwrap().unwrap(), "2");
}
