from tests.e2e.runner import commands
from tests.github.world import contracts, edit, kernel
from tests.report.rendering import HOSTILE, live_parts


def test_250_comments_and_1000_failing_kernels_fit_every_limit(world, github):
    """The server refuses a body, a description or a batch of annotations that is too long."""
    names = [f"kernel_{index:04}_{'x' * 100}" for index in range(1000)]
    files = contracts(**dict.fromkeys(names, 1e-5)) | kernel("shared", 0.25)
    for name in names:
        files = {path: text.replace(f"/{name}.", "/shared.") for path, text in files.items()}
    number = world.propose(files)
    for index in range(250):
        github.comment(number, "someone", f"Comment {index}")
    world.merge(number)
    results = world.measure()
    detail = "コンパイラ 🔥\n" * 200
    edit(results, lambda d: [r["evidence"].update(detail=detail) for r in d["records"][::4]])

    ran, _ = world.publish(number, results), world.publish(number, results)

    assert (ran.code, world.state(number)) == (1, "failure")
    assert "1,000 kernels do not meet their claims" in world.comment(number)
    assert 40_000 < len(world.comment(number).encode()) <= 60_000
    assert 60_000 < len(ran.summary.encode()) <= 2**20
    assert len(github.check_runs[-1]["annotations"]) == 1000
    assert len(github.writes) <= 80
    assert sum(r.path.endswith("/comments") for r in github.writes) == 1


def test_names_paths_and_compiler_output_stay_text_everywhere(world, github):
    path = "contracts/@team <img src=x> ##[error] a,b::c|.yml"
    number = world.propose(kernel("exp", 0.25) | {path: "kernels: ["}, owner="stranger")
    world.merge(number)

    def poison(data):
        data["errors"] += [{"kernel": HOSTILE, "file": HOSTILE, "message": HOSTILE}]
        data["records"] += [data["records"][0] | {"kernel": HOSTILE, "claim": HOSTILE}]
        for record in data["records"]:
            record["evidence"] |= dict.fromkeys(("detail", "file", "replay", "pattern"), HOSTILE)

    edit(results := world.measure(), poison)

    own = world.publish(number, results)
    later = world.republish(number, results)

    assert commands(own.log) == ["error", "error"]  # the kernel, and the contract file
    assert commands(later.log) == []
    assert "::error file=contracts/@team <img src=x> ## [error] a%2Cb%3A%3Ac|.yml," in own.log
    for text in (own.summary, world.comment(number), github.check_runs[0]["output"]["summary"]):
        assert "@everyone" in text
        assert live_parts(text) == []
    assert {note["path"] for note in github.check_runs[0]["annotations"]} == {
        path,
        "contracts/kernels.yml",
    }
