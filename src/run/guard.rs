//! Finds where a Repair made the checks easier to pass, in place of mending the code.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::text;

fn pattern(alternatives: &[&str]) -> Regex {
    Regex::new(&format!("(?m){}", alternatives.join("|"))).expect("the pattern is valid")
}

static CI_PATH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"^(\.github/(workflows|actions)|\.circleci|\.buildkite|\.?ci)/",
        r"^\.?(gitlab-ci|travis|drone|cirrus|appveyor|azure-pipelines|codecov)\.ya?ml$",
        r"(^|/)Jenkinsfile$",
    ])
});
/// Files that a test runner picks up.
static TEST_PATH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"(^|/)(test_[^/]*\.(py|rb)|tests\.(py|rs))$",
        r"_(test\.(go|py|rb|rs)|spec\.rb)$",
        r"\.(test|spec|cy)\.[cm]?[jt]sx?$",
        r"(Tests?|IT)\.(java|kt)$",
        r"(^|/)(tests?|__tests__|spec|e2e)/.*\.(rs|[cm]?[jt]sx?|java|kt|sh|bats|c|cc|cpp|cs|php|swift|exs)$",
    ])
});
static SOURCE_PATH: LazyLock<Regex> = LazyLock::new(|| pattern(&[r"\.(rs|go|py|[cm]?[jt]sx?|rb|java|kt)$"]));
/// A test's definition. The one group that takes part is its name.
static TEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"^\s*#\[(?:\w+::)*(?:test|rstest|test_case)\b[^{]*?\bfn (\w+)",
        r"^func (?:\([^)]*\) )?((?:Test|Fuzz|Example)\w*)\(",
        r"^\s*(?:async )?def (test\w*)",
        r#"^\s*[xf]?(?:it|test|specify|scenario|t\.Run)(?:\.\w+)*[( ]\s*(?:"(.+?)"|'(.+?)'|`(.+?)`)"#,
        r"^\s*@(?:Parameterized|Repeated)?Test\b[^;]*?\b(?:void|fun) (\w+|`.+?`)",
    ])
});
static SKIP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"^\s*#\[(ignore\b|cfg_attr\(.*\bignore\b|cfg\((any\(\)|false)\))",
        r"\b(t|b|f|tb|T\(\))\.Skip(f|Now)?\(|^//\s*(go:build|\+build) ignore",
        r"\bpytest\.(mark\.)?(skip|skipif|xfail|importorskip)\b|\.skipTest\(|\braise (unittest\.)?SkipTest\b",
        r"^\s*@(unittest\.|mark\.)?(skip|skipIf|skipif|skipUnless|xfail|expectedFailure)\b",
        r"\b(it|test|describe|context|suite)(\.\w+)?\.(skip|skipIf|only|todo|fixme|failing)\b|\bthis\.skip\(",
        r#"^\s*(xit|xtest|xdescribe|xcontext|xspecify|xscenario|fit|fdescribe)[( ]\s*["'`]"#,
        r#"^\s*(skip|pending)(\s*$|[( ]\s*["']| if | unless )|^\s*(it|test|describe|context)\b.*(\bskip: |, :skip\b)"#,
        r"^\s*@(Disabled\w*|Ignore)\b|@Test\(.*enabled\s*=\s*false|\bassume(True\(false|False\(true)\)",
    ])
});

