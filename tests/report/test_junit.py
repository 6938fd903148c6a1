from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from kernel_ledger.core.problems import Problem
from kernel_ledger.ledger.records import Finding
from kernel_ledger.report.junit import render_junit
from tests.report.samples import everywhere, judgement, record


def read(judged):
    return ElementTree.fromstring(render_junit(judged).encode())


def outcomes(root):
    return {(c.get("classname"), c.get("name")): c[0].tag for c in root.iter("testcase")}


def test_each_record_is_a_test_case():
    waived = record("sin", 2, "waived", "stress", waived="old")
    root = read(judgement("refused", record(), record("log", 0.5, replay="run it"), waived))

    assert outcomes(root) == {
        ("exp", "max_absolute"): "system-out",
        ("log", "max_absolute"): "failure",
        ("sin", "stress"): "skipped",
    }
    assert [root.get(key) for key in ("tests", "failures", "errors", "skipped")] == list("3101")
    assert root.find(".//failure").get("message") == "max_absolute is 0.5, and the claim is ≤ 1e-5"
    assert root.find(".//failure").text == "replay: run it"


@pytest.mark.parametrize(
    ("verdict", "results", "shown"),
    [
        ("error", {"errors": [Problem(message="no device")]}, "no device"),
        ("refused", {"forgeries": [Finding(reason="differs")]}, "differs"),
        ("needs_approval", {"loosenings": [Finding(reason="raised")]}, "raised"),
        ("refused", {}, "refused"),
    ],
)
def test_it_is_never_green_unless_the_verdict_is_a_pass(verdict, results, shown):
    root = read(judgement(verdict, record(), **results))

    assert int(root.get("failures")) + int(root.get("errors")) == 1
    assert [one.text for one in root.iter() if one.tag in ("failure", "error")] == [shown]


def test_a_pass_with_nothing_to_measure_is_one_green_test():
    assert outcomes(read(judgement("pass"))) == {("kernel-ledger", "verdict"): "system-out"}


@settings(max_examples=50)
@given(st.text(min_size=1))
@example(']]></failure>"&\0\x1b\uffff')
def test_any_text_gives_the_same_valid_xml(text):
    tags = [[one.tag for one in read(everywhere(t)).iter()] for t in (text, "tame")]
    assert tags[0] == tags[1]
