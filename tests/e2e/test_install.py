"""meson alone builds and installs the product."""
import subprocess

from world.net import dial, exchange
from world.remote import python


def test_meson_installs_a_working_binary_and_its_man_pages(user_jail, folder, echo, pytestconfig):
    def inside(port):
        return exchange(dial(port), "installed")

    build, prefix = folder / "build", folder / "prefix"
    subprocess.run(["meson", "setup", "--prefix", prefix, build, pytestconfig.rootpath], check=True)
    subprocess.run(["meson", "install", "-C", build], check=True)
    running = user_jail.spawn([prefix / "bin/jaild", "run", "--allow", echo.rule, "--", *python(inside, echo.port)])
    assert running.result() == "installed"
    assert user_jail.spawn([prefix / "bin/jaild-shell", "-c", "echo $JAILD"]).finish() == (0, "1\n", "")
    pages = {source.stem for source in (pytestconfig.rootpath / "docs").glob("*.scd")}
    assert {"jaild.1", "jaild-files.7"} <= pages
    assert [page for page in pages if not (prefix / f"share/man/man{page[-1]}" / page).is_file()] == []
