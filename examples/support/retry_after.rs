//! How a server asks for a pause.

use std::time::{Duration, SystemTime};

use httpdate::parse_http_date;
use reqwest::header::{DATE, RETRY_AFTER};
use reqwest::{Response, StatusCode};

/// The header can ask for any wait, and a long enough one would overflow a clock.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3_600);

/// Whether `status` means "not now", so that the same request may work later.
pub fn is_refusal(status: StatusCode) -> bool {
    matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE)
}

/// The wait that `response` asks for, up to a year. The header holds a date or seconds, to which
/// some services add a fraction.
pub fn of(response: &Response) -> Option<Duration> {
    let header = |name| response.headers().get(name)?.to_str().ok();
    let text = header(RETRY_AFTER)?;
    if let Ok(date) = parse_http_date(text) {
        // The date is by the server's clock, which need not agree with ours.
        let now = header(DATE).and_then(|now| parse_http_date(now).ok());
        let wait = date.duration_since(now.unwrap_or_else(SystemTime::now));
        return Some(wait.unwrap_or_default().min(LONGEST));
    }
    let seconds = text.parse().ok().filter(|&seconds: &f64| seconds >= 0.0)?;
    Some(Duration::from_secs_f64(seconds.min(LONGEST.as_secs_f64())))
}
