//! The other tests are only as good as the fakes' objections, so those are tested too.

use serde_json::{Value, json};

use crate::support::*;

/// Calls the fake gh as thirdshift would, and returns its exit code and the response's body.
fn graphql(world: &World, query: &str) -> (Option<i32>, Value) {
    let mut sh = world.program(&world.machine, "sh");
    let script = r#"printf %s "$0" | gh api --hostname github.com -i graphql --input -"#;
    let output = sh.args(["-c", script, &json!({ "query": query }).to_string()]).output().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    let (_, body) = stdout.split_once("\r\n\r\n").unwrap_or_default();
    (output.status.code(), serde_json::from_str(body).unwrap_or_default())
}

#[test]
fn a_field_that_the_fake_lacks_fails_the_test() {
    let world = World::new();
    let (code, _) = graphql(&world, "{ viewer { shoeSize } }");
    assert_eq!(code, Some(2));
    assert_has(&world.stage.violations()[0], "shoeSize");
}

#[test]
fn merging_a_red_head_fails_the_test() {
    let world = World::new();
    world.sh("git switch -qc topic; touch broken; git add .; git commit -qm Break; git push -q origin topic");
    let (number, head) = (world.open_pr("topic", "main"), world.tip("topic").unwrap());
    let input = format!(r#"{{pullRequestId: "PR_{number}", expectedHeadOid: "{head}"}}"#);

    let (_, reply) = graphql(
        &world,
        &format!(
            "mutation {{ merge: mergePullRequest(input: {input}) {{ pullRequest {{ ...State }} }} }}
         fragment State on PullRequest {{ state }}"
        ),
    );

    assert_eq!(reply["data"]["merge"]["pullRequest"]["state"], "MERGED");
    assert_eq!(world.stage.violations(), ["#100 was merged while its CI was red or unfinished"]);
}

#[test]
fn a_push_whose_answer_is_lost_fails_and_yet_arrives() {
    let world = World::new();
    world.fault("git push refs/heads/topic", Fault::LoseAnswer);
    let mut git = world.program(&world.machine, "git");

    let push = git.args(["push", "origin", "HEAD:refs/heads/topic"]).output().unwrap();

    assert!(!push.status.success());
    assert_eq!(world.tip("topic"), world.tip("main"));
}
