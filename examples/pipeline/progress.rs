//! A bar for each stage, and their last counts.

use anyhow::Result;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

pub struct Progress {
    screen: MultiProgress,
    listed: ProgressBar,
    pub downloaded: ProgressBar,
    pub compressed: ProgressBar,
    pub uploaded: ProgressBar,
}

impl Progress {
    pub fn new() -> Result<Self> {
        let screen = MultiProgress::new();
        let style = ProgressStyle::with_template("{prefix:>10} {wide_bar} {pos:>5}/{len}")?;
        let [listed, downloaded, compressed, uploaded] =
            ["listed", "downloaded", "compressed", "uploaded"].map(|stage| {
                screen.add(ProgressBar::new(0).with_style(style.clone()).with_prefix(stage))
            });
        Ok(Self { screen, listed, downloaded, compressed, uploaded })
    }

    /// The total is not known in advance, so each page makes every bar longer.
    pub fn listed(&self, objects: usize) {
        for bar in self.bars() {
            bar.inc_length(objects as u64);
        }
        self.listed.inc(objects as u64);
    }

    pub fn say(&self, message: &str) {
        self.screen.suspend(|| eprintln!("{message}"));
    }

    pub fn finish(&self) {
        let counts = self.bars().map(|bar| format!("{}={}", bar.prefix(), bar.position()));
        for bar in self.bars() {
            bar.finish_and_clear();
        }
        println!("{}", counts.join(" "));
    }

    fn bars(&self) -> [&ProgressBar; 4] {
        [&self.listed, &self.downloaded, &self.compressed, &self.uploaded]
    }
}
