"""Settings files that mask credentials and list requests, under jaild and under the real sandbox-runtime."""
import json
import shlex

import pytest

from world.agents import LOCAL, PROJECTS, USERS, network
from world.jail import command_line, descendants
from world.sandbox_runtime import under_sandbox_runtime
from world.searching import memory_holds
from world.shop import API, ELSEWHERE, GIT, GITHUB, INTERNAL, NPM, OLD, new_token
from world.sites import GREETING

SANDBOXES = {"jaild": lambda settings, script: command_line(script, options=["-c", settings]),
             "sandbox-runtime": under_sandbox_runtime}
CURL = "curl -s -o /dev/null -w '%{http_code}\\n'"


def masked(key, value, *hosts, **members):
    return {key: value, "mode": "mask", "injectHosts": list(hosts or [API]), **members}


def write_settings(work, hosts=(), filesystem=(), **credentials):
    work.make("../settings.json", text=json.dumps({
        "network": {"allowedDomains": [API], "deniedDomains": [], "tlsTerminate": {}, **dict(hosts)},
        "filesystem": {"allowWrite": ["."], "denyWrite": [], "denyRead": [], **dict(filesystem)},
        "credentials": credentials}))
    return work.top / "settings.json"


def run_under(sandbox, work, settings, script, **env):
    # Node reads no roots of the system's. sandbox-runtime's command may start before its proxy listens.
    roots = {"NODE_EXTRA_CA_CERTS": "/etc/ssl/certs/ca-certificates.crt"} if sandbox != "jaild" else {}
    wait = "until nc -z localhost 3128; do :; done\n" if sandbox != "jaild" else ""
    return work.jail.spawn(SANDBOXES[sandbox](settings, wait + script), cwd=work.project,
                           env={**work.env, **roots, "TMPDIR": str(work.outside), **env}).finish()


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_masked_credentials_reach_only_their_hosts(work, shop, sandbox):
    tokens = whole, part, of_file, of_line = [new_token() for _ in range(4)]
    work.make("~/token", text=of_file)
    work.make("~/.aws/shop.ini", text=f"user = me\ntoken = {of_line}\n")
    settings = write_settings(
        work, {"allowedDomains": ["*.shop.test", ELSEWHERE], "tlsTerminate": {"excludeDomains": [OLD]}},
        envVars=[masked("name", "WHOLE", "*.shop.test"), masked("name", "PART", extract=r"key=(\w+)")],
        files=[masked("path", "~/token"), masked("path", "~/.aws/shop.ini", extract=r"token\s*=\s*(\S+)")])
    done = run_under(sandbox, work, settings, f"""
        env; cat ~/token ~/.aws/shop.ini
        for token in $WHOLE ${{PART#*=}} $(cat ~/token) $(sed -n 's/token = //p' ~/.aws/shop.ini); do
            {CURL} -H "Authorization: Bearer $token" https://{API}/user
        done
        for host in {OLD} {ELSEWHERE}; do {CURL} -H "Authorization: Bearer $WHOLE" https://$host/user; done
    """, WHOLE=whole, PART=f"key={part}")
    assert shop.saw("host", "token") == [*((API, token) for token in tokens), (OLD, None), (ELSEWHERE, None)], done
    assert "PART=key=" in done.stdout and "user = me\n" in done.stdout
    assert not any(token in done.stdout + done.stderr for token in tokens)


REQUEST_LISTS = {
    "allowedDomains": [API, ELSEWHERE], "allowRead": [API, f"{NPM}/a/*", "*.shop.test/shared"],
    "allowWrite": [f"{API}/drafts", GIT], "askRead": [f"{API}/ask"], "denyRead": [f"{API}/admin/"],
    "denyWrite": [{"path": [f"{GIT}/**/push"], "reason": "No pushes"}, f"{ELSEWHERE}:8443"]}
REQUESTS = {
    f"GET {API}/a": True, f"POST {API}/a": False, f"POST {API}:8443/a": False, f"POST {API}/drafts": True,
    f"PUT {API}/drafts/a/b": True, f"POST {API}/draftsman": False, f"GET {API}/ask/a": False,
    f"GET {API}/admin": False, f"GET {API}/ADMIN/a": False, f"GET {API}/admin.json": False, f"GET {API}/admins": True,
    f"GET {NPM}/a/b": True, f"GET {NPM}/a/b/c": False, f"GET {NPM}/shared/a": True, f"GET {NPM}/": False,
    f"POST {GIT}/a": True, f"POST {GIT}/push": False, f"POST {GIT}/a/b/push": False, f"GET {GIT}/a/push": True,
    f"POST {ELSEWHERE}/a": True, f"POST {ELSEWHERE}:8443/a": False, f"GET {ELSEWHERE}:8443/a": True}


