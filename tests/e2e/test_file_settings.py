"""What the file rules of flags and settings files mean: as `jaild check` tells it, and as a command meets it."""
import json
import os
import subprocess

import pytest

from world import UID
from world.check import allowed_among, run_check
from world.services import new_folder

CONFINE = "--confine-files"


def try_each(paths):
    """For each path, r if it can be read and w if it can be written."""
    def can(path, flags):
        try:
            os.close(os.open(path, flags, 0o666))
        except OSError:
            return False
        return True

    return ["r" * can(path, os.O_RDONLY) + "w" * can(path, os.O_WRONLY | os.O_CREAT) for path in paths]


class Tree:
    """A home, a project and a working folder inside that, all owned by the jail's user."""

    def __init__(self, jail):
        self.jail, self.top = jail, new_folder()
        self.work = self.top / "project/work"
        self.place = dict(cwd=self.work, env={"HOME": str(self.top / "home")})
        self.make("home/file", "project/work/file")

    def make(self, *names, text=""):
        for name in names:
            path = self.top / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        subprocess.run(["chown", "-R", "0:0" if self.jail.user == "root" else f"{UID}:{UID}", self.top], check=True)

    def settings(self, content, name="other/settings.json"):
        self.make(name, text=json.dumps(content))
        return ["-c", self.top / name]

    def check(self, *words):
        done = run_check(self.jail, *words, **self.place)
        return done._replace(stdout=done.stdout.replace(str(self.top), "@"),
                             stderr=done.stderr.replace(str(self.top), "@"))

    def run(self, command, *options):
        return self.jail.run(command, options=options, **self.place)

    def expect(self, options, access):
        """Makes each file of {name: "rw", "r" or ""}, and sees that a command and `jaild check` both find it so."""
        self.make(*(name for name in access if not (self.top / name).exists()))
        paths = [str(self.top / name) for name in access]
        assert dict(zip(access, self.jail.call(try_each, paths, options=options, **self.place))) == access
        questions = {f"{verb}:{path}": verb[0] in access[name]
                     for name, path in zip(access, paths) for verb in ("read", "write")}
        allowed = allowed_among(self.jail, list(questions), *options, **self.place)
        assert allowed == [question for question, answer in questions.items() if answer]


@pytest.fixture
def tree(user_jail):
    return Tree(user_jail)


def sandbox(**keys):
    return {"sandbox": {"filesystem": keys}}


@pytest.mark.parametrize("nested", [False, True], ids=["sandbox-runtime", "Claude Code"])
def test_both_shapes_are_enforced_and_only_one_implies_the_working_folder(jail, nested):
    tree = Tree(jail)
    lists = {"filesystem": {"allowWrite": ["~/out"], "denyWrite": ["~/out/kept"], "denyRead": ["~/keys/"],
                            "allowRead": ["~/keys/public/**"]}}
    tree.expect([CONFINE, *tree.settings({"sandbox": lists} if nested else lists)], {
        "home/file": "r", "home/out/a": "rw", "home/out/kept": "r", "home/keys/a": "", "home/keys/public/a": "r",
        "project/work/file": "rw" if nested else "r"})


@pytest.mark.parametrize("name, in_sandbox, after_slash", [
    ("project/.claude/settings.json", "project", "project"),
    ("project/.claude/settings.local.json", "project", "project/work"),
    ("home/.claude/settings.json", "home/.claude", "home/.claude"),
    ("other/settings.json", "project/work", "other")])
def test_where_a_relative_path_starts(tree, name, in_sandbox, after_slash):
    content = {"filesystem": {"denyRead": ["top"]}, **sandbox(denyRead=["./inner"]),
               "permissions": {"deny": ["Read(/slash)", "Read(./dot)"]}}
    hidden = {"project/work/top", f"{in_sandbox}/inner", f"{after_slash}/slash", "project/work/dot"}
    paths = [f"{folder}/{file}" for folder in ("project", "project/work", "home/.claude", "other")
             for file in ("top", "inner", "slash", "dot")]
    tree.expect([CONFINE, *tree.settings(content, name)],
                {path: "" if path in hidden else "rw" if "work" in path else "r" for path in paths})


def test_claude_config_dir_names_the_users_folder(tree):
    options = [CONFINE, *tree.settings(sandbox(denyRead=["a"]))]
    assert "deny-read @/project/work/a\n" in tree.check(*options).stdout
    tree.place["env"]["CLAUDE_CONFIG_DIR"] = str(tree.top / "other")
    assert "deny-read @/other/a\n" in tree.check(*options).stdout


