"""The launcher, against stand-ins for docker and kernel-ledger that record how they were called."""

import fcntl
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from tests.e2e.runner import ACTION, ROOT, commands, run_action

TOKEN = "the-jobs-secret-token"

STAND_IN = f"""#!{sys.executable} -IS
import json, os, sys
home, words = os.environ["STAND_IN_HOME"], sys.argv[1:]
with open(f"{{home}}/calls", "a") as calls:
    print(json.dumps({{"words": words, "env": dict(os.environ)}}), file=calls)
if words[:2] == ["image", "inspect"]:
    sys.exit(not os.path.exists(f"{{home}}/{{words[2]}}"))
if words[0] == "build":
    open(f"{{home}}/{{words[2]}}", "w").close()
if "--json" in words:
    results = words[words.index("--json") + 1]
    exec(os.environ.get("STAND_IN_MEASURES", "open(results, 'w').close()"))
"""


class Host:
    """A runner with a checkout of a pull request's merge commit, one commit deep."""

    def __init__(self, home):
        self.home, self.workspace = home, home / "a checkout"
        (home / "bin").mkdir()
        for name in ("docker", "kernel-ledger", "nvidia-smi"):
            (home / "bin" / name).write_text(STAND_IN)
            (home / "bin" / name).chmod(0o755)
        self.git("init", "-q", "origin")
        tree = self.git("-C", "origin", "write-tree")

        def commit(name, *parents):
            flags = [f"-p{parent}" for parent in parents]
            made = self.git("-C", "origin", "commit-tree", tree, "-m", name, *flags)
            self.git("-C", "origin", "branch", name, made)
            return made

        self.old_base = commit("old")
        self.head = commit("head", commit("3", commit("2", commit("1", self.old_base))))
        self.base = commit("base", self.old_base)
        commit("merge", self.base, self.head)
        self.clone("merge")

    def git(self, *words):
        identity = ("-c", "user.name=tests", "-c", "user.email=tests@invalid")
        return subprocess.check_output(["git", *identity, *words], cwd=self.home, text=True).strip()

    def clone(self, branch):
        shutil.rmtree(self.workspace, ignore_errors=True)
        origin = (self.home / "origin").as_uri()
        self.git("clone", "-q", "--depth=1", "--branch", branch, origin, self.workspace)

    def run(self, event_name="pull_request", env=None, action=ROOT, **inputs):
        (self.home / "calls").write_text("")
        pull = {"base": {"sha": self.old_base}, "head": {"sha": self.head}}
        event = {"pull_request": pull} if event_name.startswith("pull_request") else {}
        inputs = {name.replace("_", "-"): value for name, value in inputs.items()}
        path = f"{self.home / 'bin'}{os.pathsep}{os.environ['PATH']}"
        env = {"PATH": path, "STAND_IN_HOME": str(self.home)} | (env or {})
        return run_action(self.workspace, self.home, event_name, event, inputs, env, TOKEN, action)

    def calls(self, word):
        calls = map(json.loads, (self.home / "calls").read_text().splitlines())
        return [call for call in calls if word in call["words"]]

    def words(self, word):
        (call,) = self.calls(word)
        return call["words"]


def values(words, flag):
    return [words[i + 1] for i, word in enumerate(words) if word == flag]


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path)


def test_measuring_gets_a_gpu_but_no_token_no_network_and_no_way_to_write_the_checkout(host):
    config = host.workspace / ".git/config"
    config.write_text(f"{config.read_text()}[http]\n\textraheader = AUTHORIZATION: {TOKEN}\n")

    done = host.run(mode="measure")

    (call,) = host.calls("check")
    words = call["words"]
    assert not done.failed
    assert TOKEN not in json.dumps(call)
    assert {"--init", "--rm"} <= set(words)
    assert values(words, "--network") == ["none"]
    assert values(words, "--cap-drop") == ["ALL"]
    assert values(words, "--gpus") == ["all"]
    assert values(words, "--user") == [f"{os.getuid()}:{os.getgid()}"]
    assert values(words, "--env") == [
        "HOME=/tmp",
        "KERNEL_LEDGER_CACHE=/cache",
        "NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics",
    ]
    checkout, out, cache, cleaned = (volume.split(":") for volume in values(words, "--volume"))
    assert checkout == [str(host.workspace), str(host.workspace), "ro"]
    assert out[0] == str(Path(done.outputs["results"]).parent)
    assert cache[1:] == ["/cache"]
    assert cleaned[1:] == [str(config), "ro"]
    assert TOKEN not in Path(cleaned[0]).read_text()


