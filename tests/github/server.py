"""GitHub on loopback: it keeps state, and holds each request to the API description and limits."""

import json
import re
import subprocess
import threading
import time
import warnings
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.github import spec

REPOSITORY = "acme/kernels"
BOT = "github-actions[bot]"
TOKEN = "a-token-for-tests"
PERMISSIONS = frozenset({"statuses", "checks", "pull-requests", "issues", "actions"})
NOON = "2026-01-01T12:00:00Z"

_ROUTES = []


class Refusal(Exception):
    def __init__(self, status, message, headers=None):
        self.reply = status, {"message": message}, headers or {}


def route(method, path, needs=None):
    template = path if path == "/user" else f"/repos/{{owner}}/{{repo}}{path}"
    pattern = template.replace("{owner}/{repo}", REPOSITORY)
    pattern = re.compile(re.sub(r"\{\w+\}", "([^/]+)", pattern))
    return lambda handler: _ROUTES.append((method, template, pattern, needs, handler)) or handler


def user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


@dataclass
class Request:
    method: str
    path: str
    query: dict
    body: object


@dataclass
class GitHub:
    origin: object = None  # the bare repository whose branches the pull requests follow
    prefix: str = ""  # "/api/v3" on GitHub Enterprise Server
    login: str = BOT  # whose token it is
    granted: frozenset = PERMISSIONS
    roles: dict = field(default_factory=dict)
    fault: object = None  # called with each request's number; may name one of FAULTS

    def __post_init__(self):
        self.statuses, self.check_runs, self.comments, self.reviews = [], [], [], []
        self.pulls, self.issues, self.runs, self.artifacts = {}, {}, [], {}
        self.requests, self.violations = [], []
        self._ids = count(1000)
        if not spec.FILE.exists():
            warnings.warn(spec.MISSING, stacklevel=1)

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.github = self
        self.host = f"http://127.0.0.1:{self._http.server_port}"
        self.url = self.host + self.prefix
        self._here = f"{self.url}/repos/{REPOSITORY}"
        threading.Thread(target=self._http.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()
        assert not self.violations

    # What people do

    def open_pull(self, branch, author="contributor", owner="acme", base="main", **fields):
        number = len(self.pulls) + len(self.issues) + 1
        self.pulls[number] = {
            "number": number,
            "url": f"{self._here}/pulls/{number}",
            "state": "open",
            "user": user(author),
            "head": {"ref": branch, "repo": {"full_name": f"{owner}/kernels"}},
            "base": {"ref": base, "repo": {"full_name": REPOSITORY}},
            **fields,
        }
        return number

    def pull(self, number):
        pull = self.pulls[number]
        return pull | {s: pull[s] | {"sha": self.tip(pull[s]["ref"])} for s in ("head", "base")}

    def tip(self, branch):
        command = ["git", "-C", self.origin, "rev-parse", f"refs/heads/{branch}"]
        return subprocess.check_output(command, text=True).strip()

    def move(self, number, base):
        self.pulls[number]["base"]["ref"] = base

    def review(self, number, login, state="APPROVED"):
        commit = self.pull(number)["head"]["sha"]
        review = {"id": next(self._ids), "user": user(login), "state": state, "commit_id": commit}
        self.reviews.append((number, review))
        return review

    def comment(self, number, login, body):
        id = next(self._ids)
        url = f"{self._here}/issues/comments/{id}"
        times = {"created_at": NOON, "updated_at": NOON}
        comment = {"id": id, "url": url, "user": user(login), "body": body, **times}
        self.comments.append((number, comment))
        return comment

    def run(self, commit, workflow, archives, event="pull_request", **fields):
        """A workflow's run, with its artifacts' zip files by name."""
        id = next(self._ids)
        run = {"id": id, "head_sha": commit, "path": workflow, "event": event}
        run |= {"status": "completed", "conclusion": None} | fields
        run["html_url"] = f"{self.host}/{REPOSITORY}/actions/runs/{id}"
        run["artifacts_url"] = f"{self._here}/actions/runs/{id}/artifacts"
        self.runs.append(run)
        for name, data in archives.items():
            artifact = {"id": next(self._ids), "name": name, "expired": False}
            self.artifacts[artifact["id"]] = (id, artifact, data)
        return run

    def expire(self):
        for _, artifact, _ in self.artifacts.values():
            artifact["expired"] = True

    # What they see

    def status(self, commit):
        return next((s for sha, s in reversed(self.statuses) if sha == commit), None)

    def bodies(self, number):
        mine = (c for n, c in self.comments if n == number and c["user"]["login"] == self.login)
        return [comment["body"] for comment in mine]

    @property
    def writes(self):
        return [request for request in self.requests if request.method != "GET"]

    # The API

    def answer(self, request, authorization):
        if download := re.fullmatch(r"/storage/(\d+)", request.path):
            self._limit(authorization is None, "the token was sent to the artifact's host")
            return 200, self.artifacts[int(download[1])][2], {}
        if authorization not in (f"token {TOKEN}", f"Bearer {TOKEN}"):
            raise Refusal(401, "Bad credentials")
        for method, template, pattern, needs, handler in _ROUTES:
            inside = request.path.startswith(self.prefix) and method == request.method
            if inside and (match := pattern.fullmatch(request.path.removeprefix(self.prefix))):
                if spec.FILE.exists():
                    faults = spec.request_faults(method, template, request.query, request.body)
                    self._limit(not faults, f"{method} {template}: {faults}")
                if needs and needs not in self.granted:
                    raise Refusal(403, "Resource not accessible by integration")
                arguments = [int(a) if re.fullmatch(r"\d{1,9}", a) else a for a in match.groups()]
                status, body, *headers = handler(self, request, *arguments)
                if spec.FILE.exists():
                    faults = spec.reply_faults(method, template, status, body)
                    self._limit(not faults, f"the reply to {method} {template}: {faults}")
                return status, body, headers[0] if headers else {}
        return self._limit(False, f"no route for {request.method} {request.path}")

    def _limit(self, holds, otherwise):
        if not holds:
            self.violations.append(otherwise)
            raise Refusal(422, otherwise)

    def _page(self, request, items, key=None):
        size = min(int(request.query.get("per_page", 30)), 100)
        page = int(request.query.get("page", 1))
        part, headers = items[(page - 1) * size : page * size], {}
        if page * size < len(items):
            query = urlencode(request.query | {"page": page + 1})
            headers["Link"] = f'<{self.host}{request.path}?{query}>; rel="next"'
        return 200, {"total_count": len(items), key: part} if key else part, headers

    def _body(self, request):
        self._limit(len(request.body.get("body") or "") <= 65536, "the body is too long")
        return request.body

    @route("GET", "/user")
    def _user(self, request):
        if self.login.endswith("[bot]"):
            raise Refusal(403, "Resource not accessible by integration")
        return 200, user(self.login)

    @route("GET", "")
    def _repository(self, request):
        return 200, {"full_name": REPOSITORY, "url": self._here, "default_branch": "main"}

    @route("GET", "/collaborators/{username}/permission")
    def _permission(self, request, login):
        if login not in self.roles:
            raise Refusal(404, "Not Found")
        role = self.roles[login]
        return 200, {"permission": "admin" if role == "admin" else "write", "role_name": role}

    @route("POST", "/statuses/{sha}", "statuses")
    def _set_status(self, request, commit):
        description = request.body["description"]
        self._limit(len(description) <= 140, "the description is too long")
        self._limit(max(description) <= "\uffff", "the description holds 4-byte Unicode")
        self.statuses.append((commit, request.body))
        return 201, request.body | {"creator": user(self.login)}

    @route("GET", "/commits/{ref}/statuses", "statuses")
    def _list_statuses(self, request, commit):
        return self._page(request, [s for sha, s in reversed(self.statuses) if sha == commit])

    @route("POST", "/check-runs", "checks")
    def _create_check_run(self, request):
        if not self.login.endswith("[bot]"):
            raise Refusal(403, "You must authenticate via a GitHub App.")
        self.check_runs.append({"annotations": []})
        return 201, self._update_check_run(request, len(self.check_runs))[1]

    @route("PATCH", "/check-runs/{check_run_id}", "checks")
    def _update_check_run(self, request, id):
        run, output = self.check_runs[id - 1], request.body["output"]
        self._limit(len(output["summary"].encode()) <= 65535, "the summary is too long")
        self._limit(len(output["annotations"]) <= 50, "too many annotations")
        for note in output["annotations"]:
            fits = len(note["title"]) <= 255 and 0 < len(note["message"].encode()) <= 65535
            self._limit(fits and note["start_line"] > 0, "an annotation does not fit")
        run.update(request.body, annotations=run["annotations"] + output["annotations"])
        return 200, {"id": id, "url": f"{self._here}/check-runs/{id}"}

    @route("GET", "/pulls")
    def _list_pulls(self, request):
        def label(head):
            return f"{head['repo']['full_name'].partition('/')[0]}:{head['ref']}"

        pulls = [
            self.pull(number)
            for number, pull in self.pulls.items()
            if pull["state"] == request.query.get("state", "open")
            and request.query.get("head") in (None, label(pull["head"]))
        ]
        return self._page(request, pulls)

    @route("POST", "/pulls", "pull-requests")
    def _create_pull(self, request):
        fields = dict(self._body(request))
        branch = fields.pop("head")
        if any(p["state"] == "open" and p["head"]["ref"] == branch for p in self.pulls.values()):
            raise Refusal(422, "A pull request already exists")
        return 201, self.pull(self.open_pull(branch, self.login, **fields))

    @route("GET", "/pulls/{pull_number}")
    def _get_pull(self, request, number):
        if number not in self.pulls:
            raise Refusal(404, "Not Found")
        return 200, self.pull(number)

    @route("PATCH", "/pulls/{pull_number}", "pull-requests")
    def _edit_pull(self, request, number):
        self.pulls[number].update(self._body(request))
        return 200, self.pull(number)

    @route("GET", "/pulls/{pull_number}/reviews")
    def _list_reviews(self, request, number):
        return self._page(request, [review for n, review in self.reviews if n == number])

    @route("GET", "/issues/{issue_number}/comments")
    def _list_comments(self, request, number):
        return self._page(request, [comment for n, comment in self.comments if n == number])

    @route("POST", "/issues/{issue_number}/comments", "pull-requests")
    def _create_comment(self, request, number):
        return 201, self.comment(number, self.login, self._body(request)["body"])

    @route("PATCH", "/issues/comments/{comment_id}", "pull-requests")
    def _edit_comment(self, request, id):
        comment = next(c for _, c in self.comments if c["id"] == id)
        comment.update(self._body(request))
        return 200, comment

    @route("DELETE", "/issues/comments/{comment_id}", "pull-requests")
    def _delete_comment(self, request, id):
        self.comments = [(n, c) for n, c in self.comments if c["id"] != id]
        return 204, None

    @route("GET", "/issues")
    def _list_issues(self, request):
        state = request.query.get("state", "open")
        return self._page(request, [i for i in self.issues.values() if i["state"] == state])

    @route("POST", "/issues", "issues")
    def _create_issue(self, request):
        return 201, self.open_issue(self.login, **self._body(request))

    def open_issue(self, author, **fields):
        number = len(self.pulls) + len(self.issues) + 1
        issue = {"number": number, "url": f"{self._here}/issues/{number}", "state": "open"}
        return self.issues.setdefault(number, issue | {"user": user(author)} | fields)

    @route("PATCH", "/issues/{issue_number}", "issues")
    def _edit_issue(self, request, number):
        self.issues[number].update(self._body(request))
        return 200, self.issues[number]

    @route("GET", "/actions/runs", "actions")
    def _list_runs(self, request):
        runs = [run for run in self.runs if run["head_sha"] == request.query["head_sha"]]
        return self._page(request, runs[::-1], "workflow_runs")

    @route("GET", "/actions/runs/{run_id}", "actions")
    def _get_run(self, request, id):
        return 200, next(run for run in self.runs if run["id"] == id)

    @route("GET", "/actions/runs/{run_id}/artifacts", "actions")
    def _list_artifacts(self, request, id):
        listed = [artifact for run, artifact, _ in self.artifacts.values() if run == id]
        return self._page(request, listed, "artifacts")

    @route("GET", "/actions/artifacts/{artifact_id}/{archive_format}", "actions")
    def _download(self, request, id, _):
        if self.artifacts[id][1]["expired"]:
            raise Refusal(410, "Artifact has expired")
        return 302, None, {"Location": f"{self.host}/storage/{id}"}


def _rate_limit_spent():
    headers = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 3000)}
    return Refusal(403, "API rate limit exceeded for installation", headers)


