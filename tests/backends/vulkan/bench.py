"""A few lines from a shader's text to its results, under Vulkan's validation layer."""

import subprocess
from pathlib import Path

from kernel_ledger.backends.vulkan import VULKAN
from tests.backends.wgpu import bench

HERE = Path(__file__).parent
# With these, the layer prints its complaints.
VALIDATED = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
}
# With these, the first one ends the process.
STRICT = VALIDATED | {"VK_LAYER_SETTINGS_PATH": str(HERE / "vk_layer_settings.txt")}

X = "layout(binding = 0) readonly buffer X { float x[]; };\n"
OUT = "layout(binding = 1) buffer Out { float y[]; } result;\n"


def shader(body, head=X + OUT, size="local_size_x = 4", extensions=()):
    required = "".join(f"#extension GL_{name} : require\n" for name in extensions)
    main = f"void main() {{ const uint i = gl_GlobalInvocationID.x; {body} }}\n"
    return f"#version 450\n{required}layout({size}) in;\n{head}{main}"


DOUBLE = shader("result.y[i] = 2 * x[i];")


def compiled(text, *flags):
    command = ["glslc", "-fshader-stage=compute", *flags, "-o", "-", "-"]
    return subprocess.check_output(command, input=text.encode())


class Bench(bench.Bench):
    def load(self, text, files=None, sources=("k.comp",), **code):
        bench.write(self.root, {"k.comp": text, **(files or {})})
        self.code = VULKAN.code(sources, **code)
        self.program = self.context.load(self.root, self.code)
        return self

    def load_binary(self, data):
        (self.root / "k.spv").write_bytes(data)
        return self.load("", sources=("k.spv",))