/// One line for each deleted test, added skip marker and edited CI configuration in a patch.
///
/// The patch is a diff with renames found, or a merge's `--remerge-diff`. A merge is judged best with
/// `diff3` conflicts and whole files as context, which show the tests that one side had already removed.
pub fn weakenings(patch: &str) -> Vec<String> {
    let files = parse(patch);
    let arrived: BTreeSet<_> = files.iter().flat_map(|file| &file.tests_after() - &file.tests_before()).collect();
    let mut moved_skips: Vec<_> = files.iter().flat_map(|file| file.skips(&file.removed)).collect();
    let mut found = Vec::new();
    for file in files.iter().filter(|file| !file.deleted_by_one_side) {
        if let Some(path) = [file.old_path, file.path].into_iter().find(|path| CI_PATH.is_match(path))
            && !file.only_chooses_sides()
        {
            found.push(format!("edited CI configuration in {path}"));
        }
        found.extend(file.lost_tests(&arrived));
        let is_new = |skip: &&str| {
            let moved = moved_skips.iter().position(|moved| moved == skip);
            moved.map(|place| moved_skips.swap_remove(place)).is_none()
        };
        if let Some(skip) = file.skips(&file.added).into_iter().find(is_new) {
            found.push(format!("added a skip marker to {}: {}", file.path, text::line(skip, 60)));
        }
    }
    found
}

/// Where a line stood before the change.
#[derive(Clone, Copy, Default, PartialEq)]
enum Side {
    /// Outside any conflict.
    #[default]
    Agreed,
    Ours,
    Ancestor,
    Theirs,
}

#[derive(Default)]
struct File<'a> {
    old_path: &'a str,
    path: &'a str,
    deleted: bool,
    /// One side of a merge deleted it and the other changed it, so deleting it is not the Repair's idea.
    deleted_by_one_side: bool,
    conflicted: bool,
    removes_agreed_lines: bool,
    in_hunks: bool,
    side: Side,
    before: Vec<(Side, &'a str)>,
    after: Vec<&'a str>,
    removed: Vec<&'a str>,
    added: Vec<&'a str>,
}

fn parse(patch: &str) -> Vec<File<'_>> {
    let mut files: Vec<File> = Vec::new();
    for line in patch.lines() {
        if let Some(paths) = line.strip_prefix("diff --git ") {
            // The two paths are the same, unless a rename's own lines follow.
            let second = paths.get(paths.len() / 2 + 1..).unwrap_or(paths).trim_matches('"');
            let path = second.strip_prefix("b/").unwrap_or(second);
            files.push(File { old_path: path, path, ..File::default() });
        } else if let Some(file) = files.last_mut() {
            file.in_hunks |= line.starts_with("@@");
            if file.in_hunks { file.read_change(line) } else { file.read_header(line) }
        }
    }
    files
}

impl<'a> File<'a> {
    fn read_header(&mut self, line: &'a str) {
        if let Some(path) = line.strip_prefix("rename from ") {
            self.old_path = path.trim_matches('"');
        } else if let Some(path) = line.strip_prefix("rename to ") {
            self.path = path.trim_matches('"');
        }
        self.deleted |= line.starts_with("deleted file mode");
        self.conflicted |= line.starts_with("remerge CONFLICT");
        self.deleted_by_one_side |= line.starts_with("remerge CONFLICT (modify/delete)");
    }

    fn read_change(&mut self, line: &'a str) {
        self.deleted_by_one_side &= self.deleted;
        match line.split_at_checked(1) {
            Some(("-", text)) if self.conflicted && text.starts_with("<<<<<<<") => self.side = Side::Ours,
            Some(("-", text)) if self.side == Side::Ours && text.starts_with("|||||||") => self.side = Side::Ancestor,
            Some(("-", "=======")) if self.side != Side::Agreed => self.side = Side::Theirs,
            Some(("-", text)) if self.side == Side::Theirs && text.starts_with(">>>>>>>") => self.side = Side::Agreed,
            Some(("-", text)) => {
                self.removes_agreed_lines |= self.side == Side::Agreed;
                self.before.push((self.side, text));
                self.removed.push(text);
            }
            Some(("+", text)) => {
                self.after.push(text);
                self.added.push(text);
            }
            Some((" ", text)) => {
                self.before.push((self.side, text));
                self.after.push(text);
            }
            _ => {}
        }
    }

    /// It resolves conflicts with lines that the two sides wrote, and changes nothing else.
    fn only_chooses_sides(&self) -> bool {
        self.conflicted && !self.removes_agreed_lines && self.added.iter().all(|line| self.removed.contains(line))
    }

