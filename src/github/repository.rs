//! The repository, its rules, and who may write to it.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Actor, GitHub, Refusal};
use crate::failure::{Failure, Result};
use crate::names::{Branch, Repo};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Facts {
    pub id: String,
    /// Differs from the name asked for after a rename or transfer.
    pub name_with_owner: Repo,
    pub visibility: String,
    pub is_archived: bool,
    /// `None` for an app's token.
    viewer_permission: Option<String>,
    pub merge_commit_allowed: bool,
    pub squash_merge_allowed: bool,
    default_branch_ref: Option<Named>,
}

#[derive(Clone, Debug, Deserialize)]
struct Named {
    name: Branch,
}

impl Facts {
    /// An internal repository is not, since a whole enterprise can read it.
    pub fn is_private(&self) -> bool {
        self.visibility == "PRIVATE"
    }

    pub fn may_push(&self) -> bool {
        !self.is_archived && !matches!(self.viewer_permission.as_deref(), Some("READ" | "TRIAGE"))
    }

    pub fn is_admin(&self) -> bool {
        self.viewer_permission.as_deref() == Some("ADMIN")
    }

    pub fn default_branch(&self) -> Result<Branch> {
        let branch = self.default_branch_ref.as_ref().map(|branch| branch.name.clone());
        branch.ok_or_else(|| Failure::refused(format!("{} has no branch yet", self.name_with_owner)).hint("push one"))
    }
}

/// What a branch demands of a pull request.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub required_checks: Vec<String>,
    pub review_required: bool,
    pub merge_queue: bool,
    pub linear_history: bool,
}

impl Rules {
    pub(super) fn of(branch: &Value) -> Self {
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let (classic, rules) = (&branch["refUpdateRule"], list(&branch["rules"]["nodes"]));
        let has = |kind: &str| rules.iter().any(|rule| rule["type"] == kind);
        let parameters = || rules.iter().map(|rule| &rule["parameters"]);
        let by_rule =
            parameters().flat_map(|rule| list(&rule["requiredStatusChecks"])).map(|check| check["context"].clone());
        let required = list(&classic["requiredStatusCheckContexts"]).into_iter().chain(by_rule);
        Self {
            required_checks: required.filter_map(|name| name.as_str().map(String::from)).collect(),
            review_required: parameters()
                .chain([classic])
                .any(|rule| rule["requiredApprovingReviewCount"].as_u64() > Some(0)),
            merge_queue: has("MERGE_QUEUE"),
            linear_history: has("REQUIRED_LINEAR_HISTORY") || classic["requiresLinearHistory"] == true,
        }
    }
}

impl GitHub {
    pub fn facts(&self) -> Result<Facts> {
        let data = self.ask(&self.query(query!("facts", "repository"), json!({})))?;
        super::api::part(&data.map_err(|refusal| self.out_of_reach(refusal))?, "/repository")
    }

    /// For the first query of a command, where a refusal means that the account cannot see the repository.
    pub(super) fn out_of_reach(&self, refusal: Refusal) -> Failure {
        Failure::refused(format!("cannot read {}: {}", self.repo, refusal.message))
            .hint("check the name, and with `gh auth status` that gh's account has access")
    }

    pub fn rules(&self, branch: &Branch) -> Result<Rules> {
        let variables = json!({"base": branch.head_ref()});
        self.read(query!("rules", "protection"), variables, "/repository/ref", None).map(|found| Rules::of(&found))
    }

    /// Trusted means write access, or being the account that thirdshift acts as.
    pub fn trusts(&self, actor: Option<&Actor>) -> Result<bool> {
        let Some(login) = actor.map(Actor::login) else { return Ok(false) };
        if self.viewer.get().is_some_and(|viewer| viewer.eq_ignore_ascii_case(&login)) {
            return Ok(true);
        }
        if let Some(&known) = self.writers.lock().unwrap().get(&login) {
            return Ok(known);
        }
        let path = format!("collaborators/{}/permission", super::labels::in_path(&login));
        let answer = self.ask(&self.rest("GET", &path, None))?;
        let writes =
            answer.is_ok_and(|found| matches!(found["permission"].as_str(), Some("admin" | "maintain" | "write")));
        self.writers.lock().unwrap().insert(login, writes);
        Ok(writes)
    }

    /// Asks about many people side by side, so that [`GitHub::trusts`] need not ask one by one.
    pub fn look_up<'a>(&self, actors: impl IntoIterator<Item = &'a Actor>) -> Result<()> {
        let mut actors: Vec<_> = actors.into_iter().collect();
        actors.sort_by_key(|actor| actor.login());
        actors.dedup();
        crate::os::each(&actors, |actor| self.trusts(Some(actor)).map(drop)).into_iter().collect()
    }
}
