//! A host that asks for a longer pause than a run waits out.

use std::{fs, future::ready, time::Duration};

use axum::{http::StatusCode, response::IntoResponse};
use tempfile::{TempDir, tempdir};
use tokio::process::Command;

use super::mock::{Host, links, refusal, unix_ms};
use super::{FRONTIER, crawl};
use crate::process::run;

const TRY_LATER: Option<i32> = Some(75);
const AN_HOUR: Duration = Duration::from_secs(3_600);

/// The path of each saved page of `host`, sorted, and the time at which all of them are due.
fn saved(folder: &TempDir, host: &Host) -> (String, u128) {
    let text = fs::read_to_string(folder.path().join(FRONTIER)).unwrap();
    let waits = text.lines().filter_map(|line| line.strip_prefix(&format!("wait {}", host.url)));
    let mut waits = Vec::from_iter(waits.map(|line| Vec::from_iter(line.split(' '))));
    waits.sort();
    let due = waits.iter().map(|fields| fields[2].parse().unwrap()).min().unwrap();
    (Vec::from_iter(waits.iter().map(|fields| fields[0])).join(" "), due)
}

#[tokio::test]
async fn long_retry_after_leaves_the_host_alone_and_keeps_its_pages() {
    for (status, retry_after, least) in [
        (StatusCode::TOO_MANY_REQUESTS, "601", Duration::from_secs(601)),
        (StatusCode::SERVICE_UNAVAILABLE, "3600", AN_HOUR),
        (StatusCode::TOO_MANY_REQUESTS, "99999999999999999999999", 1_000 * AN_HOUR),
        (StatusCode::TOO_MANY_REQUESTS, "Fri, 01 Jan 9999 00:00:00 GMT", 1_000 * AN_HOUR),
    ] {
        let host = Host::serve(move |path: String| {
            let ban = (status, refusal(retry_after)).into_response();
            ready(if path == "/" { links("a b c") } else { ban })
        })
        .await;
        let (folder, earliest) = (tempdir().unwrap(), unix_ms(least));
        let exit = run(crawl(&host.url, &folder).env("CRAWL_PER_HOST", "1")).await;
        assert_eq!((exit.code, &*host.paths()), (TRY_LATER, "/ /a"), "{exit:?}");
        assert!(exit.stderr.contains("asks to be left alone"), "{exit:?}");
        assert!(exit.stdout.ends_with("unfinished: 1 fetched, 0 failed\n"), "{exit:?}");
        let (paths, due) = saved(&folder, &host);
        assert_eq!((&*paths, due >= earliest), ("/a /b /c", true));
    }
}

#[tokio::test]
async fn other_hosts_are_finished_and_their_links_to_a_banned_one_are_kept() {
    let banned = Host::serve(async |_| refusal("3600")).await;
    let (elsewhere, asked) = (banned.url.clone(), banned.requests.subscribe());
    let home = Host::serve(move |path| {
        let (elsewhere, mut asked) = (elsewhere.clone(), asked.clone());
        async move {
            asked.wait_for(|requests| path == "/" || !requests.is_empty()).await.unwrap();
            let next = if path.len() < 4 { format!("{path}x") } else { String::new() };
            links(&format!("{elsewhere}{path} {next}"))
        }
    })
    .await;

    let folder = tempdir().unwrap();
    let mut command = crawl(&home.url, &folder);
    command.env("CRAWL_OTHER_HOSTS", banned.url.trim_start_matches("http://"));
    assert_eq!(run(command.env("CRAWL_PER_HOST", "1")).await.code, TRY_LATER);
    assert_eq!((&*home.paths(), &*banned.paths()), ("/ /x /xx /xxx", "/"));
    assert_eq!(saved(&folder, &banned).0, "/ /x /xx /xxx");
}

