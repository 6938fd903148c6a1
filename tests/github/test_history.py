import base64
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from kernel_ledger.core.git import Git
from kernel_ledger.github.history import History
from kernel_ledger.github.job import WorkflowJob
from tests.github.server import TOKEN
from tests.github.test_events import ENVIRONMENT

JOB = WorkflowJob.from_environment(ENVIRONMENT)


@pytest.fixture
def remote():
    """A git host on loopback that only notes the credentials of each request."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.seen.append(self.headers.get_all("Authorization"))
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()


def test_git_is_lent_the_token_in_place_of_any_that_the_checkout_kept(world, remote):
    world.git("remote", "set-url", "origin", f"{remote.url}/acme/kernels")
    world.git("config", f"http.{remote.url}/.extraheader", "Authorization: basic kept")

    History(Git(world.work), replace(JOB, api_url=f"{remote.url}/api/v3")).has("a" * 40)

    login = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
    assert remote.seen == [[f"basic {login}"]]
    assert login not in (world.work / ".git/config").read_text()


def test_a_remote_on_another_host_does_not_get_the_token(world, github, remote):
    world.git("remote", "set-url", "origin", f"{remote.url}/acme/kernels")

    assert not History(Git(world.work), replace(JOB, api_url=github.url)).has("a" * 40)
    assert remote.seen == [None]


def test_fetching_leaves_a_whole_clone_whole(world):
    world.git("clone", "-q", world.origin.as_uri(), world.folder / "whole")
    later = [world.push("main", {"file": str(number)}) for number in range(3)]
    git = Git(world.folder / "whole")

    assert History(git, JOB).has(later[-1])
    assert git.run("rev-parse", "--is-shallow-repository") == "false"
