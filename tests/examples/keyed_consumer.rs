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
    assert!(number(&stdout, "restarting from offset") <= 100, "{stdout}");
    assert!(stdout.contains("committed=150 restarts=1 "), "{stdout}");
    assert!(stdout.contains("running=1\ncommitted=150 restarts=0 repeats=0\n"), "{stdout}");
    assert!(stdout.contains("; one at a time: "), "{stdout}");
    assert!(stdout.lines().last().unwrap().starts_with("verified"), "{stdout}");
    assert_eq!(number(&stdout, "peak running="), 64, "{stdout}");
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
        (consumer("1").arg("extra"), "usage"),
    ] {
        let exit = run(command).await;
        assert_eq!((exit.code, &*exit.stdout), (Some(1), ""));
        assert!(exit.stderr.contains(reason), "{exit:?}");
    }
}
