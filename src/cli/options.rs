//! The options of the working commands, and how they win over the config.

use clap::Args;

use super::values;
use crate::names::Branch;
use crate::settings::{HarnessName, Settings};

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Run options", about = None, long_about = None)]
pub struct Options {
    /// Merge the pull request once it is green; goes before the issue
    #[arg(long, overrides_with = "no_merge")]
    pub merge: bool,
    #[arg(long, hide = true)]
    pub no_merge: bool,

    /// The Base branch [default: the checkout's; for a Pass, origin's default]
    #[arg(long, value_name = "branch", value_parser = values::branch)]
    pub base: Option<Branch>,

    /// The agent CLI that runs the sessions
    #[arg(long, value_name = "name", ignore_case = true)]
    pub harness: Option<HarnessName>,

    /// The model, by the Harness's name for it
    #[arg(long, value_name = "name", value_parser = values::name)]
    model: Option<String>,

    /// The reasoning effort, by the Harness's name for it
    #[arg(long, value_name = "level", value_parser = values::name)]
    effort: Option<String>,

    /// Start no session once the command has cost this much
    #[arg(long, value_name = "usd", value_parser = values::dollars)]
    max_cost: Option<f64>,

    /// How many Tickets of a Spec run at once
    #[arg(long, value_name = "n", value_parser = values::at_least_one)]
    parallel: Option<usize>,

    /// If the Base branch's own CI is red, fix and merge that first
    #[arg(long, overrides_with = "no_base_fix")]
    base_fix: bool,
    #[arg(long, hide = true)]
    no_base_fix: bool,

    /// Add a security review before the pull request opens
    #[arg(long, overrides_with = "no_security_review")]
    security_review: bool,
    #[arg(long, hide = true)]
    no_security_review: bool,

    /// Confine the sessions with bubblewrap
    #[arg(long, overrides_with = "no_sandbox")]
    sandbox: bool,
    #[arg(long, hide = true)]
    no_sandbox: bool,

    /// Email the outcome, to this address or to notify.to
    #[arg(long, value_name = "address", require_equals = true, overrides_with = "no_email")]
    #[arg(value_parser = values::addresses)]
    email: Option<Option<String>>,
    #[arg(long, hide = true)]
    no_email: bool,

    /// Do the pre-flight, print the plan and change nothing
    #[arg(long)]
    pub dry_run: bool,

    /// Print the outcome as one JSON object instead of the URL
    #[arg(long)]
    pub json: bool,

    /// Only `secure` has these two flags.
    #[arg(skip)]
    pub fix: bool,
    #[arg(skip)]
    pub no_fix: bool,
}

/// A switch's value after its flag and its `--no-` form have had their say.
fn switch(value: &mut bool, on: bool, off: bool) {
    *value = (*value || on) && !off;
}

impl Options {
    pub fn apply(&self, settings: &mut Settings) {
        switch(&mut settings.merge.always, self.merge, self.no_merge);
        settings.merge.declined = self.no_merge;
        switch(&mut settings.base.fix, self.base_fix, self.no_base_fix);
        switch(&mut settings.security.review, self.security_review, self.no_security_review);
        switch(&mut settings.security.fix, self.fix, self.no_fix);
        switch(&mut settings.sandbox.always, self.sandbox, self.no_sandbox);
        switch(&mut settings.notify.email, self.email.is_some(), self.no_email);
        settings.notify.to = self.email.clone().flatten().or(settings.notify.to.take());
        settings.harness.model = self.model.clone().or(settings.harness.model.take());
        settings.harness.effort = self.effort.clone().or(settings.harness.effort.take());
        settings.limits.cost = self.max_cost.or(settings.limits.cost);
        settings.spec.parallel = self.parallel.unwrap_or(settings.spec.parallel);
    }

    /// The options that say how a Run is done, as words to type again.
    pub fn words(&self) -> Vec<String> {
        let valued = [
            ("--harness", self.harness.map(|name| name.as_str().into())),
            ("--model", self.model.clone()),
            ("--effort", self.effort.clone()),
            ("--max-cost", self.max_cost.map(|cost| cost.to_string())),
            ("--parallel", self.parallel.map(|n| n.to_string())),
        ];
        let switches = [
            ("--no-merge", self.no_merge),
            ("--base-fix", self.base_fix),
            ("--no-base-fix", self.no_base_fix),
            ("--security-review", self.security_review),
            ("--no-security-review", self.no_security_review),
            ("--sandbox", self.sandbox),
            ("--no-sandbox", self.no_sandbox),
        ];
        let valued = valued.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?])).flatten();
        valued.chain(switches.into_iter().filter(|(_, given)| *given).map(|(flag, _)| flag.into())).collect()
    }
}