def test_the_paths_of_a_piped_file_start_at_the_working_folder(tree):
    script = 'jaild check --confine-files -c <(echo "$0") read:./file read:./other'
    done = tree.jail.spawn(["bash", "-c", script, '{"permissions": {"deny": ["Read(/file)"]}}'], **tree.place).finish()
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["deny", "allow"]


def test_permissions_join_the_lists(tree):
    content = {"permissions": {
        "allow": ["Edit(~/notes/**)", "Edit(*.json)", "Read(~/key)", "Write(~/file)"],
        "deny": ["Read(.env)", "Read(~/key)", "Read(./keys/**)", "Edit(vendor/**)", f"Edit(/{tree.work}/kept)"]}}
    tree.expect([CONFINE, *tree.settings(content)], {
        "home/notes/a": "rw", "home/key": "", "home/file": "r", "project/work/.env": "", "project/work/a/b/.env": "",
        "project/work/a/vendor/b": "r", "project/work/kept": "r", "project/work/a/kept": "rw",
        "project/work/a.json": "rw", "project/work/keys/a.json": ""})


def test_credentials_hide_files_and_unset_variables(tree):
    tree.place["env"].update(DENIED="a", MASKED="b", KEPT="c")
    options = [CONFINE, *tree.settings({"credentials": {
        "files": [{"path": "~/denied", "mode": "deny"}, {"path": "~/masked", "mode": "mask", "extract": "(.)"}],
        "envVars": [{"name": "DENIED", "mode": "deny"}, {"name": "MASKED", "mode": "mask"}]}})]
    tree.expect(options, {"home/denied": "", "home/masked": "", "home/file": "r"})
    done = tree.run("echo ${DENIED-unset} ${MASKED-unset} $KEPT", *options)
    assert done.stdout == "unset unset c\n"
    assert [line.split(": ")[2] for line in done.stderr.splitlines()] == [
        "~/masked is hidden, not masked", "MASKED is unset, not masked"]


@pytest.mark.parametrize("name, counts", [("home/.claude/settings.json", True), ("project/.claude/a.json", False)])
def test_disabled_opens_everything_but_not_from_a_project(tree, name, counts):
    options = ["--deny-read", "~/flag", *tree.settings(sandbox(disabled=True, denyRead=["~/key"]), name)]
    opened = "rw" if counts else "r"
    tree.expect(options, {"home/file": opened, "project/work/.bashrc": opened, "home/key": "rw" if counts else "",
                          "home/flag": "", name: "r"})
    assert "filesystem.disabled" in tree.check(*options).stderr


def test_a_default_of_allow_keeps_only_the_denials(tree):
    options = tree.settings({"filesystem": {"default": "allow", "denyWrite": ["~/kept"], "denyRead": ["~/key"]}})
    tree.expect([CONFINE, *options], {"home/file": "rw", "home/.bashrc": "rw", "home/kept": "r", "home/key": ""})


@pytest.mark.parametrize("allowed", [True, False])
def test_allow_git_config_frees_the_config_and_not_the_hooks(tree, allowed):
    tree.expect([CONFINE, *tree.settings({"filesystem": {"allowGitConfig": allowed}})],
                {"project/work/.git/config": "rw" if allowed else "r", "project/work/.git/hooks/a": "r"})


@pytest.mark.parametrize("only", [True, False])
def test_a_managed_file_can_be_the_only_one_that_allows_reads(tree, only):
    managed = sandbox(allowManagedReadPathsOnly=only, denyRead=["~"], allowRead=["~/a"])
    options = [CONFINE, *tree.settings(managed, "managed.json"), *tree.settings(sandbox(allowRead=["~/b"]))]
    tree.expect(options, {"home/a": "r", "home/b": "" if only else "r", "home/file": ""})
    assert ("allowRead is ignored" in tree.check(*options).stderr) == only


@pytest.mark.parametrize("by_flags", [True, False], ids=["flags", "settings"])
def test_patterns_work_in_all_four_lists(jail, by_flags):
    tree = Tree(jail)
    patterns = {"allowWrite": "~/out-?", "denyWrite": "**/*.lock", "denyRead": "~/k[a-f]y/*", "allowRead": "~/*/*.pub"}
    flags = [word for key, pattern in patterns.items()
             for word in ("--" + key.replace("W", "-w").replace("R", "-r"), pattern)]
    options = flags if by_flags else [CONFINE, *tree.settings(sandbox(**{k: [v] for k, v in patterns.items()}))]
    tree.expect(options, {"home/out-1/a": "rw", "home/out-12/a": "r", "project/work/a/b.lock": "r",
                          "project/work/a/b": "rw", "home/key/.a": "", "home/key/a.pub": "r", "home/kxy/a": "r"})
    tree.run("touch new.lock new", *options)
    assert [path.name for path in tree.work.glob("new*")] == ["new"]


