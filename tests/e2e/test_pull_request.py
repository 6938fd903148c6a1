"""A pull request's whole way: the action's own steps, a real Vulkan device, PyGithub, a server."""

import re
from pathlib import Path

from tests.e2e.runner import ROOT, commands, run_action
from tests.github.server import REPOSITORY, TOKEN, GitHub
from tests.github.world import World

SOURCE = "kernels/softmax.wgsl"
SOUND = (ROOT / "kernels/wgsl/softmax.wgsl").read_text()
# The last step of each reduction is left out, so half of the row is missing from its sum.
BROKEN = SOUND.replace("stride > 0", "stride > 1")
MENDED = SOUND.replace("stride > 0", "stride >= 1")
CONTRACT = f"""\
version: 1
kernels:
  softmax_f32:
    backend: wgpu
    op: softmax
    source: {SOURCE}
    args: [x, out, [u32(rows), u32(cols)]]
    grid: [rows]
    requires: rows <= 8 and cols <= 1024
    cases: [{{rows: 8, cols: 1000}}]
    claims: {{max_absolute: 1e-5, max_relative: 1e-5, bit_stable: true}}
"""


def softmax_project(folder, github):
    assert len({SOUND, BROKEN, MENDED}) == 3
    world = World(folder, github)
    world.found()
    world.push("main", {SOURCE: SOUND, "contracts/softmax.yml": CONTRACT})
    return world


def test_a_broken_softmax_is_refused_and_its_fix_turns_the_same_comment_to_a_pass(tmp_path):
    with GitHub() as github:
        world = softmax_project(tmp_path, github)
        number = world.propose({SOURCE: BROKEN})

        def run():
            world.merge(number)
            world.clone(f"refs/pull/{number}/merge")
            event = {"pull_request": github.pull(number)}
            inputs = {"container": "false", "allow-software": "true"}
            env = {"GITHUB_API_URL": github.url, "GITHUB_REPOSITORY": REPOSITORY}
            return run_action(world.checkout, tmp_path, "pull_request", event, inputs, env, TOKEN)

        done = run()

        assert (done.failed, done.outputs["verdict"]) == (True, "refused"), done.log
        assert world.state(number) == "failure"
        assert re.search(r"Worst element: `out\[\d+, \d+\] = \S+, expected", world.comment(number))
        assert "kernel-ledger explain softmax_f32" in world.comment(number)
        assert list(Path(done.outputs["report"]).glob("tensors/**/*.npz"))
        assert (Path(done.outputs["report"]) / "report.html").is_file()
        assert "Refused" in done.summary
        assert commands(done.log) == []
        assert world.git("-C", world.checkout, "status", "--porcelain") == ""

        ((_, comment),) = github.comments
        world.push("change", {SOURCE: MENDED})
        done = run()

        assert (done.failed, done.outputs["verdict"]) == (False, "pass"), done.log
        assert world.state(number) == "success"
        assert github.comments == [(number, comment)]
        assert "Passed: `softmax_f32` meets its claims" in comment["body"]
