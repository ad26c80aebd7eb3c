"""What a denial line advises and --learn writes is safe to follow, and works when it is followed."""
import io
import json
import os
import shlex
import tarfile
from pathlib import Path

import pytest

from world import HOME
from world.files import NEW, OLD
from world.init import mount

FILE_RULES_MAX, LEARNED_PATHS_MAX, FOLDED_PATHS_MIN = 10000, 1000, 100
LACKS_RULES = "lacks rules for"


def advice(done):
    """What follows the semicolon in each denial line."""
    return {line.partition("; ")[2] for line in done.stderr.splitlines() if line.startswith("jaild: denied writing")}


def allowing(path):
    return {f"to allow it: --allow-write {shlex.quote(str(path))}"}


def learn(work, *command, options=(), **settings):
    """Returns the paths that were learned, and what jaild said."""
    done = work.run(*command, options=["--learn", "learned.json", *options], **settings)
    assert done.status == 0, done
    paths = json.loads(work.text("learned.json"))["filesystem"]["allowWrite"]
    return [path for path in paths if path != "."], done.stderr


def replay(work, *command):
    return work.run(*command, options=["--config", "learned.json", "--on-deny", "fail"])


def write_all(pattern, count):
    for number in range(count):
        # Letters, since a long number would pass for a random name.
        name = "".join(chr(ord("a") + int(digit)) for digit in str(number))
        open(os.path.expanduser(pattern.format(name)), "w").close()


# Denial lines

@pytest.mark.parametrize("script", ["mktemp -p $1", "mktemp -d -p $1", "ln -s file $1/link", "sed -i s/a/b/ $1/file",
                                    "mv $1/file $1/moved", "echo >$1/draft.Xq3bZk", "mkdir $1/run-20240131"])
def test_a_write_that_needs_its_folder_is_advised_that_unless_it_is_the_home_or_holds_programs(work, script):
    unsafe = ["~", "..", "~/.local", "~/.local/bin", "~/.cargo", "~/.cargo/bin", "~/kit", "~/kit/tools", "~/linked"]
    work.make(*(f"{folder}/file" for folder in [*unsafe, "~/data"]), "~/link-on-path -> linked")
    env = {"PATH": f"{os.environ['PATH']}:{work.home}/kit/tools:{work.home}/link-on-path"}
    for folder in unsafe:
        assert advice(work.run(script, work.path(folder + "/"), env=env)) == {"no rule allows it"}, folder
    data = work.path("~/data")
    assert advice(work.run(script, data, env=env)) == allowing(data)
    assert work.run(script, data, options=["--allow-write", data, "--on-deny", "fail"]).status == 0


def test_a_file_in_the_home_is_advised_and_a_program_is_not(work):
    work.make("~/.local/bin/", "~/old.Xq3bZk")
    for name in "notes", "old.Xq3bZk":  # A name that is there already will be there in the next run.
        assert advice(work.run(f"echo >~/{name}")) == allowing(work.home / name)
    assert advice(work.run("echo >~/.local/bin/tool")) == {"no rule allows it"}


# Learning

def test_learn_writes_neither_the_home_nor_a_folder_of_programs_nor_a_random_name_and_says_so(work):
    work.make("~/file", "~/.local/bin/", "~/data/")
    script = """sed -i s/old/new/ ~/file; cp /bin/true ~/.local/bin/tool; echo >~/notes
                for place in ~ ~/data; do made=$(mktemp -d -p $place); chmod 755 $made; echo >$made/file; done"""
    paths, said = learn(work, script)
    assert paths == ["~/data", "~/notes"] and LACKS_RULES in said


def test_learn_needs_no_rule_for_the_folders_on_the_way_to_a_learned_one(work):
    script = "mkdir -p ~/.local/share/tool && echo >~/.local/share/tool/state"
    paths, said = learn(work, script)
    assert paths == ["~/.local/share"] and LACKS_RULES not in said
    work.shell("rm -r ~/.local")
    assert replay(work, script).status == 0


@pytest.mark.parametrize("count", [FOLDED_PATHS_MIN, FOLDED_PATHS_MIN + 1, FILE_RULES_MAX + 1])
def test_learn_folds_many_files_into_their_folder_and_no_further(work, count):
    work.make("~/data/out/", "~/data/other/")
    learn(work, "echo >~/data/other/file")
    paths, said = learn(work, write_all, "~/data/out/{}", count, options=["--config", "learned.json"])
    assert len(paths) == 1 + count if count == FOLDED_PATHS_MIN else paths == ["~/data/other/file", "~/data/out"]
    assert LACKS_RULES not in said
    assert replay(work, write_all, "~/data/out/{}", count).status == 0


