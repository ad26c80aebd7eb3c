"""A CI job in one jail, whose database is a service container."""
import pytest

from world.runner import Job, check_three_step_job


@pytest.mark.parametrize("mode", ["enforce", "audit"])
def test_a_job_with_a_postgresql_container_has_one_summary_that_shows_a_dependency_calling_home(
        keep, docker, postgres_container, site, far_nginx, far_echo, mode):
    database = "localhost", docker.host_port(postgres_container, 5432)
    check_three_step_job(keep(Job()), mode, site, far_echo, database)
    assert docker.output(postgres_container).count("connection authorized") == 1
