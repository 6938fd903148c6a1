"""Judgements for the HTML and JUnit reports, and profiles for the charts."""

import math

from kernel_ledger.core.devices import Device
from kernel_ledger.core.problems import Problem
from kernel_ledger.ledger.diff import ClaimChange, Row, worst_first
from kernel_ledger.ledger.records import Element, Evidence, Finding, KernelRecord, Profile, Results
from kernel_ledger.ledger.verdict import Judgement


def record(kernel="exp", measured=2.5e-6, result=None, claim="max_absolute", **evidence):
    return KernelRecord(
        kernel=kernel,
        device="gpu",
        revision="r",
        claim=claim,
        bound=1e-5,
        measured=measured,
        result=result or ("pass" if measured <= 1e-5 else "fail"),
        evidence=Evidence(**evidence),
    )


def profile(kernel="exp", **changes):
    fields = {
        "device": "gpu",
        "case": "rows=2,cols=4",
        "claim": "max_absolute",
        "bound": 1e-5,
        "output": "out",
        "shape": (2, 4),
        "against": "x",
        "curve": ((-2, 0), (-1, 1e-7), (0, 1e-3), (1, math.inf), (2, math.nan)),
        "tiles": ((0, 1e-7, 1e-7, 1e-3), (0, 0, math.inf, math.nan)),
    }
    return Profile(kernel=kernel, **fields | changes)


def judgement(verdict, *records, changes=(), **results):
    found = Results(version=1, protocol=1, verdict=verdict, records=records, **results)
    kernels = tuple(dict.fromkeys(one.kernel for one in records))
    return Judgement(found, worst_first(map(Row, records)), changes, kernels=kernels)


def everywhere(text):
    """One text in every place where others choose it."""
    worst = Element(case=text, output=text, inputs={text: 1}, got=2, expected=1)
    told = dict.fromkeys(("detail", "file", "family", "smallest", "pattern", "replay"), text)
    finding = Finding(kernel=text, reason=text, file=text)
    return judgement(
        "refused",
        record(text, 0.5, claim=text, worst=worst, notes=(text,), **told),
        changes=(ClaimChange(text, text, 1, 2),),
        devices=(Device(slug="gpu", driver=text),),
        compiled={text: "r"},
        loosenings=(finding,),
        forgeries=(finding,),
        warnings=(finding,),
        errors=(Problem(kernel=text, file=text, message=text),),
        profiles=(profile(text, case=text, output=text, against=text, elements=(worst,)),),
    )
