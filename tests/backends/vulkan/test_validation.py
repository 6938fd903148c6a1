"""The validation layer really watches the other tests here."""

import os
import signal
import subprocess
import sys

import vulkan as vk

from kernel_ledger.backends.vulkan.queue import Queue
from tests.backends.vulkan.bench import DOUBLE, STRICT
from tests.backends.wgpu.bench import step


def test_a_missing_barrier_is_heard(bench, capfd, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Queue, "_barrier", lambda *_: None)
        bench.load(DOUBLE).run(step(["x", "out"]))
    assert "SYNC-HAZARD" in capfd.readouterr().out, "run `scripts/need validation`"


def test_a_wrong_call_is_heard(bench, capfd):
    device = bench.context.queue.device
    vk.vkDestroyFence(device, vk.vkCreateFence(device, vk.VkFenceCreateInfo(flags=64), None), None)
    assert "VUID-VkFenceCreateInfo-flags" in capfd.readouterr().out, "run `scripts/need validation`"


def test_a_wrong_call_ends_another_process(tmp_path):
    program = (
        "from kernel_ledger.backends.vulkan.runtime import connect\n"
        "connect('vulkan', None).queue.allocate(0)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | STRICT, cwd=tmp_path, capture_output=True
    )
    assert done.returncode == -signal.SIGTRAP
    assert b"VUID-VkBufferCreateInfo-size" in done.stdout
