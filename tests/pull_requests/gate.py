"""A pull request's way through `check --base` and `publish`, with real measurements."""

from pathlib import Path

import yaml

from tests.github.world import World
from tests.repository import Repository

STATES = {0: "success", 1: "failure", 2: "error", 3: "pending"}
CONTRACT = "contracts/k.yml"


class Gate:
    def __init__(self, folder, github):
        self.world = World(folder, github)
        self.world.found()
        self.repo = Repository(self.world.work)
        self.results = folder / "results.json"
        self.number = None

    def write(self, files):
        """None deletes a file, and a `Path` makes it a link."""
        for path, text in files.items():
            if text is None:
                (self.repo.root / path).unlink()
            elif isinstance(text, Path):
                (self.repo.root / path).symlink_to(text)
            else:
                self.repo.write(path, text)

    def base(self, files, *seeding):
        """With `seeding`, which is a command line, the base has a ledger."""
        self.write(files)
        seeded = self.repo.run(*seeding) if seeding else None
        self.world.push("main", {})
        self.repo.git("checkout", "-q", "-b", "change")
        return seeded

    def propose(self, files, *flags):
        """The outcome of the check. Publishing must come to the same verdict."""
        self.write(files)
        self.world.push("change", {})
        self.number = self.number or self.world.github.open_pull("change")
        outcome = self.repo.check("--base", "main", *flags)
        assert self.publish() == STATES[outcome.code], outcome.output
        return outcome

    def publish(self):
        self.world.publish(self.number, self.results, allow_software=True)
        return self.world.state(self.number)

    def approve(self):
        self.world.github.review(self.number, "maintainer")

    @property
    def comment(self):
        return self.world.comment(self.number)


def contract(usual, **keys):
    """A file with the one kernel `k`. None removes a key."""
    merged = {key: value for key, value in (usual | keys).items() if value is not None}
    return {CONTRACT: yaml.safe_dump({"version": 1, "kernels": {"k": merged}}, sort_keys=False)}


SQUARE = {
    "op": "sqr",
    "source": "k.py",
    "args": ["x", "out"],
    "cases": [{"n": 64}],
    "requires": "n <= 64",
    "claims": {"max_absolute": 1e-5, "max_relative": 1e-5},
}
SQUARE_PY = "def main(x, out):\n    out[:] = x * x\n"
OWN_OP = {"inputs": {"x": ["n"]}, "outputs": {"out": ["n"]}, "reference": "refs.py:ref"}

NEGATE = {
    "op": "neg",
    "source": "k.wgsl",
    "args": ["x", "out", "u32(n)"],
    "grid": ["ceil(n / 64)"],
    "cases": [{"n": 256}],
    "requires": "n <= 256",
    "claims": {"max_absolute": 0},
}
NEGATE_WGSL = """\
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
@group(0) @binding(2) var<uniform> n: u32;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) i: vec3u) {
  if (i.x < n) {
    out[i.x] = -x[i.x];
  }
}
"""
BRANCHED_WGSL = NEGATE_WGSL.replace(
    "    out[i.x] = -x[i.x];\n",
    "#ifdef FAST\n    out[i.x] = -x[i.x];\n#else\n    out[i.x] = -1.0 * x[i.x];\n#endif\n",
)
