"""A CUDA kernel's sweep, with its inputs made and its outputs judged on the GPU."""

from __future__ import annotations

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from kernel_ledger.backends.base import Buffer, Bytes, KernelError, Tensor
from kernel_ledger.backends.cuda import CUDA
from kernel_ledger.backends.dispatch import Argument, Dispatch, Scalar, TensorName
from kernel_ledger.cases.case import Case
from kernel_ledger.claims.numeric import METRICS
from kernel_ledger.core.dtypes import DTYPES, F64
from kernel_ledger.core.problems import CheckError
from kernel_ledger.engine.launching import ZERO, BoundCase, LoadedKernel, dispatches
from kernel_ledger.sweep import cuda_source
from kernel_ledger.sweep.space import FILL, Candidate, Findings, Report, Space

if TYPE_CHECKING:
    from kernel_ledger.backends.cuda.gpu import GpuBuffer
    from kernel_ledger.backends.cuda.program import CudaContext, CudaProgram, CudaRun
    from kernel_ledger.backends.cuda.streams import Loop

# Without contraction, arithmetic and square roots give the host's very bits.
CODE = CUDA.code(("judge.cu",), flags=("-fmad=false", "-std=c++17"))
FOLDER = Path(__file__).parent

BLOCK = 2**20  # Every lane's tensors together stay in an H100's L2 cache.
LANES = 3  # While one starts or drains, the others keep the GPU busy.
_EACH_THREAD = 16  # elements
_ROUNDS = 16  # queued on one lane before the next gets its turn
_ROUNDS_BETWEEN_REPORTS = 1024

_CANDIDATE = np.dtype([("figure", "f8"), ("place", "u4"), ("got", "u4")])
_SHEET = np.dtype([("judged", "u8"), ("block", "u8"), ("worst", _CANDIDATE, len(METRICS))])


def can_judge(kernel: LoadedKernel) -> bool:
    """With 64-bit dtypes, the last place of the GPU's doubles would decide."""
    contract = kernel.contract
    return (
        contract.op.formula is not None
        and all(dtype.bits <= 32 for dtype in contract.dtypes.values())
        and bool(kernel.context.device.compiler)  # A cubin runs without one.
    )