@pytest.mark.parametrize("sandbox", SANDBOXES)
def test_request_lists_let_the_same_requests_through(work, shop, sandbox):
    script = "".join(f"{CURL} -X {method} https://{target}\n" for method, target in map(str.split, REQUESTS))
    done = run_under(sandbox, work, write_settings(work, REQUEST_LISTS), script)
    arrived = [f"{method} {host}{target}" for method, host, target in shop.saw("method", "host", "target")]
    assert arrived == [request for request, passes in REQUESTS.items() if passes], done


def test_npm_and_gh_use_their_masked_files(work, shop):
    for_npm, for_gh = new_token(), new_token()
    work.make("~/.npmrc", text=f"registry=https://{NPM}/\n//{NPM}/:_authToken={for_npm}\n")
    work.make("~/.config/gh/hosts.yml", text=f"github.com:\n    user: me\n    oauth_token: {for_gh}\n")
    settings = write_settings(work, {"allowedDomains": [NPM, GITHUB]}, files=[
        masked("path", "~/.npmrc", NPM), masked("path", "~/.config/gh/hosts.yml", GITHUB)])
    done = run_under("jaild", work, settings, """cat ~/.npmrc ~/.config/gh/hosts.yml
        npm install --prefix . --cache .npm --no-update-notifier --no-audit --fetch-retries 0 @shop/private
        cat node_modules/@shop/private/greeting; GH_NO_UPDATE_NOTIFIER=1 gh api user""")
    assert GREETING in done.stdout and "welcome" in done.stdout, done
    assert set(shop.saw("host", "token")) == {(NPM, for_npm), (GITHUB, for_gh)}
    assert for_npm not in done.stdout and for_gh not in done.stdout


def test_extra_roots_are_trusted_inside(work, shop):
    def status(**tls):
        settings = write_settings(work, {"allowedDomains": [INTERNAL], "denyWrite": [API], "tlsTerminate": tls})
        return run_under("jaild", work, settings, f"{CURL} https://{INTERNAL}/").stdout

    assert (status(), status(extraCaCertPaths=[str(shop.company_root), "/missing"])) == ("000\n", "200\n")


def test_a_denial_beats_a_mask_and_no_exception_shows_the_secret(work, token):
    names = ["~/shown", "~/closed/shown", "~/.aws/shown", "~/denied", "~/closed/denied", "~/.aws/other", "~/hostless"]
    work.make(*names, text=token)
    settings = write_settings(
        work, filesystem={"denyRead": ["~/closed"], "allowRead": ["~/shown", "~/closed/shown", "~/hostless"]},
        files=[*(masked("path", name) for name in names[:5]), {"path": "~/denied", "mode": "deny"},
               {"path": "~/hostless", "mode": "mask"}],
        envVars=[masked("name", "DENIED"), {"name": "DENIED", "mode": "deny"}])
    jailed = work.steps("-c", settings, "--allow-write", "~/shown", env={"DENIED": token})
    stand_in = jailed.do("read ~/shown")
    assert len(stand_in) == len(token) and stand_in != token
    jailed.expect({f"read {name}": stand_in if name.endswith("shown") else "EACCES" for name in names})
    assert jailed.do("write ~/shown") != "ok" and "DENIED" not in jailed.do("read /proc/self/environ")
    jailed.finish()


def test_the_gate_and_the_jail_keep_no_copy_of_a_masked_file(work):
    tokens = [new_token() for _ in range(3)]
    for name, text in zip(["~/whole", "~/part", "~/.npmrc"], tokens):
        work.make(name, text=f"{'#' * 5000}\n_authToken={text}\n")
    jailed = work.steps("-c", write_settings(work, files=[
        masked("path", "~/whole"), masked("path", "~/part", extract="=(.+)"), masked("path", "~/.npmrc")]))
    assert "=tok_" in jailed.do("read ~/part")
    processes = descendants(jailed.running.pid)
    holders = {processes[pid] for pid in processes for token in tokens if memory_holds(pid, token.encode().hex())}
    assert "jaild-gate" in processes.values() and holders == {"jaild", "jaild-protocols"}
    jailed.finish()


