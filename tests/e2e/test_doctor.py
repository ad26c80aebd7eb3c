"""`doctor` and a `run` that cannot start name the same fix. Each obstacle exists only for the test's processes."""
import ctypes
import errno
import os
import re
import sys

import pytest

from world import JAILD
from world.remote import python

CLONE_NEWNET, AF_NETLINK, NETLINK_SOCK_DIAG = 0x40000000, 16, 4
ACT_ALLOW, ACT_ERRNO, ACT_NOTIFY, CMP_EQ = 0x7FFF0000, 0x00050000, 0x7FC00000, 4


def exec_filtered(call, action, conditions):
    class Comparison(ctypes.Structure):
        _fields_ = [("arg", ctypes.c_uint), ("op", ctypes.c_int), ("a", ctypes.c_uint64), ("b", ctypes.c_uint64)]

    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(ACT_ALLOW))
    tests = (Comparison * len(conditions))(*[(index, CMP_EQ, value, 0) for index, value in conditions.items()])
    number = seccomp.seccomp_syscall_resolve_name(call.encode())
    if seccomp.seccomp_rule_add_array(rules, action, number, len(tests), tests) or seccomp.seccomp_load(rules):
        sys.exit("cannot load the test's filter")
    if action == ACT_NOTIFY:
        os.set_inheritable(seccomp.seccomp_notify_fd(rules), True)
    os.execvp(sys.argv[1], sys.argv[1:])


def refusing(call, error=errno.EPERM, conditions=None):
    """A prefix under which a system call fails, if its arguments are those given: {index: value}."""
    return python(exec_filtered, call, ACT_ERRNO | error, conditions or {})


def after(script, *namespaces):
    return ["unshare", *namespaces, "sh", "-ec", f'{script}; exec "$@"', "sh"]


def limited(name):
    """These limits belong to the user namespace, so setting them in a new one changes nothing outside."""
    return after(f"echo 0 >/proc/sys/user/{name}", "--map-root-user")


def pretending(name, value):
    """A mock of a sysctl that the kernel may lack, on a tmpfs in a new mount namespace."""
    return after(f"mount -n -t tmpfs mock /proc/sys/kernel; mkdir /proc/sys/kernel/yama; "
                 f"echo {value} >/proc/sys/kernel/{name}", "--mount")


OLD_KERNEL = ["setarch", "--uname-2.6"]
NO_NETWORK_NAMESPACE = refusing("unshare", conditions={0: CLONE_NEWNET})
OBSTACLES = {
    "no user namespaces": (limited("max_user_namespaces"), "sysctl user.max_user_namespaces="),
    "no network namespaces": (limited("max_net_namespaces"), "sysctl user.max_net_namespaces="),
    "ids that are not mapped": (["unshare", "--user"], "its own ids mapped"),
    "a jail": ([JAILD, "run", "--"], "already a jail"),
    "another listener": (python(exec_filtered, "acct", ACT_NOTIFY, {}), "seccomp notification listener"),
    "a profile without unshare": (refusing("unshare"), "jaild-seccomp-profile"),
    "a profile without pidfd_getfd": (refusing("pidfd_getfd", errno.ENOSYS), "jaild-seccomp-profile"),
    "a profile without process_vm_readv": (refusing("process_vm_readv"), "jaild-seccomp-profile"),
    "a profile without network namespaces": (NO_NETWORK_NAMESPACE, "CLONE_NEWNET"),
    "no sock_diag": (refusing("socket", errno.EPROTONOSUPPORT, {0: AF_NETLINK, 2: NETLINK_SOCK_DIAG}), "modprobe"),
    "an old kernel": (OLD_KERNEL + refusing("pidfd_getfd", errno.ENOSYS), "Linux 5.14"),
}
# A filter makes the call fail that the real setting would fail.
OBSTACLES_FOR_ROOT = {
    "Debian's switch": (pretending("unprivileged_userns_clone", 0) + refusing("unshare"),
                        "sysctl kernel.unprivileged_userns_clone=1"),
    "AppArmor": (pretending("apparmor_restrict_unprivileged_userns", 1) + NO_NETWORK_NAMESPACE, "apparmor_parser -r"),
    "Yama 3": (pretending("yama/ptrace_scope", 3) + refusing("pidfd_getfd"), "kernel.yama.ptrace_scope=2"),
    "Yama 2 and a profile": (pretending("yama/ptrace_scope", 2) + refusing("pidfd_getfd"), "jaild-seccomp-profile"),
    "root without capabilities": (["setpriv", "--bounding-set", "-all"], "CAP_SETFCAP"),
}


def doctor(jails, prefix=()):
    return jails.spawn([*prefix, JAILD, "doctor"]).finish()


def assert_diagnosed(jails, prefix, fix):
    report = doctor(jails, prefix)
    assert report.status == 1 and report.stdout.endswith("No jail can start here.\n"), report
    [remedy] = re.findall(r"try: .*", report.stdout)
    assert fix in remedy, report.stdout
    done = jails.start("echo ran", prefix=prefix).finish(may_fail=True)
    assert done[:2] == (125, "") and remedy in done.stderr


def test_doctor_says_that_a_jail_can_start_and_on_what(jail):
    report = doctor(jail)
    assert (report.status, report.stderr) == (0, "")
    assert "A jail can start here" in report.stdout and os.uname().release in report.stdout
    assert ("(root)" in report.stdout) == (jail.user == "root")


@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_an_obstacle_is_named_with_its_fix_and_the_command_never_runs(jail, obstacle):
    assert_diagnosed(jail, *OBSTACLES[obstacle])


@pytest.mark.parametrize("obstacle", OBSTACLES_FOR_ROOT)
def test_a_setting_that_explains_the_failure_is_named(root_jail, obstacle):
    assert_diagnosed(root_jail, *OBSTACLES_FOR_ROOT[obstacle])


@pytest.mark.parametrize("prefix", [
    OLD_KERNEL, refusing("acct"), pretending("apparmor_restrict_unprivileged_userns", 1), ["env", "JAILD=1"],
    ["unshare", "--map-root-user"]], ids=["version", "filter", "AppArmor", "variable", "nested namespace"])
def test_doctor_goes_by_trying_and_not_by_signs(root_jail, prefix):
    assert doctor(root_jail, prefix).status == 0


def test_a_jail_in_a_jail_is_refused_also_when_the_variable_is_gone(jail):
    done = jail.start("echo ran", prefix=[JAILD, "run", "--", "env", "-u", "JAILD"]).finish(may_fail=True)
    assert done[:2] == (125, "") and "try: " in done.stderr
