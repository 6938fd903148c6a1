"""`.github/kernel-ledger.yml`, which is optional. A pull request is judged by the base's."""

from __future__ import annotations

from typing import Literal

from pydantic import ConfigDict

from kernel_ledger.core import document
from kernel_ledger.core.fields import Names, Paths
from kernel_ledger.core.tree import Tree
from kernel_ledger.core.validation import Keys, Mistake, validate

FILE = ".github/kernel-ledger.yml"


class Settings(Keys):
    model_config = ConfigDict(frozen=True)
    noun = "setting"

    version: Literal[1] = 1
    measure_all_on: Paths = []  # globs of files whose change measures every kernel
    require_contracts: Paths = []  # globs of files where a change that is not tried needs approval
    devices: Names | None = None  # where a changed kernel must be measured
    approvers: Names = []  # logins that may approve, whatever their role
    approver_roles: Names = []  # roles that may approve, beside admin and maintain
    self_approval: bool = False


def read_settings(tree: Tree) -> Settings:
    if tree.read(FILE) is None:
        return Settings()
    data = document.read(tree, FILE)
    try:
        return validate(Settings, {} if data is None else data)
    except Mistake as mistake:
        raise mistake.located(data, FILE) from None