#[tokio::test]
async fn frontier_of_either_format_keeps_a_ban_until_it_is_over() {
    for depth in ["", " 1"] {
        let (host, folder) = (Host::serve(async |_| links("")).await, tempdir().unwrap());
        let (url, path, due) = (&host.url, folder.path().join(FRONTIER), unix_ms(AN_HOUR));
        let waits = format!("wait {url}/a 3 {due}{depth}\nwait {url}/b 4 0{depth}");
        fs::write(&path, format!("crawl {url}/\ndone {url}/\n{waits}\nend 3\n")).unwrap();

        // Pages that are only set aside do not wait out the gap.
        let exit = run(crawl(url, &folder).env("CRAWL_GAP_MS", "600000")).await;
        assert_eq!((exit.code, &*host.paths()), (TRY_LATER, ""), "{exit:?}");
        assert_eq!(saved(&folder, &host), ("/a /b".to_owned(), due));

        let over = fs::read_to_string(&path).unwrap().replace(&due.to_string(), "1");
        fs::write(&path, over).unwrap();
        run(&mut crawl(url, &folder)).await.success();
        assert_eq!((&*host.paths(), path.exists()), ("/a /b", false));
    }
}

/// A crawl of `home` and `other`, one request at a time for each, that resumes with `waits`.
fn resumed(home: &Host, other: &Host, folder: &TempDir, waits: &[String]) -> Command {
    let (url, lines, count) = (&home.url, waits.join("\n"), waits.len() + 1);
    let text = format!("crawl {url}/\ndone {url}/\n{lines}\nend {count}\n");
    fs::write(folder.path().join(FRONTIER), text).unwrap();
    let mut command = crawl(url, folder);
    command.env("CRAWL_OTHER_HOSTS", other.url.trim_start_matches("http://"));
    command.env("CRAWL_PER_HOST", "1");
    command
}

#[tokio::test]
async fn ban_on_the_last_try_of_a_page_holds_in_this_run_and_the_next() {
    let (home, folder) = (Host::serve(async |_| refusal("3600")).await, tempdir().unwrap());
    let waits = ["last 1 0 1", "next 4 0 1"].map(|rest| format!("wait {}/{rest}", home.url));
    let mut command = resumed(&home, &home, &folder, &waits);
    for _ in 0..2 {
        assert_eq!((run(&mut command).await.code, &*home.paths()), (TRY_LATER, "/last"));
        assert_eq!(saved(&folder, &home).0, "/last /next");
    }
}

#[tokio::test]
async fn pause_is_saved_although_its_host_has_no_page_left_to_try() {
    let (home, folder) = (Host::serve(async |_| refusal("3600")).await, tempdir().unwrap());
    let other = Host::serve(async |_| refusal("500")).await;
    let waits = [&home, &other].map(|host| format!("wait {}/last 1 0 1", host.url));
    let (mut command, earliest) =
        (resumed(&home, &other, &folder, &waits), unix_ms(Duration::from_secs(500)));
    for _ in 0..2 {
        assert_eq!((run(&mut command).await.code, &*other.paths()), (TRY_LATER, "/last"));
        assert!(saved(&folder, &other).1 >= earliest);
    }
}

#[tokio::test]
async fn banned_host_with_thousands_of_pages_holds_up_no_other() {
    // The ban is in the file, or comes with the first answer.
    for (due, requests) in [(unix_ms(AN_HOUR), 0), (0, 1)] {
        let (home, folder) = (Host::serve(async |_| links("")).await, tempdir().unwrap());
        let banned = Host::serve(async |_| refusal("3600")).await;
        let mut waits =
            Vec::from_iter((0..2_500).map(|n| format!("wait {}/{n} 4 {due} 1", banned.url)));
        waits.push(format!("wait {}/deep 4 0 9", home.url));
        let exit = run(&mut resumed(&home, &banned, &folder, &waits)).await;
        assert_eq!((exit.code, &*home.paths()), (TRY_LATER, "/deep"), "{exit:?}");
        assert_eq!(banned.in_order().len(), requests);
        assert_eq!(saved(&folder, &banned).0.split(' ').count(), 2_500);
    }
}
