"""The life of a named jail: start, run --name, list and stop."""
import contextlib
import json
import os
import signal

import pytest

from world import JAILD
from world.jail import COMMON_OPTIONS, FAILED, Watch, descendants, status_of
from world.named import Named, new_name
from world.net import attempt, dial, listen, read_all, wait_until
from world.talk import pause

LITTER = "setsid sleep 600 & (trap '' TERM HUP; sleep 600 &) ; echo 0"
WAIT = "echo 0; exec cat"


def jaild(jails, *words, **popen):
    return jails.spawn([JAILD, *map(str, words)], **popen).finish(may_fail=True)


def listed(jails):
    return {jail["name"]: jail for jail in json.loads(jaild(jails, "list", "--json").stdout)}


def assert_name_is_free(jails, name):
    assert name not in listed(jails)
    assert [jaild(jails, verb, name) for verb in ("start", "stop")] == [(0, "", "")] * 2


def busy_jail(jails):
    """A jail with leftovers and a command, that command, and all the jail's processes as {pid: name}."""
    def settled():
        found = descendants(launcher)
        return list(found.values()).count("sleep") == 2 and "cat" in found.values() and found

    jail = Named(jails)
    launcher = jail.status()["pid"]
    assert jail.run(LITTER, stdout=None).status == 0
    running = jail.start(WAIT)
    running.hear()
    return jail, running, wait_until(settled)


def test_a_jail_is_listed_from_its_start_to_its_stop(jail):
    name = new_name()
    assert jaild(jail, "start", name) == (0, "", "")
    found = listed(jail)[name]
    assert (found["state"], found["command"], status_of(found["pid"])["Name"]) == ("running", [], "jaild")
    assert f"{name}  pid {found['pid']}" in jaild(jail, "list").stdout
    assert jaild(jail, "stop", name) == (0, "", "")
    assert jaild(jail, "list") == (0, "", "")


@pytest.mark.parametrize("name", ["", ".a", "_a", "a/b", "a b", "é", "a\x1b[2J", "a" * 65], ids=ascii)
def test_a_bad_name_is_refused(user_jail, name):
    for words in ["start", name], ["run", "--name", name, "echo"], ["exec", name, "echo"], ["stop", name]:
        done = jaild(user_jail, *words)
        assert done[:2] == (FAILED, "") and "is not a name" in done.stderr and "\x1b" not in done.stderr


def test_the_longest_name_works(user_jail):
    assert_name_is_free(user_jail, "0._-" + "a" * 60)


def test_a_taken_name_and_an_unknown_one_give_125(user_jail, keep):
    jail = keep(Named(user_jail))
    for words in ["start", jail.name], ["run", "--name", jail.name, "echo"]:
        done = jaild(user_jail, *words)
        assert done[:2] == (FAILED, "") and f"already a jail named {jail.name}" in done.stderr
    for words in ["exec", jail.name[:-1], "echo"], ["stop", jail.name + "0"]:
        done = jaild(user_jail, *words)
        assert done[:2] == (FAILED, "") and "no jail named" in done.stderr
    assert jail.run("echo alive") == (0, "alive\n", "")


def test_each_user_has_names_of_their_own(user_jail, root_jail, keep):
    jail = keep(Named(user_jail))
    assert jaild(root_jail, "stop", jail.name).status == FAILED
    assert_name_is_free(root_jail, jail.name)
    assert jail.run("true").status == 0


def test_many_starts_at_once_give_one_jail(user_jail):
    name = new_name()
    gun, trigger = os.pipe()
    rivals = [user_jail.spawn(["sh", "-c", f"echo 0; read go; exec jaild start {name}"], stdin=gun) for _ in range(20)]
    for rival in rivals:
        rival.hear()
    os.close(gun)
    os.close(trigger)
    results = sorted(rival.finish(may_fail=True) for rival in rivals)
    assert [done.status for done in results] == [0] + [FAILED] * 19
    assert all("already a jail" in done.stderr for done in results[1:])
    assert jaild(user_jail, "stop", name).status == 0
    assert_name_is_free(user_jail, name)


@pytest.mark.parametrize("options", ["", "--confine-files"])
def test_start_keeps_none_of_its_callers_pipes(user_jail, folder, options):
    script = f"said=$(jaild start $0 {options} 2>&1 7>&1); echo $? $said; jaild stop $0"
    assert user_jail.spawn(["bash", "-c", script, new_name()], cwd=folder).finish() == (0, "0\n", "")


