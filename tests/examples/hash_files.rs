use std::os::unix::{fs::symlink, net::UnixStream};
use std::{fs, io::Write, os::fd::OwnedFd, path::Path};

use sha2::{Digest, Sha256};
use tempfile::{TempDir, tempdir};
use tokio::process::Command;

use crate::process::{ctrl_c, example, finish, read_line, run};

/// The SHA-256 of "abc", from the standard's own examples.
const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

/// A folder in which each of `names` holds "abc".
fn folder_with(names: &[impl AsRef<Path>]) -> TempDir {
    let folder = tempdir().unwrap();
    for name in names {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, "abc").unwrap();
    }
    folder
}

fn hash_files(current: &TempDir) -> Command {
    let mut command = example("hash_files");
    command.current_dir(current);
    command
}

fn lines(names: &[&str]) -> String {
    names.iter().map(|name| format!("{ABC}  ./{name}\n")).collect()
}

#[tokio::test]
async fn files_of_the_current_folder_are_printed_in_path_order() {
    let names = [".hidden", "B", "a.txt", "a/b/c", "a/z", "with space"];
    assert_eq!(run(&mut hash_files(&folder_with(&names))).await.success(), lines(&names));
}

#[tokio::test]
async fn large_file_has_the_right_digest_and_keeps_its_place() {
    let (folder, large) = (folder_with(&["dir/b", "outside"]), vec![7; 20_000_001]);
    fs::write(folder.path().join("dir/a"), &large).unwrap();
    let expected = format!("{:x}  dir/a\n{ABC}  dir/b\n", Sha256::digest(large));
    assert_eq!(run(hash_files(&folder).arg("dir")).await.success(), expected);
}

#[tokio::test]
async fn odd_names_are_escaped_as_sha256sum_does() {
    let stdout = run(&mut hash_files(&folder_with(&["a\\b\nc\rd"]))).await.success();
    assert_eq!(stdout, format!("\\{ABC}  {}\n", r"./a\\b\nc\rd"));
}

#[tokio::test]
async fn unreadable_file_is_named_and_the_rest_go_on() {
    // Permissions would not stop root, but nobody can read through a broken link.
    let folder = folder_with(&["a", "z"]);
    symlink("nowhere", folder.path().join("broken")).unwrap();

    let exit = run(&mut hash_files(&folder)).await;
    assert_eq!((exit.code, exit.stdout), (Some(1), lines(&["a", "z"])));
    assert!(exit.stderr.starts_with("error: ./broken: "), "{}", exit.stderr);
}

#[tokio::test]
async fn unreadable_folder_is_named_and_the_rest_go_on() {
    // Nobody can open a path that is too long. It is built from the inside out, by renaming.
    let (folder, long) = (folder_with(&["a", "deep/lost", "z"]), "x".repeat(250));
    let [deep, outer] = ["deep", "outer"].map(|name| folder.path().join(name));
    for _ in 0..20 {
        fs::create_dir(&outer).unwrap();
        fs::rename(&deep, outer.join(&long)).unwrap();
        fs::rename(&outer, &deep).unwrap();
    }

    let exit = run(&mut hash_files(&folder)).await;
    assert_eq!((exit.code, exit.stdout), (Some(1), lines(&["a", "z"])));
    assert!(exit.stderr.contains("./deep/xxx"), "{}", exit.stderr);
}

#[tokio::test]
async fn links_to_files_are_hashed_but_pipes_devices_and_loops_are_skipped() {
    let folder = folder_with(&["file"]);
    for (target, name) in [("file", "link"), ("/dev/zero", "device"), (".", "loop")] {
        symlink(target, folder.path().join(name)).unwrap();
    }
    run(Command::new("mkfifo").arg(folder.path().join("pipe"))).await.success();
    assert_eq!(run(&mut hash_files(&folder)).await.success(), lines(&["file", "link"]));
}

#[tokio::test]
async fn missing_folder_and_extra_argument_are_errors() {
    let folder = folder_with(&["a"]);
    for (args, code, reason) in
        [(&["gone"][..], 1, "gone: No such file"), (&[".", "."], 2, "usage")]
    {
        let exit = run(hash_files(&folder).args(args)).await;
        assert_eq!((exit.code, &*exit.stdout), (Some(code), ""));
        assert!(exit.stderr.contains(reason), "{exit:?}");
    }
}

#[tokio::test]
async fn closed_stdout_ends_it_quietly() {
    // More output than a pipe holds, so it cannot finish before the pipe is closed.
    let folder = folder_with(&(0..1_000).map(|i| format!("{i:0>200}")).collect::<Vec<_>>());
    let mut child = hash_files(&folder).spawn().unwrap();
    drop(child.stdout.take());

    let exit = finish(child).await;
    assert_eq!((exit.code, &*exit.stderr), (Some(1), ""));
}

#[tokio::test]
async fn ctrl_c_stops_the_work_in_the_middle_of_a_huge_file() {
    let folder = folder_with(&["a"]);
    fs::File::create(folder.path().join("huge")).unwrap().set_len(1 << 40).unwrap();
    let mut child = hash_files(&folder).spawn().unwrap();
    assert_eq!(read_line(&mut child.stdout).await, lines(&["a"]));
    ctrl_c(&child).await;

    let exit = finish(child).await;
    assert_eq!((exit.code, &*exit.stdout), (Some(130), ""));
    assert_eq!(exit.stderr, "interrupted: no work is still running\n");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn slow_walk_holds_up_neither_the_output_nor_ctrl_c() {
    // Each link leads to a folder by a very long way, so the walk takes seconds and finds no file.
    let (folder, maze) = (folder_with(&["a"]), tempdir().unwrap());
    for step in 0..30 {
        let next = if step == 29 { String::new() } else { (step + 1).to_string() };
        symlink("./".repeat(2_000) + &next, maze.path().join(step.to_string())).unwrap();
    }
    for link in 0..2_000 {
        symlink(maze.path().join("0"), folder.path().join(format!("link{link}"))).unwrap();
    }
    symlink("nowhere", folder.path().join("reported if the walk gets here")).unwrap();

    let mut child = hash_files(&folder).spawn().unwrap();
    assert_eq!(read_line(&mut child.stdout).await, lines(&["a"]));
    ctrl_c(&child).await;
    let exit = finish(child).await;
    assert_eq!((exit.code, &*exit.stderr), (Some(130), "interrupted: no work is still running\n"));
}

#[tokio::test]
async fn ctrl_c_ends_it_while_nobody_reads_its_output() {
    let (mut full, _unread) = UnixStream::pair().unwrap();
    full.set_nonblocking(true).unwrap();
    while full.write(b"filler").is_ok() {}
    full.set_nonblocking(false).unwrap();

    // The complaint about `broken` shows that the line for `a` is on its way, and stuck.
    let folder = folder_with(&["a"]);
    symlink("nowhere", folder.path().join("broken")).unwrap();
    let mut child = hash_files(&folder).stdout(OwnedFd::from(full)).spawn().unwrap();
    read_line(&mut child.stderr).await;
    ctrl_c(&child).await;
    assert_eq!(finish(child).await.code, Some(130));
}
