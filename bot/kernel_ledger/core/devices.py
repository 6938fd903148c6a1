"""What a kernel runs on, and the slug that names it in the ledger."""

from __future__ import annotations

import math
import re
from typing import Annotated

from pydantic import StringConstraints

from kernel_ledger.core.dtypes import Number
from kernel_ledger.core.problems import Model

# A back end, or one of the kinds of device that it has. Every slug starts with its platform.
Platform = str

Slug = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_.-]*$", max_length=120)]

# Stands for the device in records that needed none: a compile error, or a guard.
NO_DEVICE = "none"

_SOFTWARE = re.compile(r"llvmpipe|lavapipe|swiftshader|basic-render|software")
_VENDORS = ("nvidia", "amd", "intel", "apple")
TRAITS = ("cc", "software", *_VENDORS)


class Device(Model):
    slug: Slug
    name: str = ""  # as the driver reports it; `--device` matches this or the slug
    driver: str = ""
    compiler: str = ""
    cc: int | None = None  # CUDA compute capability, as 90 for 9.0

    @property
    def software(self) -> bool:
        """Whether this is a GPU emulated on the CPU. The slug says so, so a ledger's folders do."""
        return bool(_SOFTWARE.search(self.slug))

    @property
    def traits(self) -> dict[str, Number]:
        """What a contract's `devices` may ask about. Without a `cc`, no range of it fits."""
        vendors = {vendor: vendor in self.slug.split("-") for vendor in _VENDORS}
        return {"cc": self.cc or math.nan, "software": self.software, **vendors}

    def matches(self, wanted: str | None) -> bool:
        return not wanted or any(wanted.lower() in text.lower() for text in (self.slug, self.name))


def is_on(slug: str, platform: Platform) -> bool:
    return f"{slug}-".startswith(f"{platform}-")


def slugify(*parts: str) -> str:
    """Join a platform, a graphics API and a model. Versions stand in brackets, and are dropped."""
    text = re.sub(r"\([^)]*\)", " ", " ".join(parts)).lower()
    return "-".join(re.findall(r"[a-z0-9]+", text))
