//! Causes that a Harness gives only in words. Only its own errors come here, never the agent's text.

use chrono::{DateTime, Local, NaiveDate, NaiveTime, TimeDelta, TimeZone};
use regex::{Regex, regex};

use super::Trouble;
use crate::journal::Time;

const LIMIT: &[&str] = &[
    "usage.limit",
    "hit your .{0,20}limit",
    "(daily|weekly|monthly) limit",
    "quota ([a-z]+ ){0,2}(reached|exceeded|exhausted)",
    "(exhausted|exceeded) your .{0,20}(quota|capacity)",
];
const BILLING: &[&str] =
    &["credit balance|out of credits|payment required", "insufficient.(quota|credit|funds|balance)"];
const LOGIN: &[&str] = &[
    r"\b401\b|unauthori[sz]ed|unauthenticated",
    "not (logged in|signed in|authenticated)",
    "authentication.(failed|required|error)",
    "(log|sign) ?in (again|required)|please (log|sign) ?in",
    "(invalid|incorrect|missing) api.key",
];
const TRANSIENT: &[&str] = &[
    r"(status|http|error|code):? \(?(408|429|5[0-9]{2})\b",
    "rate.limit|too many requests|overloaded|at capacity|high demand",
    "server error|bad gateway|(service|temporarily) unavailable",
    "(request|connection|gateway) time(d )?out",
    "connection (error|reset|refused|closed|failed)|unable to connect",
    "stream disconnected|error sending request|network error|ECONNRESET",
];

pub fn trouble(error: &str) -> Option<Trouble> {
    let says = |signs: &[&str]| Regex::new(&format!("(?i){}", signs.join("|"))).is_ok_and(|it| it.is_match(error));
    // The order matters: a usage limit also comes as a 429.
    if says(LIMIT) {
        return Some(Trouble::Limit { resets: resets(error, Local::now()) });
    }
    let others = [(BILLING, Trouble::Billing), (LOGIN, Trouble::Login), (TRANSIENT, Trouble::Transient)];
    others.into_iter().find_map(|(signs, trouble)| says(signs).then_some(trouble))
}

/// When "try again in 2 hours 5 minutes" or "try again at 6:43 PM" is.
fn resets<Zone: TimeZone>(error: &str, now: DateTime<Zone>) -> Option<Time> {
    if let Some(found) = regex!(r"(?i)(?:again|resets?) (?:in|after) ((?:\d+ ?[a-z]+ ?)+)").captures(error) {
        let wait = TimeDelta::from_std(humantime::parse_duration(found[1].trim()).ok()?).ok()?;
        return now.to_utc().checked_add_signed(wait);
    }
    let found =
        regex!(r"(?i-u)(?:again|resets?) at (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d ?[AP]M)").captures(error)?;
    let time = NaiveTime::parse_from_str(&found[3], "%I:%M %p").ok()?;
    let on = |day: NaiveDate| Some(now.timezone().from_local_datetime(&day.and_time(time)).latest()?.to_utc());
    if let (Some(day), Some(year)) = (found.get(1), found.get(2)) {
        return on(NaiveDate::parse_from_str(&[day.as_str(), year.as_str()].concat(), "%b %d, %Y").ok()?);
    }
    // The seconds are cut off, so a time that has only just passed does not mean tomorrow.
    let today = on(now.date_naive()).filter(|today| now.to_utc() - today < TimeDelta::minutes(5));
    today.or_else(|| on(now.date_naive().succ_opt()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_told_apart_by_their_words() {
        let limit = Some(Trouble::Limit { resets: None });
        for (error, expected) in [
            ("You’ve hit your usage limit.", limit),
            ("status 429: You have exhausted your capacity on this model", limit),
            ("unexpected status 401 Unauthorized: bad key", Some(Trouble::Login)),
            ("Your access token could not be refreshed. Please log out and sign in again.", Some(Trouble::Login)),
            ("Your credit balance is too low", Some(Trouble::Billing)),
            ("exceeded retry limit, last status: 429 Too Many Requests", Some(Trouble::Transient)),
            ("stream disconnected before completion", Some(Trouble::Transient)),
            ("the model `gpt-503` does not exist", None),
            ("the context window of 500 tokens is full", None),
        ] {
            assert_eq!(trouble(error), expected, "{error}");
        }
    }

    #[test]
    fn a_reset_time_is_read_in_the_local_zone() {
        let now = DateTime::parse_from_rfc3339("2027-01-02T18:00:30+02:00").unwrap();
        for (error, expected) in [
            ("or try again at 6:43 PM.", Some("2027-01-02T16:43:00+00:00")),
            ("or try again at 6:00 PM.", Some("2027-01-02T16:00:00+00:00")),
            ("or try again at 12:05 AM.", Some("2027-01-02T22:05:00+00:00")),
            ("or try again at Jan 5th, 2027 9:00 AM.", Some("2027-01-05T07:00:00+00:00")),
            ("Try again in 1 day 2 hours 5 minutes.", Some("2027-01-03T18:05:30+00:00")),
            ("Your quota will reset after 1h2m3s.", Some("2027-01-02T17:02:33+00:00")),
            ("Try again later.", None),
        ] {
            assert_eq!(resets(error, now).map(|time| time.to_rfc3339()).as_deref(), expected, "{error}");
        }
    }
}
