use tokio::process::Command;

use crate::process::{self, example, run};

fn consumer(messages: &str) -> Command {
    let mut command = example("keyed_consumer");
    command.env("CONSUMER_MESSAGES", messages);
    command
}

/// The first number after `label`.
fn number(stdout: &str, label: &str) -> usize {
    let (_, rest) = stdout.split_once(label).unwrap_or_else(|| panic!("no {label:?} in {stdout}"));
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

#[tokio::test]
async fn restart_after_a_failed_handler_skips_nothing() {
    let stdout = run(&mut consumer("150")).await.success();
    assert!(stdout.contains("message 100 failed: 503"), "{stdout}");
    assert!(stdout.contains("; restarting from offsets ["), "{stdout}");
    assert!(stdout.contains("committed=150 restarts=1 "), "{stdout}");
    assert!(stdout.contains("running=1\ncommitted=150 restarts=0 repeats=0\n"), "{stdout}");
    assert_eq!(stdout.matches("\ndead letters=2\n").count(), 2, "{stdout}");
    assert!(stdout.contains("; one at a time: "), "{stdout}");
    assert!(stdout.lines().last().unwrap().starts_with("verified"), "{stdout}");
    assert_eq!(number(&stdout, "peak running="), 64, "{stdout}");
}

#[tokio::test]
async fn store_that_is_only_busy_makes_no_dead_letter() {
    for status in ["408", "429"] {
        let stdout = run(consumer("9").env("CONSUMER_OUTAGE_STATUS", status)).await.success();
        assert!(stdout.contains(&format!("message 6 failed: {status}")), "{stdout}");
        assert_eq!(stdout.matches("\ndead letters=0\n").count(), 2, "{stdout}");
    }
}

#[tokio::test]
async fn retries_keep_the_order_of_a_lone_key_while_commits_are_slow() {
    let mut command = consumer("39");
    let stdout =
        run(command.env("CONSUMER_KEYS", "1").env("CONSUMER_COMMIT_MS", "20")).await.success();
    assert_eq!(number(&stdout, "peak running="), 1, "{stdout}");
    // Messages 1, 11, 21 and 31 fail 2, 3, 1 and 2 times. 37 is given up after its fourth try.
    let last_run = "started=50 retried=11 withdrawn=0 cancelled=0 peak running=1\n\
                    committed=39 restarts=0 repeats=0\ndead letters=1\n";
    assert!(stdout.contains(last_run), "{stdout}");
    assert!(stdout.lines().last().unwrap().starts_with("verified"), "{stdout}");
}

#[tokio::test]
async fn partition_that_is_revoked_during_a_try_starts_nothing_more_and_holds_up_no_other() {
    // The other tests revoke it in the back-off. Here the try still runs.
    let settings = [("CONSUMER_REVOKE_MS", "0"), ("CONSUMER_KEYS", "16")];
    let stdout = run(consumer("36").envs(settings)).await.success();
    assert!((1..36).contains(&number(&stdout, ", and left")), "{stdout}");
    assert!(stdout.lines().last().unwrap().starts_with("verified"), "{stdout}");
}

#[cfg(unix)]
#[tokio::test]
async fn offset_that_cannot_be_kept_is_an_error() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("here");
    std::fs::create_dir(&folder).unwrap();
    let child = consumer("50000").env("TMPDIR", &folder).spawn().unwrap();
    let has_offset = |inner: std::fs::DirEntry| inner.path().join("offsets").exists();
    process::soon(async {
        while !folder.read_dir().unwrap().flatten().any(has_offset) {
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
    })
    .await;
    std::fs::rename(&folder, parent.path().join("gone")).unwrap();

    let exit = process::finish(child).await;
    assert!(exit.code == Some(1) && exit.stderr.contains("cannot read the offset"), "{exit:?}");
    assert!(!exit.stdout.contains("verified"), "{exit:?}");
}

#[cfg(unix)]
#[tokio::test]
async fn ctrl_c_ends_it_without_a_verdict() {
    let mut child = consumer("50000").spawn().unwrap();
    process::read_line(&mut child.stdout).await;
    process::ctrl_c(&child).await;
    let exit = process::finish(child).await;
    assert_eq!((exit.code, &*exit.stderr), (Some(130), "interrupted\n"));
    assert!(!exit.stdout.contains("verified"), "{exit:?}");
}

#[tokio::test]
async fn bad_input_is_an_error() {
    for (command, reason) in [
        (&mut consumer("0"), "from 1 to"),
        (&mut consumer("many"), "whole number"),
        (consumer("1").env("CONSUMER_KEYS", "0"), "from 1 to"),
        (consumer("1").arg("extra"), "usage"),
    ] {
        let exit = run(command).await;
        assert_eq!((exit.code, &*exit.stdout), (Some(1), ""));
        assert!(exit.stderr.contains(reason), "{exit:?}");
    }
}
