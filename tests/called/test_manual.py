"""The page on gradients does what it says."""

import re
import textwrap

from tests.repository import ROOT


def test_its_function_passes_until_the_weights_gradient_is_summed_in_bf16(repo):
    page = (ROOT / "docs/gradients.md").read_text()
    source, contract, *_ = re.findall(r"```\w+\n(.*?) *```", page, re.DOTALL)
    repo.write("kernels.py", source)
    repo.write("narrow.py", source)
    repo.edit("narrow.py", "(d_out * normal).sum(0)", "sum((d_out * normal).to(x.dtype))")
    quick = textwrap.dedent(contract) + "    requires: rows <= 448 and cols <= 7\n"
    repo.write("contracts/sound.yml", quick)
    repo.write("contracts/narrow.yml", quick.replace("kernels.py", "narrow.py"))
    repo.edit("contracts/narrow.yml", "rms_norm_bf16", "narrow")
    outcome = repo.check()
    assert outcome.failed("rms_norm_bf16") == set(), outcome.output
    assert "max_normwise" in outcome.failed("narrow")
