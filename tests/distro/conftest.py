from e2e.conftest import deadline, folder, keep, serve, user_jail  # noqa: F401 (fixtures for this folder)