REFUSALS = {
    "500": lambda: Refusal(500, "Server Error"),
    "403": lambda: Refusal(403, "Resource not accessible by integration"),
    "403 rate limit": lambda: Refusal(403, "You have exceeded a secondary rate limit"),
    "403 spent for the hour": _rate_limit_spent,
    "429": lambda: Refusal(429, "Too many requests", {"Retry-After": "2"}),
}
# These three come after the request has taken effect.
FAULTS = (*REFUSALS, "502 afterwards", "dropped reply", "half a reply")


class _Handler(BaseHTTPRequestHandler):
    def handle_request(self):
        github, url = self.server.github, urlsplit(self.path)
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(data) if data else None
        request = Request(self.command, unquote(url.path), dict(parse_qsl(url.query)), body)
        github.requests.append(request)
        fault = github.fault and github.fault(len(github.requests) - 1)
        try:
            if fault in REFUSALS:
                raise REFUSALS[fault]()
            status, body, headers = github.answer(request, self.headers.get("Authorization"))
        except Refusal as refusal:
            status, body, headers = refusal.reply
        if fault == "dropped reply":
            return
        if fault == "502 afterwards":
            status, body, headers = 502, b"<html>Bad Gateway</html>", {}
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        data = b"" if body is None else data
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(data)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data[: len(data) // 2] if fault == "half a reply" else data)

    do_GET = do_POST = do_PATCH = do_DELETE = handle_request

    def log_message(self, *_):
        pass
