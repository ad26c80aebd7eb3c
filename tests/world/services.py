"""Debian's PostgreSQL, Redis and nginx on the world's loopback. Each is a context manager that yields its port."""
import contextlib
import glob
import os
import signal
import subprocess
import tempfile
from pathlib import Path

from world import UID, USER, identity
from world.net import attempt, wait_until

NGINX_GREETING = "hello from nginx"


def new_folder():
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    os.chown(folder, UID, UID)
    return folder


@contextlib.contextmanager
def running(command, folder, is_ready, stop=signal.SIGTERM):
    """Runs a server as the ordinary user, from the moment that it is ready."""
    log = folder / "log"
    with log.open("w") as output:
        server = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                                  **identity(USER))
    try:
        wait_until(lambda: server.poll() is not None or is_ready())
        if server.poll() is not None:
            raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()}")
        yield
    finally:
        server.send_signal(stop)
        server.wait()


@contextlib.contextmanager
def postgres(port=5432):
    """Trusts the role `postgres` over TCP."""
    programs = max(Path(path).parent for path in glob.glob("/usr/lib/postgresql/*/bin/initdb"))
    folder = new_folder()
    subprocess.run([programs / "initdb", "--no-sync", "-A", "trust", "-U", "postgres", "data"],
                   cwd=folder, check=True, stdout=subprocess.DEVNULL, **identity(USER))
    ready = [programs / "pg_isready", "-q", "-h", "localhost", "-p", str(port), "-U", "postgres"]
    with running([programs / "postgres", "-D", "data", "-F", "-h", "localhost", "-p", str(port), "-k", folder],
                 folder, lambda: subprocess.call(ready) == 0, stop=signal.SIGQUIT):
        yield port


@contextlib.contextmanager
def redis(port=6379):
    with running(["redis-server", "--port", str(port), "--bind", "127.0.0.1", "::1", "--save", ""],
                 new_folder(), lambda: attempt(port) == "ok"):
        yield port


def configure_nginx(folder, port, locations):
    buffers = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(f"""
        daemon off;
        pid nginx.pid;
        events {{}}
        http {{
            access_log off;
            {buffers}
            server {{
                listen 127.0.0.1:{port};
                listen [::1]:{port};
                location / {{ return 200 "{NGINX_GREETING}\\n"; }}
                {locations}
            }}
        }}""")


@contextlib.contextmanager
def nginx(port=8080, locations=""):
    """Answers with NGINX_GREETING, except at the locations given."""
    folder = new_folder()
    configure_nginx(folder, port, locations)
    with running(["nginx", "-e", "stderr", "-p", folder, "-c", "nginx.conf"], folder, lambda: attempt(port) == "ok"):
        yield port
