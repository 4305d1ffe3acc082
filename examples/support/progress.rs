//! A bar for each window, drawn from its `Monitor`, and an account of where its time went.

use std::{cmp::Reverse, time::Duration};

use futures_inflight::Bottleneck::{self, *};
use futures_inflight::{Monitor, Status};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

const REDRAW: Duration = Duration::from_millis(100);
const BAR: &str = "{prefix:>12} {bar:8} {pos:>4}/{len:<4} {wide_msg}";
/// The account leaves out the causes with a smaller share.
const LEAST_PERCENT: f64 = 3.0;

/// An example's own words for what a window waits for. They must name each of its shared limits.
pub type Words = &'static [(Bottleneck, &'static str)];

/// The causes whose `Display` will do, unless an example has better words.
const PLAIN: [Bottleneck; 9] =
    [Consumer, Slots, Order, Memory, Lookahead, Keys, Time, Source, LastJobs];

/// The bars, on stderr. They show only on a terminal.
#[derive(Clone, Default)]
pub struct Progress(MultiProgress);

/// One window's line.
#[derive(Clone)]
pub struct Meter {
    /// To be given to the window.
    pub monitor: Monitor,
    bar: ProgressBar,
    words: Words,
}

impl Progress {
    /// Adds a line, which a task redraws until [`Meter::finish`]. The window needs no part in that,
    /// so the line moves on while the window is stuck. `total` gives the length of the bar.
    pub fn meter(
        &self,
        name: &'static str,
        words: Words,
        total: impl Fn(&Status) -> u64 + Send + 'static,
    ) -> Meter {
        let style = ProgressStyle::with_template(BAR).expect("the template is sound");
        let bar = self.0.add(ProgressBar::new(0).with_style(style).with_prefix(name));
        let meter = Meter { monitor: Monitor::new(), bar, words };
        let drawn = meter.clone();
        tokio::spawn(async move {
            while !drawn.bar.is_finished() {
                let status = drawn.monitor.status();
                drawn.bar.set_length(total(&status));
                drawn.bar.set_position(status.report.finished);
                drawn.bar.set_message(drawn.describe(&status));
                tokio::time::sleep(REDRAW).await;
            }
        });
        meter
    }

    /// Takes the bars off the terminal while `print` writes to it.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        self.0.suspend(print)
    }
}

impl Meter {
    /// What the window does, and why it does no more.
    pub fn describe(&self, status: &Status) -> String {
        let Some(cause) = status.bottleneck else { return String::new() };
        format!("{} running, waits for {}", status.report.running, self.words_for(cause))
    }

    /// Takes the line off the screen.
    pub fn finish(&self) {
        self.bar.finish_and_clear();
    }

    /// A row for each cause, longest first. The top one names the limit that is worth raising.
    fn rows(&self) -> Vec<String> {
        let status = self.monitor.status();
        let shared = self.words.iter().map(|&(cause, _)| cause).filter(|c| !PLAIN.contains(c));
        let mut times = Vec::from_iter(shared.chain(PLAIN).map(|c| (status.time_at(c), c)));
        times.retain(|(time, _)| !time.is_zero());
        times.sort_by_key(|&(time, _)| Reverse(time));
        let total: Duration = times.iter().map(|(time, _)| time).sum();
        let mut name = self.bar.prefix();
        let row = |(time, cause): (Duration, _)| {
            let words = self.words_for(cause);
            let percent = 100.0 * time.div_duration_f64(total);
            let (name, seconds) = (std::mem::take(&mut name), time.as_secs_f64());
            (percent >= LEAST_PERCENT)
                .then(|| format!("{name:>12} {percent:3.0}% {seconds:6.2}s waiting for {words}"))
        };
        times.into_iter().map_while(row).collect()
    }

    fn words_for(&self, cause: Bottleneck) -> String {
        let own = self.words.iter().find(|&&(named, _)| named == cause);
        own.map_or_else(|| cause.to_string(), |&(_, words)| words.to_owned())
    }
}

/// Where the time of each window went, as lines of text.
pub fn account<'a>(meters: impl IntoIterator<Item = &'a Meter>) -> String {
    let rows = meters.into_iter().flat_map(Meter::rows);
    rows.fold("where the time went:".to_owned(), |text, row| text + "\n" + &row)
}