def test_a_jail_outlives_the_process_group_that_started_it(user_jail):
    name = new_name()
    assert user_jail.spawn(["sh", "-c", f"jaild start {name} && kill -9 0"]).finish().status == -signal.SIGKILL
    assert jaild(user_jail, "exec", name, "echo", "alive") == (0, "alive\n", "")
    assert jaild(user_jail, "stop", name).status == 0


def test_a_start_that_fails_says_why_and_frees_the_name(user_jail, listener, port):
    name = new_name()
    for options, clue in ((["--publish", port], str(port)), (["--log", "/missing/log"], "/missing/log"),
                          (["--learn", "/missing/rules"], "/missing"), (["--allow", "5432"], "5432"),
                          (["--deny-read", "."], "hides the working folder"), (["--", "echo"], "no command")):
        done = jaild(user_jail, "start", name, *options)
        assert done[:2] == (FAILED, "") and clue in done.stderr
        assert_name_is_free(user_jail, name)


def test_stop_returns_when_nothing_is_left(jail):
    named, running, processes = busy_jail(jail)
    everyone = Watch(processes)
    assert named.ask("stop") == (0, "", "")
    assert everyone.all_ended()
    assert running.finish() == (-signal.SIGKILL, "", "")
    assert_name_is_free(jail, named.name)


@pytest.mark.parametrize("victim, number, status", [
    ("jaild", signal.SIGKILL, FAILED), ("jaild-gate", signal.SIGKILL, FAILED), ("nsbridge", signal.SIGKILL, FAILED),
    ("jaild-spawner", signal.SIGKILL, -signal.SIGKILL), ("jaild", signal.SIGTERM, -signal.SIGKILL),
    ("jaild", signal.SIGHUP, -signal.SIGKILL)])
def test_the_end_of_one_of_its_processes_leaves_nothing_and_frees_the_name(user_jail, victim, number, status):
    named, running, processes = busy_jail(user_jail)
    everyone = Watch(processes)
    [pid] = [pid for pid, name in processes.items() if name == victim]
    os.kill(pid, number)
    wait_until(everyone.all_ended)
    done = running.finish(may_fail=True)
    assert done.status == status and ("lost the" in done.stderr) == (status == FAILED)
    assert_name_is_free(user_jail, named.name)


def test_the_end_of_a_monitor_ends_its_command_and_not_the_jail(user_jail, keep):
    named, running, processes = busy_jail(user_jail)
    keep(named)
    [command] = [pid for pid, name in processes.items() if name == "cat"]
    watch = Watch([command])
    os.kill(int(status_of(command)["PPid"]), signal.SIGKILL)
    assert running.wait() == FAILED and "jaild-monitor" in running.stderr_so_far()
    wait_until(watch.all_ended)
    assert named.run("echo alive") == (0, "alive\n", "")


@pytest.mark.parametrize("victim", ["jaild-gate", "nsbridge", "jaild-spawner"])
def test_stop_ends_a_jail_with_a_stopped_process(user_jail, victim):
    named, _, processes = busy_jail(user_jail)
    everyone = Watch(processes)
    os.kill(*[pid for pid, name in processes.items() if name == victim], signal.SIGSTOP)
    assert named.ask("stop") == (0, "", "") and everyone.all_ended()


def test_a_jail_from_run_is_shared_and_ends_with_its_command(jail, port):
    def serve(port):
        with listen(port):
            pause()

    name = new_name()
    running = jail.start(serve, port, options=["--name", name])
    running.hear()
    assert listed(jail)[name]["pid"] == running.pid
    assert jaild(jail, "exec", name, "nc", "-z", "127.0.0.1", port).status == 0
    guest = jail.spawn([JAILD, "exec", name, "sh", "-c", WAIT])
    guest.hear()
    everyone = Watch(descendants(running.pid))
    assert running.finish(b"\n") == (0, "None\n", "")
    assert everyone.all_ended() and guest.wait() == -signal.SIGKILL
    assert_name_is_free(jail, name)