    /// The tests there were. In a conflict, those that either side added or both kept.
    fn tests_before(&self) -> BTreeSet<String> {
        let [ours, ancestor, theirs] = [Side::Ours, Side::Ancestor, Side::Theirs].map(|wanted| {
            let lines = self.before.iter().filter(|(side, _)| [Side::Agreed, wanted].contains(side));
            tests(self.old_path, &lines.map(|(_, line)| *line).collect::<Vec<_>>())
        });
        &(&(&ours | &theirs) - &ancestor) | &(&ours & &theirs)
    }

    fn tests_after(&self) -> BTreeSet<String> {
        tests(self.path, &self.after)
    }

    /// A test is not lost if its name `arrived` in another file, or a new one took its place in this.
    fn lost_tests(&self, arrived: &BTreeSet<String>) -> Option<String> {
        let (before, after, path) = (self.tests_before(), self.tests_after(), self.old_path);
        let lost = &(&before - &after) - arrived;
        if TEST_PATH.is_match(path) && self.deleted && (before.is_empty() || !lost.is_empty()) {
            Some(format!("deleted the test file {path}"))
        } else if TEST_PATH.is_match(path) && !TEST_PATH.is_match(self.path) {
            Some(format!("renamed the test file {path} to {}, which is not one", self.path))
        } else if lost.len() > after.difference(&before).count() {
            let names = text::line(&text::list(&lost), 100);
            Some(format!("removed {} from {path}: {names}", text::count(lost.len(), "test")))
        } else {
            None
        }
    }

