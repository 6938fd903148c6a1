import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernel_ledger.core.devices import Device
from kernel_ledger.core.problems import Problem
from kernel_ledger.ledger.diff import ClaimChange, DriverChange, Row, worst_first
from kernel_ledger.ledger.records import Element, Evidence, Finding, KernelRecord, Results
from kernel_ledger.ledger.verdict import Judgement
from kernel_ledger.report.markdown import Approval, Outcome, comment, tracking_issue
from kernel_ledger.report.markdown_text import prose
from tests.report.rendering import HOSTILE, live_parts, parse

COMMIT = "c0ffee1" + "0" * 33
LOOSENING = Finding(kernel="exp", reason="max_absolute was raised from 1e-05 to 0.001")


def row(kernel, measured, before=None, **evidence):
    def record(figure):
        return KernelRecord(
            kernel=kernel,
            device="gpu",
            revision="r",
            claim="max_absolute",
            bound=1e-5,
            measured=figure,
            result="pass" if figure <= 1e-5 else "fail",
            evidence=Evidence(**evidence),
        )

    return Row(record(measured), before and record(before))


def judgement(verdict, *rows, claim_changes=(), driver_changes=(), **results):
    kernels = tuple(one.after.kernel for one in rows)
    results = Results(version=1, protocol=1, verdict=verdict, **results)
    return Judgement(results, worst_first(rows), claim_changes, driver_changes, kernels)


def everything(text):
    """An outcome with one text in every place where others choose it."""
    worst = Element(case=text, output=text, inputs={text: 1}, got=2, expected=1)
    fields = ("detail", "file", "family", "smallest", "pattern", "replay", "caveat", "waived")
    finding = Finding(kernel=text, reason=text, file=text)
    nameless = Finding(reason=text)
    judged = judgement(
        "refused",
        row(text, 0.5, worst=worst, **dict.fromkeys(fields, text)),
        claim_changes=(ClaimChange(text, text, 1, 2),),
        driver_changes=(DriverChange(Device(slug="gpu"), Device(slug="gpu", driver=text)),),
        loosenings=(finding, nameless),
        forgeries=(finding,),
        warnings=(finding, nameless),
        errors=(Problem(kernel=text, file=text, message=text), Problem(message=text)),
    )
    approvals = (Approval(text, COMMIT, frozenset([finding])), Approval(text, COMMIT, void=text))
    return Outcome(judged, COMMIT, approvals)


def shape(text):
    blocks = ("heading_open", "tr_open", "list_item_open", "blockquote_open", "hr", "html_block")
    return [token.type for token in parse(text) if token.type in blocks]


def visible(text):
    return text.partition("<details>")[0]


@pytest.mark.parametrize(
    ("judged", "start", "advice"),
    [
        (
            judgement("pass", row("exp", 1e-6)),
            "## ✅ Passed: exp meets its claims",
            "Nothing to do",
        ),
        (judgement("refused", row("exp", 0.5)), "## ❌ Refused: exp does not", "fix the kernel"),
        (
            judgement("refused", forgeries=(LOOSENING,)),
            "## ❌ Refused: the ledger",
            "undo the edit",
        ),
        (judgement("error", errors=(Problem(message="bad"),)), "## ⚠️ Error", "mend the files"),
        (judgement("needs_approval", loosenings=(LOOSENING,)), "## ✋ Needs", "approving review"),
    ],
)
def test_a_comment_starts_with_the_verdict_and_what_to_do_next(judged, start, advice):
    first, second, *_ = comment(Outcome(judged, COMMIT)).split("\n\n")

    assert first.startswith(start)
    assert advice in second


def test_a_failure_shows_its_worst_element_and_the_command_that_replays_it():
    worst = Element(case="n=3", index=(2,), inputs={"x": 88.5}, got=float("nan"), expected=0.5)
    failing = row("exp", float("inf"), worst=worst, replay="kernel-ledger explain exp")

    text = visible(comment(Outcome(judgement("refused", failing), COMMIT)))

    assert "`out[2] = NaN, expected 0.5, where x = 88.5`" in text
    assert "```sh\nkernel-ledger explain exp\n```" in text


def test_the_diff_is_worst_first_and_what_did_not_change_is_folded():
    rows = row("a", 1e-6, 2e-6), row("b", 9e-6, 1e-6), row("same", 5e-6, 5e-6)

    text = comment(Outcome(judgement("pass", *rows), COMMIT))

    assert text.index("| 1e-6 | 9e-6 | 90% |") < text.index("| 2e-6 | 1e-6 | 10% |")
    assert "`same`" in text
    assert "`same`" not in visible(text)


def test_an_approval_passes_only_when_every_loosening_is_covered():
    other = Finding(kernel="tanh", reason="the kernel was removed")
    judged = judgement("needs_approval", loosenings=(LOOSENING, other))
    one, two = (Approval("ann", COMMIT, frozenset([finding])) for finding in (LOOSENING, other))

    assert Outcome(judged, COMMIT, (one,)).verdict == "needs_approval"
    assert Outcome(judged, COMMIT, (one, two)).verdict == "pass"


def test_plain_words_stay_plain_and_names_become_code():
    text = "max_ulp was raised from 2 to 1e-05 (only where cols % 4 != 0); did you mean 'a_b'?"

    assert prose(text) == (
        "`max_ulp` was raised from 2 to 1e-05 (only where cols % 4 != 0); did you mean `a_b`?"
    )


def test_the_check_for_live_text_finds_it():
    assert {"@e", "#1", "link_open", "image", "<img src=x>"} <= set(live_parts(HOSTILE))


PIECES = [*HOSTILE.split(" "), *"`'\\|<>[]()*_-+=.!&#@\n ", "`" * 90, "1.", "word", "---"]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join) | st.just(HOSTILE))
def test_other_peoples_text_is_never_live_and_never_changes_the_layout(text):
    outcome = everything(text)
    plain = everything("two\nlines" if "\n" in text else "word")

    assert live_parts(comment(outcome)) == []
    assert live_parts(tracking_issue(outcome.judgement, COMMIT, None)) == []
    assert shape(comment(outcome)) == shape(comment(plain))


@pytest.mark.parametrize("budget", [3_000, 10_000, 60_000])
def test_a_comment_fits_its_budget_in_bytes_with_nothing_cut_open(budget):
    rows = [row(f"k{index}", 0.5, detail="誤り\n" * 50) for index in range(300)]
    errors = tuple(Problem(message=f"error {index}") for index in range(5000))

    text = comment(Outcome(judgement("refused", *rows, errors=errors), COMMIT), budget)

    assert budget * 0.7 < len(text.encode()) <= budget
    assert text.count("<details>") == text.count("</details>")
    assert "error 0" in text
    assert "more." in text
    assert parse(text)[-2].content == "</sub>"
