//! GraphQL fields of issues and pull requests, and of what people write on them.

use serde_json::{Value, json};

use super::super::hub::{Act, Comment, Hub, Issue, OPERATOR, Pull, REPOSITORY, State, URL};
use super::graphql::{Answer, Node, connection, maybe, no_field, plain};
use super::repository::{full_ref, list, this_repository};
use super::{Result, timestamp};

pub fn user(login: &str) -> Value {
    json!({ "__typename": "User", "id": format!("U_{login}"), "login": login })
}

pub fn label(name: &str) -> Value {
    json!({ "__typename": "Label", "id": format!("LA_{name}"), "name": name })
}

/// An association says nothing about permission: anyone may have been invited to read.
fn association(hub: &Hub, login: &str) -> &'static str {
    if hub.settings.permissions.contains_key(login) { "COLLABORATOR" } else { "NONE" }
}

pub fn comment(hub: &Hub, type_name: &str, comment: &Comment) -> Value {
    json!({
        "__typename": type_name,
        "id": format!("IC_{}", comment.id),
        "databaseId": comment.id,
        "url": format!("{URL}#comment-{}", comment.id),
        "author": user(&comment.author),
        "authorAssociation": association(hub, &comment.author),
        "viewerDidAuthor": comment.author == OPERATOR,
        "body": comment.body,
        "createdAt": timestamp(comment.created),
        "updatedAt": timestamp(comment.created),
        "lastEditedAt": null,
        "editor": null,
        "isMinimized": false,
        "state": "SUBMITTED",
    })
}

pub fn item(hub: &mut Hub, number: u64, field: &str, args: &Value) -> Result<Answer> {
    let item = hub.item(number)?;
    let last_edit = item.edits.last();
    Ok(match field {
        "number" => plain(number),
        "title" => plain(&item.title),
        "body" => plain(&item.body),
        "state" => plain(item.state),
        "closed" => plain(item.state != State::Open),
        "closedAt" => plain((item.state != State::Open).then(|| timestamp(item.updated))),
        "createdAt" => plain(timestamp(item.created)),
        "updatedAt" => plain(timestamp(item.updated)),
        "author" => user(&item.author).into(),
        "authorAssociation" => plain(association(hub, &item.author)),
        "viewerDidAuthor" => plain(item.author == OPERATOR),
        "editor" => maybe(last_edit.map(|edit| user(&edit.by))),
        "lastEditedAt" => plain(last_edit.map(|edit| timestamp(edit.at))),
        "userContentEdits" => {
            let edit = |act: &Act| json!({ "editor": user(&act.by), "editedAt": timestamp(act.at) });
            connection(item.edits.iter().rev().map(edit), args)?
        }
        "repository" => item.elsewhere.clone().map_or(this_repository(hub), Node::Repository).into(),
        "labels" => connection(item.labels.iter().map(|name| label(name)), args)?,
        "comments" => connection(item.comments.iter().map(|it| comment(hub, "IssueComment", it)), args)?,
        "timelineItems" => connection(timeline(item, args), args)?,
        _ if hub.pulls.contains_key(&number) => pull(hub, number, field, args)?,
        _ => issue(hub, item, field, args)?,
    })
}

fn timeline(item: &Issue, args: &Value) -> Vec<Value> {
    let event =
        |kind: &str, act: &Act| json!({ "__typename": kind, "actor": user(&act.by), "createdAt": timestamp(act.at) });
    let wanted = |kind: &str| list(&args["itemTypes"]).is_none_or(|kinds| kinds.contains(&kind));
    let mut events = Vec::new();
    for (name, act) in item.labellings.iter().filter(|_| wanted("LABELED_EVENT")) {
        let mut labelled = event("LabeledEvent", act);
        labelled["label"] = label(name);
        events.push((act.at, labelled));
    }
    for act in item.renames.iter().filter(|_| wanted("RENAMED_TITLE_EVENT")) {
        events.push((act.at, event("RenamedTitleEvent", act)));
    }
    events.sort_by_key(|(at, _)| *at);
    events.into_iter().map(|(_, event)| event).collect()
}

fn issue(hub: &Hub, issue: &Issue, field: &str, args: &Value) -> Result<Answer> {
    let number = issue.number;
    Ok(match field {
        "__typename" => plain("Issue"),
        "id" => plain(format!("I_{number}")),
        "url" => {
            let repository = issue.elsewhere.as_deref().unwrap_or(REPOSITORY);
            plain(format!("https://github.com/{repository}/issues/{number}"))
        }
        "stateReason" => plain((issue.state == State::Closed).then_some("COMPLETED")),
        "parent" => maybe(issue.parent.map(Node::Item)),
        "subIssues" => connection(hub.sub_issues(number).map(|sub| Node::Item(sub.number)), args)?,
        "subIssuesSummary" => {
            let completed = hub.sub_issues(number).filter(|sub| sub.state != State::Open).count();
            json!({ "total": hub.sub_issues(number).count(), "completed": completed }).into()
        }
        "blockedBy" => connection(issue.blockers.iter().copied().map(Node::Item), args)?,
        "issueDependenciesSummary" => {
            let open = issue.blockers.iter().filter(|blocker| hub.issues[blocker].state == State::Open);
            json!({ "blockedBy": open.count(), "totalBlockedBy": issue.blockers.len() }).into()
        }
        "closedByPullRequestsReferences" => {
            let counts = |pull: &&Pull| {
                closing_references(hub, pull).contains(&number)
                    && (pull.state != State::Closed || args["includeClosedPrs"] == true)
            };
            connection(hub.pulls.values().filter(counts).map(|pull| Node::Item(pull.number)), args)?
        }
        _ => return no_field("Issue", field),
    })
}

