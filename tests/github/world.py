"""A repository on the loopback GitHub, with people who push to it and jobs that run on it.

Plans, verdicts, git and requests are real. Only the figures are not measured: a kernel's source
says what its error is. tests/e2e has the same flow on a device.
"""

import contextlib
import io
import json
import os
import subprocess
import zipfile
from dataclasses import dataclass
from itertools import count

import pytest
import typer

from kernel_ledger.cli.publish import publish
from kernel_ledger.cli.reseed import reseed
from kernel_ledger.core.devices import Device
from kernel_ledger.core.git import Git
from kernel_ledger.core.tree import GitTree
from kernel_ledger.ledger import store
from kernel_ledger.ledger.plan import plan
from kernel_ledger.ledger.records import Element, Evidence, KernelRecord, dumps
from kernel_ledger.ledger.selection import Shard, select
from kernel_ledger.ledger.verdict import Measurement, judge, result_of
from tests.github.server import REPOSITORY, TOKEN

GPU = Device(slug="wgpu-vulkan-nvidia-h100", driver="580.1")
OTHER_GPU = Device(slug="wgpu-vulkan-amd-rx-7900", driver="Mesa 24")
SOFTWARE = Device(slug="wgpu-vulkan-llvmpipe", driver="Mesa 22")

CONTRACTS = "contracts/kernels.yml"
SETTINGS = ".github/kernel-ledger.yml"
WORKFLOW = ".github/workflows/kernel-ledger.yml"


def contracts(**bounds):
    """Each kernel's `max_absolute` is on line 8, 13, and so on."""
    bounds = {"exp": 1e-5, "tanh": 1e-5} | bounds
    kernels = "".join(
        f"  {name}:\n    op: exp\n    source: kernels/{name}.wgsl\n    args: [x, out]\n"
        f"    claims: {{max_absolute: {bound}}}\n"
        for name, bound in bounds.items()
    )
    return {CONTRACTS: f"version: 1\ndefaults: {{backend: wgpu, grid: [n]}}\nkernels:\n{kernels}"}


def kernel(name, error, note=""):
    return {f"kernels/{name}.wgsl": f"// {error} {name} {note}\n"}


PROJECT = contracts() | kernel("exp", 1e-6) | kernel("tanh", 2e-6)


def _records(planned, name, device, errors):
    contract = planned.head.contracts[name]
    error = errors.get(name) or float(planned.head.tree.text(contract.code.sources[0]).split()[1])
    for claim in contract.claims:
        figure = error if claim.name == "max_absolute" else 0.0
        worst = Element(case="n=64", index=(7,), got=1 + figure, expected=1) if figure else None
        yield KernelRecord(
            kernel=name,
            device=device.slug,
            revision=planned.head.revisions[name],
            claim=claim.name,
            bound=claim.bound,
            measured=figure,
            result=result_of(contract, claim, figure),
            evidence=Evidence(worst=worst, driver=device.driver if claim.name == "runs" else None),
        )


@dataclass
class Ran:
    code: int
    log: str
    summary: str
    outputs: str


