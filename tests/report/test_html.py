import math
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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


def test_nan_and_infinity_lie_above_every_finite_error_in_a_colour_of_their_own():
    page = Page(judgement("refused", record(measured=1), profiles=(profile(),)))
    points = page.all("circle")
    zero, small, large, infinite, nan = (float(point["cy"]) for point in points)

    assert [point["class"] for point in points] == ["within", "within", "over", "wild", "wild"]
    assert zero > small > large > infinite == nan


def test_the_tiles_lie_where_the_errors_do():
    page = Page(judgement("refused", record(measured=1), profiles=(profile(),)))
    drawn = {path["class"].split()[0]: path["d"] for path in page.all("path")}

    assert drawn["within"] == "M1 0h2v1h-2z"
    assert drawn["over"] == "M3 0h1v1h-1z"
    assert drawn["wild"] == "M2 1h2v1h-2z"


@settings(max_examples=100)
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=6).map(sorted),
    st.lists(st.floats(min_value=0) | st.just(math.nan), min_size=6, max_size=6),
    st.floats(min_value=0, allow_infinity=False) | st.just(math.nan),
)
def test_any_figures_stay_inside_the_chart(values, errors, bound):
    odd = profile(curve=tuple(zip(values, errors, strict=False)), tiles=(errors,), bound=bound)
    page = Page(judgement("pass", record(), profiles=(odd,)))
    _, _, width, height = map(float, page.all("svg")[0]["viewbox"].split())

    assert len(page.all("circle")) == len(values)
    for point in page.all("circle"):
        assert 0 < float(point["cx"]) < width
        assert 0 < float(point["cy"]) < height


@pytest.mark.parametrize(
    "text", ["</title></style></svg><script>x</script>", '"><img src=x>', "<!-- &lt;", "a\0\u202eb"]
)
def test_everyones_text_stays_text(text):
    page, tame = Page(everywhere(text)), Page(everywhere("tame"))

    assert [(tag, *names) for tag, names in page.tags] == [(t, *names) for t, names in tame.tags]
    assert page.text.count(re.sub("[\0\u202e]", "\ufffd", text)) >= 20


def test_the_page_needs_nothing_from_outside():
    assert not re.search(r"<script|<link|src=|href=|url\(|@import", Page(everywhere("x")).source)


def test_a_hundred_kernels_open_as_a_list_of_modest_size():
    names = [f"kernel_{n}" for n in range(100)]
    tiles = [[10.0 ** -(6 + (x * y + x) % 3) for x in range(64)] for y in range(16)]
    profiles = [profile(name, tiles=tiles, curve=[(x, 1e-7) for x in range(96)]) for name in names]
    page = Page(judgement("refused", *(record(name, 1) for name in names), profiles=profiles))

    assert len(page.all("svg")) == 200
    assert sum("open" in details for details in page.all("details")) == 3
    assert len(page.source) < 3_000_000
