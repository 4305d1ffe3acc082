//! What became of the inputs of each corpus, and the demo's check of it.

use std::{collections::HashSet, time::Duration};

use anyhow::{Context, Error, Result, ensure};
use futures_inflight::End;

use crate::{server, tenants};

/// Each input is in exactly one of the first four counts.
#[derive(Default)]
pub struct Summary {
    pub succeeded: u64,
    pub failed: u64,
    pub cancelled: u64,
    pub never_started: u64,
    /// Calls that got a 429 or a 503, whatever became of their inputs later.
    pub refused: u64,
    pub name: &'static str,
    pub peak_running: usize,
    pub took: Duration,
    pub last_failure: Option<Error>,
    pub cut_short: Option<End>,
}

impl Summary {
    fn inputs(&self) -> u64 {
        self.succeeded + self.failed + self.cancelled + self.never_started
    }
}

pub fn print(summaries: &[Summary]) {
    for summary @ Summary { name, succeeded, took, peak_running, .. } in summaries {
        let inputs = summary.inputs();
        println!("{name}: {succeeded} of {inputs} in {took:.2?}, peak running={peak_running}");
        if let Some(error) = &summary.last_failure {
            println!("  last failure: {error:#}");
        }
    }
    println!("refused={}", total(summaries, |summary| summary.refused));
    println!(
        "succeeded={} failed={} cancelled={} never started={}",
        total(summaries, |summary| summary.succeeded),
        total(summaries, |summary| summary.failed),
        total(summaries, |summary| summary.cancelled),
        total(summaries, |summary| summary.never_started),
    );
}

/// Checks the counts, and each line of `results` against the demo's service. Counts the lines.
pub fn check(summaries: &[Summary], inputs: u64, results: &str) -> Result<u64> {
    let counted = total(summaries, Summary::inputs);
    ensure!(counted == inputs, "{counted} of {inputs} inputs are accounted for");

    let mut ids = HashSet::new();
    for line in results.lines() {
        let (id, vector) = line.split_once(' ').context("a line has no vector")?;
        let id = id.parse()?;
        ensure!(vector == server::vector(&tenants::text(id)), "text {id} has the wrong vector");
        ensure!(ids.insert(id), "text {id} was saved twice");
    }
    let (saved, succeeded) = (ids.len() as u64, total(summaries, |summary| summary.succeeded));
    ensure!(saved == succeeded, "{saved} of {succeeded} vectors were saved");
    Ok(saved)
}

fn total(summaries: &[Summary], count: fn(&Summary) -> u64) -> u64 {
    summaries.iter().map(count).sum()
}
