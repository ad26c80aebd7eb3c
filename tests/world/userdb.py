"""A mock of systemd-homed's user database, which the real nss-systemd can ask: one user, in two groups."""
import contextlib
import json
import os
import threading

from world import SCRATCH
from world.net import bind_unix

FOLDER = "/run/systemd/userdb"
SERVICE = "io.systemd.Home"
NAME, UID, TEAM, TEAM_GID = "roamer", 60123, "team", 60500
RECORDS = {
    "GetUserRecord": [{"userName": NAME, "uid": UID, "gid": UID, "homeDirectory": SCRATCH, "shell": "/bin/sh"}],
    "GetGroupRecord": [{"groupName": NAME, "gid": UID}, {"groupName": TEAM, "gid": TEAM_GID}],
    "GetMemberships": [{"userName": NAME, "groupName": TEAM}],
}


def reply_to(request):
    method = request["method"].rpartition(".")[2]
    wanted = {key: value for key, value in request["parameters"].items() if key in RECORDS[method][0]}
    for record in RECORDS[method]:
        if wanted.items() <= record.items():
            return {"parameters": record if method == "GetMemberships" else {"record": {**record, "service": SERVICE}}}
    return {"error": "io.systemd.UserDatabase.NoRecordFound", "parameters": {}}


class UserDatabase:
    def __init__(self):
        os.makedirs(FOLDER, exist_ok=True)
        self._listener = bind_unix(f"{FOLDER}/{SERVICE}")
        self.requests = 0
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def _serve(self):
        while True:
            try:
                peer, _ = self._listener.accept()
            except OSError:
                return
            with peer, contextlib.suppress(OSError, ValueError):
                request = json.loads(peer.recv(1 << 16).rstrip(b"\0"))
                self.requests += 1
                peer.sendall(json.dumps(reply_to(request)).encode() + b"\0")

    def close(self):
        self._listener.shutdown(2)
        self._thread.join()
        self._listener.close()
        os.unlink(f"{FOLDER}/{SERVICE}")