def test_a_literal_entry_has_no_wildcards(tree):
    tree.expect([CONFINE, *tree.settings(sandbox(denyRead=[{"path": "~/[a]", "literal": True}, {"path": "~/[b]"}]))],
                {"home/[a]": "", "home/a": "r", "home/b": ""})


@pytest.mark.parametrize("content, warning", [
    (sandbox(denyRead=["/home/$USER/.ssh"]), "holds a $"),
    (sandbox(allowWrite=["file/a"]), "allow-write @/project/work/file/a is left out"),
    (sandbox(allowWrite=[".git/hooks"]), "@/project/work/.git/hooks, but it is protected"),
    ({"permissions": {"deny": ["Read(!a)"]}}, "the exception !a is left out"),
    ({"permissions": {"deny": ["Write(./a)"]}}, "write Edit(./a)")], ids=str)
def test_a_rule_that_comes_to_nothing_gets_a_warning(tree, content, warning):
    done = tree.check(CONFINE, *tree.settings(content))
    assert (done.status, len(done.stderr.splitlines())) == (0, 1) and warning in done.stderr


@pytest.mark.parametrize("flag, access", [("--allow-write", "rw"), ("--allow-read", "r")])
def test_a_link_that_one_run_plants_opens_nothing_for_the_next(tree, flag, access):
    tree.make("home/keys/a")
    assert tree.run("ln -s ~/keys out", CONFINE).status == 0
    tree.expect(["--deny-read", "~", flag, "out"], {"home/keys/a": ""})
    assert "may have been planted, takes it to @/home/keys" in tree.check(flag, "out").stderr
    tree.expect(["--deny-read", "~", flag, "~/keys"], {"home/keys/a": access})


@pytest.mark.parametrize("rule", ["link/a", "link/[a]"])
def test_a_link_on_the_way_to_a_denied_path_stays(tree, rule):
    for name in "link", "other":
        (tree.work / name).symlink_to("real")
    tree.expect(["--deny-write", rule], {"project/work/real/a": "r", "project/work/real/b": "rw"})
    tree.run("rm link other", "--deny-write", rule)
    assert [path.name for path in tree.work.iterdir() if path.is_symlink()] == ["link"]


def test_the_settings_files_of_a_run_are_protected(jail):
    tree = Tree(jail)
    options = [CONFINE, *tree.settings({}, "project/work/conf/flag.json")]
    tree.place["env"]["JAILD_CONFIG"] = "variable.json"
    tree.settings(sandbox(allowWrite=["variable.json"]), "project/work/variable.json")
    tree.expect(options, {"project/work/conf/flag.json": "r", "project/work/variable.json": "r",
                          "project/work/conf/other.json": "rw"})
    tree.run("mv conf moved; rm variable.json; mv file renamed", *options)
    assert sorted(path.name for path in tree.work.iterdir()) == ["conf", "renamed", "variable.json"]
    tree.expect([*options, "--allow-write", "variable.json"], {"project/work/variable.json": "rw"})


def test_learning_leaves_the_protected_names_of_the_home_alone(tree):
    tree.make("home/.bashrc")
    tree.run("cd; for name in file .bashrc .zshrc; do echo a >>$name; done", CONFINE, "--learn", tree.top / "out.json")
    assert {path.name: path.read_text() for path in (tree.top / "home").iterdir()} == {"file": "a\n", ".bashrc": ""}


def test_check_explains_each_verdict(tree):
    (tree.work / "link").symlink_to(tree.top / "home/key")
    lines = {
        "read:./link": "deny read:@/home/key (the rule deny-read @/home/key hides it)",
        "read:~/key/a": "allow read:@/home/key/a (by the rule allow-read @/home/key/a)",
        "read:..": "allow read:@/project (no rule hides it)",
        "write:.": "allow write:@/project/work (by default, for @/project/work)",
        "write:~/out/a": "allow write:@/home/out/a (by the rule allow-write @/home/out)",
        "write:./a.c": "deny write:@/project/work/a.c (the deny rule @/project/work/*.c covers it)",
        "write:~/file": "deny write:@/home/file (to allow it: --allow-write @/home/file)",
        "write:./.idea/a": "deny write:@/project/work/.idea/a (it is protected, as it decides what runs outside the "
                           "jail; to allow it: --allow-write @/project/work/.idea)",
        "localhost:80": "allow localhost:80 (by the rule localhost:80)"}
    flags = ["--deny-read", "~/key", "--allow-read", "~/key/a", "--allow-write", "~/out", "--deny-write", "*.c"]
    assert tree.check(*flags, "-a", "localhost:80", *lines) == (123, "\n".join([*lines.values(), ""]), "")
    assert tree.check(*flags).stdout.splitlines() == [
        "allow-write @/home/out", "allow-write @/project/work", "deny-write @/project/work/*.c",
        "deny-read @/home/key", "allow-read @/home/key/a"]
    assert tree.check(CONFINE, "read:~root").status == 125


