import pytest

from kernel_ledger.core.problems import CheckError
from kernel_ledger.draft.saving import missing_workflows, save


def test_workflows_are_offered_until_one_uses_the_action(repo):
    repo.write(".github/workflows/tests.yml", "jobs: {test: {steps: [{run: pytest}]}}")
    assert ".github/workflows/kernel-ledger.yml" in missing_workflows(repo.root)

    repo.write(".github/workflows/gate.yml", "jobs: {a: {steps: [{uses: acme/kernel-ledger@v1}]}}")
    assert missing_workflows(repo.root) == {}


def test_a_project_inside_a_larger_repository_gets_no_workflows(repo):
    (repo.root / "inner").mkdir()
    assert missing_workflows(repo.root / "inner") == {}


def test_a_file_in_the_way_is_kept_and_nothing_else_is_left(tmp_path):
    (tmp_path / "mine.yml").write_text("mine")
    with pytest.raises(CheckError, match=r"mine\.yml: can't be written"):
        save(tmp_path, {"new/folder/first.yml": "draft", "mine.yml": "draft"})

    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("mine.yml", "mine")]
