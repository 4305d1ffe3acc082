//! The header by which a server asks for a pause.

use std::time::{Duration, SystemTime};

use reqwest::{Response, header::RETRY_AFTER};

/// The wait that `response` asks for. The header holds a date or seconds, to which some services
/// add a fraction. It can be of any length, so bound it before you add it to an `Instant`.
pub fn of(response: &Response) -> Option<Duration> {
    let text = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    if let Ok(date) = httpdate::parse_http_date(text) {
        return Some(date.duration_since(SystemTime::now()).unwrap_or_default());
    }
    let seconds = text.parse().ok().filter(|&seconds: &f64| seconds >= 0.0)?;
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}
