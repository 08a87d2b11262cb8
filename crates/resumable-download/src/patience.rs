//! When to try again, and when to give up.

use std::time::{Duration, SystemTime};

use crate::Error;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
/// Tries in a row that bring nothing new: with no answer, and with a server that says it is busy.
const UNANSWERED_TRIES: u32 = 3;
const BUSY_TRIES: u32 = 6;

/// The pause after this many fruitless tries in a row, the last of which gave `error`.
pub(crate) fn pause(error: &Error, fruitless: u32) -> Option<Duration> {
    let backoff = FIRST_PAUSE * (1 << fruitless.min(BUSY_TRIES) >> 1);
    match error {
        Error::Unreachable(_) if fruitless < UNANSWERED_TRIES => Some(backoff),
        Error::Busy(_, asked) if fruitless < BUSY_TRIES => {
            Some(asked.unwrap_or(backoff)).filter(|pause| *pause <= LONGEST_PAUSE)
        }
        _ => None,
    }
}

/// `RateLimit` gives the seconds until the quota returns, as in `"api";r=0;t=55`.
pub(crate) fn until_reset(header: &str) -> Option<Duration> {
    let seconds =
        header.split([';', ',']).filter_map(|part| part.trim().strip_prefix("t=")?.parse().ok());
    seconds.max().map(Duration::from_secs)
}

/// `Retry-After` gives seconds or a date.
pub(crate) fn asked_pause(header: &str) -> Option<Duration> {
    header.parse().map(Duration::from_secs).ok().or_else(|| {
        let date = httpdate::parse_http_date(header).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_or_follow_the_server_and_then_end() {
        let millis = |error, tries| pause(&error, tries).map(|pause| pause.as_millis());
        let pauses = (1..=6).map(|tries| millis(Error::Busy(503, None), tries));
        assert!(pauses.eq([Some(500), Some(1000), Some(2000), Some(4000), Some(8000), None]));
        assert_eq!(millis(Error::Busy(429, asked_pause("7")), 1), Some(7000));
        assert_eq!(
            millis(Error::Busy(429, asked_pause("Sun, 06 Nov 1994 08:49:37 GMT")), 1),
            Some(0)
        );
        assert_eq!(millis(Error::Busy(429, asked_pause("Fri, 01 Jan 2500 00:00:00 GMT")), 1), None);
        assert_eq!(millis(Error::Refused(404, None), 1), None);
    }
}
