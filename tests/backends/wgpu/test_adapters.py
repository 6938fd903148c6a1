from types import SimpleNamespace

import pytest

from kernel_ledger.backends.base import NoDeviceError
from kernel_ledger.backends.wgpu import adapters
from kernel_ledger.backends.wgpu import runtime as wgpu


def adapter(device, kind, api="Vulkan"):
    info = {"device": device, "adapter_type": kind, "backend_type": api}
    return SimpleNamespace(info={**info, "vendor": "NVIDIA", "description": "580.1"})


def test_a_discrete_card_comes_first_and_twins_are_dropped(monkeypatch):
    found = [
        adapter("llvmpipe (LLVM 15.0.6, 256 bits)", "CPU"),
        adapter("Some Emulator", "CPU"),
        adapter("Intel(R) UHD Graphics 770", "IntegratedGPU"),
        adapter("NVIDIA H100 80GB HBM3/PCIe/SSE2", "Unknown", "OpenGL"),
        adapter("NVIDIA H100 80GB HBM3", "DiscreteGPU"),
        adapter("NVIDIA H100 80GB HBM3", "DiscreteGPU"),
    ]
    monkeypatch.setattr(adapters, "_enumerate", lambda: found)
    assert [(device.slug, device.software) for device in wgpu.devices("wgpu")] == [
        ("wgpu-vulkan-nvidia-h100-80gb-hbm3", False),
        ("wgpu-vulkan-intel-uhd-graphics-770", False),
        ("wgpu-vulkan-llvmpipe", True),
        ("wgpu-vulkan-some-emulator-software", True),
    ]


def test_with_no_adapter_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setattr(adapters, "_enumerate", list)
    with pytest.raises(NoDeviceError, match="mesa-vulkan-drivers"):
        wgpu.connect("wgpu", None)


def test_with_no_match_the_error_lists_the_adapters(context):
    with pytest.raises(NoDeviceError, match=f"matches 'abacus'.*{context.device.slug}"):
        wgpu.connect("wgpu", "abacus")


def test_an_open_device_names_its_driver_and_its_compiler(context):
    assert context.device.driver
    assert context.device.compiler.startswith("wgpu 0.33")
