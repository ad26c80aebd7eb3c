"""The measures of file rules. Their trees lie on a disk, and each is laid out when it is first needed."""
import functools
import os
import statistics
import subprocess
import time
from pathlib import Path

from measures import AS_USER, Sample, as_user, output_of
from subjects import DISK, LOAD, jaild
from world import JAILD
from world.jail import descendants

FILES_IN_A_FOLDER, FOLDERS_IN_A_FOLDER = 25, 20
NEAR_THE_LIMIT = 49500  # FILE_PATHS_MAX, less room for what jaild itself hides and protects.
REPEATS = 5  # Of what takes milliseconds.
PAUSE_SECONDS = 0.2  # For what a start or a save has set off to end.
PATTERNS = [f"--deny-read=**/{name}" for name in (".env", ".env.*", "*.pem", "*.key", "secrets", "id_rsa*",
                                                  *(f"*.secret{number}" for number in range(14)))]
FIND = ["find", ".", "-name", ".env"]
AGENT = ["env", f"HOME={DISK}/home", JAILD, "agent", "-q", *PATTERNS[:6], "--", f"{DISK}/home/claude"]
# It plays Claude Code, and prints the microseconds that each of so many commands takes.
STAND_IN = """#!/bin/bash
[[ $1 != --version ]] || exec echo "2.1.358 (Claude Code)"
for _ in $(seq "${@: -1}"); do
    start=${EPOCHREALTIME/./}
    "$CLAUDE_CODE_SHELL_PREFIX" true || exit
    echo $((${EPOCHREALTIME/./} - start))
done
"""
scale = 1.0  # Of every number of files.


def shell(script, cwd=DISK):
    output_of("no jail", ["sh", "-ec", script], cwd)


@functools.cache
def tree(count, suffix=".c", size=0):
    """A folder with so many files, three folders down."""
    top = DISK / f"{count}{suffix}{size}"
    with as_user():
        for number in range(max(int(count * scale), 1)):
            leaf = number // FILES_IN_A_FOLDER
            folder = top.joinpath(*(f"d{leaf // FOLDERS_IN_A_FOLDER ** up % FOLDERS_IN_A_FOLDER}" for up in (2, 1, 0)))
            if number % FILES_IN_A_FOLDER == 0:
                folder.mkdir(parents=True, exist_ok=True)
            (folder / f"f{number}{suffix}").write_text(f"{number}\n".ljust(size) if size else "")
    os.sync()
    return top


def seconds_for(subject, command, cwd):
    start = time.perf_counter()
    output_of(subject, command, cwd)
    return time.perf_counter() - start


# Work on many files

@functools.cache
def sources(count):
    """The same files of 2 KiB as a folder, as an archive and as a repository."""
    top = tree(count, size=2048)
    shell(f"""tar -cf {top}.tar .; git init -q --bare {top}.git; export GIT_DIR={top}.git GIT_WORK_TREE=.; git add .
              git -c user.name=a -c user.email=a -c gc.auto=0 commit -qm All; git repack -qad""", top)
    return top


def job(count, script, prepare="true", at_once=1):
    """Seconds for a script that gets the sources as $1, in empty folders. The sandbox's start is included."""
    def measure(subject, _):
        work, source = DISK / "work", sources(count)
        shell(f"rm -rf work; set -- {source}; for n in $(seq {at_once}); do (mkdir -p work/$n; cd work/$n; {prepare});"
              "done; sync")
        each = f'for n in *; do (cd $n; {script}) & all="$all $!"; done; for one in $all; do wait $one; done'
        return Sample(seconds_for(subject, ["sh", "-ec", each, "sh", source], work))
    return measure


def four_against_one(*how):
    def measure(subject, seconds):
        return Sample(job(*how, at_once=4)(subject, seconds).value / job(*how)(subject, seconds).value)
    return measure


# These files are empty, since the time for freeing blocks would hide what a jail adds.
remove = job(50000, "rm -rf tree", "cp -r --attributes-only $1 tree")
CREATING = {
    "untar": (10000, "tar -xf $1.tar"),
    "cp -r": (10000, "cp -r $1 tree"),
    "git checkout": (10000, "git checkout -qf HEAD", "git clone -q --no-checkout $1.git ."),
}


def interrupted_creations(subject, seconds):
    shell("rm -rf work; mkdir work")
    return Sample(float(output_of(subject, [LOAD, "interrupted-creations", "file", 0, seconds], DISK / "work")))


# Large trees

@functools.cache
def large_project():
    with as_user():
        (DISK / "home").mkdir()
        (DISK / "home/claude").write_text(STAND_IN)
        (DISK / "home/claude").chmod(0o755)
    top = tree(500000)
    shell(f"git init -q; touch .env d0/.env d0/d0/a.pem; HOME={DISK}/home jaild trust --yes || true", top)
    time.sleep(3)  # jaild reads a folder again if it has changed only just now.
    return top


def start_in_large_project(subject, _):
    command = {"find": FIND, "jaild agent, 6 patterns": [*AGENT, 0], "jaild, 1 pattern": [*jaild(PATTERNS[0]), "true"],
               "jaild, 20 patterns": [*jaild(*PATTERNS), "true"]}[subject]
    return Sample(1000 * seconds_for("no jail", command, large_project()))


def command_in_large_project(subject, seconds):
    """All of a command that does nothing, and so more than the check before it."""
    if subject == "find":
        return start_in_large_project(subject, seconds)
    return Sample(statistics.median(map(int, output_of("no jail", [*AGENT, REPEATS], large_project()).split())) / 1000)


def start_at_the_limit(subject, _):
    command = {"find": FIND, "jaild": [*jaild("--deny-read=**/*.key"), "true"]}[subject]
    return Sample(seconds_for("no jail", command, tree(NEAR_THE_LIMIT, ".key")))


def seconds_to_cover(path, root):
    """Saves the file as an editor does, and waits until the jail with that root sees something else in its place."""
    draft = path.with_name("draft")
    with as_user():
        draft.touch()
    saved = draft.stat()
    start = time.perf_counter()
    draft.rename(path)
    while os.path.samestat(os.stat(f"{root}{path}"), saved):
        if time.perf_counter() > start + 60:
            raise RuntimeError(f"{path} was not hidden again")
    return time.perf_counter() - start


def repair(subject, _):
    top = tree({"jaild, 5,000 matches": 5000, "jaild, 1 match": 1}[subject], ".key")
    command, times = [*jaild("--deny-read=**/*.key"), "sh", "-c", "echo; exec cat"], []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=top,
                          **AS_USER) as jail:
        if not jail.stdout.readline():
            raise RuntimeError(f"{subject} did not start")
        for _ in range(REPEATS):
            time.sleep(PAUSE_SECONDS)
            [inside] = [pid for pid, name in descendants(jail.pid).items() if name == "cat"]
            times.append(seconds_to_cover(top / "d0/d0/d0/f0.key", Path(f"/proc/{inside}/root")))
    return Sample(1000 * statistics.median(times))
