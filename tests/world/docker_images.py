"""Images made of Debian's files. They bear the names of the public images that they stand for, and none is pulled."""
import contextlib
import glob
import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path

from world import PYTHON, UID, USER, identity

TOOLS = "python:3-slim"  # busybox, python3, psql, curl and node
POSTGRES = "postgres:15"
REDIS = "redis:7"
POSTGRES_READY = "ready to accept connections"

# With HOLD set, the server starts only after release().
ENTRYPOINT = """#!/bin/sh
[ -z "$HOLD" ] || until [ -e /tmp/released ]; do sleep 0.05; done
exec "$@"
"""


def release(docker, container):
    docker("exec", container, "touch", "/tmp/released")


def postgres_programs():
    return max(Path(path).parent for path in glob.glob("/usr/lib/postgresql/*/bin/initdb"))


class Tree:
    """The files of an image. It starts with busybox and two users."""

    def __init__(self, root):
        self.root = root
        for name in "bin", "etc", "srv", "tmp", "usr/local/bin":
            (root / name).mkdir(parents=True)
        root.chmod(0o755)
        (root / "tmp").chmod(0o1777)
        shutil.copy("/bin/busybox", root / "bin")
        for applet in set(subprocess.check_output(["busybox", "--list"], text=True).split()) - {"busybox"}:
            (root / "bin" / applet).symlink_to("busybox")
        self.inside("/usr/bin/env").symlink_to("/bin/busybox")
        (root / "etc/passwd").write_text(f"root:x:0:0::/:/bin/sh\n{USER}:x:{UID}:{UID}::/tmp:/bin/sh\n")
        (root / "etc/group").write_text(f"root:x:0:\n{USER}:x:{UID}:\n")
        (root / "usr/local/bin/entrypoint").write_text(ENTRYPOINT)
        (root / "usr/local/bin/entrypoint").chmod(0o755)

    def inside(self, path):
        place = self.root / Path(path).relative_to("/")
        place.parent.mkdir(parents=True, exist_ok=True)
        return place

    def add_libraries_of(self, *files):
        listing = subprocess.run(["ldd", *files], stdout=subprocess.PIPE, text=True).stdout
        for library in set(re.findall(r"(/\S+) \(0x", listing)):
            shutil.copy(library, self.inside(library))

    def add_program(self, path):
        """Keeps its real place, by which a program finds its other files, and links to it from PATH."""
        real = Path(path).resolve()
        shutil.copy(real, self.inside(real))
        self.add_libraries_of(real)
        if not (link := self.root / "usr/local/bin" / Path(path).name).exists():
            link.symlink_to(real)

    def add_folder(self, path, *left_out):
        shutil.copytree(path, self.inside(path), symlinks=True, ignore=shutil.ignore_patterns(*left_out))


@contextlib.contextmanager
def importing(docker, name, *instructions):
    with tempfile.TemporaryDirectory() as folder:
        yield Tree(Path(folder))
        with subprocess.Popen(["tar", "-cC", folder, "."], stdout=subprocess.PIPE) as tar:
            docker("import", *[f"--change={line}" for line in ("ENV PATH=/usr/local/bin:/bin", *instructions)],
                   "-", name, stdin=tar.stdout)


def import_tools(docker):
    with importing(docker, TOOLS, 'CMD ["python3"]') as tree:
        for program in PYTHON, postgres_programs() / "psql", shutil.which("curl"), shutil.which("node"):
            tree.add_program(program)
        tree.add_folder(sysconfig.get_path("stdlib"), "test", "config-*")
        if Path(shutil.which("node")).resolve() == Path("/usr/bin/node") and os.path.isdir("/usr/share/nodejs"):
            tree.add_folder("/usr/share/nodejs")  # Debian's node loads some of its built-in modules from there.


def import_postgres(docker):
    """It trusts the role `postgres` from any address, and logs each connection."""
    with importing(docker, POSTGRES, 'ENTRYPOINT ["entrypoint"]', 'CMD ["postgres"]', f"USER {UID}", "EXPOSE 5432",
                   "ENV PGDATA=/data") as tree:
        programs, data = postgres_programs(), tree.root / "data"
        for name in "postgres", "pg_isready":
            tree.add_program(programs / name)
        tree.inside(programs.with_name("lib")).mkdir()
        tree.add_folder(f"/usr/share/postgresql/{programs.parent.name}", "man", "extension")
        data.mkdir()
        os.chown(data, UID, UID)
        subprocess.run([programs / "initdb", "--no-sync", "--no-locale", "-A", "trust", "-U", "postgres", data],
                       cwd=data, check=True, stdout=subprocess.DEVNULL, env={"TZ": "GMT"}, **identity(USER))
        (data / "pg_hba.conf").write_text("host all all all trust\n")
        (data / "postgresql.conf").write_text("listen_addresses = '*'\nunix_socket_directories = ''\nfsync = off\n"
                                              "log_connections = on\njit = off\n")


def import_redis(docker):
    with importing(docker, REDIS, 'ENTRYPOINT ["entrypoint"]', 'CMD ["redis-server", "--protected-mode", "no"]',
                   f"USER {UID}", "EXPOSE 6379") as tree:
        tree.add_program(shutil.which("redis-server"))


def import_missing(docker):
    present = docker("images", "--format={{.Repository}}:{{.Tag}}").split()
    for name, make in (TOOLS, import_tools), (POSTGRES, import_postgres), (REDIS, import_redis):
        if name not in present:
            make(docker)
