//! GraphQL fields of the query root, the repository, its refs and its files.

use serde_json::{Value, json};

use super::super::hub::{Hub, Issue, OPERATOR, Pull, REPOSITORY, Refusal, Rules};
use super::Result;
use super::graphql::{Answer, Node, connection, maybe, no_field, plain};
use super::items::{label, user};

pub fn text<'a>(args: &'a Value, name: &str) -> &'a str {
    args[name].as_str().unwrap_or_default()
}

pub fn query(hub: &Hub, field: &str, args: &Value) -> Result<Answer> {
    Ok(match field {
        "viewer" => user(OPERATOR).into(),
        "repository" => {
            let name = format!("{}/{}", text(args, "owner"), text(args, "name"));
            if ![REPOSITORY, &hub.settings.name].iter().any(|known| known.eq_ignore_ascii_case(&name)) {
                return Err(Refusal::not_found(format!("a Repository with the name '{name}'")).into());
            }
            this_repository(hub).into()
        }
        "node" => node(hub, text(args, "id"))?,
        "nodes" => {
            let ids = args["ids"].as_array().into_iter().flatten().filter_map(Value::as_str);
            Answer::List(ids.map(|id| node(hub, id)).collect::<Result<_>>()?)
        }
        _ => return no_field("Query", field),
    })
}

pub fn this_repository(hub: &Hub) -> Node {
    Node::Repository(hub.settings.name.clone())
}

/// What a global id stands for.
pub fn find(hub: &Hub, id: &str) -> Result<Node> {
    let (kind, key) = id.split_once('_').unwrap_or_default();
    let thread = |wanted: u64| {
        let place = |pull: &Pull| pull.threads.iter().position(|thread| thread.id == wanted);
        hub.pulls.values().find_map(|pull| Some(Node::Thread(pull.number, place(pull)?)))
    };
    let found = match (kind, key.parse()) {
        ("R", _) => Some(this_repository(hub)),
        ("C", _) => Some(Node::Commit(key.into())),
        ("REF", _) => full_ref(hub, key),
        ("I", Ok(number)) => hub.issues.contains_key(&number).then_some(Node::Item(number)),
        ("PR", Ok(number)) => hub.pulls.contains_key(&number).then_some(Node::Item(number)),
        ("CS", Ok(id)) => Some(Node::Suite(id)),
        ("CR", Ok(id)) => Some(Node::Check(id)),
        ("PRRT", Ok(id)) => thread(id),
        _ => None,
    };
    Ok(found.ok_or_else(|| Refusal::not_found(format!("a node with the global id of '{id}'")))?)
}

fn node(hub: &Hub, id: &str) -> Result<Answer> {
    find(hub, id).map(Answer::Node)
}

