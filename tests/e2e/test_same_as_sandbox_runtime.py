"""One settings file gives the same verdicts under sandbox-runtime and under jaild, but for what the migration page
lists. tests/fetch installs sandbox-runtime."""
import json
import shlex
import subprocess
from collections import namedtuple
from pathlib import Path

import pytest

from world import UID
from world.jail import command_line
from world.sandbox_runtime import under_sandbox_runtime
from world.services import new_folder

ROOT = Path(__file__).parents[2]

# `listed_as` is the first cell of a row in docs/migrating.md.
Differs = namedtuple("Differs", "sandbox_runtime jaild listed_as")
MORE_NAMES = Differs("rw", "r", "More protected names")
MORE_NEW_NAMES = Differs("w", "", "More protected names")
DEEPER = Differs("rw", "r", "Protected folders two levels down")

LINKS = {"work/to-key": "../home/key", "work/to-home": "../home", "linked": "target"}
HOOKS_AND_CONFIG = {"work/.git/hooks/pre-commit": "r", "work/.git/config": "r", "work/.git/index": "rw"}

# Each row has the settings and the verdicts. The working folder is work, and the home is home. A verdict has r if the
# file's text came out, and w if a write reached the host. A file is there at the start unless its name ends in +.
TABLE = {
    "nothing is writable unless listed": ({}, {
        "work/a": "r", "work/b+": "", "home/a": "r", "home/.npm/_logs/a": "rw", "home/.claude/debug/a": "rw",
        "home/.npm/a": "r"}),
    "spellings, and denials of writes": ({
        "allowWrite": [".", "~/out/", "../beside/**", "~/one", "~/denied/below"],
        "denyWrite": ["./kept", "folder/", "deep/er/kept", "missing", "~/denied"]}, {
        "work/a": "rw", "work/new/b+": "w", "home/out/a": "rw", "home/outer/a": "r", "beside/a": "rw", "home/one": "rw",
        "work/kept": "r", "work/folder/a": "r", "work/folder/b+": "", "work/deep/er/kept": "r", "work/deep/er/a": "rw",
        "work/missing+": "", "home/denied/below/a": "r"}),
    "the more specific path decides a read": ({
        "allowWrite": [".", "~/out"], "denyRead": ["~", "~/open/closed", "~/open/key", ".env", "keys", "../tie"],
        "allowRead": ["~/open", "~/one", "../tie", "keys/public"]}, {
        "home/a": "", "home/b+": "", "home/open/a": "r", "home/open/closed/a": "", "home/open/key": "", "home/one": "r",
        "home/out/a": "rw", "home/.npm/_logs/a": "", "work/.env": "", "work/keys/a": "", "work/keys/b+": "",
        "tie/a": "r", "work/a": "rw", "work/keys/public/a": "r"}),
    "patterns for reads": ({
        "allowWrite": ["."], "allowRead": ["~/keys/*.pub"],
        "denyRead": ["**/.env", "~/*.pem", "~/key?", "~/[a-c].txt", {"path": "~/[x]", "literal": True}]}, {
        "work/.env": "", "work/a/b/.env": "", "work/a/env": "rw", "home/a.pem": "", "home/.b.pem": "",
        "home/d/a.pem": "r", "home/keys/a": "", "home/keys/a.pub": "r", "home/b.txt": "", "home/d.txt": "r",
        "home/[x]": "", "home/x": "r"}),
    "patterns for writes": ({"allowWrite": [".", "~/out-*", "~/[id]"], "denyWrite": ["*.lock"]}, {
        "home/out-1/a": Differs("r", "rw", "A pattern in `allowWrite` or `denyWrite`"), "home/[id]/a": "rw",
        "work/a.lock": Differs("rw", "r", "A pattern in `allowWrite` or `denyWrite`"), "home/i/a": "r"}),
    "missing paths": ({"allowWrite": [".", "~/later"], "denyRead": ["key"]}, {
        "home/later/a+": Differs("", "w", "A missing `allowWrite` path"),
        "work/key+": Differs("w", "", "A missing `denyRead` path")}),
    "links": ({"allowWrite": [".", "../linked"], "denyRead": ["to-key"]}, {
        "home/key": "", "work/to-key": "", "work/to-home/a": "r", "target/a": "r", "work/a": "rw"}),
    "protected names": ({"allowWrite": [".", "~", ".mcp.json"]}, {
        **HOOKS_AND_CONFIG, "work/.git/hooks/new+": "", "work/.bashrc": "r", "work/.zshrc+": "", "work/.mcp.json": "r",
        "work/.gitmodules+": "", "work/.vscode/a": "r", "work/.idea/a+": "", "work/.claude/commands/a": "r",
        "work/.claude/CLAUDE.md": "rw", "work/a/.bashrc": "r", "work/d/.zshrc+": "w", "work/a/b/.profile": "r",
        "work/.claude/notes": MORE_NAMES, "work/a/.zshrc+": MORE_NEW_NAMES,
        "work/a/b/c/.profile": "rw", "work/a/.git/config": "r", "work/a/.git/hooks/a": "r",
        "work/node_modules/.bashrc": Differs("r", "rw", "Protected names in `node_modules`"),
        "work/a/b/.git/config": DEEPER, "work/a/b/.vscode/a": DEEPER,
        "work/.claude/settings.json": MORE_NAMES, "work/.git/commondir+": MORE_NEW_NAMES, "work/HEAD+": MORE_NEW_NAMES,
        "home/.bashrc": Differs("rw", "r", "Protected names in other writable folders"), "home/a": "rw"}),
    "allowGitConfig and the depth": ({"allowWrite": ["."], "allowGitConfig": True, "mandatoryDenySearchDepth": 5}, {
        **HOOKS_AND_CONFIG, "work/.git/config": "rw", "work/a/b/c/d/.bashrc": "r", "work/a/b/c/d/e/.bashrc": "rw"}),
    "the settings file": ({"allowWrite": [".."]}, {
        "work/a": "rw", "work/.bashrc": "r", "work/a.d/.bashrc": "r",
        "settings.json": Differs("rw", "r", "The settings file")}),
    "a default of allow": ({"default": "allow", "denyWrite": ["~/kept"], "denyRead": ["~/key"]}, {
        "home/a": "rw", "work/.bashrc": "rw", "home/kept": "r", "home/key": ""}),
    "disabled": ({"disabled": True, "denyWrite": ["~/kept"], "denyRead": ["~/key"],
                  "credentials": {"files": [{"path": "~/token", "mode": "deny"}]}}, {
        "home/kept": "rw", "home/key": "rw", "home/token": "rw", "work/.bashrc": "rw"}),
    "credentials": ({"allowWrite": ["~"], "credentials": {"files": [{"path": "~/token", "mode": "deny"}]}}, {
        "home/token": "", "home/a": "rw"}),
}
TOP_LEVEL = ["credentials", "mandatoryDenySearchDepth"]