def test_check_takes_read_and_write_with_a_port_for_hosts(tree):
    assert allowed_among(tree.jail, ["read:80", "write:80"], CONFINE, "-a", "write", **tree.place) == ["write:80"]


def test_check_says_how_to_write_a_relative_path(tree):
    done = tree.check(CONFINE, "write:build")
    assert done.status == 125 and "write:./build" in done.stderr
    assert tree.check(CONFINE, "write:./build").status == 0


def test_a_file_with_a_section_for_files_confines_them_unless_a_flag_says_no(tree):
    tree.make("home/file", text="a")
    for content in sandbox(denyRead=["~/file"]), {"credentials": {"files": [{"path": "~/file", "mode": "deny"}]}}:
        options = tree.settings(content)
        tree.expect(options, {"home/file": "", "home/other": "r", "project/work/file": "rw"})
        assert tree.run("cat ~/file; touch ~/other", "--no-confine-files", *options) == (0, "a", "")

    for options in tree.settings({"filesystem": {"misspelt": 1}}), ["--no-confine-files", "--deny-read", "a"]:
        done = tree.jail.start("touch ran", options=options, **tree.place).finish(may_fail=True)
        assert done.status == 125 and not (tree.work / "ran").exists()


@pytest.mark.parametrize("stray", [{"filesytem": {"denyRead": ["~/file"]}}, {"sandbox": {"credentals": {}}},
                                   {"denyRead": ["~/file"]}], ids=["filesytem", "credentals", "no section"])
def test_a_misspelt_section_for_files_does_not_leave_them_unconfined(tree, stray):
    tree.make("home/file", text="a")
    options = tree.settings({"network": {}, **stray})
    done = tree.jail.start("cat ~/file", options=options, **tree.place).finish(may_fail=True)
    assert (done.status, done.stdout) == (125, "") and "section" in done.stderr
    assert tree.run("cat ~/file", "--no-confine-files", *options)[:2] == (0, "a")


def test_an_exception_in_a_file_shows_only_for_reading_what_a_rule_above_makes_writable(tree):
    options = tree.settings(sandbox(denyRead=["a", "b", "~"], allowRead=["a/shown", "b"]))
    tree.expect(options, {"project/work/a/shown": "r", "project/work/a/other": "", "project/work/b/file": "rw"})


@pytest.mark.parametrize("limit, content, words", [
    (10000, lambda count: sandbox(denyWrite=[f"/none/{i}" for i in range(count)]), "more than 10000 file rules"),
    (1024, lambda count: {"credentials": {"envVars": [{"name": f"A{i}", "mode": "deny"} for i in range(count)]}},
     "more than 1024 variables"),
    (62, lambda count: sandbox(denyWrite=["*/" * count]), "more than 62 parts"),
    (4095, lambda count: sandbox(denyWrite=[("/none" * count)[:count - 1] + "a"]), "longer than 4095 bytes"),
    (10, lambda count: {"mandatoryDenySearchDepth": count}, "from 1 to 10")],
    ids=["rules", "variables", "parts", "bytes", "depth"])
def test_beyond_a_limit_the_status_is_125(tree, limit, content, words):
    assert tree.check(CONFINE, *tree.settings(content(limit))).status == 0
    done = tree.check(CONFINE, *tree.settings(content(limit + 1)))
    assert done.status == 125 and words in done.stderr


def test_the_paths_that_patterns_come_to_have_a_limit(tree):
    tree.make("home/many/first")
    for i in range(51000):
        os.link(tree.top / "home/many/first", tree.top / f"home/many/{i:05}")
    assert tree.check("--deny-read", "~/many/[0-3]*", "--deny-read", "~/many/4[0-8]*").status == 0
    done = tree.check("--deny-read", "~/many/*")
    assert done.status == 125 and "over 50000 paths" in done.stderr


def test_the_names_that_a_pattern_looks_at_have_a_limit(tree):
    """Links to their own folder make a few names count many times."""
    tree.make(*(f"home/many/{'a' * 8}{i}" for i in range(1000)))
    for i in range(20):
        (tree.top / f"home/many/{i}").symlink_to(".")
    assert tree.check("--deny-read", "~/many/[0-9]*/none").status == 0
    done = tree.check("--deny-read", "~/many/" + "[0-9]*/" * 3 + "none")
    assert done.status == 125 and "over 5000000 names" in done.stderr
