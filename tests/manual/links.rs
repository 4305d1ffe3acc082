//! Rustdoc checks the paths of its own links, but no anchor, and no link to a file.

use std::fs;
use std::path::Path;

const PAGES: [&str; 6] = ["overview", "guide", "recipes", "migrating", "troubleshooting", "rules"];

/// A Markdown file without its code blocks.
fn prose(file: impl AsRef<Path>) -> String {
    fs::read_to_string(file).unwrap().split("```").step_by(2).collect()
}

/// The `[label]: target` lines.
fn definitions(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter_map(|line| line.strip_prefix('[')?.split_once("]: "))
}

/// What stands between each `open` and the next `close`.
fn between<'a>(text: &'a str, open: &'a str, close: char) -> impl Iterator<Item = &'a str> {
    text.split(open).skip(1).filter_map(move |rest| Some(rest.split_once(close)?.0))
}

fn has_anchor(file: &Path, anchor: &str) -> bool {
    prose(file).lines().filter(|line| line.starts_with('#')).any(|heading| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "") == anchor
    })
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let pages = PAGES.map(|page| format!("docs/{page}.md"));
    for page in pages.iter().map(Path::new).chain(["README.md", "CONTRIBUTING.md"].map(Path::new)) {
        let text = prose(page);
        for link in between(&text, "](", ')').chain(definitions(&text).map(|(_, target)| target)) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
            let is_there = file.exists() && (anchor.is_empty() || has_anchor(&file, anchor));
            assert!(is_there, "{page:?} links to {link}, which is not there");
        }
    }
}

#[test]
fn every_link_out_of_a_page_is_defined_for_the_repository_and_for_rustdoc() {
    let for_rustdoc = prose("docs/rustdoc/links.md");
    for page in PAGES {
        let text = prose(format!("docs/{page}.md"));
        for link in between(&text, "](", ')') {
            assert!(link.starts_with('#'), "{page}: rustdoc cannot follow {link}: use a reference");
        }
        let names = text.split('[').filter_map(|rest| rest.split_once(']'));
        // A name that another bracket or a parenthesis follows is only a link's text.
        let names = names.filter(|(_, rest)| !rest.is_empty() && !rest.starts_with('('));
        let names = names.map(|(name, _)| name).filter(|name| name.starts_with('`'));
        for label in between(&text, "][", ']').chain(names) {
            for place in [&text, &for_rustdoc] {
                let is_defined = definitions(place).any(|(defined, _)| defined == label);
                assert!(is_defined, "{page}: [{label}] needs a definition in both places");
            }
        }
    }
}
