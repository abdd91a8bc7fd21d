//! Hand-back files, as agents really write them.

use crate::support::*;

/// A session that commits, and hands back what `printf` makes of the text.
fn handing_back(file: &str, text: &str) -> String {
    format!("change widget.txt; printf '{text}' | hand_back {file}")
}

#[test]
fn a_description_is_read_whatever_its_wrapping() {
    for (file, text) in [
        ("PR.MD", r"\357\273\277\r\n\r\n# Count in C# \r\n\r\nAll of them.\r\n"),
        ("pr.md", r"```markdown\n#Count in C#\nAll of them.\n```\n"),
    ] {
        let world = World::new();
        world.agent(&[&handing_back(file, text)]);

        assert_eq!(world.run("7").ready().sessions.len(), 1);

        assert_eq!(world.pr().title, "Count in C#");
        assert_has(&world.pr().body, "All of them.\n");
        assert_lacks(&world.pr().body, "```");
    }
}

#[test]
fn the_resume_names_what_is_wrong_with_a_description() {
    for (script, problem) in [
        (r"printf '## Summary\n\nText.' | hand_back pr.md", "pr.md has no title"),
        ("(echo '# Title'; head -c 2000000 /dev/zero | tr '\\0' x) | hand_back pr.md", "1 MiB"),
        (r#"mkfifo "$THIRDSHIFT_HANDBACK/pr.md""#, "not a plain file"),
        (r#"ln -s "$PWD/README.md" "$THIRDSHIFT_HANDBACK/pr.md""#, "not a plain file"),
    ] {
        let world = World::new();
        world.agent(&[&format!("change widget.txt; {script}"), r#"rm "$THIRDSHIFT_HANDBACK/pr.md"; describe"#]);

        world.run("7").ready();

        assert_has(&world.session(2).prompt, problem);
    }
}

#[test]
fn an_empty_blocked_file_blocks_nothing() {
    let world = World::new();
    world.agent(&["implement; echo | hand_back blocked.md"]);

    world.run("7").ready();
}

#[test]
fn a_blocked_file_that_links_elsewhere_blocks_without_being_followed() {
    let world = World::new();
    world.agent(&[r#"implement; echo Private > ~/diary; ln -s ~/diary "$THIRDSHIFT_HANDBACK/blocked.md""#]);

    let outcome = world.run("7").failed("blocked.md cannot be read");

    assert_lacks(&outcome.printed(), "Private");
    assert_lacks(&world.issue(7).comments.pop().unwrap().body, "Private");
}

#[test]
fn a_code_block_left_open_does_not_swallow_what_follows_the_description() {
    let world = World::new();
    world.agent(&[r"implement; printf '# Count\n\nSee:\n\n~~~~sh\nmake test' | hand_back pr.md"]);

    assert_has(&world.run("7").ready().pr().body, "make test\n~~~~\n");
}
