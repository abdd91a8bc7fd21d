//! Every config key, once. Reading the file, the file that `setup` writes and `docs/config.md` come from here.

use std::path::{Component, PathBuf};
use std::time::Duration;

use clap::ValueEnum;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use toml_edit::Value;
use url::Url;

use crate::cli::values::{self, Checked};
use crate::settings::{HarnessName, MergeMethod, Settings};

/// In a key's path, this stands for any Harness's name.
pub const ANY_HARNESS: &str = "<name>";

pub struct Key {
    pub path: &'static str,
    pub sample: Sample,
    pub about: &'static str,
    pub set: fn(&mut Settings, &Value) -> Checked<()>,
}

/// A value in TOML.
#[derive(Clone, Copy)]
pub enum Sample {
    Default(&'static str),
    /// The key has no value unless it is given one.
    Example(&'static str),
}

macro_rules! keys {
    ($(#[doc = $about:literal] $path:literal = $sample:ident($value:literal) => $read:expr, $($field:ident).+;)*) => {
        &[$(Key {
            path: $path,
            sample: Sample::$sample($value),
            about: $about.trim_ascii(),
            set: |settings, value| $read(value).map(|value| settings.$($field).+ = value),
        }),*]
    };
}

pub const KEYS: &[Key] = keys! {
    /// The agent CLI: claude, codex, opencode, agy, grok or muse.
    "harness.default" = Default("\"claude\"") => harness, harness.name;
    /// The model, by the Harness's name for it.
    "harness.<name>.model" = Example("\"opus\"") => name, harness.model;
    /// The reasoning effort, by the Harness's name for it.
    "harness.<name>.effort" = Example("\"high\"") => name, harness.effort;
    /// More arguments for every session.
    "harness.<name>.args" = Default("[]") => texts, harness.args;
    /// The permission mode of claude's sessions.
    "harness.claude.permission_mode" = Default("\"auto\"") => name, harness.permission_mode;

    /// Every Run ends in a Self-merge, as with `merge`.
    "merge.always" = Default("false") => switch, merge.always;
    /// How a Self-merge merges: "merge" or "squash".
    "merge.method" = Default("\"merge\"") => method, merge.method;
    /// Globs such as "migrations/**". A change to a matching path holds the merge for a person.
    "merge.protect" = Default("[]") => globs, merge.protect;

    /// When the Base branch's own CI is red, fix and merge that first, as with `--base-fix`.
    "base.fix" = Default("false") => switch, base.fix;

    /// A shell command that prepares each new Worktree.
    "worktree.setup" = Example("\"npm ci\"") => optional, worktree.setup;
    /// A shell command that must pass before a head is delivered. A failure gets a Repair.
    "worktree.verify" = Example("\"npm test\"") => optional, worktree.verify;
    /// A shell command that runs before a Worktree is removed.
    "worktree.teardown" = Example("\"docker compose down\"") => optional, worktree.teardown;
    /// Ignored files, such as ".env", to copy from the Launch directory into each Worktree.
    "worktree.copy" = Default("[]") => inner_paths, worktree.copy;

    /// How many Tickets of a Spec run at once.
    "spec.parallel" = Default("3") => positive, spec.parallel;

    /// With this many open issues labelled in-progress, pickup takes no new one.
    "pickup.claim_limit" = Default("10") => count, pickup.claim_limit;
    /// With this many open issues labelled agent-failed, pickup takes no new one.
    "pickup.failure_limit" = Default("3") => count, pickup.failure_limit;
    /// How long an issue must have been labelled ready-for-agent.
    "pickup.settle" = Default("\"5m\"") => time, pickup.settle;

    /// Every Run gets a security review, as with `--security-review`.
    "security.review" = Default("false") => switch, security.review;
    /// `secure` fixes the severest flaw that it reproduced, as with `--fix`.
    "security.fix" = Default("false") => switch, security.fix;

    /// Every session is confined, as with `--sandbox`.
    "sandbox.always" = Default("false") => switch, sandbox.always;
    /// More folders that a confined session may write to, such as "~/.cargo/registry".
    "sandbox.writable" = Default("[]") => paths, sandbox.writable;
    /// More folders that the sandbox may read.
    "sandbox.readable" = Default("[]") => paths, sandbox.readable;
    /// More environment variables that a confined session gets, by name. A last * stands for any ending.
    "sandbox.env" = Default("[]") => texts, sandbox.env;
    /// How long a sealed command or a reproduction may take.
    "sandbox.timeout" = Default("\"15m\"") => some_time, sandbox.timeout;

    /// How many Repairs a Run may have.
    "limits.repairs" = Default("5") => count, limits.repairs;
    /// How many times a Run follows a moved Base branch or a Foreign commit.
    "limits.moves" = Default("5") => count, limits.moves;
    /// A session that prints nothing for this long is ended.
    "limits.stall" = Default("\"30m\"") => some_time, limits.stall;
    /// A session that runs for this long is ended.
    "limits.session" = Default("\"4h\"") => some_time, limits.session;
    /// The longest wait for CI.
    "limits.ci" = Default("\"3h\"") => some_time, limits.ci;
    /// How long to ride out an outage of GitHub or the network.
    "limits.outage" = Default("\"15m\"") => time, limits.outage;
    /// The longest wait for a usage limit to reset.
    "limits.usage_wait" = Default("\"6h\"") => time, limits.usage_wait;
    /// Passes skip once this percent of the subscription is used.
    "limits.usage" = Default("100") => percent, limits.usage;
    /// US dollars after which a command starts no session, as with `--max-cost`.
    "limits.cost" = Example("20.0") => dollars, limits.cost;

    /// Email each Run notification, as with `--email`.
    "notify.email" = Default("false") => switch, notify.email;
    /// Who gets the email: one address, or several with commas between.
    "notify.to" = Example("\"you@example.com\"") => addresses, notify.to;
    /// Who it is from. Without this, the first address of `to`.
    "notify.from" = Example("\"thirdshift@example.com\"") => addresses, notify.from;
    /// The mail server: smtps:// for TLS, smtp:// for STARTTLS. Write an @ in the user name as %40.
    "notify.smtp" = Example("\"smtps://you%40example.com@smtp.example.com\"") => smtp, notify.smtp;
    /// A shell command that prints the SMTP password. THIRDSHIFT_SMTP_PASSWORD wins over it.
    "notify.password_command" = Example("\"pass show smtp\"") => optional, notify.password_command;
    /// A shell command that gets each Run notification as JSON on stdin.
    "notify.command" = Example("\"cat >> ~/thirdshift.jsonl\"") => optional, notify.command;

    /// Where Journals and Session logs are kept.
    "logs.dir" = Default("\"~/.thirdshift/logs\"") => folder, logs.dir;
    /// How long they are kept. Rescued files stay for good.
    "logs.keep" = Default("\"90d\"") => some_time, logs.keep;
};

fn switch(value: &Value) -> Checked<bool> {
    value.as_bool().ok_or_else(|| "expected true or false, without quotes".into())
}

fn count(value: &Value) -> Checked<usize> {
    let count = value.as_integer().and_then(|n| u32::try_from(n).ok());
    count.map(|n| n as usize).ok_or_else(|| "expected a whole number of 0 or more, without quotes".into())
}

fn positive(value: &Value) -> Checked<usize> {
    count(value).ok().filter(|n| *n > 0).ok_or_else(|| "expected a whole number of 1 or more, without quotes".into())
}

fn number(value: &Value) -> Option<f64> {
    value.as_float().or(value.as_integer().map(|n| n as f64))
}

fn percent(value: &Value) -> Checked<f64> {
    let percent = number(value).filter(|n| (1.0..=100.0).contains(n));
    percent.ok_or_else(|| "expected a percentage from 1 to 100, without quotes or a % sign".into())
}

fn dollars(value: &Value) -> Checked<Option<f64>> {
    match number(value) {
        Some(amount) => values::dollars(&amount.to_string()).map(Some),
        None => checked(value, values::dollars),
    }
}

fn text(value: &Value) -> Checked<&str> {
    value.as_str().filter(|text| !text.contains('\0')).ok_or_else(|| "expected text in quotes".into())
}

/// An empty text takes a value away again, for one repository.
fn checked<T>(value: &Value, check: impl Fn(&str) -> Checked<T>) -> Checked<Option<T>> {
    Some(text(value)?).filter(|text| !text.trim().is_empty()).map(check).transpose()
}

fn optional(value: &Value) -> Checked<Option<String>> {
    checked(value, |text| Ok(text.into()))
}

fn name(value: &Value) -> Checked<Option<String>> {
    checked(value, values::name)
}

fn addresses(value: &Value) -> Checked<Option<String>> {
    checked(value, values::addresses)
}

fn time(value: &Value) -> Checked<Duration> {
    values::duration(value.as_str().unwrap_or_default())
}

fn some_time(value: &Value) -> Checked<Duration> {
    Some(time(value)?).filter(|time| !time.is_zero()).ok_or_else(|| "expected a time above zero".into())
}

fn harness(value: &Value) -> Checked<HarnessName> {
    let names = HarnessName::value_variants().iter().map(|name| name.as_str());
    HarnessName::from_str(text(value)?.trim(), true)
        .map_err(|_| format!("expected one of {}", crate::text::list(names)))
}

fn method(value: &Value) -> Checked<MergeMethod> {
    match text(value)?.trim().to_lowercase().as_str() {
        "merge" => Ok(MergeMethod::Merge),
        "squash" => Ok(MergeMethod::Squash),
        _ => Err("expected \"merge\" or \"squash\"".into()),
    }
}

fn smtp(value: &Value) -> Checked<Option<String>> {
    checked(value, |text| match Url::parse(text.trim()) {
        Ok(url) if url.password().is_some() => {
            Err("the password belongs in THIRDSHIFT_SMTP_PASSWORD or notify.password_command, not in the URL".into())
        }
        Ok(url) if matches!(url.scheme(), "smtp" | "smtps") && url.has_host() => Ok(url.into()),
        _ => Err("expected a URL such as \"smtps://user@smtp.example.com\"".into()),
    })
}

fn texts(value: &Value) -> Checked<Vec<String>> {
    let items = value.as_array().and_then(|items| items.iter().map(|item| text(item).ok().map(String::from)).collect());
    items.ok_or_else(|| "expected a list of quoted texts, such as [\"one\", \"two\"]".into())
}

/// Patterns start at the root of the clone, and one that names a folder covers what is in it.
fn globs(value: &Value) -> Checked<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for pattern in texts(value)? {
        let pattern = pattern.trim().trim_start_matches("./").trim_matches('/');
        for pattern in [pattern.to_owned(), format!("{pattern}/**")] {
            set.add(GlobBuilder::new(&pattern).build().map_err(|error| error.to_string())?);
        }
    }
    set.build().map_err(|error| error.to_string())
}

fn inner_paths(value: &Value) -> Checked<Vec<PathBuf>> {
    let inner = |text: String| {
        let path: PathBuf = PathBuf::from(&text).components().filter(|part| *part != Component::CurDir).collect();
        let plain = path.components().all(|part| matches!(part, Component::Normal(name) if name != ".git"));
        let inside = plain && !text.starts_with('~') && path.file_name().is_some();
        inside.then_some(path).ok_or_else(|| format!("`{text}` is not a path inside the clone, such as \".env\""))
    };
    texts(value)?.into_iter().map(inner).collect()
}

fn paths(value: &Value) -> Checked<Vec<PathBuf>> {
    texts(value)?.iter().map(|text| absolute(text)).collect()
}

fn folder(value: &Value) -> Checked<PathBuf> {
    absolute(text(value)?)
}

fn absolute(text: &str) -> Checked<PathBuf> {
    let path = PathBuf::from(text);
    match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => Ok(home.join(rest)),
        _ if path.is_absolute() => Ok(path),
        _ => Err(format!("`{text}` must start with / or ~/")),
    }
}
