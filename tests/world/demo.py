"""Shows an allowed, a denied and a down port, with real services. Fails if jaild does anything else."""
import shlex
import subprocess
import sys

import world
from world import services

PSQL = "psql -h localhost -U postgres -Atc \"select 'hello from PostgreSQL'\""
STEPS = [
    ("Allowed: the host's PostgreSQL answers.", f"jaild run --allow localhost:5432 -- {PSQL}", "hello from"),
    ("Denied: Redis is up, but no rule names it.",
     "jaild run --allow localhost:5432 -- redis-cli -h localhost ping", "jaild: denied localhost:6379"),
    ("The flag from that line lets it through.",
     "jaild run --allow localhost:6379 -- redis-cli -h localhost ping", "PONG"),
    ("Down: the port is allowed but nothing listens, so the error is the real one.",
     "jaild run --allow localhost:6380 -- redis-cli -h localhost -p 6380 ping", "Connection refused"),
    ("A range costs no more than one port.",
     "jaild run --allow localhost:8000-8099 -- curl -sS http://localhost:8080/", services.NGINX_GREETING),
]


def main():
    world.require()
    print("Starting PostgreSQL (5432), Redis (6379) and nginx (8080) in a private network namespace.", flush=True)
    with services.postgres(), services.redis(), services.nginx():
        for title, command, expected in STEPS:
            print(f"\n# {title}\n$ {command}", flush=True)
            done = subprocess.run(shlex.split(command), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                                  cwd=world.SCRATCH, timeout=60, **world.identity(world.USER))
            print(f"{done.stdout}[exit status {done.returncode}]", flush=True)
            if expected not in done.stdout:
                sys.exit(f"demo: expected {expected!r} in that output")


if __name__ == "__main__":
    main()
