//! How long to wait before asking again.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use jiff::Timestamp;

use super::Response;

/// By `Retry-After`, or by the time at which a used-up rate limit starts again.
pub(super) fn wait_asked_by(response: &Response, now: Timestamp) -> Option<Duration> {
    let until_reset = || {
        response.header("x-ratelimit-remaining").filter(|left| left.trim() == "0")?;
        let reset: i64 = response.header("x-ratelimit-reset")?.trim().parse().ok()?;
        Some(Timestamp::from_second(reset).ok()?.duration_since(now).try_into().unwrap_or_default())
    };
    response.header("retry-after").and_then(|value| retry_after(value, now)).or_else(until_reset)
}

/// `Retry-After` is a number of seconds or a date.
fn retry_after(header: &str, now: Timestamp) -> Option<Duration> {
    let header = header.trim();
    if let Ok(seconds) = header.parse::<f64>() {
        return (seconds >= 0.0).then(|| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
    }
    let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok()?;
    Some(date.duration_since(now).try_into().unwrap_or_default())
}

/// Doubles with each failure, plus up to half again so that parallel requests drift apart.
pub(super) fn back_off(first: Duration, failures: u32) -> Duration {
    let jitter = (RandomState::new().hash_one(failures) % 500) as f64 / 1000.0;
    first.saturating_mul(1 << failures.min(10)).mul_f64(1.0 + jitter)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = "2015-10-21T07:28:00Z".parse().unwrap();
        let seconds = |header| retry_after(header, now).map(|wait| wait.as_secs());
        assert_eq!(seconds(" 12 "), Some(12));
        assert_eq!(seconds("Wed, 21 Oct 2015 07:28:30 GMT"), Some(30));
        assert_eq!(seconds("Wed, 21 Oct 2015 07:00:00 GMT"), Some(0));
        assert_eq!(seconds("1e99"), Some(u64::MAX));
        assert_eq!([seconds("-1"), seconds("NaN"), seconds("soon")], [None; 3]);
    }

    #[test]
    fn waits_double() {
        for (failures, least) in [(0, 2), (1, 4), (3, 16)] {
            let wait = back_off(Duration::from_secs(2), failures).as_secs();
            assert!((least..least * 3 / 2).contains(&wait), "{wait}");
        }
    }
}