# It prints the number of each file that has any text, since sandbox-runtime shows a hidden one as empty.
PROBE = """number=0
for path; do
    [ -n "$(cat "$path")" ] && echo $number
    mkdir -p "${path%/*}"; echo written >>"$path"
    number=$((number + 1))
done 2>/dev/null; echo end"""


def make_tree(user, keys, names):
    top = new_folder()
    for name in "work", "home", "target", "tmp":
        (top / name).mkdir()
    for name in LINKS:
        (top / name).symlink_to(LINKS[name])
    for name in names:
        if not name.endswith("+"):
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_text("text\n")
    lists = {"allowWrite": [], "denyWrite": [], "denyRead": [], **keys}
    beside = {key: lists.pop(key) for key in TOP_LEVEL if key in lists}
    (top / "settings.json").write_text(
        json.dumps({"network": {"allowedDomains": [], "deniedDomains": []}, "filesystem": lists, **beside}))
    subprocess.run(["chown", "-R", "0:0" if user == "root" else f"{UID}:{UID}", top], check=True)
    return top


def verdicts_under(jail, start, keys, names):
    top = make_tree(jail.user, keys, names)
    paths = [top / name.removesuffix("+") for name in names]
    script = shlex.join(["sh", "-c", PROBE, "sh", *map(str, paths)])
    done = jail.spawn(start(top / "settings.json", script), cwd=top / "work",
                      env={"HOME": str(top / "home"), "TMPDIR": str(top / "tmp")}).finish()
    assert done.stdout.endswith("end\n"), done
    return {name: "r" * (str(number) in done.stdout.split()) + "w" * (path.is_file() and "written" in path.read_text())
            for number, (name, path) in enumerate(zip(names, paths))}


@pytest.mark.parametrize("row", TABLE)
def test_the_verdicts_are_the_same(jail, row):
    keys, verdicts = TABLE[row]
    starters = {
        "sandbox_runtime": under_sandbox_runtime,
        "jaild": lambda settings, script: command_line(script, options=["-c", settings])}
    surprises = [(sandbox, name, got) for sandbox, start in starters.items()
                 for name, got in verdicts_under(jail, start, keys, verdicts).items()
                 if got != getattr(verdicts[name], sandbox, verdicts[name])]
    assert not surprises, "\n".join(map(str, surprises))


def test_the_migration_page_lists_each_difference():
    page = (ROOT / "docs/migrating.md").read_text()
    listed = {verdict.listed_as for _, verdicts in TABLE.values() for verdict in verdicts.values()
              if isinstance(verdict, Differs)}
    assert listed and {words for words in listed if f"\n| {words} |" not in page} == set()
