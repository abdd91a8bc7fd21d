//! Repositories, issues, branches and commits, and the ways people write them.

use std::fmt::{self, Display};
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::Url;

/// A repository on github.com. Letter case is kept for display and ignored in comparisons.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Repo {
    pub owner: String,
    pub name: String,
}

impl Repo {
    fn new(owner: &str, name: &str) -> Option<Self> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let sound = |part: &str| !matches!(part, "" | "." | "..") && part.chars().all(allowed);
        (sound(owner) && sound(name)).then(|| Self { owner: owner.into(), name: name.into() })
    }

    /// The repository of a git remote URL in HTTPS, `ssh://` or `git@github.com:` form.
    pub fn from_remote(remote: &str) -> Option<Self> {
        let remote = remote.trim();
        let url = if remote.contains("://") {
            Url::parse(remote)
        } else {
            Url::parse(&format!("ssh://{}", remote.replacen(':', "/", 1)))
        };
        let path = github_path(&url.ok()?)?;
        let [owner, name] = path.as_slice() else { return None };
        let suffixed = name.to_ascii_lowercase().ends_with(".git");
        Self::new(owner, &name[..name.len() - if suffixed { 4 } else { 0 }])
    }

    pub fn url(&self) -> String {
        format!("https://github.com/{self}")
    }

    pub fn issue_url(&self, issue: Number) -> String {
        format!("{}/issues/{}", self.url(), issue.0)
    }

    /// `owner/name` in lower case, for files kept per repository.
    pub fn folder(&self) -> PathBuf {
        self.to_string().to_ascii_lowercase().into()
    }
}

fn github_path(url: &Url) -> Option<Vec<String>> {
    let host = url.host_str()?.to_ascii_lowercase();
    let segments = url.path_segments()?.filter(|segment| !segment.is_empty());
    matches!(host.as_str(), "github.com" | "www.github.com" | "ssh.github.com")
        .then(|| segments.map(String::from).collect())
}

impl PartialEq for Repo {
    fn eq(&self, other: &Self) -> bool {
        self.owner.eq_ignore_ascii_case(&other.owner) && self.name.eq_ignore_ascii_case(&other.name)
    }
}

impl Display for Repo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}

impl FromStr for Repo {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.split_once('/')
            .and_then(|(owner, name)| Self::new(owner, name))
            .ok_or_else(|| format!("`{text}` is not of the form owner/name"))
    }
}

impl TryFrom<String> for Repo {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Repo> for String {
    fn from(repo: Repo) -> Self {
        repo.to_string()
    }
}

/// The number of an issue or pull request. It displays as `#7`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Number(pub u32);

impl Number {
    /// Plain digits, from 1 up to what GitHub's API can name.
    pub fn parse(digits: &str) -> Option<Self> {
        let number: i32 = digits.parse().ok()?;
        (number > 0 && !digits.starts_with('+')).then_some(Self(number.unsigned_abs()))
    }
}

impl Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "#{}", self.0)
    }
}

/// An issue as someone named it. Without a repository it is the clone's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IssueRef {
    pub repo: Option<Repo>,
    pub number: Number,
}

impl IssueRef {
    fn short(text: &str) -> Option<Self> {
        let (repo, digits) = text.split_once('#').unwrap_or(("", text));
        let repo = if repo.is_empty() { None } else { Some(repo.parse().ok()?) };
        Some(Self { repo, number: Number::parse(digits)? })
    }

    fn pasted(text: &str) -> Option<Self> {
        let url = Url::parse(text).or_else(|_| Url::parse(&format!("https://{text}"))).ok()?;
        let path = github_path(&url)?;
        let [owner, name, issues, digits] = path.as_slice() else { return None };
        let issue = Self { repo: Some(Repo::new(owner, name)?), number: Number::parse(digits)? };
        (matches!(url.scheme(), "http" | "https") && issues.eq_ignore_ascii_case("issues")).then_some(issue)
    }
}

impl FromStr for IssueRef {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        Self::short(text)
            .or_else(|| Self::pasted(text))
            .ok_or_else(|| "expected https://github.com/<owner>/<repo>/issues/<n>, <owner>/<repo>#<n> or <n>".into())
    }
}

/// A branch's short name, such as `main`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Branch(pub String);

impl Branch {
    /// The `k`th Issue branch: `issue-7`, then `issue-7-branch-2` and so on.
    pub fn of_issue(issue: Number, k: u32) -> Self {
        Self(match k {
            1 => format!("issue-{}", issue.0),
            _ => format!("issue-{}-branch-{k}", issue.0),
        })
    }

    /// The inverse of [`Branch::of_issue`].
    pub fn issue(&self) -> Option<(Number, u32)> {
        let rest = self.0.strip_prefix("issue-")?;
        let (issue, k) = rest.split_once("-branch-").unwrap_or((rest, "1"));
        let (issue, k) = (Number::parse(issue)?, Number::parse(k)?.0);
        (Self::of_issue(issue, k) == *self).then_some((issue, k))
    }

    /// The full name, which no tag can shadow.
    pub fn head_ref(&self) -> String {
        format!("refs/heads/{self}")
    }

    /// The full name of the clone's copy of origin's branch.
    pub fn origin_ref(&self) -> String {
        format!("refs/remotes/origin/{self}")
    }
}

impl Display for Branch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A commit's full id.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Commit(pub String);

impl Commit {
    pub fn short(&self) -> &str {
        self.0.get(..7).unwrap_or(&self.0)
    }
}

impl Display for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn an_issue_is_found_however_its_url_is_dressed(
            scheme in "(|http://|HTTPS://)(|www\\.)",
            repo in "[a-zA-Z][a-z0-9-]{0,9}/[a-zA-Z][a-z0-9_.-]{0,9}",
            number in 1..1_000_000u32,
            tail in "/?(|\\?a=b)(|#issuecomment-1)[ \r\n]{0,2}",
        ) {
            let text = format!(" {scheme}GitHub.com/{repo}/Issues/{number}{tail}");
            prop_assert_eq!(text.parse(), Ok(IssueRef { repo: repo.parse().ok(), number: Number(number) }));
        }

        #[test]
        fn an_origin_is_found_in_every_form(
            start in "https://(|me:secret@)github\\.com/|git@GitHub\\.com:|ssh://git@github\\.com(|:22)/",
            repo in "[a-zA-Z][a-z0-9-]{0,9}/[a-zA-Z][a-z0-9_-]{0,9}",
            end in "(|\\.git|\\.GIT)/?",
        ) {
            prop_assert_eq!(Repo::from_remote(&format!("{start}{repo}{end}")), repo.parse().ok());
        }

        #[test]
        fn other_hosts_are_never_github(host in "[a-z]{1,8}\\.com|github\\.com\\.[a-z]{2,5}|github\\.com@[a-z]{3}\\.org") {
            prop_assume!(host != "github.com");
            let (issue, remote) = (format!("https://{host}/a/b/issues/1"), format!("https://{host}/a/b"));
            prop_assert!(issue.parse::<IssueRef>().is_err() && Repo::from_remote(&remote).is_none());
        }
    }

    #[test]
    fn only_exact_names_are_issue_branches() {
        let issue = |name: &str| Branch(name.into()).issue();
        assert_eq!(issue("issue-7"), Some((Number(7), 1)));
        assert_eq!(issue("issue-7-branch-12"), Some((Number(7), 12)));
        for name in ["issue-07", "issue-7-branch-1", "issue-7-branch-02", "issue-7-fix", "my/issue-7"] {
            assert_eq!(issue(name), None, "{name}");
        }
    }
}
