//! What only GitHub knows of this clone's repository: other machines' Leases, and what people have closed.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use serde::Serialize;
use signal_hook::consts::SIGTERM;

use crate::failure::Result;
use crate::github::GitHub;
use crate::journal::overview::Item;
use crate::journal::{Journal, store};
use crate::names::{Number, Repo};
use crate::os::{self, interrupt};
use crate::patience::Patience;
use crate::run::lease;
use crate::settings::Settings;

pub struct Remote {
    pub elsewhere: Vec<Held>,
    /// Issues that no longer need anyone.
    pub settled: Vec<Number>,
}

#[derive(Serialize)]
pub struct Held {
    pub issue: Option<Number>,
    pub pass: Option<String>,
    pub holder: String,
}

/// Asks once and briefly. What turns out to be settled is marked so, here and in its Journal.
pub fn ask(repo: &Repo, mut settings: Settings, items: &mut [Item<'_>]) -> Result<Remote> {
    settings.limits.outage = Duration::ZERO;
    let patience = Patience::new(&settings, &Journal::unkept(&settings, repo));
    let hub = GitHub::new(repo.clone(), Arc::new(patience), Vec::new());
    // An interrupt is the one thing that ends a call, its child and any wait for a rate limit alike.
    interrupt::listen()?;
    let deadline = settings.pace.glance;
    thread::spawn(move || {
        thread::sleep(deadline);
        signal_hook::low_level::raise(SIGTERM)
    });

    let is_open = |item: &&mut Item<'_>| item.repository == repo && (item.needs_a_person() || item.awaits_review());
    let mut open: Vec<_> = items.iter_mut().filter(is_open).collect();
    let numbers: Vec<_> = open.iter().flat_map(|item| [item.issue, item.pull_request()]).flatten().collect();
    let (leases, closed) = os::both(|| lease::held_elsewhere(&hub, &settings), || hub.closed(&numbers));
    let (leases, closed) = (leases?, closed?);

    let mut settled = Vec::new();
    // Work that is only on this disk needs a person whatever became of its issue.
    for item in open.iter_mut().filter(|item| item.worktree.is_none_or(|kept| !kept.exists())) {
        let is_over = [item.issue, item.pull_request()].iter().flatten().any(|number| closed.contains(number));
        if let Some(issue) = item.issue.filter(|_| is_over) {
            item.superseded = true;
            store::settle(item.record, issue);
            settled.push(issue);
        }
    }
    let held = |(name, terms): (String, lease::Terms)| {
        let issue = Number::parse(&name);
        Held { issue, pass: issue.is_none().then_some(name), holder: terms.host }
    };
    Ok(Remote { elsewhere: leases.into_iter().map(held).collect(), settled })
}
