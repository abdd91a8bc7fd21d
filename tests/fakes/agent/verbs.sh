# What a scripted session can do. It starts in the Worktree with these set:
#   BRANCH   the branch that is checked out, or "detached"
#   ISSUE    the number in the branch's name
#   SESSION  which session on this branch it is, from 1
#   STAGE    the directory that the fakes share
# Descriptor 3 is the Harness's stdout. The script's exit code becomes the Harness's.
set -e

# change <file> [text]: commits a file.
change() {
  case $1 in */*) mkdir -p "${1%/*}" ;; esac
  echo "${2:-$BRANCH, session $SESSION}" > "$1"
  git add -- "$1"
  git commit -qm "Change $1"
}

# hand_back <file>: hands back stdin under that name.
hand_back() { cat > "$THIRDSHIFT_HANDBACK/$1"; }

describe() {
  printf '# Count the widgets\n\nThe stock page counts them.\n\n## Unaddressed findings\n\nNone.\n' \
    > "$THIRDSHIFT_HANDBACK/pr.md"
}

implement() {
  change "widget-$ISSUE.txt"
  describe
}

# CI is red on any commit with a file called "broken".
break_ci() { change broken; }
mend() {
  git rm -q broken
  git commit -qm "Mend the build"
}

# Finishes the merge in progress.
resolve() {
  git diff --name-only --diff-filter=U | while read -r file; do
    echo "resolved on $BRANCH" > "$file"
  done
  git commit -qa --no-edit
}

push() { git push -q origin "HEAD:refs/heads/$BRANCH"; }

# open_pr [base] [--draft]: pushes and opens the pull request without thirdshift.
open_pr() {
  push
  gh pr create --head "$BRANCH" --title "The agent's own title" --body "Closes #$ISSUE" \
    --base "${1:-main}" ${2:+"$2"}
}

# emit <line>: prints a line as the Harness.
emit() { printf '%s\n' "$1" >&3; }

# Each of these ends the session as its Harness would.
lose_login() { exit 71; }
hit_limit() { exit 72; }
overload() { exit 73; }
# Exits 0 and prints nothing more.
vanish() { exit 74; }

mark() { : > "$STAGE/marks/$1"; }
await() { until [ -e "$STAGE/marks/$1" ]; do sleep 0.02; done; }
hang() { sleep 600; }

# pause <name>: waits while the test runs what it gave to `World::at`.
pause() {
  : > "$STAGE/paused/$1.$$"
  while [ -e "$STAGE/paused/$1.$$" ]; do sleep 0.01; done
}

# A session without a script does what the Worktree calls for.
improvise() {
  if [ "$SESSION" = 1 ] && ! git rev-parse -q --verify MERGE_HEAD; then implement
  elif git rev-parse -q --verify MERGE_HEAD; then resolve
  elif [ -e broken ]; then mend
  else [ -e "$THIRDSHIFT_HANDBACK/pr.md" ] || describe
  fi
}