pub fn repository(hub: &Hub, name: &str, field: &str, args: &Value) -> Result<Answer> {
    let settings = &hub.settings;
    let (owner, short_name) = name.split_once('/').unwrap();
    let allows = |method: &str| plain(settings.merge_methods.iter().any(|it| it == method));
    let number = args["number"].as_u64().unwrap_or_default();
    Ok(match field {
        "__typename" => plain("Repository"),
        "id" => plain(if name == settings.name { "R_1" } else { "R_2" }),
        "name" => plain(short_name),
        "owner" => user(owner).into(),
        "nameWithOwner" => plain(name),
        "url" => plain(format!("https://github.com/{name}")),
        "isPrivate" => plain(settings.private),
        "visibility" => plain(if settings.private { "PRIVATE" } else { "PUBLIC" }),
        "isArchived" => plain(settings.archived),
        "hasIssuesEnabled" => plain(true),
        "viewerPermission" => plain(hub.permission(OPERATOR).to_uppercase()),
        "viewerCanAdminister" => plain(hub.permission(OPERATOR) == "admin"),
        "mergeCommitAllowed" => allows("MERGE"),
        "squashMergeAllowed" => allows("SQUASH"),
        "rebaseMergeAllowed" => allows("REBASE"),
        "deleteBranchOnMerge" => plain(settings.delete_branch_on_merge),
        "planFeatures" => json!({ "draftPullRequests": settings.drafts_supported }).into(),
        "mergeQueue" => {
            let branch = args["branch"].as_str().unwrap_or(&settings.default_branch);
            maybe(hub.rules_of(branch).merge_queue.then(|| json!({ "id": "MQ_1" })))
        }
        "defaultBranchRef" => maybe(full_ref(hub, &settings.default_branch)),
        "ref" => maybe(full_ref(hub, text(args, "qualifiedName"))),
        "refs" => {
            let prefix = text(args, "refPrefix");
            let wanted =
                |name: &&String| name.strip_prefix(prefix).is_some_and(|rest| rest.contains(text(args, "query")));
            connection(hub.refs.keys().filter(wanted).map(|name| Node::Ref(name.clone(), prefix.into())), args)?
        }
        "object" => maybe(object(hub, args["oid"].as_str().unwrap_or(text(args, "expression")))),
        "issue" if hub.issues.contains_key(&number) => Node::Item(number).into(),
        "issue" => return Err(Refusal::not_found(format!("an Issue with the number of {number}")).into()),
        "pullRequest" => Node::Item(hub.pull(number)?.number).into(),
        "issueOrPullRequest" => Node::Item(hub.item(number)?.number).into(),
        "issues" => listing(hub.issues.values().filter(|issue| issue.elsewhere.is_none()), args)?,
        "pullRequests" => pull_requests(hub, args)?,
        "label" => maybe(hub.label_named(text(args, "name")).map(|name| label(name))),
        "labels" => {
            let wanted = |name: &&String| name.to_lowercase().contains(&text(args, "query").to_lowercase());
            connection(hub.labels.iter().filter(wanted).map(|name| label(name)), args)?
        }
        _ => return no_field("Repository", field),
    })
}

fn pull_requests(hub: &Hub, args: &Value) -> Result<Answer> {
    let is = |key: &str, actual: &str| args[key].as_str().is_none_or(|wanted| wanted == actual);
    let wanted = |pull: &&Pull| is("headRefName", &pull.head) && is("baseRefName", &pull.base);
    listing(hub.pulls.values().filter(wanted).map(|pull| &pull.item), args)
}

/// A list argument, which GraphQL lets a query give as a single value.
pub fn list(value: &Value) -> Option<Vec<&str>> {
    match value {
        Value::Array(values) => Some(values.iter().filter_map(Value::as_str).collect()),
        single => single.as_str().map(|value| vec![value]),
    }
}

/// Filters and orders issues or pull requests. Any one of the `labels` is enough.
fn listing<'a>(items: impl Iterator<Item = &'a Issue>, args: &Value) -> Result<Answer> {
    let filter = |key: &str| list(&args[key]).or(list(&args["filterBy"][key]));
    let (states, labels, authors) = (filter("states"), filter("labels"), filter("createdBy"));
    let wanted = |item: &&Issue| {
        labels.as_ref().is_none_or(|any| any.iter().any(|label| item.has_label(label)))
            && states.as_ref().is_none_or(|any| any.iter().any(|state| json!(item.state) == *state))
            && authors.as_ref().is_none_or(|any| any.contains(&item.author.as_str()))
    };
    let mut items: Vec<&Issue> = items.filter(wanted).collect();
    if args["orderBy"]["field"] == "UPDATED_AT" {
        items.sort_by_key(|item| item.updated);
    }
    if args["orderBy"]["direction"] == "DESC" {
        items.reverse();
    }
    connection(items.iter().map(|item| Node::Item(item.number)), args)
}

/// The ref with this full name, or the branch with this short one.
pub fn full_ref(hub: &Hub, name: &str) -> Option<Node> {
    let full = if name.starts_with("refs/") { name.into() } else { format!("refs/heads/{name}") };
    let prefix: String = full.split_inclusive('/').take(2).collect();
    hub.refs.contains_key(&full).then_some(Node::Ref(full, prefix))
}