/// Closing keywords count only on the way to the default branch.
fn closing_references(hub: &Hub, pull: &Pull) -> Vec<u64> {
    let counts = |number: &u64| pull.base == hub.settings.default_branch && hub.issues.contains_key(number);
    pull.closes().into_iter().filter(counts).collect()
}

fn pull(hub: &mut Hub, number: u64, field: &str, args: &Value) -> Result<Answer> {
    let pull = &hub.pulls[&number];
    let head = || Node::Commit(pull.reported_head().into());
    let reviews = |keep: &dyn Fn(usize) -> bool| {
        let places = (0..pull.reviews.len()).filter(|place| keep(*place));
        connection(places.map(|place| Node::Review(number, place)), args)
    };
    Ok(match field {
        "__typename" => plain("PullRequest"),
        "id" => plain(format!("PR_{number}")),
        "url" => plain(pull.url()),
        "isDraft" => plain(pull.draft),
        "headRefName" => plain(&pull.head),
        "headRefOid" => plain(pull.reported_head()),
        "headRef" => maybe(full_ref(hub, &pull.head).filter(|_| !pull.from_fork)),
        "baseRefName" => plain(&pull.base),
        "baseRefOid" => plain(hub.branch(&pull.base)),
        "baseRef" => maybe(full_ref(hub, &pull.base)),
        "isCrossRepository" => plain(pull.from_fork),
        "commits" => connection([Answer::Record(vec![("commit", head().into())])], args)?,
        "statusCheckRollup" => super::checks::commit(hub, pull.reported_head(), field, args)?,
        "merged" => plain(pull.merge.is_some()),
        "mergeCommit" => maybe(pull.merge.as_ref().map(|(sha, _)| Node::Commit(sha.clone()))),
        "mergedAt" => plain(pull.merge.as_ref().map(|(_, act)| timestamp(act.at))),
        "mergedBy" => maybe(pull.merge.as_ref().map(|(_, act)| user(&act.by))),
        "isMergeQueueEnabled" => plain(hub.rules_of(&pull.base).merge_queue),
        "isInMergeQueue" => plain(false),
        "closingIssuesReferences" => connection(closing_references(hub, pull).into_iter().map(Node::Item), args)?,
        "reviewDecision" => plain(hub.review_decision(pull)),
        "reviewThreads" => connection((0..pull.threads.len()).map(|place| Node::Thread(number, place)), args)?,
        "reviews" => {
            let states = list(&args["states"]);
            reviews(&|place| states.as_ref().is_none_or(|any| any.contains(&pull.reviews[place].state.as_str())))?
        }
        "latestOpinionatedReviews" => reviews(&|place| {
            let review = &pull.reviews[place].comment;
            pull.opinions().iter().any(|opinion| opinion.comment.id == review.id)
                && (args["writersOnly"] != true || hub.can_push(&review.author))
        })?,
        "mergeStateStatus" => plain(hub.merge_state(number)),
        "mergeable" => {
            let mergeable = hub.mergeable(number);
            let unknown = &mut hub.settings.unknown_mergeability;
            *unknown = unknown.saturating_sub(1);
            plain(mergeable)
        }
        _ => return no_field("PullRequest", field),
    })
}

pub fn review(hub: &Hub, number: u64, place: usize, field: &str) -> Result<Answer> {
    let review = &hub.pulls[&number].reviews[place];
    Ok(match field {
        "id" => plain(format!("PRR_{}", review.comment.id)),
        "state" => plain(&review.state),
        "submittedAt" => plain(timestamp(review.comment.created)),
        "authorCanPushToRepository" => plain(hub.can_push(&review.comment.author)),
        "commit" => Node::Commit(review.sha.clone()).into(),
        _ => match comment(hub, "PullRequestReview", &review.comment).get(field) {
            Some(value) => value.clone().into(),
            None => return no_field("PullRequestReview", field),
        },
    })
}

pub fn thread(hub: &Hub, number: u64, place: usize, field: &str, args: &Value) -> Result<Answer> {
    let thread = &hub.pulls[&number].threads[place];
    Ok(match field {
        "__typename" => plain("PullRequestReviewThread"),
        "id" => plain(format!("PRRT_{}", thread.id)),
        "path" => plain(&thread.path),
        "line" | "originalLine" => plain(1),
        "isResolved" => plain(thread.resolved),
        "isOutdated" => plain(false),
        "viewerCanResolve" | "viewerCanReply" => plain(true),
        "comments" => connection(thread.comments.iter().map(|it| comment(hub, "PullRequestReviewComment", it)), args)?,
        _ => return no_field("PullRequestReviewThread", field),
    })
}