def test_learn_folds_the_files_of_many_folders_when_the_list_is_full(work):
    work.make("~/data/")
    count = LEARNED_PATHS_MAX + 1
    work.shell(f"cd ~/data; seq {count} | tr 0-9 a-j | xargs mkdir; mkdir a")
    paths, said = learn(work, write_all, "~/data/{}/file", count)
    assert paths == ["~/data"] and LACKS_RULES not in said


def test_learn_of_too_many_files_in_the_home_gives_a_policy_that_loads_and_counts_the_rest(work):
    paths, said = learn(work, write_all, "~/{}", LEARNED_PATHS_MAX + 7)
    assert len(paths) == LEARNED_PATHS_MAX and "~" not in paths and f"{LACKS_RULES} 7 attempts" in said
    assert replay(work, write_all, "~/{}", LEARNED_PATHS_MAX).status == 0


def test_learn_adds_no_more_rules_than_the_given_ones_leave_room_for(work):
    given = {"filesystem": {"allowWrite": ["."], "denyRead": [f"~/no/{n}" for n in range(FILE_RULES_MAX - 20)]}}
    work.make("given.json", text=json.dumps(given))
    _, said = learn(work, write_all, "~/{}", 50, options=["--config", "given.json"])
    assert LACKS_RULES in said and replay(work, "true").status == 0


def test_learn_of_very_long_paths_gives_a_policy_that_loads(work):
    deep = "/".join(["\x01" * 250] * 14)  # Each of these takes six bytes in JSON.
    work.make(*(f"~/{letter}/{deep}/" for letter in "abc"))
    paths, _ = learn(work, f"for top in ~/?; do for name in {{1..90}}; do : >$top/{deep}/$name; done; done")
    assert paths and replay(work, "true").status == 0


# Following it: two writable folders

def test_links_and_renames_work_between_two_writable_folders(work):
    work.make("file", "folder/below", "~/store/kept", "../outside/file")
    work.expect({"link ~/store/kept linked": "ok", "link file ~/store/linked": "ok", "rename file ~/store/moved": "ok",
                 "rename folder ~/store/folder": "ok", "rename ~/store/folder/below back": "ok", "write linked": "ok",
                 "link ../outside/file stolen": "EXDEV", "rename back ../outside/moved": "EACCES"},
                "--allow-write", "~/store")
    assert work.text("~/store/kept") == OLD + NEW and work.text("back") == OLD
    assert work.path("~/store/linked").samefile(work.path("~/store/moved"))


@pytest.fixture(scope="session")
def pnpm():
    """The command, from tests/fetch, where the ordinary user can reach it."""
    place = Path(HOME, "pnpm")
    place.mkdir()
    mount("--bind", "-o", "ro", Path(__file__).parents[2] / "build/peers/pnpm/node_modules/pnpm", place)
    return f"node {place}/bin/pnpm.cjs --offline"


def pack(path):
    with tarfile.open(path, "w:gz") as archive:
        for name, text in (("package.json", json.dumps({"name": path.stem, "version": "1.0.0"})),
                           ("index.js", f"console.log('{path.stem}')")):
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))


@pytest.mark.parametrize("allowed, option", [("pnpm", ""), ("pnpm/store", "--store-dir ~/.local/share/pnpm/store")])
def test_pnpm_adds_inside_to_what_it_installed_outside_with_its_store_allowed(work, pnpm, allowed, option):
    """Unless it is told where its store is, it tries a link in the folder above."""
    for name in "first", "second":
        pack(work.outside / f"{name}.tgz")
    work.make("package.json", text=json.dumps({"dependencies": {"first": "file:../outside/first.tgz"}}))
    work.shell(f"{pnpm} install")
    store = work.path(f"~/.local/share/{allowed}")
    done = work.run(f"{pnpm} add {option} ../outside/second.tgz >&2 && node -r first -r second -e ''",
                    options=["--allow-write", store])
    assert done[:2] == (0, "first\nsecond\n"), done.stderr
    added = work.path("node_modules/second/index.js")
    assert any(added.samefile(file) for file in store.rglob("*") if file.is_file())
