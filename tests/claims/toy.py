"""A whole claim in one module: `max_bias` bounds the mean signed error of any long case."""

from kernel_ledger.claims.base import Claim
from kernel_ledger.core.fields import Bound
from kernel_ledger.engine.judge import Judge


class Bias(Claim):
    names = ("max_bias",)
    keys = {"max_bias": (Bound, "The mean of out − ref.")}
    judge = f"{__name__}:BiasJudge"

    @classmethod
    def read(cls, statement):
        bound = statement.claims["max_bias"]
        return [] if bound is None else [cls("max_bias", bound)]

    @classmethod
    def worded_miss(cls, record):
        return f"the errors lean one way, by {cls.worded_figure(record)}"


class BiasJudge(Judge):
    def observe(self, result):
        if result.planned.origin == "stated":
            for one in result.observations():
                bias = abs((one.got - one.expected).mean())
                self.tallies[self.claims[0]].add(result.case, float(bias))