pub fn reference(hub: &Hub, full: &str, prefix: &str, field: &str, args: &Value) -> Result<Answer> {
    let name = &full[prefix.len()..];
    let branch = full.strip_prefix("refs/heads/").unwrap_or(full);
    Ok(match field {
        "__typename" => plain("Ref"),
        "id" => plain(format!("REF_{full}")),
        "name" => plain(name),
        "prefix" => plain(prefix),
        "target" => Node::Commit(hub.refs[full].clone()).into(),
        "refUpdateRule" => maybe(classic_protection(&hub.rules_of(branch))),
        "rules" => connection(ruleset(&hub.rules_of(branch)), args)?,
        "associatedPullRequests" => {
            let pulls = hub.pulls.values().filter(|pull| pull.head == branch && !pull.from_fork);
            listing(pulls.map(|pull| &pull.item), args)?
        }
        _ => return no_field("Ref", field),
    })
}

fn classic_protection(rules: &Rules) -> Option<Value> {
    let protects = rules.review_required || !rules.required_checks.is_empty();
    (protects && !rules.as_ruleset).then(|| {
        json!({
            "requiredStatusCheckContexts": rules.required_checks,
            "requiredApprovingReviewCount": u8::from(rules.review_required),
            "requiresCodeOwnerReviews": false,
            "requiresConversationResolution": false,
            "requiresLinearHistory": false,
            "requiresSignatures": false,
            "viewerCanPush": true,
        })
    })
}

fn ruleset(rules: &Rules) -> Vec<Value> {
    let checks = rules.required_checks.iter().map(|name| json!({ "context": name, "integrationId": null }));
    let checks = json!({
        "__typename": "RequiredStatusChecksParameters",
        "requiredStatusChecks": checks.collect::<Value>(),
        "strictRequiredStatusChecksPolicy": false,
    });
    let review = json!({
        "__typename": "PullRequestParameters",
        "requiredApprovingReviewCount": 1,
        "requireCodeOwnerReview": false,
        "allowedMergeMethods": ["MERGE", "SQUASH", "REBASE"],
    });
    let all = [
        (rules.as_ruleset && !rules.required_checks.is_empty(), "REQUIRED_STATUS_CHECKS", checks),
        (rules.as_ruleset && rules.review_required, "PULL_REQUEST", review),
        (rules.merge_queue, "MERGE_QUEUE", json!({ "__typename": "MergeQueueParameters" })),
    ];
    let active = all.into_iter().filter(|(active, ..)| *active);
    active.map(|(_, kind, parameters)| json!({ "type": kind, "parameters": parameters })).collect()
}

pub fn object(hub: &Hub, expression: &str) -> Option<Node> {
    if expression.contains(':') {
        hub.origin.git(&["cat-file", "-e", expression])?;
        return Some(Node::Path(expression.into()));
    }
    let tip = hub.refs.values().find(|sha| *sha == expression);
    let known = tip.or(hub.branch(expression)).or(hub.refs.get(expression)).cloned();
    let ask_git = || hub.origin.git(&["rev-parse", "--verify", &format!("{expression}^{{commit}}")]);
    known.or_else(ask_git).map(Node::Commit)
}

pub fn path(hub: &Hub, expression: &str, field: &str) -> Result<Answer> {
    let git = |args: &[&str]| hub.origin.git(&[args, &[expression]].concat());
    Ok(match field {
        "__typename" if git(&["cat-file", "-t"]).as_deref() == Some("tree") => plain("Tree"),
        "__typename" => plain("Blob"),
        "oid" | "id" => plain(git(&["rev-parse"])),
        "text" => plain(git(&["show"])),
        "entries" => {
            let names = hub.origin.lines(&["ls-tree", "--name-only", expression]);
            plain(names.iter().map(|name| json!({ "name": name })).collect::<Value>())
        }
        _ => return no_field("GitObject", field),
    })
}
