# An app that can reach its database and nothing else. First make the profile from Docker's default one:
#   sudo jaild-seccomp-profile --from-docker python:3-slim >jaild-seccomp.json
services:
  app:
    build:
      context: .
      dockerfile: Containerfile
      args:
        BASE: python:3-slim
    # `ports` leads to the container's own address, so jaild publishes on 0.0.0.0 and not on the loopback.
    entrypoint: [/usr/local/bin/jaild, run, --publish, "0.0.0.0:8000", --]
    command: [python3, -m, http.server, "8000", --directory, /srv]
    ports: ["127.0.0.1:8000:8000"]
    environment:
      JAILD_ALLOW: db:5432
    user: "1000:1000"
    read_only: true
    cap_drop: [ALL]
    security_opt:
      - no-new-privileges
      - seccomp=jaild-seccomp.json
    depends_on: [db]
  db:
    image: postgres:15
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