def test_an_exec_that_hears_of_the_end_while_the_bridge_still_delivers_ends_as_killed(user_jail, listener, port):
    def send_until_stuck(port):
        sock = dial(port)
        sock.settimeout(0.5)
        with contextlib.suppress(TimeoutError):
            while True:
                sock.send(bytes(65536))
        pause()

    name = new_name()
    running = user_jail.start(send_until_stuck, port, allow=[f"localhost:{port}"], options=["--name", name])
    running.hear()
    guest = user_jail.spawn([JAILD, "exec", name, "sh", "-c", WAIT])
    guest.hear()
    gate = Watch([running.pid_of("jaild-gate")])
    guest.send_signal(signal.SIGSTOP)
    wait_until(lambda: status_of(guest.pid)["State"][0] == "T")
    running.resume()
    wait_until(gate.all_ended)
    guest.send_signal(signal.SIGCONT)
    assert jaild(user_jail, "status", name).status == 0
    with listener.accept()[0] as peer:
        assert read_all(peer)
    assert (running.wait(), guest.wait()) == (0, -signal.SIGKILL)


def test_a_name_gives_the_command_no_child_descriptor_or_signal(user_jail):
    probe = ["sh", "-c", "exec grep -hE '^(Sig[BIP]|ShdPnd|[0-9])' /proc/$$/status /proc/$$/task/$$/children"]
    for command in probe, ["ls", "/proc/self/fd"]:
        assert user_jail.run(command, options=["--name", new_name()]) == user_jail.run(command)


def suspend(running):
    os.kill(running.pid_of("cat"), signal.SIGSTOP)
    os.waitid(os.P_PID, running.pid, os.WSTOPPED)


def run_cat(jails, name):
    running = jails.start(["cat"], options=["--name", name])
    running.stdin.write(b"0\n")
    running.hear()
    return running


def test_a_suspended_jail_is_listed_refuses_commands_and_can_be_stopped(user_jail):
    name = new_name()
    running = run_cat(user_jail, name)
    suspend(running)
    assert listed(user_jail)[name]["state"] == "suspended"
    done = jaild(user_jail, "exec", name, "echo")
    assert done[:2] == (FAILED, "") and "suspended" in done.stderr
    os.killpg(running.pid, signal.SIGCONT)
    assert jaild(user_jail, "exec", name, "echo") == (0, "\n", "")
    wait_until(lambda: status_of(running.pid_of("cat"))["State"][0] != "T")
    suspend(running)
    assert jaild(user_jail, "stop", name) == (0, "", "")
    assert running.wait() == -signal.SIGKILL


def test_the_end_of_execs_witness_costs_no_signal(user_jail, keep):
    running = keep(Named(user_jail)).start(WAIT)
    running.hear()
    os.kill(running.pid_of("jaild-witness"), signal.SIGKILL)
    running.terminate()
    assert running.wait() == -signal.SIGTERM


def test_a_command_that_stops_the_spawner_or_its_monitor_holds_up_no_exec(user_jail):
    name = new_name()
    running = run_cat(user_jail, name)
    for victim in "$(cut -d' ' -f4 /proc/$PPID/stat)", "$PPID":
        assert jaild(user_jail, "exec", name, "sh", "-c", f"kill -STOP {victim}") == (0, "", "")
        assert jaild(user_jail, "exec", name, "echo") == (0, "\n", "")
    assert running.finish().status == 0


def test_start_logs_as_it_goes_and_has_written_what_it_learned_when_stop_returns(user_jail, echo, folder):
    name = new_name()
    done = jaild(user_jail, "start", name, *COMMON_OPTIONS, "--log", "log", "--learn", "rules.json", cwd=folder)
    assert done.status == 0 and "not enforcing" in done.stderr
    assert jaild(user_jail, "exec", name, "nc", "-z", "127.0.0.1", echo.port).status == 0
    assert json.loads(wait_until((folder / "log").read_text))["port"] == echo.port
    assert jaild(user_jail, "stop", name).status == 0
    assert user_jail.call(attempt, echo.port, options=["-c", str(folder / "rules.json")]) == "ok"


def test_stop_says_so_if_what_was_learned_cannot_be_written(user_jail, folder):
    jail = Named(user_jail, options=["--learn", folder / "rules.json"])
    folder.chmod(0o555)
    done = jail.ask("stop", may_fail=True)
    assert done.status == FAILED and "rules.json" in done.stderr
    assert_name_is_free(user_jail, jail.name)


def leave_child(port):
    """The child listens if the port is not 0."""
    server = port and listen(port)
    if os.fork() == 0:
        signal.pause()
    return bool(server)


def test_run_mentions_a_server_that_it_kills_and_no_other_leftover(jail, port):
    said = jail.run(leave_child, port).stderr
    assert said.count("\n") == 1 and f"killed python3, which was still listening on port {port};" in said
    assert jail.run(leave_child, port, options=["-q"]) == (0, "True\n", "")
    assert jail.run(leave_child, 0) == (0, "False\n", "")