def test_without_a_container_measuring_is_not_handed_the_jobs_variables(host):
    host.run(mode="measure", container="false", env={"ACTIONS_RUNTIME_TOKEN": TOKEN})

    (call,) = host.calls("check")
    assert TOKEN not in json.dumps(call)
    assert not [name for name in call["env"] if name.startswith("GITHUB_")]
    assert not host.calls("run")


def test_publishing_gets_the_token_but_no_gpu(host):
    done = host.run(report_only="true", allow_software="true")

    (call,) = host.calls("publish")
    assert call["env"]["GITHUB_TOKEN"] == TOKEN
    assert "GITHUB_TOKEN" in values(call["words"], "--env")
    assert not {"--gpus", TOKEN} & set(call["words"])
    assert call["words"][-3:] == ["--allow-software", "--report-only", done.outputs["results"]]


def test_the_image_is_built_once_for_each_version(host):
    action = host.home / "action"
    shutil.copytree(ROOT / "action", action / "action")
    (action / "bot").mkdir()
    for name in ("Dockerfile", "constraints.txt", "pyproject.toml", "bot/code.py"):
        (action / name).write_text("one")

    def builds():
        host.run(mode="measure", action=action)
        return len(host.calls("build"))

    assert [builds(), builds()] == [1, 0]
    (action / "bot/code.py").write_text("two")
    assert builds() == 1


def test_the_users_own_image_is_run_as_it_is(host):
    host.run(mode="measure", image="our/triton:1")

    words = host.words("check")
    assert words[words.index("check") - 1] == "our/triton:1"
    assert not host.calls("build")


def test_the_base_is_the_merge_commits_first_parent_and_is_fetched(host):
    host.run(mode="measure")

    assert values(host.words("check"), "--base") == [host.base]
    assert host.git("-C", host.workspace, "merge-base", host.base, "HEAD") == host.base


def test_a_shallow_checkout_of_the_head_is_deepened_to_the_merge_base(host):
    host.clone("head")

    host.run(mode="measure")

    assert values(host.words("check"), "--base") == [host.old_base]
    assert host.git("-C", host.workspace, "merge-base", host.old_base, "HEAD") == host.old_base


def test_with_no_change_everything_is_measured_and_on_hardware_exhaustively(host):
    host.run("schedule", mode="measure")
    assert "--exhaustive" in host.words("check")
    assert "--base" not in host.words("check")

    host.run("schedule", mode="measure", allow_software="true")
    assert "--exhaustive" not in host.words("check")


def test_inputs_stay_text(host):
    device = "RTX 4090 $(touch oops); `touch oops` *"

    host.run(mode="measure", device=device, shard="2/3", timeout="30")

    words = host.words("check")
    flags = ("--device", "--shard", "--timeout")
    assert [values(words, flag) for flag in flags] == [[device], ["2/3"], ["30"]]
    assert not (host.workspace / "oops").exists()
    assert not any("${{" in step["run"] for step in ACTION["runs"]["steps"])


def test_what_a_compiler_prints_is_no_workflow_command(host):
    says = "::add-mask::a\n  ::error::b\nc ##[error]d"
    code = f"open(results, 'w').close(); sys.stderr.write({says!r})"

    done = host.run(mode="measure", image="ours", env={"STAND_IN_MEASURES": code})

    assert says in done.log
    assert commands(done.log) == []
    assert commands(says) == ["add-mask", "error", "error"]


def test_a_link_among_the_results_is_gone_before_anything_uploads_it(host):
    (host.home / "private").write_text("a file of the host")
    code = "os.symlink(f'{home}/private', results)"

    done = host.run(mode="measure", env={"STAND_IN_MEASURES": code})

    assert not os.path.lexists(done.outputs["results"])
    assert done.failed


