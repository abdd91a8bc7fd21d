//! What many of GitHub's answers have in common.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Deserializer};

use crate::names::{Commit, Repo};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum State {
    Open,
    Closed,
    Merged,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Actor {
    #[serde(rename = "__typename")]
    kind: String,
    login: String,
}

impl Actor {
    pub fn is_app(&self) -> bool {
        self.kind == "Bot"
    }

    /// As REST spells it. Without the suffix an app could pass for the user of the same name.
    pub fn login(&self) -> String {
        let suffix = if self.is_app() && !self.login.ends_with("[bot]") { "[bot]" } else { "" };
        format!("{}{suffix}", self.login)
    }
}

/// A comment or a review.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Remark {
    pub id: String,
    pub body: String,
    /// `None` for a deleted account.
    pub author: Option<Actor>,
    pub created_at: DateTime<Utc>,
    pub last_edited_at: Option<DateTime<Utc>>,
    /// A review's verdict, or whether a review comment is submitted.
    pub state: Option<String>,
}

/// A connection's nodes. GitHub may answer null for the connection, the list or any node.
pub fn nodes<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    struct Connection<T> {
        nodes: Option<Vec<Option<T>>>,
    }
    let connection = Option::<Connection<T>>::deserialize(from)?;
    Ok(connection.and_then(|connection| connection.nodes).into_iter().flatten().flatten().collect())
}

/// A connection that is a whole answer.
#[derive(Deserialize)]
#[serde(transparent, bound = "T: Deserialize<'de>")]
pub struct Nodes<T>(#[serde(deserialize_with = "nodes")] pub Vec<T>);

/// Defines a deserializer that takes one field out of the object around it.
macro_rules! inner {
    ($name:ident: $field:literal as $inner:ty) => {
        pub fn $name<'de, D: Deserializer<'de>>(from: D) -> Result<$inner, D::Error> {
            #[derive(Deserialize)]
            struct Around {
                #[serde(rename = $field)]
                inner: $inner,
            }
            Around::deserialize(from).map(|around| around.inner)
        }
    };
}

inner!(repo: "nameWithOwner" as Repo);
inner!(total_count: "totalCount" as usize);
inner!(blocked_by: "blockedBy" as usize);

/// The commit that a ref points at, if the ref exists.
pub fn tip<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Commit>, D::Error> {
    let found = serde_json::Value::deserialize(from)?;
    Ok(found["target"]["oid"].as_str().map(|oid| Commit(oid.into())))
}
