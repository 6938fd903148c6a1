import pytest

from kernel_ledger.report.text import plain


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("::anything::x", ": :anything::x"),
        ("oops::set-output name=a::b", "oops: :set-output name=a::b"),
        ("see ##[error]this", "see # #[error]this"),
        ("\x1b[2Jgone\rback", "?[2Jgone?back"),
        ("cub::BlockReduce<float>::Sum in é.cu", "cub::BlockReduce<float>::Sum in é.cu"),
    ],
)
def test_anyones_text_drives_neither_a_terminal_nor_a_runner(text, shown):
    assert plain(text) == shown
