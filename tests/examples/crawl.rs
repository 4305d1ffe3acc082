mod banned;
mod mock;
mod polite;
mod record;

use std::{fs, future::pending};

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Redirect};
use tempfile::{TempDir, tempdir};
use tokio::process::Command;

use crate::process::{self, Exit, example, run};
use mock::{Host, links, refusal};

const FRONTIER: &str = "crawl.frontier";

fn crawl(url: &str, folder: &TempDir) -> Command {
    let mut command = example("crawl");
    command.arg(url).current_dir(folder).env("NO_PROXY", "127.0.0.1").env("CRAWL_GAP_MS", "0");
    command
}

async fn crawled(host: &Host) -> String {
    run(&mut crawl(&host.url, &tempdir().unwrap())).await.success()
}

#[track_caller]
fn assert_error(exit: &Exit, reason: &str) {
    assert_eq!((exit.code, exit.stderr.lines().count()), (Some(1), 1), "{exit:?}");
    assert!(exit.stderr.contains(reason), "{exit:?}");
}

#[tokio::test]
async fn demo_ends_with_verified_and_leaves_no_file() {
    let folder = tempdir().unwrap();
    let mut demo = example("crawl");
    let stdout = run(demo.current_dir(&folder).env("CRAWL_DEMO_DELAY_MS", "1")).await.success();
    assert!(stdout.contains("\nfinished: 172 fetched, 8 failed\n"), "{stdout}");
    assert!(stdout.lines().last().unwrap().starts_with("verified"), "{stdout}");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[tokio::test]
async fn links_are_read_as_a_browser_would() {
    let host = Host::serve(async |path: String| match &*path {
        "/" => links("a/b a/b#one #two mailto:me@localhost http://[bad based text"),
        "/a/b" => links("c ../d?x=1&amp;y=2 /"),
        "/based" => {
            Html("<A HREF=e></A><base href=/f/><!-- <a href=no> --><script>'<a href=no>'</script>")
                .into_response()
        }
        "/text" => "<a href=no>".into_response(),
        _ => links(""),
    })
    .await;
    crawled(&host).await;
    assert_eq!(host.paths(), "/ /a/b /a/c /based /d?x=1&y=2 /f/e /text");
}

#[tokio::test]
async fn redirects_repeat_no_page_and_nothing_leads_to_another_host() {
    let other = Host::serve(async |_| links("")).await;
    let elsewhere = other.url.clone();
    let host = Host::serve(move |path| {
        std::future::ready(match &*path {
            "/" => links(&format!("old known also loop away {elsewhere}")),
            "/old" => Redirect::permanent("new").into_response(),
            "/also" => Redirect::permanent("/known#part").into_response(),
            "/loop" => Redirect::temporary("/loop").into_response(),
            "/away" => Redirect::temporary(&elsewhere).into_response(),
            _ => links(""),
        })
    })
    .await;
    crawled(&host).await;
    assert_eq!(host.paths(), "/ /also /away /known /loop /new /old");
    assert_eq!(other.paths(), "");
}

#[tokio::test]
async fn dead_and_oversized_pages_are_named_and_the_rest_go_on() {
    let host = Host::serve(async |path: String| match &*path {
        "/" => links("dead huge fine"),
        "/dead" => (StatusCode::NOT_FOUND, links("no")).into_response(),
        "/huge" => Html(vec![b' '; 5 << 20]).into_response(),
        _ => links(""),
    })
    .await;
    let stdout = crawled(&host).await.replace(&host.url, "");
    for part in ["404 /dead\n", "failed /huge longer than", "finished: 2 fetched, 2 failed\n"] {
        assert!(stdout.contains(part), "{stdout}");
    }
    assert_eq!(host.paths(), "/ /dead /fine /huge");
}

#[tokio::test]
async fn first_page_that_is_unreachable_or_silent_is_an_error() {
    let silent = Host::serve(|_| pending()).await;
    for (url, reason) in [(process::unreachable_url(), "refused"), (silent.url, "timed out")] {
        let exit = run(crawl(&url, &tempdir().unwrap()).env("CRAWL_TIMEOUT_MS", "100")).await;
        assert_error(&exit, "the first page");
        assert!(exit.stdout.contains(reason), "{exit:?}");
    }
}

#[tokio::test]
async fn page_that_is_always_refused_gets_four_tries() {
    let host = Host::serve(async |path: String| match &*path {
        "/busy" => refusal("0"),
        "/down" => (StatusCode::SERVICE_UNAVAILABLE, refusal("0")).into_response(),
        _ => links("busy down"),
    })
    .await;
    assert!(crawled(&host).await.ends_with("finished: 1 fetched, 2 failed\n"));
    assert_eq!(host.paths(), "/ /busy /busy /busy /busy /down /down /down /down");
}

#[tokio::test]
async fn endless_site_is_crawled_up_to_the_page_limit() {
    let (host, folder) = (Host::endless().await, tempdir().unwrap());
    let stdout = run(crawl(&host.url, &folder).env("CRAWL_MAX_PAGES", "5")).await.success();
    assert!(stdout.ends_with("reached the page limit: 5 fetched, 0 failed\n"), "{stdout}");
    assert_eq!(host.paths(), "/ /1 /2 /3 /4");
}

#[cfg(unix)]
#[tokio::test]
async fn run_after_ctrl_c_loses_and_repeats_nothing() {
    use std::time::Duration;
    use tokio::sync::watch;

    let open = watch::Sender::new(false);
    let gate = open.clone();
    let host = Host::serve(move |path| {
        let mut gate = gate.subscribe();
        async move {
            if path == "/" {
                return links("busy a b c");
            }
            let was_open = *gate.borrow();
            gate.wait_for(|open| *open).await.unwrap();
            match &*path {
                "/busy" => refusal(if was_open { "0" } else { "1" }),
                "/a" => links("/ b late"),
                _ => links("/ a"),
            }
        }
    })
    .await;

    let folder = tempdir().unwrap();
    let mut child = crawl(&host.url, &folder).spawn().unwrap();
    host.wait_for(3).await;
    process::ctrl_c(&child).await;
    assert!(process::read_line(&mut child.stderr).await.starts_with("draining"));
    open.send_replace(true);
    let exit = process::finish(child).await;
    assert_eq!((exit.code, &*host.paths()), (Some(130), "/ /a /busy"), "{exit:?}");
    assert!(exit.stderr.contains("4 of 6 pages wait"), "{exit:?}");

    run(&mut crawl(&host.url, &folder)).await.success();
    assert_eq!(host.paths(), "/ /a /b /busy /busy /busy /busy /c /late");
    let tries = host.times("/busy");
    assert!(tries[1] - tries[0] >= Duration::from_secs(1), "Retry-After was forgotten");
    assert!(host.times("/b")[0] - tries[0] >= Duration::from_secs(1), "only the page waited");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[cfg(unix)]
#[tokio::test]
async fn closed_stdout_saves_the_frontier() {
    let (host, folder) = (Host::endless().await, tempdir().unwrap());
    let (closed, _) = std::os::unix::net::UnixStream::pair().unwrap();
    closed.shutdown(std::net::Shutdown::Write).unwrap();
    let exit = run(crawl(&host.url, &folder).stdout(std::os::fd::OwnedFd::from(closed))).await;
    assert_eq!(exit.code, Some(1), "{exit:?}");
    assert!(exit.stderr.contains("cannot write to stdout"), "{exit:?}");

    run(crawl(&host.url, &folder).env("CRAWL_MAX_PAGES", "9")).await.success();
    assert_eq!(host.paths(), "/ /1 /2 /3 /4 /5 /6 /7 /8");
}

#[tokio::test]
async fn damaged_frontier_is_an_error_and_stays_as_it_is() {
    let (host, folder) = (Host::endless().await, tempdir().unwrap());
    let path = folder.path().join(FRONTIER);
    for (text, reason) in [
        ("", "not a frontier"),
        ("crawl URL/other\nend 0\n", "belongs to the crawl of"),
        ("crawl URL/\ndone URL/\nwait URL/1 4", "cut short"),
        ("crawl URL/\ndone URL/\nend 2\n", "1 of 2 URLs"),
        ("crawl URL/\ndone URL/\nwait URL/1 many 0\nend 2\n", "line 3"),
        ("crawl URL/\ndone URL/\nwait URL/1 4 0 deep\nend 2\n", "line 3"),
        ("crawl URL/\ndone URL/\nwait URL/ 4 0\nend 1\n", "listed twice"),
        ("crawl URL/\nwait OTHER/ 4 0\nend 1\n", "another host"),
    ] {
        let text = text.replace("URL", &host.url).replace("OTHER", &process::unreachable_url());
        fs::write(&path, &text).unwrap();
        assert_error(&run(&mut crawl(&host.url, &folder)).await, reason);
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
    assert_eq!(host.paths(), "");
}

#[tokio::test]
async fn bad_arguments_are_errors_before_any_request() {
    let (host, folder) = (Host::endless().await, tempdir().unwrap());
    assert_error(&run(crawl(&host.url, &folder).arg("extra")).await, "usage");
    assert_error(&run(&mut crawl("localhost:80", &folder)).await, "not an http or https URL");
    for (name, value, reason) in [
        ("CRAWL_MAX_PAGES", "0", "at least 1"),
        ("CRAWL_PER_HOST", "0", "at least 1"),
        ("CRAWL_OTHER_HOSTS", "localhost/path", "not a host's name"),
        ("CRAWL_FRONTIER", "missing/frontier", "cannot write beside"),
    ] {
        assert_error(&run(crawl(&host.url, &folder).env(name, value)).await, reason);
    }
    assert_eq!(host.paths(), "");
}
