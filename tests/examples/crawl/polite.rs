//! Gaps, limits, pauses and the order of pages, within a run and from one to the next.

use std::time::{Duration, Instant};
use std::{fs, future::ready};

use axum::http::{StatusCode, header::DATE};
use axum::response::IntoResponse;
use tempfile::tempdir;

use super::mock::{Host, links, refusal, unix_ms};
use super::{FRONTIER, crawl};
use crate::process::run;

#[tokio::test]
async fn gap_holds_also_when_each_page_is_found_on_the_one_before() {
    let host = Host::serve(async |path: String| links(&format!("{path}x"))).await;
    let (folder, settings) =
        (tempdir().unwrap(), [("CRAWL_GAP_MS", "30"), ("CRAWL_MAX_PAGES", "6")]);
    let stdout = run(crawl(&host.url, &folder).envs(settings)).await.success();
    // The second page started after the first arrived, and the sixth four gaps after that.
    assert!(host.times("/xxxxx")[0] - host.times("/")[0] >= Duration::from_millis(4 * 30));
    assert!(stdout.contains("where the time went:\n"), "{stdout}");
    assert!(stdout.contains("waiting for a host's gap, limit or Retry-After\n"), "{stdout}");
}

#[cfg(unix)]
#[tokio::test]
async fn shallow_page_that_is_found_late_passes_the_deep_ones() {
    let is_known = tokio::sync::watch::Sender::new(false);
    let gate = is_known.subscribe();
    let host = Host::serve(move |path| {
        let mut gate = gate.clone();
        async move {
            gate.wait_for(|&is_known| is_known || path == "/near").await.unwrap();
            links(if path == "/near" { "found" } else { "" })
        }
    })
    .await;
    let folder = tempdir().unwrap();
    let text = "crawl URL/\ndone URL/\nwait URL/far 4 0 5\nwait URL/farthest 4 0 7\n\
                wait URL/farther 4 0 6\nwait URL/near 4 0 1\nend 5\n";
    fs::write(folder.path().join(FRONTIER), text.replace("URL", &host.url)).unwrap();
    let mut child = crawl(&host.url, &folder).env("CRAWL_PER_HOST", "1").spawn().unwrap();
    // `/far` starts in the turn that hands over `/near`. The link is known once that one is logged.
    crate::process::read_line(&mut child.stdout).await;
    is_known.send_replace(true);
    crate::process::finish(child).await.success();
    assert_eq!(host.in_order(), ["/near", "/far", "/found", "/farther", "/farthest"]);
}

#[tokio::test]
async fn last_429_of_a_page_pauses_its_host_too() {
    let host = Host::serve(async |path| {
        if path == "/" {
            links("no next")
        } else if path == "/no" {
            refusal("0.03")
        } else {
            links("")
        }
    })
    .await;
    run(crawl(&host.url, &tempdir().unwrap()).env("CRAWL_PER_HOST", "1")).await.success();
    assert_eq!(host.in_order(), ["/", "/no", "/no", "/no", "/no", "/next"]);
    assert!(host.times("/next")[0] - host.times("/no")[3] >= Duration::from_millis(30));
}

#[tokio::test]
async fn retry_after_of_a_503_pauses_its_host() {
    let host = Host::serve(async |path: String| match &*path {
        "/" => links("down next"),
        "/down" => (StatusCode::SERVICE_UNAVAILABLE, refusal("0.03")).into_response(),
        _ => links(""),
    })
    .await;
    run(crawl(&host.url, &tempdir().unwrap()).env("CRAWL_PER_HOST", "1")).await.success();
    assert!(host.times("/next")[0] - host.times("/down")[0] >= Duration::from_millis(4 * 30));
}

#[tokio::test]
async fn date_in_retry_after_is_read_by_the_clock_of_the_server() {
    let host = Host::serve(async |_| {
        let long_ago = [(DATE, "Mon, 01 Jan 2001 00:00:00 GMT")];
        (long_ago, refusal("Mon, 01 Jan 2001 00:00:01 GMT")).into_response()
    })
    .await;
    let folder = tempdir().unwrap();
    let _child = crawl(&host.url, &folder).spawn().unwrap();
    host.wait_for(2).await;
    assert!(host.times("/")[1] - host.times("/")[0] >= Duration::from_secs(1));
}

