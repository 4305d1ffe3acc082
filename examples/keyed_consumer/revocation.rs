//! The demo's revocation: a partition moves to another consumer while one of its messages backs off.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use anyhow::{Result, ensure};
use tokio::time::sleep;

use crate::consume::{Revoked, consume};
use crate::handler::Handler;
use crate::log::{Commits, Log};
use crate::store::{Store, Trouble};
use crate::{AT_ONCE, check};

/// Far more than any back-off takes, but for the one of an hour.
const PATIENCE: Duration = Duration::from_secs(10);

/// Revokes a partition `delay` after the store got the message that it puts off, and checks what the
/// consumer makes of that.
pub async fn run(log: &Log, commit: Duration, delay: Duration) -> Result<()> {
    let put_off = log.messages()[log.len() / 3];
    let handler = Handler::new(Store::start(Trouble::PutOff(put_off.offset)).await?)?;
    let (commits, revoked) = (Commits::create(commit).await?, Revoked::default());
    let (partition, mut started_before) = (put_off.partition(), 0);
    let started = || handler.started[partition].load(Relaxed);

    let broker = async {
        while !handler.store.table().tries.contains_key(&put_off.offset) {
            sleep(Duration::from_millis(1)).await;
        }
        sleep(delay).await;
        revoked.0.send_replace([partition].into());
        started_before = started();
        watch_commits(&commits).await
    };
    tokio::select! {
        result = consume(log, &commits, &handler, &revoked, AT_ONCE) => result?,
        result = broker => result?,
    }

    ensure!(started() == started_before, "a message started after its partition was revoked");
    let left = Vec::from_iter(log.read_from(commits.load().await?));
    ensure!(left.iter().all(|m| m.partition() == partition), "another partition is unfinished");
    ensure!(left.iter().any(|m| m.offset == put_off.offset), "a commit skipped a message");
    println!("revoked partition {partition}, and left {} messages to its next owner", left.len());

    consume(log, &commits, &handler, &Revoked::default(), AT_ONCE).await?;
    check::contents(log, &handler)
}

/// Fails when the commits stand still.
async fn watch_commits(commits: &Commits) -> Result<()> {
    loop {
        let before = commits.load().await?;
        sleep(PATIENCE + commits.delay * 2).await;
        ensure!(commits.load().await? != before, "the revoked partition holds up the others");
    }
}
