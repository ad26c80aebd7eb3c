"""Other people's test suites, run outside and inside a jail and compared. `./dev test-peers` starts compare.py."""
