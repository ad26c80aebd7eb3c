"""A git repository and an npm, a pip and an apt repository, as static files. Each holds one package, `greeting`."""
import hashlib
import json
import zipfile

from world.sites import GREETING, as_user


def _git(www):
    as_user(f"""git init -q -b main source; cd source; echo {GREETING} >greeting; git add greeting
                git -c user.name=test -c user.email=test@example.test commit -qm Greet
                git clone -q --bare . ../greeting.git; git -C ../greeting.git update-server-info""", www)


def _npm(www):
    package = {"name": "greeting", "version": "1.0.0"}
    as_user(f"""mkdir -p package npm/greeting; echo '{json.dumps(package)}' >package/package.json
                echo {GREETING} >package/greeting; tar czf npm/greeting.tgz package""", www)
    dist = {"tarball": "https://registry.example.test/npm/greeting.tgz",
            "shasum": hashlib.sha1((www / "npm/greeting.tgz").read_bytes()).hexdigest()}
    (www / "npm/greeting/index.json").write_text(json.dumps(
        {"name": "greeting", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {**package, "dist": dist}}}))


def _pip(www):
    project, name = www / "pip/greeting", "greeting-1.0-py3-none-any.whl"
    project.mkdir(parents=True)
    (project / "index.html").write_text(f'<!DOCTYPE html><a href="{name}">{name}</a>')
    with zipfile.ZipFile(project / name, "w") as wheel:
        wheel.writestr("greeting.py", f"print({GREETING!r})\n")
        wheel.writestr("greeting-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n")
        wheel.writestr("greeting-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("greeting-1.0.dist-info/RECORD", "")


def _apt(www):
    control = f"Package: greeting\nVersion: 1.0\nArchitecture: all\nMaintainer: test\nDescription: {GREETING}\n"
    as_user(f"mkdir -p apt deb/DEBIAN; printf '{control}' >deb/DEBIAN/control; dpkg-deb -b deb apt/greeting.deb", www)
    deb = (www / "apt/greeting.deb").read_bytes()
    (www / "apt/Packages").write_text(
        f"{control}Filename: greeting.deb\nSize: {len(deb)}\nSHA256: {hashlib.sha256(deb).hexdigest()}\n")


def publish(folder):
    """Fills folder/www."""
    as_user("mkdir www", folder)
    for fill in _git, _npm, _pip, _apt:
        fill(folder / "www")
