//! `thirdshift setup`: a few questions, and a config file with every key explained.

use std::io::{self, IsTerminal};

use clap::ValueEnum;
use dialoguer::Input;
use toml_edit::Value;

use super::config::explain::{self, Answer};
use super::config::{self, Config};
use super::values::Checked;
use crate::failure::{Context, Failure, Result};
use crate::journal::print::{self, BOLD, GOOD, paint};
use crate::settings::HarnessName;
use crate::{os, text};

/// The answer that takes a value away.
const NONE: &str = "none";

pub fn run(defaults: bool) -> Result<()> {
    let path = config::path()?;
    let existing = config::read(&path)?;
    let config = Config::parse(&existing, &path)?;
    let mut interview = Interview(Vec::new());
    let harness = if defaults { config.settings(None, None)?.harness.name } else { interview.hold(&config)? };
    let text = explain::rewrite(&existing, interview.0, harness)?;
    Config::parse(&text, &path)?;
    // The file may be a link into someone's dotfiles.
    os::files::write(&path.canonicalize().unwrap_or(path.clone()), text.as_bytes())?;
    print::err(format!("{} {}, with every key explained.", paint(GOOD, "Wrote"), path.display()));
    print::err("Next, run `thirdshift doctor` in a clone of your repository.");
    Ok(())
}

/// The answers that change something.
struct Interview(Vec<Answer>);

impl Interview {
    fn hold(&mut self, config: &Config) -> Result<HarnessName> {
        if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
            return Err(Failure::refused("setup asks questions, and this is not a terminal")
                .hint("`thirdshift setup --defaults` writes the file without asking"));
        }
        let names = HarnessName::value_variants().iter().map(|name| name.as_str());
        let installed: Vec<_> = names.filter(|name| which::which(name).is_ok()).collect();
        let installed = if installed.is_empty() { NONE.into() } else { text::list(installed) };
        print::err(format!("Enter keeps the answer in brackets. Agent CLIs on your PATH: {installed}.\n"));

        let current = config.settings(None, None)?.harness.name;
        let chosen = self.ask("Agent CLI", "harness.default", current.as_str(), as_text)?;
        let harness = HarnessName::from_str(&chosen, true).unwrap_or(current);
        let now = config.settings(None, Some(harness))?;
        let or_none = |value: &Option<String>| value.clone().unwrap_or(NONE.into());
        let model = format!("harness.{}.model", harness.as_str());
        self.ask("Model, if not its own default", &model, &or_none(&now.harness.model), as_optional)?;
        let cost = or_none(&now.limits.cost.map(|cost| cost.to_string()));
        self.ask("Most that one command may cost, in US dollars", "limits.cost", &cost, as_dollars)?;
        self.confirm("Merge green pull requests without your review?", "merge.always", now.merge.always)?;
        if cfg!(target_os = "linux") {
            self.confirm("Confine every session with bubblewrap?", "sandbox.always", now.sandbox.always)?;
        }
        if self.confirm("Email you each outcome?", "notify.email", now.notify.email)? {
            self.ask("Your address", "notify.to", now.notify.to.as_deref().unwrap_or_default(), as_text)?;
            let server = now.notify.smtp.as_deref().unwrap_or_default();
            let server = self.ask("Mail server, as smtps://user@host", "notify.smtp", server, as_text)?;
            if server.contains('@') {
                let command = or_none(&now.notify.password_command);
                self.ask("Command that prints its password", "notify.password_command", &command, as_optional)?;
            }
        }
        Ok(harness)
    }

    fn confirm(&mut self, question: &str, key: &str, current: bool) -> Result<bool> {
        let answer = self.ask(question, key, if current { "yes" } else { "no" }, as_switch)?;
        Ok(answer.starts_with(['y', 'Y']))
    }

    /// Asks until the answer is one that the config would accept.
    fn ask(&mut self, question: &str, key: &str, current: &str, read: Reading) -> Result<String> {
        let check = |answer: &String| read(answer.trim())?.map_or(Ok(()), |value| config::check(key, &value));
        let mut input = Input::new().with_prompt(paint(BOLD, question)).validate_with(check);
        if !current.is_empty() {
            input = input.default(current.into());
        }
        let answer = input.interact().map_err(io::Error::from).context("read the answer")?.trim().to_owned();
        if answer != current {
            self.0.push((key.into(), read(&answer).map_err(Failure::refused)?));
        }
        Ok(answer)
    }
}

type Reading = fn(&str) -> Checked<Option<Value>>;

fn as_text(answer: &str) -> Checked<Option<Value>> {
    Ok(Some(answer.into()))
}

fn as_optional(answer: &str) -> Checked<Option<Value>> {
    Ok((!answer.eq_ignore_ascii_case(NONE)).then(|| answer.into()))
}

fn as_dollars(answer: &str) -> Checked<Option<Value>> {
    as_optional(answer)?.map(|_| super::values::dollars(answer).map(Value::from)).transpose()
}

fn as_switch(answer: &str) -> Checked<Option<Value>> {
    match answer.to_lowercase().as_str() {
        "y" | "yes" => Ok(Some(true.into())),
        "n" | "no" => Ok(Some(false.into())),
        _ => Err("expected yes or no".into()),
    }
}