@pytest.mark.parametrize(("code", "verdict"), [(1, "refused"), (3, "needs_approval")])
def test_a_verdict_does_not_fail_the_job_that_measures(host, code, verdict):
    measures = f"open(results, 'w').close(); sys.exit({code})"

    done = host.run(mode="measure", env={"STAND_IN_MEASURES": measures})

    assert (done.failed, done.outputs["verdict"]) == (False, verdict)


def test_a_container_that_dies_fails_the_job_and_is_removed(host):
    done = host.run(mode="measure", env={"STAND_IN_MEASURES": "sys.exit(137)"})

    assert (done.failed, done.outputs["verdict"]) == (True, "error")
    assert "code 137 and wrote no results" in done.log
    assert host.words("rm")[-1:] == values(host.words("check"), "--name")


def test_publishing_goes_ahead_with_no_results_so_that_the_status_says_so(host):
    host.run(container="false", env={"STAND_IN_MEASURES": "sys.exit(137)"})

    assert host.words("publish") == ["publish"]


@pytest.mark.parametrize("event", ["schedule", "workflow_dispatch"])
def test_a_lost_measurement_on_a_schedule_is_not_taken_for_a_reading_of_approvals(host, event):
    for inputs in ({"mode": "check"}, {"mode": "publish", "results": str(host.home / "none")}):
        env = {"STAND_IN_MEASURES": "sys.exit(137)"}
        job = host.run(event, env, container="false", **inputs)

        assert "no results arrived" in job.log
        assert host.calls("publish") == []

    host.run(event, mode="publish", container="false")
    assert host.words("publish") == ["publish"]


def test_every_result_file_below_the_folder_is_handed_on(host):
    files = [host.home / "all results" / name / "results.json" for name in ("a", "b c")]
    for file in files:
        file.parent.mkdir(parents=True)
        file.touch()

    host.run("push", mode="reseed", container="false", results=str(host.home / "all results"))

    assert host.words("reseed") == ["reseed", *map(str, files)]


def test_each_pull_request_has_its_own_compile_cache(host):
    def cache(ref):
        host.run(mode="measure", container="false", env={"GITHUB_REF": ref})
        return host.calls("check")[0]["env"]["KERNEL_LEDGER_CACHE"]

    assert cache("refs/pull/1/merge") == cache("refs/pull/1/merge") != cache("refs/heads/main")


@pytest.mark.parametrize(("held", "cards"), [("all", "all"), ("all", "1"), ("1", "0,1")])
def test_a_job_waits_while_another_holds_its_gpu(host, held, cards):
    with ThreadPoolExecutor() as pool:
        with (host.home / f"kernel-ledger-gpu-{held}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            job = pool.submit(host.run, mode="measure", env={"NVIDIA_VISIBLE_DEVICES": cards})
            waiting = f":{os.fstat(lock.fileno()).st_ino} "
            while Path("/proc/locks").read_text().count(waiting) < 2:
                assert not wait([job], timeout=0.02).done
            assert not host.calls("check")
        assert "Waiting for another job" in job.result().log
    assert host.calls("check")


def test_jobs_on_different_cards_do_not_wait_for_each_other(host):
    with (host.home / "kernel-ledger-gpu-0.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        host.run(mode="measure", env={"NVIDIA_VISIBLE_DEVICES": "1"})

    assert values(host.words("check"), "--gpus") == ['"device=1"']


@pytest.mark.parametrize(
    ("inputs", "remedy"),
    [
        ({"mode": "mesure"}, "choose from check, measure, publish, reseed"),
        ({"container": "no"}, "set it to true or false"),
        ({"container": "false", "image": "ours"}, "'image' needs 'container: true'"),
        ({"event_name": "pull_request_target"}, "use pull_request"),
    ],
)
def test_a_wrong_input_is_refused_before_anything_runs(host, inputs, remedy):
    done = host.run(**inputs)

    assert done.failed
    assert remedy in done.log
    assert (host.home / "calls").read_text() == ""
