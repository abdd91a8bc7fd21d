//! Run notifications: who is told, how often, and what.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::support::*;

/// The system's own, which sees the system's packages.
const PYTHON: &str = "/usr/bin/python3";

const TO_A_FILE: &str = "notify.command = \"cat >> ~/told\"\n";

fn told(world: &World) -> Vec<Value> {
    let lines = fs::read_to_string(world.machine.home.join("told")).unwrap_or_default();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn results(world: &World) -> Vec<String> {
    told(world).iter().map(|told| told["result"].as_str().unwrap().into()).collect()
}

pub struct MailServer {
    process: Child,
    inbox: PathBuf,
    /// The `[notify]` keys that reach it, but for the password `open sesame`.
    pub config: String,
}

impl MailServer {
    pub fn start(world: &World) -> Option<Self> {
        can_run(PYTHON, &["-c", "import aiosmtpd"]).then_some(())?;
        let inbox = world.root.join("inbox");
        fs::create_dir(&inbox).unwrap();
        let mut server = world.program(&world.machine, PYTHON);
        // Without the world's variables, it is not taken for a process that a Run left behind.
        server.env_clear().args(["-c", include_str!("smtp_server.py")]).arg(&inbox);
        let mut process = server.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let port = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let config =
            format!("[notify]\nto = \"me@example.com\"\nsmtp = \"smtp://me%40example.com@127.0.0.1:{port}\"\n");
        Some(Self { process, inbox, config })
    }

    pub fn messages(&self) -> Vec<String> {
        (0..).map_while(|n| fs::read_to_string(self.inbox.join(n.to_string())).ok()).collect()
    }
}

impl Drop for MailServer {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

#[test]
fn a_command_that_did_work_notifies_once_whatever_the_outcome() {
    let world = World::new();
    world.config(TO_A_FILE);
    world.file(Issue::new(7).titled("Count the widgets"));
    world.agent(&["exit 3", "implement; break_ci", "mend"]);

    world.run("55").exits(1);
    world.run("--dry-run 7").exits(0);
    world.run("7").failed("claude exited 3");
    world.run("merge 7").merged();

    let [failed, merged] = told(&world).try_into().unwrap();
    assert_has(failed["subject"].as_str().unwrap(), "Failed: widgets#7, claude exited 3");
    assert_has(failed["text"].as_str().unwrap(), "next: thirdshift 7\n");
    assert_eq!(merged["subject"], "Merged: widgets#7, Count the widgets");
    assert_eq!((merged["url"].as_str(), merged["repairs"].as_u64()), (Some(world.pr().url().as_str()), Some(1)));
}

#[test]
fn failing_to_send_is_a_warning() {
    let world = World::new();
    world.config("notify.command = \"echo no route >&2; exit 7\"");
    world.run("--email 7").ready().says("notify.command exited 7: no route").says("notify.to is not set");
}

#[test]
fn a_skip_notifies_only_when_a_limit_starts_to_hold_issues_back() {
    let world = World::new();
    world.config(&format!("{TO_A_FILE}pickup.claim_limit = 1"));
    world.file(Issue::new(8).labelled("in-progress"));
    world.run("pickup").exits(0);
    assert!(told(&world).is_empty());

    world.file(Issue::new(7).labelled("ready-for-agent"));
    world.run("pickup").exits(0);
    world.file(Issue::new(9).labelled("ready-for-agent"));
    world.run("pickup").exits(0);

    assert_eq!(results(&world), ["skipped"]);
    assert_has(told(&world)[0]["subject"].as_str().unwrap(), "Ready issues are waiting: widgets pickup");
}

#[test]
fn passes_that_keep_failing_for_one_outside_cause_notify_once() {
    let world = World::new();
    world.config(TO_A_FILE);
    let pickup = |logged_in| {
        world.github(|hub| hub.settings.logged_in = logged_in);
        world.run("pickup").exits(i32::from(!logged_in));
        told(&world).len()
    };
    assert_eq!([false, false, false, true, false].map(pickup), [1, 1, 1, 1, 2]);
    assert_eq!(results(&world), ["cut_short", "cut_short"]);
}

#[test]
fn mail_reaches_a_real_server_and_a_title_adds_no_header() {
    let world = World::new();
    let Some(server) = MailServer::start(&world) else { return };
    world.config(&format!("{}password_command = \"echo open sesame\"", server.config));
    world.file(Issue::new(7).titled("Count\r\nBcc: thief@example.com\r\n\r\n.\r\n"));

    world.run("--email=you@example.com 7").ready();

    let [message] = server.messages().try_into().unwrap();
    assert!(message.starts_with("Envelope: you@example.com\r\n"), "{message}");
    assert_has(&message, "\r\nSubject: Ready for review: widgets#7, Count");
    assert_has(&message, &world.pr().url());
    assert_lacks(&message, "\nBcc:");
}

#[test]
fn no_email_wins_over_the_config_and_a_wrong_password_is_a_warning() {
    let world = World::new();
    let Some(server) = MailServer::start(&world) else { return };
    world.config(&format!("{}email = true", server.config));
    world.file(Issue::new(8));

    world.command("--no-email 7").env("THIRDSHIFT_SMTP_PASSWORD", "open sesame").run().ready();
    let outcome = world.command("8").env("THIRDSHIFT_SMTP_PASSWORD", "open barley").run().ready();

    assert_lacks(&outcome.says("the email could not be sent").stderr, "barley");
    assert!(server.messages().is_empty());
}
