//! Checks on the values that both a flag and a config key can carry. Each error says what is expected.

use std::time::Duration;

use lettre::message::Mailboxes;

use crate::names::Branch;

pub type Checked<T> = Result<T, String>;

pub fn duration(text: &str) -> Checked<Duration> {
    const CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
    if text.contains('M') {
        return Err("`M` could be minutes or months; write `m` or `months`".into());
    }
    let time = humantime::parse_duration(text.trim()).ok().filter(|time| *time <= CENTURY);
    time.ok_or_else(|| "expected a time with its unit, such as \"45s\", \"30m\", \"4h\" or \"90d\"".into())
}

pub fn dollars(text: &str) -> Checked<f64> {
    let amount = text.trim().trim_start_matches('$').parse().ok();
    let amount = amount.filter(|amount: &f64| amount.is_finite() && *amount > 0.0);
    amount.ok_or_else(|| "expected US dollars above zero, such as 5 or 2.50".into())
}

pub fn at_least_one(text: &str) -> Checked<usize> {
    text.trim().parse().ok().filter(|n| *n > 0).ok_or_else(|| "expected a whole number of 1 or more".into())
}

/// A model's or an effort's name, which the Harness must not take for an option.
pub fn name(text: &str) -> Checked<String> {
    let text = text.trim();
    let sound = !text.is_empty() && !text.starts_with('-') && !text.contains(char::is_control);
    sound.then(|| text.into()).ok_or_else(|| "expected a name that does not start with `-`".into())
}

pub fn addresses(text: &str) -> Checked<String> {
    let text = text.trim();
    let sound = !text.contains(char::is_control)
        && text.parse::<Mailboxes>().is_ok_and(|addresses| addresses.iter().next().is_some());
    sound.then(|| text.into()).ok_or_else(|| "expected an email address, or several with commas between".into())
}

/// The rules of `git check-ref-format --branch`.
pub fn branch(text: &str) -> Checked<Branch> {
    let text = text.trim();
    let bad_part = |part: &str| part.is_empty() || part.starts_with('.') || part.ends_with(".lock");
    let bad = text.split('/').any(bad_part)
        || text.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
        || ["..", "@{"].iter().any(|pair| text.contains(pair))
        || text.starts_with('-')
        || text.ends_with('.')
        || matches!(text, "@" | "HEAD");
    if bad { Err("expected a branch's name, such as main".into()) } else { Ok(Branch(text.into())) }
}

/// The candidate that the word is most likely a slip for.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<(&'a str, f64)> {
    let word = word.to_lowercase();
    let scored = candidates.into_iter().map(|name| (name, strsim::normalized_damerau_levenshtein(&word, name)));
    scored.min_by(|a, b| b.1.total_cmp(&a.1))
}
