//! Paired, interleaved rounds. The machine's noise hits the contenders of one round alike, so a
//! ratio is taken within each round, and the median of those is reported.

use std::time::{Duration, Instant};

use crate::peers::Peer;

/// A comparison stops early once it has taken this long for each round that it was given, but not
/// before `FEWEST_ROUNDS`.
const PATIENCE: Duration = Duration::from_millis(40);
const FEWEST_ROUNDS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Completion,
    Source,
}

#[derive(Clone, Copy)]
pub struct Case {
    pub order: Order,
    pub n: usize,
    pub jobs: u64,
}

impl Case {
    pub fn times(self, factor: u64) -> Self {
        Self { jobs: factor * self.jobs, ..self }
    }
}

pub type Run = fn(Case) -> Sample;

/// Figures per job.
#[derive(Clone, Copy)]
pub struct Sample {
    pub nanos: f64,
    pub polls: Option<f64>,
}

pub trait Workload {
    const TITLE: &str;

    fn run<P: Peer>(case: Case) -> Sample;
}

#[derive(Clone, Copy)]
pub struct Contender {
    pub name: &'static str,
    pub run: Run,
}

impl Contender {
    pub fn of<W: Workload, P: Peer>() -> Self {
        Self { name: P::NAME, run: W::run::<P> }
    }
}

/// One contender's medians. `ratio` and `extra_nanos` compare it with the first contender.
pub struct Score {
    pub name: &'static str,
    pub nanos: f64,
    pub ratio: f64,
    pub extra_nanos: f64,
    pub polls: Option<f64>,
}

pub fn compare(contenders: &[Contender], case: Case, rounds: usize) -> Vec<Score> {
    let mut samples = vec![Vec::new(); contenders.len()];
    let mut turns: Vec<usize> = (0..contenders.len()).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let start = Instant::now();
    for done in 0..rounds {
        // An odd count has a middle.
        if done >= FEWEST_ROUNDS && done % 2 == 1 && start.elapsed() > PATIENCE * rounds as u32 {
            break;
        }
        // Each run inherits the heap and the caches of the one before, so that one must vary.
        random.shuffle(&mut turns);
        turns.iter().for_each(|&turn| samples[turn].push((contenders[turn].run)(case)));
    }
    let score = |(contender, own): (&Contender, &Vec<Sample>)| {
        let median = |figure: fn(f64, f64) -> f64| {
            let pairs = own.iter().zip(&samples[0]);
            let mut figures: Vec<_> =
                pairs.map(|(own, first)| figure(own.nanos, first.nanos)).collect();
            figures.sort_by(f64::total_cmp);
            figures[figures.len() / 2]
        };
        Score {
            name: contender.name,
            nanos: median(|own, _| own),
            ratio: median(|own, first| own / first),
            extra_nanos: median(|own, first| own - first),
            polls: own[0].polls,
        }
    };
    contenders.iter().zip(&samples).map(score).collect()
}

pub fn compare_runs(runs: &[Run], case: Case, rounds: usize) -> Vec<Score> {
    compare(&Vec::from_iter(runs.iter().map(|&run| Contender { name: "", run })), case, rounds)
}

/// A table's row: the labels, and then the `cells` of the runs.
pub fn versus<const LABELS: usize>(
    labels: [&str; LABELS],
    runs: &[Run],
    case: Case,
    rounds: usize,
) -> Vec<String> {
    labels.map(String::from).into_iter().chain(cells(&compare_runs(runs, case, rounds))).collect()
}

/// The time of the first contender, and the ratio of each other one.
pub fn cells(scores: &[Score]) -> impl Iterator<Item = String> {
    scores.iter().enumerate().map(|(at, score)| {
        let figure = if at == 0 { nanos(score.nanos) } else { ratio(score.ratio) };
        figure + &score.polls.map(|polls| format!(" ({polls:.2})")).unwrap_or_default()
    })
}

pub fn nanos(nanos: f64) -> String {
    format!("{nanos:.*} ns", usize::from(nanos < 100.0))
}

/// With no more digits than the noise leaves meaning to.
pub fn ratio(ratio: f64) -> String {
    let decimals = usize::from(ratio < 10.0) + usize::from(ratio < 2.0);
    format!("{ratio:.decimals$}x")
}
