//! Builds an example, runs it and watches it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};
use std::{env, process::Stdio, time::Duration};

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::net::TcpSocket;
use tokio::process::{Child, Command};

/// A command for the example, with piped output. Its proxy variables lead nowhere, so a demo that
/// obeyed them would fail; a test that passes a URL sets `NO_PROXY`.
pub fn example(name: &'static str) -> Command {
    static BUILT: Mutex<BTreeMap<&str, PathBuf>> = Mutex::new(BTreeMap::new());
    let mut command =
        Command::new(BUILT.lock().unwrap().entry(name).or_insert_with(|| build(name)));
    command.env("HTTP_PROXY", unreachable_url()).env_remove("NO_PROXY").env_remove("no_proxy");
    command.env("RUST_BACKTRACE", "1");
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    command
}

/// A port that is bound but not listening, so nothing else can take it.
pub fn unreachable_url() -> String {
    static SOCKET: LazyLock<TcpSocket> = LazyLock::new(|| {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        socket
    });
    format!("http://{}", SOCKET.local_addr().unwrap())
}

/// `cargo test` has built it already, but `cargo test --test examples` has not.
fn build(name: &str) -> PathBuf {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let (profile, folder) =
        if cfg!(debug_assertions) { ("test", "debug") } else { ("release", "release") };
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo.args(["build", "--example", name, "--profile", profile, "--target-dir"]).arg(target);
    // Cargo sets these for a test. ring's build script watches them, and would run again.
    for (key, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|p| key.to_string_lossy().starts_with(p)) {
            cargo.env_remove(key);
        }
    }
    let built = cargo.output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    target.join(folder).join("examples").join(name)
}

#[derive(Debug)]
pub struct Exit {
    /// `None` if a signal killed the process.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Exit {
    /// The stdout of a run that must have gone well.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!((self.code, &*self.stderr), (Some(0), ""), "{self:?}");
        self.stdout
    }
}

pub async fn run(command: &mut Command) -> Exit {
    finish(command.spawn().unwrap()).await
}

pub async fn finish(child: Child) -> Exit {
    let output = soon(child.wait_with_output()).await.unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Exit { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

/// Turns a hang into a failure.
pub async fn soon<F: Future>(event: F) -> F::Output {
    tokio::time::timeout(Duration::from_secs(40), event).await.expect("it never happened")
}

/// Reads byte by byte, which leaves the rest for [`finish`].
#[cfg(unix)]
pub async fn read_line(pipe: &mut Option<impl AsyncRead + Unpin>) -> String {
    let mut line = Vec::new();
    while !line.ends_with(b"\n") {
        line.push(soon(pipe.as_mut().unwrap().read_u8()).await.unwrap());
    }
    String::from_utf8(line).unwrap()
}

#[cfg(unix)]
pub async fn ctrl_c(child: &Child) {
    let kill = format!("kill -INT {}", child.id().unwrap());
    assert!(Command::new("sh").args(["-c", &kill]).status().await.unwrap().success());
}