def test_a_start_up_file_shows_the_stand_in(work, token):
    work.make("~/.bashrc", text=f"export GITHUB_TOKEN={token}\n")
    done = work.run("echo $GITHUB_TOKEN; . ~/.bashrc; echo $GITHUB_TOKEN", options=["--secret", "GITHUB_TOKEN"],
                    env={"GITHUB_TOKEN": token})
    before, after = done.stdout.split()
    assert before == after != token


def test_variables_are_masked_without_file_rules(work, shop, token):
    settings = write_settings(work, envVars=[masked("name", "TOKEN"), {"name": "HOSTLESS", "mode": "mask"}])
    done = work.jail.run(f'echo $TOKEN ${{HOSTLESS-unset}}; {CURL} -H "Authorization: $TOKEN" https://{API}/user',
                         options=["--no-confine-files", "-c", settings], env={"TOKEN": token, "HOSTLESS": "hush"})
    assert done.stdout.split()[1:] == ["unset", "200"] and token not in done.stdout


def test_a_learned_file_shows_no_more_than_the_settings_did(work, token):
    work.make("~/token", text=token)
    variables = [masked("name", "TOKEN")]
    settings = write_settings(work, filesystem={"allowRead": ["~/token"]}, files=[masked("path", "~/token")],
                              envVars=variables)
    for given in settings, "../learned.json":
        assert work.run("true", options=["-c", given, "--learn", "../learned.json"], env={"TOKEN": token}).status == 0
    assert json.loads(work.text("../learned.json"))["credentials"]["envVars"] == variables
    work.expect({"read ~/token": "EACCES"}, "-c", "../learned.json")


SHOW = "echo ${TOKEN-unset} $(cat ~/token || echo hidden)"
MASKS = {"sandbox": {"credentials": {"envVars": [masked("name", "TOKEN")], "files": [masked("path", "~/token")]}}}


def test_a_project_masks_only_with_trust(agent, token):
    agent.env["TOKEN"] = token
    agent.write("~/token", token)
    agent.write(PROJECTS, MASKS)
    done = agent.jailed(SHOW)
    assert done.stdout == "unset hidden\n" and "jaild trust" in done.stderr
    assert API in agent.trust("--yes").stdout
    of_variable, of_file = agent.jailed(SHOW).stdout.split()
    assert of_variable == of_file != token
    agent.write(PROJECTS, json.dumps(MASKS).replace(API, ELSEWHERE))
    assert agent.jailed(SHOW).stdout == "unset hidden\n"


def test_an_agents_command_gets_a_stand_in_for_part_of_a_variable(agent, token):
    agent.env["URL"] = f"https://me:{token}@{API}/"
    agent.write(USERS, {"sandbox": {"credentials": {"envVars": [masked("name", "URL", extract=r":(\w+)@")]}}})
    shown = agent.jailed("echo $URL").stdout
    assert shown.startswith("https://me:") and shown.endswith(f"@{API}/\n") and token not in shown


def test_a_projects_grant_of_writes_needs_trust_but_narrows_its_host_without(agent):
    agent.write(PROJECTS, network(allowedDomains=[API], allow=[{"domain": f"{API}:443", "path": "/drafts"}]))
    assert agent.rules()["allow"] == [f"READ {API}/%00", API]
    agent.trust("--yes")
    assert agent.rules()["allow"] == [f"* {API}/drafts/**", API]


def test_a_server_that_is_given_a_masked_variable_needs_trust(agent, token):
    agent.env["TOKEN"] = token
    agent.write(".mcp.json", {"mcpServers": {"a": {"command": "a", "args": ["${TOKEN}"]}}})
    assert agent.starts()
    agent.write(USERS, MASKS)
    assert "jaild trust" in agent.refusal()


def test_an_entry_that_is_added_while_the_agent_runs_denies_and_the_others_stay(agent, token):
    agent.env.update(TOKEN=token, LATER="made-up")
    agent.write("~/token", token)
    agent.write("~/later", "made-up")
    agent.write(USERS, MASKS)
    more = json.dumps(MASKS).replace("TOKEN", "LATER").replace("~/token", "~/later")
    show = shlex.quote(f"{SHOW} ${{LATER-unset}} $(cat ~/later || echo hidden)")
    agent.mkdir(agent.path(".claude"))
    done = agent.run(f"""jailed {show}; echo '{more}' >{agent.path(LOCAL)}
        echo '{json.dumps({**MASKS, "model": "other"})}' >{agent.path(USERS)}; jailed {show}""")
    before, after = map(str.split, done.stdout.splitlines())
    assert before[2:] == ["made-up"] * 2 and after == [*before[:2], "unset", "hidden"] and token not in before
    assert before[0] == before[1]
