//! The demo's tenants, and the texts that they send.

use std::ops::Range;

use futures_inflight::SharedLimit;

pub struct Corpus {
    pub name: &'static str,
    /// The calls in flight, for all corpora of this tenant together.
    pub tenant: SharedLimit,
    pub ids: Range<u64>,
}

/// Splits `texts` very unevenly. The smallest corpus comes last, where a queue would starve it.
pub fn corpora(texts: u64) -> [Corpus; 4] {
    let [archive, search, chat] = [8, 6, 2].map(SharedLimit::new);
    let at = |percent: u128| (u128::from(texts) * percent / 100) as u64;
    [
        Corpus { name: "archive/mail", tenant: archive.clone(), ids: 0..at(45) },
        Corpus { name: "archive/wiki", tenant: archive, ids: at(45)..at(65) },
        Corpus { name: "search", tenant: search, ids: at(65)..at(96) },
        Corpus { name: "chat", tenant: chat, ids: at(96)..texts },
    ]
}

/// Most texts are short, and every tenth is ten times as long.
pub fn text(id: u64) -> String {
    let words = if id % 10 == 0 { 200 } else { 20 };
    format!("text number {id}:{}", " word".repeat(words))
}
