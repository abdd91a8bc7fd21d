//! `ssh git@github.com`, served from the bare repository that plays origin.

use std::io::{self, Read, Write};
use std::process::{Command, ExitCode, Stdio};
use std::thread;

use super::hub::{Hub, Origin};
use super::network::{Call, Passage};
use super::stage::Stage;

pub fn main(stage: &Stage, args: &[&str]) -> ExitCode {
    let request = args.last().copied().unwrap_or_default();
    let to_github = args.iter().any(|arg| arg.to_lowercase().ends_with("github.com"));
    let served = match request.split_once(' ') {
        Some(("git-upload-pack", _)) if to_github => fetch(stage),
        Some(("git-receive-pack", _)) if to_github => push(stage),
        _ => return super::unknown(stage, &format!("ssh {args:?}")),
    };
    if served.unwrap_or(false) {
        return ExitCode::SUCCESS;
    }
    eprintln!("Connection to github.com closed by remote host.");
    ExitCode::from(255)
}

fn service(stage: &Stage, name: &str) -> Command {
    let origin = Origin::on(stage);
    let mut command = origin.command();
    command.args([name, "."]);
    command
}

fn fetch(stage: &Stage) -> io::Result<bool> {
    let passage = Passage::begin(stage, &Call::new("git fetch".into(), String::new(), 0));
    let served = passage.fault.is_none() && service(stage, "upload-pack").status()?.success();
    passage.end(stage);
    Ok(served)
}

/// Stands between the two gits, to learn which refs are pushed and to be able to drop the answer.
fn push(stage: &Stage) -> io::Result<bool> {
    let mut origin = service(stage, "receive-pack");
    let origin = origin.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut origin = origin.spawn()?;
    let mut to_origin = origin.stdin.take().unwrap();
    let mut from_origin = origin.stdout.take().unwrap();
    answer(&packets(&mut from_origin)?.concat())?;

    let updates = packets(&mut io::stdin())?;
    let refs: Vec<_> = updates.iter().filter_map(|line| updated_ref(line)).collect();
    let summary = format!("git push {}", refs.join(" "));
    let passage = Passage::begin(stage, &Call::new(summary, String::new(), 0));
    let mut report = Vec::new();
    if passage.arrives() {
        to_origin.write_all(&updates.concat())?;
        thread::spawn(move || relay(io::stdin(), to_origin));
        from_origin.read_to_end(&mut report)?;
        Hub::edit(stage, |_| ());
    } else {
        origin.kill()?;
    }
    origin.wait()?;
    passage.end(stage);
    if passage.fault.is_none() {
        answer(&report)?;
    }
    Ok(passage.fault.is_none())
}

fn answer(bytes: &[u8]) -> io::Result<()> {
    io::stdout().write_all(bytes)?;
    io::stdout().flush()
}

/// `io::copy` would splice, which holds the pipe's lock while it waits and so blocks the reader.
fn relay(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = [0; 1 << 16];
    loop {
        match from.read(&mut buffer)? {
            0 => return Ok(()),
            length => to.write_all(&buffer[..length])?,
        }
    }
}

/// Reads git's length-prefixed packets, up to and including the next flush packet.
fn packets(stream: &mut impl Read) -> io::Result<Vec<Vec<u8>>> {
    let mut packets = Vec::new();
    loop {
        let mut packet = vec![0; 4];
        stream.read_exact(&mut packet)?;
        let length = usize::from_str_radix(&String::from_utf8_lossy(&packet), 16);
        let length = length.map_err(io::Error::other)?;
        packet.resize(length.max(4), 0);
        stream.read_exact(&mut packet[4..])?;
        packets.push(packet);
        if length == 0 {
            return Ok(packets);
        }
    }
}

/// The ref in an `<old> <new> <ref>` packet, with a colon before it if it is being deleted.
fn updated_ref(packet: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(packet);
    let mut words = text.split('\0').next()?.split_whitespace();
    let (new, name) = (words.nth(1)?, words.next()?);
    let deleted = new.bytes().all(|digit| digit == b'0');
    Some(format!("{}{name}", if deleted { ":" } else { "" }))
}
