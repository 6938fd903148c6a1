import math
import re
import subprocess
import sys
from html.parser import HTMLParser

import pytest

from kernel_ledger.core.problems import Problem
from kernel_ledger.ledger.records import Element, Finding
from kernel_ledger.ledger.verdict import unjudged
from kernel_ledger.report.html import render_html
from tests.report.samples import everywhere, judgement, profile, record


class Page(HTMLParser):
    def __init__(self, judged):
        super().__init__()
        self.tags, self.text, self.source = [], "", render_html(judged)
        self.feed(self.source)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


def test_a_failure_tells_its_story():
    worst = Element(case="n=9", index=(8,), inputs={"x": 90}, got=math.nan, expected=1)
    failure = record(measured=math.inf, worst=worst, replay="kernel-ledger explain exp --case n=9")
    page = Page(judgement("refused", failure, record("log")))

    assert "Refused: exp does not meet its claims" in page.text
    assert "out[8] = NaN, expected 1, where x = 90" in page.text
    assert "kernel-ledger explain exp --case n=9" in page.text
    assert page.text.index("Failing") < page.text.index("Passing") < page.text.rindex("log")


def test_a_claim_shows_how_much_of_it_is_used():
    page = Page(judgement("pass", record(measured=2.5e-6)))
    assert {bar["style"] for bar in page.all("i")} == {"width:25%"}


def test_errors_and_loosenings_are_shown_with_no_record():
    assert "a.yml:3: no op" in Page(unjudged(Problem(file="a.yml", line=3, message="no op"))).text
    loosened = judgement("needs_approval", loosenings=(Finding(kernel="exp", reason="raised"),))
    assert "Needs approval" in Page(loosened).text
    assert "exp: raised" in Page(loosened).text


@pytest.mark.parametrize(
    "text", ["</title></style></svg><script>x</script>", '"><img src=x>', "<!-- &lt;", "a\0\u202eb"]
)
def test_everyones_text_stays_text(text):
    page, tame = Page(everywhere(text)), Page(everywhere("tame"))

    assert [(tag, *names) for tag, names in page.tags] == [(t, *names) for t, names in tame.tags]
    assert page.text.count(re.sub("[\0\u202e]", "\ufffd", text)) >= 20


def test_the_page_needs_nothing_from_outside():
    source = Page(everywhere("x")).source
    assert not re.search(r'<script|<link|src=|href=(?!"#|"data:)|url\((?!#)|@import', source)


def test_a_page_with_no_chart_does_not_load_matplotlib():
    script = """
import sys
from kernel_ledger.core.problems import Problem
from kernel_ledger.ledger.verdict import unjudged
from kernel_ledger.report.html import render_html
render_html(unjudged(Problem(message="no op")))
sys.exit("matplotlib" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_hundred_kernels_open_as_a_list():
    page = Page(judgement("refused", *(record(f"kernel_{n}", 1) for n in range(100))))
    assert ["open" in card for card in page.all("details")] == [True] * 3 + [False] * 97


def test_a_kernel_with_full_charts_adds_under_30_kb():
    tiles = [[10.0 ** -(6 + (x * y + x) % 3) for x in range(64)] for y in range(16)]
    full = profile(tiles=tiles, curve=[(x, 1e-7) for x in range(96)])
    page = Page(judgement("refused", record(measured=1), profiles=(full,)))

    assert len(page.all("svg")) == 2
    assert len(page.source) - len(Page(judgement("pass")).source) < 30_000