#[cfg(unix)]
#[tokio::test]
async fn retry_after_pauses_one_host_and_no_other() {
    use crate::process::{ctrl_c, finish};

    let busy = Host::serve(async |_| refusal("600")).await;
    let (elsewhere, asked) = (busy.url.clone(), busy.requests.subscribe());
    let home = Host::serve(move |path| {
        let (elsewhere, mut asked) = (elsewhere.clone(), asked.clone());
        async move {
            if path == "/" {
                return links(&format!("{elsewhere}/a {elsewhere}/b x"));
            }
            asked.wait_for(|requests| !requests.is_empty()).await.unwrap();
            links(if path.len() < 9 { format!("{path}x") } else { String::new() }.as_str())
        }
    })
    .await;

    let folder = tempdir().unwrap();
    let mut command = crawl(&home.url, &folder);
    command.env("CRAWL_OTHER_HOSTS", busy.url.trim_start_matches("http://"));
    let child = command.env("CRAWL_PER_HOST", "1").spawn().unwrap();
    home.wait_for(9).await;
    ctrl_c(&child).await;
    assert_eq!((finish(child).await.code, &*busy.paths()), (Some(130), "/a"));

    // Both pages are saved with their depth and the end of the pause, and one has used a try.
    let saved = fs::read_to_string(folder.path().join(FRONTIER)).unwrap().replace(&busy.url, "");
    let waits = Vec::from_iter(saved.lines().filter_map(|line| line.strip_prefix("wait ")));
    let until = waits[0].split(' ').nth(2).unwrap();
    assert_eq!(waits, [format!("/a 3 {until} 1"), format!("/b 4 {until} 1")]);
    assert!(until.parse::<u128>().unwrap() > unix_ms(Duration::from_secs(500)));
}

/// A file as the crawler wrote it before it kept depths. `SOON` stands for a time just ahead.
const WITHOUT_DEPTHS: &str = "\
crawl http://HOST/
done http://HOST/
done http://HOST/a
wait http://HOST/c 4 0
wait http://HOST/late 4 0
wait http://HOST/busy 2 SOON
end 5
";

#[tokio::test]
async fn frontier_without_depths_resumes_with_its_tries_and_its_pause() {
    let host =
        Host::serve(|path| ready(if path == "/busy" { refusal("0") } else { links("/ a new") }))
            .await;
    let folder = tempdir().unwrap();
    let mut command = crawl(&host.url, &folder);
    let (start, pause) = (Instant::now(), Duration::from_millis(100));
    let text = WITHOUT_DEPTHS.replace("http://HOST", &host.url);
    let text = text.replace("SOON", &(unix_ms(pause) + 1).to_string());
    fs::write(folder.path().join(FRONTIER), text).unwrap();

    assert!(run(&mut command).await.success().ends_with("finished: 3 fetched, 1 failed\n"));
    assert_eq!(host.paths(), "/busy /busy /c /late /new");
    assert!(host.times("/c")[0] - start >= pause, "the pause did not cover the whole host");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[cfg(unix)]
#[tokio::test]
async fn unread_stdout_holds_the_crawl_back_and_loses_no_page() {
    // A pipe takes only a few lines of this length.
    let long = "x".repeat(30_000);
    let host = Host::serve(move |path: String| {
        let page: u32 = path[1..].split('?').next().unwrap().parse().unwrap_or(0);
        ready(links(&format!("{}?{long}", page + 1)))
    })
    .await;
    let folder = tempdir().unwrap();
    let child = crawl(&host.url, &folder).env("CRAWL_MAX_PAGES", "8").spawn().unwrap();
    host.wait_for(2).await;
    tokio::time::sleep(Duration::from_millis(100)).await;
    assert!(host.in_order().len() < 8);

    let stdout = crate::process::finish(child).await.success();
    assert!(stdout.ends_with("reached the page limit: 8 fetched, 0 failed\n"));
    assert_eq!(stdout.lines().filter(|line| line.starts_with('[')).count(), 8);
}

#[tokio::test]
async fn saved_page_with_no_try_left_is_reported_and_not_asked_for() {
    for depth in ["", " 1"] {
        let (host, folder) = (Host::serve(async |_| links("")).await, tempdir().unwrap());
        let text =
            format!("crawl URL/\ndone URL/\nwait URL/a 0 0{depth}\nwait URL/b 1 0{depth}\nend 3\n");
        fs::write(folder.path().join(FRONTIER), text.replace("URL", &host.url)).unwrap();
        let stdout = run(&mut crawl(&host.url, &folder)).await.success().replace(&host.url, "");
        assert!(stdout.starts_with("[2/3] failed /a got a 429"), "{stdout}");
        assert!(stdout.ends_with("finished: 1 fetched, 1 failed\n"), "{stdout}");
        assert_eq!(host.paths(), "/b");
    }
}