class GpuSweep:
    """Compiles in the background from the moment that it is made."""

    def __init__(self, root: Path, kernel: LoadedKernel, space: Space, case: Case) -> None:
        self.contract, self.clock, self.space = kernel.contract, kernel.clock, space
        self.context = cast("CudaContext", kernel.context)
        self.judge = self.context.load(FOLDER, CODE)
        self.defines = cuda_source.defines(self.contract, space)
        # Each lane loads the kernel for itself, so that no two launches share its global variables.
        twins = [
            LoadedKernel(root, self.contract, self.context, self.clock) for _ in range(LANES - 1)
        ]
        self.kernels = [kernel, *twins]
        threads = ThreadPoolExecutor()
        self._compiled = threads.submit(self._compile)
        steps = dispatches(self.contract, case)
        # Whatever goes wrong with these goes wrong again, and is reported, when they are bound.
        self._warmed = [
            threads.submit(cast("CudaProgram", k.program).compile, steps) for k in twins
        ]
        threads.shutdown(wait=False)

    def run(self, case: Case, report: Report) -> Findings:
        self._compiled.result()
        wait(self._warmed)
        blocks = self.space.blocks(case.work)
        kernels = self.kernels[:blocks]
        with self.clock.kernel(), ExitStack() as stack:
            bars = self._allocate(stack, 8 * len(METRICS))
            bars.fill(ZERO)
            warps = _grid(case) * cuda_source.THREADS // 32
            sheets = [self._allocate(stack, warps * _SHEET.itemsize) for _ in kernels]
            loops = []
            for lane, kernel in enumerate(kernels):
                bound = stack.enter_context(kernel.bind(case, {}))
                loop = self._start(bound, lane, len(kernels), sheets[lane], bars)
                loops.append(stack.enter_context(closing(loop)))
            _turn(loops, blocks, report)
            return Findings.of(map(self._findings, self.judge.read(sheets)))

    def close(self) -> None:
        for kernel in self.kernels[1:]:
            kernel.close()
        self.judge.close()

    def _compile(self) -> None:
        try:
            self.judge.compile([Dispatch("advance", (), defines=self.defines)])
        except KernelError as error:
            message = f"the sweep's own judge {error}; it needs CUDA 11 or later"
            raise CheckError(message, fault="runner") from None

    def _allocate(self, stack: ExitStack, size: int) -> GpuBuffer:
        buffer = self.judge.allocate(size)
        stack.callback(buffer.free)
        return buffer

    def _start(self, bound: BoundCase, lane: int, lanes: int, sheets: Buffer, bars: Buffer) -> Loop:
        """Prepare a lane's first block, and give the loop that takes it through the rest."""
        from kernel_ledger.backends.cuda.streams import Loop

        buffers = {name: cast("GpuBuffer", one.buffer) for name, one in bound.tensors.items()}
        for buffer in buffers.values():
            buffer.fill(FILL.band)
        # No name of a contract's has a space in it.
        own = {"the sheets": sheets, "the bars": bars}
        tensors = bound.tensors | {name: Tensor(one, 0, F64, ()) for name, one in own.items()}
        args = self._arguments(bound.case, lane, lanes), *map(TensorName, own)
        grid, block = (_grid(bound.case), 1, 1), (cuda_source.THREADS, 1, 1)
        begin, advance = (
            self.judge.bind([Dispatch(entry, args, grid, block, defines=self.defines)], tensors)
            for entry in ("begin", "advance")
        )
        begin()
        resets = [
            partial(buffers[name].queue_fill, ZERO if name in self.contract.zeroed else FILL.poison)
            for name in self.contract.scratch
        ]
        return Loop(self.context.gpu, [*resets, cast("CudaRun", bound.run).queue, advance.queue])

    def _arguments(self, case: Case, lane: int, lanes: int) -> Argument:
        """judge.cu's `Arguments`. C has no empty array, so there is always a parameter."""
        blocks = self.space.blocks(case.work)
        step = _scattering_step(blocks)
        params = [case.params[name] for name in cuda_source.param_names(self.contract)] or [0]
        counts = case.work, blocks, lane * step % blocks, lanes * step % blocks
        return (
            *map(TensorName, (*self.space.axes, "out")),
            *(Scalar(float(value), F64) for value in params),
            *(Scalar(count, DTYPES["u32"]) for count in counts),
        )

    def _findings(self, data: Bytes) -> Findings:
        sheets, dtype, worst = data.view(_SHEET), self.contract.dtypes["out"], {}
        for metric, entries in zip(METRICS, sheets["worst"].T, strict=True):
            if figure := float(entries["figure"].max()):
                tied = entries[entries["figure"] == figure]
                first = tied[tied["place"].argmin()]
                got = np.array([first["got"]]).astype(f"u{dtype.size}").view(dtype.numpy)
                worst["out", metric] = Candidate(figure, int(first["place"]), {"out": got})
        return Findings(int(sheets["judged"].sum()), worst)


def _grid(case: Case) -> int:
    return math.ceil(case.work / (cuda_source.THREADS * _EACH_THREAD))


def _scattering_step(blocks: int) -> int:
    """Errors often grow with the input. Taken in order, every block would set a new record."""
    golden = round(blocks * 0.618)
    return next(step for step in range(golden, blocks + 1) if math.gcd(step, blocks) == 1)


def _turn(loops: Sequence[Loop], blocks: int, report: Report) -> None:
    """Deal the blocks out to the lanes."""
    shares = [len(range(lane, blocks, len(loops))) for lane in range(len(loops))]
    for done in range(0, shares[0], _ROUNDS):
        if done % _ROUNDS_BETWEEN_REPORTS == 0:
            loops[0].wait()
            report(done / shares[0])
        for loop, share in zip(loops, shares, strict=True):
            loop.queue(min(_ROUNDS, share - done))
