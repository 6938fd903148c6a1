"""Trying again when GitHub fails, and saying why when that does not help.

A whole operation is retried, not one request as `GithubRetry` would: a POST whose reply was lost
may have taken effect, so the operation has to look again before it posts again.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from http.client import HTTPException
from typing import TypeVar

from github import GithubException, RateLimitExceededException

from kernel_ledger.core.problems import CheckError

ATTEMPTS = 3
PATIENCE_SECONDS = 100  # all the waits of one run together
UNSTATED_WAIT_SECONDS = 60  # what GitHub asks for after a rate limit that names no time

_T = TypeVar("_T")


class Denied(CheckError):
    """The token lacks a permission."""


class Retries:
    def __init__(self) -> None:
        self._patience: float = PATIENCE_SECONDS

    def run(self, doing: str, permission: str, operation: Callable[[], _T]) -> _T:
        """`operation` must be safe to repeat. `doing` completes "could not …"."""
        for attempt in range(1, ATTEMPTS + 1):
            wait: float = attempt
            try:
                return operation()
            except GithubException as error:
                cause = f"GitHub answered {error.status} ({_message(error)})"
                if _rate_limited(error):
                    wait = _asked_wait(error)
                    cause += f", a rate limit that ends in {wait:.0f} s"
                elif error.status < 500:
                    raise _final(f"could not {doing}: {cause}", error, permission) from None
            except (OSError, HTTPException, ValueError) as error:  # the last is half a JSON reply
                cause = f"no whole reply came from GitHub ({type(error).__name__})"
            if attempt == ATTEMPTS or wait > self._patience:
                break
            self._patience -= wait
            time.sleep(wait)
        raise CheckError(f"could not {doing}: {cause}; run the job again later", fault="runner")


def _final(message: str, error: GithubException, permission: str) -> CheckError:
    if error.status == 401:
        return CheckError(f"{message}; check GITHUB_TOKEN", fault="runner")
    # GitHub hides what a token may not see behind a 404.
    if error.status in (403, 404):
        return Denied(f"{message}; the job needs the permission `{permission}`", fault="runner")
    return CheckError(message, fault="runner")


def _message(error: GithubException) -> str:
    data = error.data if isinstance(error.data, dict) else {}
    return (
        " ".join(str(data[key]) for key in ("message", "errors") if key in data)[:300] or "no text"
    )


def _rate_limited(error: GithubException) -> bool:
    headers = error.headers or {}
    told_to_wait = "retry-after" in headers or headers.get("x-ratelimit-remaining") == "0"
    limited = isinstance(error, RateLimitExceededException) or told_to_wait
    return error.status == 429 or (error.status == 403 and limited)


def _asked_wait(error: GithubException) -> float:
    headers = error.headers or {}
    if (seconds := headers.get("retry-after", "")).isdigit():
        return int(seconds)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdigit():
        return max(int(reset) - time.time(), 0) + 1
    return UNSTATED_WAIT_SECONDS
