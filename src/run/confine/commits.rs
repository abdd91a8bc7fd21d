//! A confined session's commits leave the stand-in as a list of ids and a pack, both made inside a sandbox.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use super::{Before, Confinement};
use crate::failure::{Context, Kind, Result};
use crate::git::Merge;
use crate::names::Commit;
use crate::os::files;
use crate::os::process::{Seen, Then};
use crate::os::sandbox::{self, Sandbox};
use crate::text;

const DEADLINE: Duration = Duration::from_secs(600);
/// Backs out of what the agent began and left half done, and lists where its work is, HEAD first.
/// `$1` says that thirdshift began the merge.
const LIST: &str = r#"
    git() { command git -c core.hooksPath=/dev/null "$@"; }
    rm -f "$(git rev-parse --git-path index.lock)"
    for operation in rebase am cherry-pick revert; do git $operation --abort; done > /dev/null 2>&1
    [ "$1" = true ] || git merge --abort > /dev/null 2>&1
    git log -1 --no-show-signature --format='%H HEAD' HEAD -- || exit
    git for-each-ref --count=20 --format='%(objectname) %(refname)' refs/heads refs/stash
    if head=$(git rev-parse --quiet --verify MERGE_HEAD); then echo "$head MERGE_HEAD"; fi
"#;

pub(super) enum Export {
    Packed {
        names: Vec<String>,
        tips: Vec<Commit>,
        pack: PathBuf,
    },
    /// The stand-in is damaged, in this way.
    Unreadable(String),
}

pub(super) fn export(confinement: &Confinement<'_>, before: &Before) -> Result<Export> {
    let mut sandbox = Sandbox::new(&confinement.settings.sandbox, confinement.git.dir());
    confinement.open_worktree(&mut sandbox, before);
    let list = sandbox.command("sh")?.named("git").args(["-c", LIST, "sh", &before.merging.to_string()]);
    let listed = list.deadline(DEADLINE).output()?;
    let is_id = |id: &str| id.len() == before.head.0.len() && id.bytes().all(|digit| digit.is_ascii_hexdigit());
    let text = listed.text();
    let found = text.lines().filter_map(|line| line.split_once(' ')).filter(|(id, _)| is_id(id));
    let (tips, names): (Vec<_>, Vec<_>) = found.map(|(id, name)| (Commit(id.into()), name.to_owned())).unzip();
    if !listed.ok() || names.first().is_none_or(|name| name != "HEAD") {
        sandbox::available()?;
        return Ok(Export::Unreadable(listed.failure().cause));
    }

    let pack = confinement.visit().join("commits.pack");
    let doing = format!("write {}", pack.display());
    let mut file = File::create(&pack).context(&doing)?;
    let wanted: String = tips.iter().map(|tip| format!("{tip}\n")).chain([format!("^{}\n", before.head)]).collect();
    let packing = sandbox.command("git")?.args(["pack-objects", "--quiet", "--revs", "--local", "--stdout"]);
    let packed = packing.input(wanted).deadline(DEADLINE).watch(|seen| match seen {
        Seen::Stdout(bytes) => file.write_all(bytes).context(&doing).map(|()| Then::GoOn),
        _ => Ok(Then::GoOn),
    })?;
    Ok(if packed.ok() { Export::Packed { names, tips, pack } } else { Export::Unreadable(packed.failure().cause) })
}

impl Export {
    /// Puts the Worktree's branch where the session's HEAD was, whichever branch that was on.
    pub(super) fn take_in(self, confinement: &Confinement<'_>, before: &Before) -> Result<()> {
        let Confinement { git, journal, .. } = confinement;
        let give_up = |why: String| {
            journal.warn(format!("the session's commits cannot be read, so only its files count: {why}"));
            Ok(())
        };
        let (names, tips, pack) = match self {
            Self::Packed { names, tips, pack } => (names, tips, pack),
            Self::Unreadable(why) => return give_up(why),
        };
        match git.unpack(File::open(&pack).context(format_args!("read {}", pack.display()))?, &tips) {
            Err(failure) if failure.kind == Kind::Failed => return give_up(failure.cause),
            unpacked => unpacked?,
        }
        git.take_lfs_files(&confinement.stand_in())?;
        let tips = git.remade(tips, &before.head, before.wording.as_deref())?;
        if names.iter().any(|name| name == "MERGE_HEAD") && before.merging && tips[0] == before.head {
            return Ok(());
        }
        let made = git.commits(&[&tips[0].0, "--not", &before.head.0, "--remotes=origin"])?;
        if !made.is_empty() {
            journal.say(format!("taking {} out of the sandbox", text::count(made.len(), "commit")));
        }
        git.clear_locks(git.current_branch()?.as_ref())?;
        git.move_to(&tips[0])?;
        let mut others = names.iter().zip(&tips).filter(|(name, _)| name.starts_with("refs/"));
        others.try_for_each(|(name, tip)| gather(confinement, name, tip))
    }
}

/// Work on another branch is merged in. What cannot be, and a stash, is kept as a patch.
fn gather(confinement: &Confinement<'_>, name: &str, tip: &Commit) -> Result<()> {
    let Confinement { git, journal, .. } = confinement;
    if git.contains("HEAD", tip)? || git.is_published(tip)? {
        return Ok(());
    }
    if name != "refs/stash" {
        match git.merge(&tip.0, "Merge the work that the session left on another branch") {
            Ok(Merge::Clean) => return Ok(()),
            Ok(Merge::Conflict) => git.abort()?,
            Err(_) => {}
        }
    }
    let patch = journal.rescue_folder()?.join(format!("{}.patch", tip.short()));
    files::write(&patch, &git.patch_to(tip)?)?;
    journal.warn(format!("what the session left in {name} is not on the branch; it is kept as {}", patch.display()));
    Ok(())
}
