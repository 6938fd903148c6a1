"""Which files one tree adds to another or edits, found without reading them all."""

from __future__ import annotations

from kernel_ledger.core.tree import GitTree, Tree


def changed_files(base: Tree, head: Tree) -> list[str]:
    """It may name a file that only differs in its mode or its line ends."""
    if not isinstance(base, GitTree):
        return [path for path in head.versioned if head.read(path) != base.read(path)]
    commits = [base.commit, head.commit] if isinstance(head, GitTree) else [base.commit]
    flags = ("--name-only", "-z", "--no-renames", "--no-ext-diff", "--ignore-submodules")
    # A checkout may be read-only, so git must not try to refresh its index.
    listing = base.git.run("diff", *flags, *commits, "--", env={"GIT_OPTIONAL_LOCKS": "0"})
    same = set(base.versioned).difference(listing.split("\0"))
    return [path for path in head.versioned if path not in same]
