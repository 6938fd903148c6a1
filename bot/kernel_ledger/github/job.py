"""The Actions job that this process runs in: its environment, its log and its files."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kernel_ledger.core.problems import CheckError, writing
from kernel_ledger.github.annotations import Annotation
from kernel_ledger.ledger.records import EXIT_CODES

# The runner shows ten of each level for a step, and drops the rest.
MAX_LOG_ANNOTATIONS = 10


@dataclass(frozen=True)
class WorkflowJob:
    token: str = field(repr=False)
    api_url: str
    repository: str
    event_name: str
    event_path: str
    summary_path: str | None
    output_path: str | None
    url: str | None  # the run's page, which lists its artifacts

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> WorkflowJob:
        def need(name: str) -> str:
            if value := environment.get(name, "").strip():
                return value
            message = f"{name} is not set; run this in a GitHub Actions job, and pass it in `env`"
            raise CheckError(message, fault="runner")

        server, run = environment.get("GITHUB_SERVER_URL"), environment.get("GITHUB_RUN_ID")
        repository = need("GITHUB_REPOSITORY")
        return cls(
            token=need("GITHUB_TOKEN"),
            api_url=need("GITHUB_API_URL").rstrip("/"),
            repository=repository,
            event_name=need("GITHUB_EVENT_NAME"),
            event_path=need("GITHUB_EVENT_PATH"),
            summary_path=environment.get("GITHUB_STEP_SUMMARY"),
            output_path=environment.get("GITHUB_OUTPUT"),
            url=f"{server}/{repository}/actions/runs/{run}" if server and run else None,
        )

    def summarise(self, markdown: str) -> None:
        _append(self.summary_path, markdown)

    def output(self, name: str, value: str) -> None:
        _append(self.output_path, f"{name}={value}\n")


def log(*lines: str) -> None:
    """Print text that others wrote. The runner would obey any command in it."""
    resume = secrets.token_hex(16)
    print(f"::stop-commands::{resume}", *map(_plain, lines), f"::{resume}::", sep="\n", flush=True)


def log_error(problem: object) -> None:
    print(f"::error title=kernel-ledger::{_escape(str(problem))}", flush=True)


def exit_code(command: Callable[[], int | None]) -> int:
    """Run a command whose errors may quote other people's text."""
    try:
        return command() or 0
    except CheckError as error:
        log_error(error)
        return EXIT_CODES["error"]


def attempt_all(*writes: Callable[[], int | None]) -> bool:
    """Whether all succeeded. One that fails is logged, and does not hold back the others."""
    codes = [exit_code(write) for write in writes]
    return not any(codes)


def log_annotations(annotations: Sequence[Annotation], *, failing: bool) -> None:
    """Annotate through the log, which needs no permission."""
    for note in annotations[:MAX_LOG_ANNOTATIONS]:
        level = "error" if failing and note.level == "failure" else "warning"
        place = f"file={_property(note.file)},line={note.line},title={_property(note.title)}"
        print(f"::{level} {place}::{_escape(note.message)}", flush=True)


def _escape(text: str) -> str:
    return "%0A".join(_plain(line.replace("%", "%25")) for line in text.splitlines())


def _plain(line: str) -> str:
    return "".join(c if c.isprintable() else " " for c in line).replace("##[", "## [")


def _property(text: str) -> str:
    return _escape(text).replace(":", "%3A").replace(",", "%2C")


def _append(path: str | None, text: str) -> None:
    if not path:
        return
    with writing(path), Path(path).open("a", encoding="utf-8") as file:
        file.write(text)