class World:
    def __init__(self, folder, github):
        self.folder, self.github = folder, github
        self.work, self.origin = folder / "work", folder / "origin.git"
        self.checkout = self.work  # where jobs run
        self._numbers = count()
        github.origin = self.origin
        github.roles |= {"maintainer": "maintain", "owner": "admin", "colleague": "write"}

    def found(self):
        self.work.mkdir()
        self.git("init", "-q", "--bare", "-b", "main", "--template=", self.origin)
        self.git("init", "-q", "-b", "main", "--template=")
        self.git("remote", "add", "origin", "../origin.git")

    def git(self, *words):
        identity = ("-c", "user.name=tests", "-c", "user.email=tests@invalid")
        command = ["git", *identity, *words]
        return subprocess.check_output(command, cwd=self.work, text=True).strip()

    def push(self, branch, files, message="A change"):
        """Commit on a branch, which starts at main if it is new. A file set to None is deleted."""
        if branch != "main" or self.git("branch"):
            known = self.git("branch", "--list", branch)
            self.git("checkout", "-q", *([branch] if known else ["-b", branch, "main"]))
        for path, text in files.items():
            file = self.work / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink() if text is None else file.write_text(text)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        self.git("push", "-qf", "origin", branch)
        return self.git("rev-parse", "HEAD")

    def propose(self, files, branch="change", **fields):
        self.push(branch, files)
        return self.github.open_pull(branch, **fields)

    def seed(self, *devices):
        self.git("checkout", "-q", "main")
        planned = plan(GitTree(Git(self.work), "HEAD"))
        records = [r for d in devices for k in planned.kernels for r in _records(planned, k, d, {})]
        self.push(
            "main", store.changes(planned.head.ledger, planned.head.read, records, prune=True)
        )

    def merge(self, number, onto=None, message="Merge"):
        """Check out the commit that GitHub makes to test a pull request."""
        pull = self.github.pull(number)
        self.git("checkout", "-q", "--detach", onto or pull["base"]["sha"])
        self.git("merge", "-q", "--no-ff", "-m", message, pull["head"]["sha"])
        self.git("push", "-qf", "origin", f"HEAD:refs/pull/{number}/merge")
        return self.git("rev-parse", "HEAD")

    def clone(self, ref="main"):
        """From now on jobs run in a new checkout, one commit deep."""
        self.checkout = self.folder / f"clone-{next(self._numbers)}"
        self.git("init", "-q", "--template=", self.checkout)
        self.git("-C", self.checkout, "remote", "add", "origin", self.origin.as_uri())
        self.git("-C", self.checkout, "fetch", "-q", "--depth=1", "origin", ref)
        self.git("-C", self.checkout, "checkout", "-q", "FETCH_HEAD")

    def measure(self, base="HEAD^1", device=GPU, shard="1/1", **errors):
        """The result file of a check of the working tree's commit."""
        git = Git(self.work)
        planned = plan(GitTree(git, "HEAD"), base and GitTree(git, git.merge_base(base)))
        names = select(planned, shard=Shard.parse(shard))
        records = tuple(r for name in names for r in _records(planned, name, device, errors))
        measurement = Measurement((device,) if names else (), records)
        file = self.folder / f"results-{next(self._numbers)}.json"
        file.write_text(dumps(judge(planned, measurement, names, shard).results))
        return file

    def store(self, commit, *files, workflow=WORKFLOW, **fields):
        """Record a run that uploaded these result files."""
        archives = {"kernel-ledger-report-0": b"not for publishing"}
        for index, file in enumerate(files):
            with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
                archive.write(file, "results.json")
            archives[f"kernel-ledger-results-{index}"] = data.getvalue()
        return self.github.run(commit, workflow, archives, **fields)

    def check(self, number):
        """The whole check workflow, on a pull request."""
        self.merge(number)
        results = self.measure()
        self.store(self.head(number), results)
        return self.publish(number, results)

    def publish(self, number, *files, event="pull_request", **flags):
        return self.job(publish, event, {"pull_request": self.github.pull(number)}, files, **flags)

    def republish(self, number, *files, **run):
        """The publishing workflow, which runs on the default branch."""
        head = self.github.pull(number)["head"]
        self.git("checkout", "-q", "main")
        run = {
            "event": "pull_request_review",
            "head_sha": head["sha"],
            "head_branch": head["ref"],
            "head_repository": head["repo"],
            "pull_requests": [],
        } | run
        event = {"workflow_run": run, "repository": {"default_branch": "main"}}
        return self.job(publish, "workflow_run", event, files)

    def recheck(self, event="schedule", **flags):
        """The publishing workflow, when the clock starts it."""
        self.git("checkout", "-q", "main")
        return self.job(publish, event, {}, **flags)

    def reseed(self, *files, **flags):
        return self.job(reseed, "schedule", {}, files, **flags)

    def job(self, command, event_name, event, files=(), **flags):
        paths = {name: self.folder / name for name in ("EVENT_PATH", "STEP_SUMMARY", "OUTPUT")}
        for name, path in paths.items():
            path.write_text(json.dumps(event) if name == "EVENT_PATH" else "")
        variables = paths | {
            "TOKEN": TOKEN,
            "API_URL": self.github.url,
            "REPOSITORY": REPOSITORY,
            "EVENT_NAME": event_name,
        }
        with (
            pytest.MonkeyPatch.context() as patch,
            contextlib.redirect_stdout(io.StringIO()) as log,
        ):
            for name in [name for name in os.environ if name.startswith("GITHUB_")]:
                patch.delenv(name)
            for name, value in variables.items():
                patch.setenv(f"GITHUB_{name}", str(value))
            patch.chdir(self.checkout)
            with pytest.raises(typer.Exit) as ended:
                command(list(files), **flags)
        written = (paths[name].read_text() for name in ("STEP_SUMMARY", "OUTPUT"))
        return Ran(ended.value.exit_code, log.getvalue(), *written)

    def head(self, number):
        return self.github.pull(number)["head"]["sha"]

    def state(self, number):
        status = self.github.status(self.head(number))
        return status and status["state"]

    def comment(self, number):
        (body,) = self.github.bodies(number)
        return body


def edit(file, change):
    data = json.loads(file.read_text())
    change(data)
    file.write_text(json.dumps(data))