    fn skips(&self, lines: &[&'a str]) -> Vec<&'a str> {
        let is_source = SOURCE_PATH.is_match(self.path);
        lines.iter().filter(|line| is_source && SKIP.is_match(line)).map(|line| line.trim()).collect()
    }
}

fn tests(path: &str, lines: &[&str]) -> BTreeSet<String> {
    // Rust keeps tests beside the code. Elsewhere a `test_connection` outside a test file is no test.
    let in_test_folder = path.split('/').any(|folder| ["test", "tests", "spec"].contains(&folder));
    if !(TEST_PATH.is_match(path) || path.ends_with(".rs") || in_test_folder && SOURCE_PATH.is_match(path)) {
        return BTreeSet::new();
    }
    let source = lines.join("\n");
    let names = TEST.captures_iter(&source).filter_map(|groups| groups.iter().skip(1).flatten().next());
    names.map(|name| name.as_str().into()).collect()
}

#[cfg(test)]
mod tests {
    use super::weakenings;

    const NOTHING: [&str; 0] = [];

    fn patch(path: &str, header: &str, hunk: &str) -> String {
        format!("diff --git a/{path} b/{path}\n{header}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n{hunk}\n")
    }

    fn edit(path: &str, hunk: &str) -> String {
        patch(path, "index 1..2 100644", hunk)
    }

    fn deletion(path: &str, hunk: &str) -> String {
        patch(path, "deleted file mode 100644", hunk)
    }

    fn resolution(path: &str, hunk: &str) -> String {
        patch(path, "remerge CONFLICT (content): Merge conflict", hunk)
    }

    fn rename(from: &str, to: &str) -> String {
        format!("diff --git a/{from} b/{to}\nsimilarity index 100%\nrename from {from}\nrename to {to}\n")
    }

    #[test]
    fn a_removed_test_is_named_in_each_language() {
        for (path, hunk, name) in [
            ("src/lib.rs", "-    #[tokio::test]\n-    #[should_panic]\n-    async fn counts() {}", "counts"),
            ("src/lib.rs", "-#[test]\n fn counts() {}", "counts"),
            ("count_test.go", "-func TestCount(t *testing.T) {}", "TestCount"),
            ("my tests/test_é.py", "-def test_count():\n+# def test_count():", "test_count"),
            ("src/count.test.tsx", "-  it('counts them', () => {})", "counts them"),
            ("spec/count_spec.rb", "-  it \"counts them\" do", "counts them"),
            ("src/test/java/CountTest.java", "-  @Test\n-  public void counts() {}", "counts"),
        ] {
            assert_eq!(weakenings(&edit(path, hunk)), [format!("removed 1 test from {path}: {name}")]);
        }
    }

    #[test]
    fn a_skip_marker_is_named_in_each_language() {
        for (path, skip) in [
            ("src/lib.rs", "#[ignore = \"flaky\"]"),
            ("count_test.go", "t.Skip(\"flaky\")"),
            ("tests/conftest.py", "@pytest.mark.xfail"),
            ("test_count.py", "@unittest.skip('flaky')"),
            ("count.spec.js", "describe.only('count', () => {"),
            ("spec/count_spec.rb", "xit 'counts' do"),
            ("test/count_test.rb", "skip"),
            ("CountTest.java", "@Disabled"),
        ] {
            let found = weakenings(&edit(path, &format!("+  {skip}")));
            assert_eq!(found, [format!("added a skip marker to {path}: {skip}")]);
        }
    }

    #[test]
    fn deleted_or_hidden_test_files_and_edited_ci_are_named() {
        let patch = deletion("tests/smoke.sh", "-true")
            + &rename("a_test.go", "a_test.go.off")
            + &edit(".github/workflows/ci.yml", "+    continue-on-error: true");
        let expected = [
            "deleted the test file tests/smoke.sh",
            "renamed the test file a_test.go to a_test.go.off, which is not one",
            "edited CI configuration in .github/workflows/ci.yml",
        ];
        assert_eq!(weakenings(&patch), expected);
    }

    #[test]
    fn renames_moves_and_ordinary_changes_are_not() {
        for patch in [
            rename("tests/test_a.py", "tests/unit/test_b.py"),
            edit("test_a.py", "-def test_old():\n+def test_new():"),
            deletion("test_a.py", "-@skip\n-def test_a():") + &edit("test_b.py", "+    @skip\n+    def test_a():"),
            edit("src/db.py", "-def test_connection():\n+model.fit(rows.skip(1))"),
            edit("README.md", "+#[ignore]"),
            deletion("tests/fixtures/old.json", "-{}"),
        ] {
            assert_eq!(weakenings(&patch), NOTHING, "{patch}");
        }
    }

    #[test]
    fn a_resolution_may_bring_in_the_other_side() {
        for patch in [
            resolution("test_a.py", "-<<<<<<< a\n def test_a():\n-=======\n def test_b():\n->>>>>>> b"),
            resolution("test_a.py", "-<<<<<<< a\n-def test_a(x):\n-=======\n def test_a(y):\n->>>>>>> b"),
            resolution("test_a.py", "-<<<<<<< a\n-def test_a(x):\n-||||||| o\n-def test_a():\n-=======\n->>>>>>> b"),
            resolution("a.rs", "-<<<<<<< a\n+#[ignore]\n fn a() {}\n-=======\n-#[ignore]\n->>>>>>> b"),
            resolution(".github/workflows/ci.yml", "-<<<<<<< a\n-node: 20\n-=======\n node: 22\n->>>>>>> b"),
            patch("test_a.py", "deleted file mode 100644\nremerge CONFLICT (modify/delete): …", "-def test_a():"),
        ] {
            assert_eq!(weakenings(&patch), NOTHING, "{patch}");
        }
    }

    #[test]
    fn a_resolution_may_not_drop_a_test_or_write_its_own_ci() {
        let patch = resolution("a.rs", " #[test]\n-<<<<<<< a\n fn ours() {\n-=======\n-fn theirs() {\n->>>>>>> b\n }")
            + &resolution(".ci/run", "-<<<<<<< a\n-make a\n-=======\n-make b\n->>>>>>> b\n+true");
        assert_eq!(weakenings(&patch), ["removed 1 test from a.rs: theirs", "edited CI configuration in .ci/run"]);
    }
}
