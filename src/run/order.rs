//! What a Run is asked to do.

use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::failure::Result;
use crate::github::findings::Finding;
use crate::github::issues::Issue;
use crate::names::{Branch, Number};
use crate::session::Subject;
use crate::settings::Settings;

/// Fails if an issue is no longer to be worked on.
pub type Recheck<'a> = &'a (dyn Fn(&Issue) -> Result<()> + Sync);

#[derive(Clone)]
pub struct Order<'a> {
    pub issue: Number,
    /// The branch checked out, if none is given. An open pull request's base wins over either.
    pub base: Option<Branch>,
    pub role: Role<'a>,
    pub entry: Entry,
    pub merge: bool,
    pub confined: bool,
    pub security_review: bool,
    /// Asked again once the Lease is held.
    pub recheck: Option<Recheck<'a>>,
    /// What a Pickup run is making its one attempt at, to be recorded on the pull request.
    pub attempts: Vec<String>,
    /// What a security fix is for, which pre-flight looks up: for the prompt, and for nothing public.
    pub confidential: Option<Finding>,
}

#[derive(Clone, Copy)]
pub enum Role<'a> {
    /// A person named the issue.
    Named,
    /// A Pass chose or filed it.
    Picked,
    BaseFix,
    Ticket(&'a Siblings),
}

/// How a Run was asked to work, as its Lease and its Receipt keep it for a Run that goes on from there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Asked {
    pub merge: bool,
    pub confined: bool,
    pub security_review: bool,
}

/// Where in its story a Run starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Session,
    /// The pull request is there, and only needs bringing up to date.
    RepairLoop,
}

/// What the Tickets of one Spec run share.
pub struct Siblings {
    pub spec: Number,
    pub subject: Subject,
    /// The Spec's own Base branch.
    pub root: Branch,
    /// Held by the Ticket that is landing.
    pub landing: Mutex<()>,
}

impl<'a> Order<'a> {
    pub fn new(settings: &Settings, issue: Number, base: Option<Branch>, role: Role<'a>) -> Self {
        Self {
            issue,
            base,
            role,
            entry: Entry::Session,
            merge: settings.merge.always || matches!(role, Role::BaseFix | Role::Ticket(_)),
            confined: settings.sandbox.always,
            // A Ticket leaves that to its Spec.
            security_review: settings.security.review && !matches!(role, Role::Ticket(_)),
            recheck: None,
            attempts: Vec::new(),
            confidential: None,
        }
    }

    pub fn asked(&self) -> Asked {
        Asked { merge: self.merge, confined: self.confined, security_review: self.security_review }
    }

    /// Adds what an earlier Run on the same work was asked.
    pub fn also(&mut self, asked: Asked, settings: &Settings) {
        self.merge |= asked.merge && !settings.merge.declined;
        self.confined |= asked.confined;
        self.security_review |= asked.security_review;
    }

    pub fn siblings(&self) -> Option<&'a Siblings> {
        match self.role {
            Role::Ticket(siblings) => Some(siblings),
            _ => None,
        }
    }
}
