import pytest

from kernel_ledger.backends.vulkan import runtime
from tests.backends.vulkan.bench import VALIDATED, Bench


@pytest.fixture(scope="session")
def context():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in VALIDATED.items():
            patch.setenv(name, value)
        return runtime.connect("vulkan", None)


@pytest.fixture
def bench(capfd, request, tmp_path, monkeypatch):
    """A test fails if the validation layer finds an error during it."""
    monkeypatch.setenv("KERNEL_LEDGER_CACHE", str(tmp_path / "cache"))
    context = request.getfixturevalue("context")  # only now, so that opening it is heard too
    yield Bench(context, tmp_path)
    context.queue.finish()
    assert "Validation Error" not in "".join(capfd.readouterr())


@pytest.fixture
def on_lavapipe(context):
    if "llvmpipe" not in context.device.slug:
        pytest.skip("needs lavapipe")


@pytest.fixture
def on_mesa_22(context, on_lavapipe):
    """Mesa 26 neither caps a loop nor crashes on an index far outside shared memory."""
    if "Mesa 22." not in context.device.driver:
        pytest.skip("needs Debian 12's lavapipe")
