//! GraphQL mutations. Any other, such as enabling auto-merge, fails the test.

use serde_json::{Value, json};

use super::super::hub::{Act, Hub, OPERATOR, Refusal, State, within_limit};
use super::graphql::{Answer, Node, no_field, plain};
use super::items::comment;
use super::repository::{find, list, text};
use super::{Error, Result};

pub fn perform(hub: &mut Hub, mutation: &str, input: &Value) -> Result<Answer> {
    let mut payload = match mutation {
        "addComment" => {
            let posted = hub.comment(item(hub, input, "subjectId")?, OPERATOR, text(input, "body"))?;
            vec![("commentEdge", json!({ "node": comment(hub, "IssueComment", &posted) }).into())]
        }
        "addPullRequestReviewThreadReply" => {
            let (number, place) = thread(hub, input, "pullRequestReviewThreadId")?;
            let reply = hub.new_comment(OPERATOR, text(input, "body"))?;
            hub.pull_mut(number).threads[place].comments.push(reply.clone());
            vec![("comment", comment(hub, "PullRequestReviewComment", &reply).into())]
        }
        "resolveReviewThread" => {
            let (number, place) = thread(hub, input, "threadId")?;
            hub.pull_mut(number).threads[place].resolved = true;
            vec![("thread", Node::Thread(number, place).into())]
        }
        "deleteRef" => {
            let Node::Ref(name, _) = find(hub, text(input, "refId"))? else {
                return Err(wrong_id("refId"));
            };
            hub.delete_ref(&name);
            Vec::new()
        }
        _ if mutation.contains("PullRequest") => {
            vec![("pullRequest", Node::Item(change_pull(hub, mutation, input)?).into())]
        }
        _ => vec![("issue", Node::Item(change_issue(hub, mutation, input)?).into())],
    };
    payload.push(("clientMutationId", plain(())));
    Ok(Answer::Record(payload))
}

fn change_pull(hub: &mut Hub, mutation: &str, input: &Value) -> Result<u64> {
    if mutation == "createPullRequest" {
        let new = hub.new_item(text(input, "title"), text(input, "body"))?;
        let (head, base) = (text(input, "headRefName"), text(input, "baseRefName"));
        return Ok(hub.open_pull(new, head, base, input["draft"] == true)?);
    }
    let number = item(hub, input, "pullRequestId")?;
    match mutation {
        "updatePullRequest" => update(hub, number, input)?,
        "markPullRequestReadyForReview" => hub.set_draft(number, false)?,
        "convertPullRequestToDraft" => hub.set_draft(number, true)?,
        "closePullRequest" => hub.item_mut(number)?.state = State::Closed,
        "mergePullRequest" => {
            let method = input["mergeMethod"].as_str().unwrap_or("MERGE");
            hub.merge_by_api(number, method, input["expectedHeadOid"].as_str())?;
        }
        _ => return no_field("Mutation", mutation),
    }
    Ok(number)
}

fn change_issue(hub: &mut Hub, mutation: &str, input: &Value) -> Result<u64> {
    let number = match mutation {
        "createIssue" => return create_issue(hub, input),
        "updateIssue" => item(hub, input, "id")?,
        "closeIssue" | "reopenIssue" | "addSubIssue" | "addBlockedBy" => item(hub, input, "issueId")?,
        _ => return no_field("Mutation", mutation),
    };
    match mutation {
        "updateIssue" => update(hub, number, input)?,
        "closeIssue" => hub.item_mut(number)?.state = State::Closed,
        "reopenIssue" => hub.item_mut(number)?.state = State::Open,
        "addSubIssue" => {
            let sub_issue = hub.item_mut(item(hub, input, "subIssueId")?)?;
            if sub_issue.parent.is_some() {
                return Err(Refusal::new(422, "Sub issue may only have one parent").into());
            }
            sub_issue.parent = Some(number);
        }
        _ => {
            let blocker = item(hub, input, "blockingIssueId")?;
            let blockers = &mut hub.item_mut(number)?.blockers;
            if blockers.contains(&blocker) {
                return Err(Refusal::new(422, "Target issue has already been taken").into());
            }
            blockers.push(blocker);
        }
    }
    Ok(number)
}

fn create_issue(hub: &mut Hub, input: &Value) -> Result<u64> {
    let mut issue = hub.new_item(text(input, "title"), text(input, "body"))?;
    if input["parentIssueId"].is_string() {
        issue.parent = Some(item(hub, input, "parentIssueId")?);
    }
    for id in list(&input["labelIds"]).unwrap_or_default() {
        let label = id.strip_prefix("LA_").and_then(|name| hub.label_named(name));
        let at = issue.created;
        issue = issue.labelled_by(OPERATOR, label.ok_or_else(|| wrong_id("labelIds"))?, at);
    }
    let number = issue.number;
    hub.file(issue);
    Ok(number)
}

fn update(hub: &mut Hub, number: u64, input: &Value) -> Result<()> {
    if !input["labelIds"].is_null() {
        return Err(Error::Unknown("labels written as a whole set".into()));
    }
    if let Some(body) = input["body"].as_str() {
        let (body, item) = (within_limit(body)?, hub.item_mut(number)?);
        item.body = body;
        item.edits.push(Act::now(OPERATOR));
    }
    if let Some(title) = input["title"].as_str() {
        hub.item_mut(number)?.title = title.into();
    }
    if let Some(base) = input["baseRefName"].as_str() {
        hub.pull_mut(number).base = base.into();
    }
    Ok(())
}

fn item(hub: &Hub, input: &Value, key: &str) -> Result<u64> {
    match find(hub, text(input, key))? {
        Node::Item(number) => Ok(number),
        _ => Err(wrong_id(key)),
    }
}

fn thread(hub: &Hub, input: &Value, key: &str) -> Result<(u64, usize)> {
    match find(hub, text(input, key))? {
        Node::Thread(number, place) => Ok((number, place)),
        _ => Err(wrong_id(key)),
    }
}

fn wrong_id(key: &str) -> Error {
    Error::Unknown(format!("what the id in {key} stands for"))
}
