//! Decides how long to wait before a failed request is sent again, and when to give up.

use std::time::{Duration, SystemTime};

use crate::Error;

/// How persistent a client is. Only attempts in a row that bring no new bytes are counted.
pub(crate) struct RetryParams {
    /// The pause after the first failure. Each further failure doubles it.
    first_pause: Duration,
    /// If a server asks for a longer pause than this, the user is told to run again later.
    max_pause: Duration,
    /// The attempts at a server that does not answer. They are few, because the usual cause is a
    /// missing network, and the user should hear of that soon.
    max_unanswered_attempts: u32,
    /// The attempts at a server that says it is busy, which usually passes.
    max_busy_attempts: u32,
}

impl RetryParams {
    pub(crate) const DEFAULT: Self = Self {
        first_pause: Duration::from_millis(500),
        max_pause: Duration::from_secs(600),
        max_unanswered_attempts: 3,
        max_busy_attempts: 6,
    };

    /// The pause after `failures` failed attempts in a row, of which the last gave `error`.
    /// `None` means that the client should give up.
    pub(crate) fn pause(&self, error: &Error, failures: u32) -> Option<Duration> {
        match error {
            Error::Unreachable(_) if failures < self.max_unanswered_attempts => {
                Some(self.backoff(failures))
            }
            Error::Busy { retry_after, .. } if failures < self.max_busy_attempts => {
                let pause = retry_after.unwrap_or(self.backoff(failures));
                (pause <= self.max_pause).then_some(pause)
            }
            _ => None,
        }
    }

    fn backoff(&self, failures: u32) -> Duration {
        match failures {
            0 => Duration::ZERO,
            _ => self.first_pause * 2_u32.pow(failures - 1),
        }
    }
}

/// Reads a `Retry-After` header, which gives either a number of seconds or a date.
pub(crate) fn parse_retry_after(header: &str) -> Option<Duration> {
    if let Ok(seconds) = header.parse() {
        return Some(Duration::from_secs(seconds));
    }

    let date = httpdate::parse_http_date(header).ok()?;
    Some(date.duration_since(SystemTime::now()).unwrap_or_default())
}

/// Reads the time until every quota is renewed from a `RateLimit` header, such as `"api";r=0;t=55`.
pub(crate) fn parse_rate_limit(header: &str) -> Option<Duration> {
    let fields = header.split([';', ',']);
    let seconds = fields.filter_map(|field| field.trim().strip_prefix("t=")?.parse().ok());
    seconds.max().map(Duration::from_secs)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pause_in_millis(error: Error, failures: u32) -> Option<u128> {
        RetryParams::DEFAULT.pause(&error, failures).map(|pause| pause.as_millis())
    }

    fn busy(retry_after: &str) -> Error {
        Error::Busy { status: 429, retry_after: parse_retry_after(retry_after) }
    }

    #[test]
    fn pauses_double_and_then_end() {
        let pauses: Vec<_> = (1..=6).map(|failures| pause_in_millis(busy(""), failures)).collect();
        assert_eq!(pauses, [Some(500), Some(1000), Some(2000), Some(4000), Some(8000), None]);
    }

    #[test]
    fn pause_that_the_server_asks_for_is_obeyed_unless_it_is_too_long() {
        assert_eq!(pause_in_millis(busy("7"), 1), Some(7000));
        assert_eq!(pause_in_millis(busy("Sun, 06 Nov 1994 08:49:37 GMT"), 1), Some(0));
        assert_eq!(pause_in_millis(busy("Fri, 01 Jan 2500 00:00:00 GMT"), 1), None);
    }

    #[test]
    fn refused_request_is_not_sent_again() {
        assert_eq!(pause_in_millis(Error::Refused { status: 404, reason: None }, 1), None);
    }
}
