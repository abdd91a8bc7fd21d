//! What surrounds every working command: settings and a Journal before it, the record and the last lines after.

use std::process::ExitCode;

use super::config::Config;
use super::options::Options;
use super::work::{self, Order, Work};
use super::{ending, here};
use crate::failure::Result;
use crate::journal::notify::{self, Notification};
use crate::journal::{Journal, Launch, Pass, store, streak};
use crate::names::Repo;
use crate::os;
use crate::settings::Settings;

/// `words` are those typed after `thirdshift`.
pub fn run(work: Work, options: &Options, words: Vec<String>) -> ExitCode {
    let (repo, settings) = match prepare(options) {
        Ok(prepared) => prepared,
        Err(failure) => return ending::fail(failure, options.json),
    };
    let (issue, pass) = match &work {
        Work::Issue(issue) => (Some(issue.number), None),
        Work::Pickup => (None, Some(Pass::Pickup)),
        Work::Architect { .. } => (None, Some(Pass::Architect)),
        Work::Secure => (None, Some(Pass::Secure)),
    };
    let journal = Journal::open(&settings, &repo, Launch { words, issue, pass, options: options.words() });
    if let (Some(_), true, Err(failure)) = (issue, settings.notify.email, notify::addressed(&settings.notify)) {
        journal.warn(format!("{failure}; {}", failure.hint.as_deref().unwrap_or_default()));
    }

    let order = Order { work, base: options.base.clone(), dry_run: options.dry_run };
    let outcome = work::carry_out(order, &settings, &journal, &repo);

    let (summary, record) = journal.conclude(&outcome);
    let folder = settings.logs.dir.join(repo.folder());
    let news = (!options.dry_run).then(|| streak::weigh(&folder, pass, &outcome.ending, record.began_work()));
    if news.as_ref().is_some_and(|news| news.notify) {
        for failure in Notification::of(&summary, pass).send(&settings.notify) {
            journal.warn(format!("the Run notification failed: {failure}"));
        }
    }
    match news {
        Some(news) if news.keep => store::prune(&folder, settings.logs.keep),
        _ => journal.discard(),
    }
    ending::show(&summary, options.json, Some(&journal))
}

fn prepare(options: &Options) -> Result<(Repo, Settings)> {
    os::interrupt::listen()?;
    let config = Config::load()?;
    let repo = here()?;
    let mut settings = config.settings(Some(&repo), options.harness)?;
    options.apply(&mut settings);
    Ok((repo, settings))
}
