# Everything that measuring needs but the GPU's driver, which the container runtime brings.
# BASE is Debian 12 or later, or Ubuntu 24.04 or later.
ARG BASE=debian:bookworm-slim
FROM ${BASE}

# NVIDIA's Vulkan driver loads libEGL and libXext. Mesa drives AMD and Intel cards.
# nvcc, PyCUDA and Triton all need a host compiler.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      ca-certificates g++ git glslc libegl1 libvulkan1 libxext6 mesa-vulkan-drivers \
      python3-dev python3-venv \
 && rm -rf /var/lib/apt/lists/* \
 && python3 -m venv /opt/venv

ENV PATH=/opt/venv/bin:/usr/local/cuda/bin:$PATH \
    PIP_NO_CACHE_DIR=1 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics

# NVIDIA's wheels hold nvcc and cuBLAS in a fraction of the size of the whole toolkit.
RUN pip install --target /opt/cuda "cuda-toolkit[cccl,crt,cublas,cudart,nvcc,nvvm,profiler]==13.0.2" \
 && ln -s /opt/cuda/nvidia/cu13 /usr/local/cuda \
 && ln -s lib /usr/local/cuda/lib64 \
 && echo /usr/local/cuda/lib >/etc/ld.so.conf.d/cuda.conf \
 && ldconfig

# PyCUDA links against the driver, which no build has. An empty library of that name stands in.
RUN mkdir /tmp/driver \
 && gcc -shared -x c /dev/null -Wl,-soname,libcuda.so.1 -o /tmp/driver/libcuda.so \
 && echo "CUDA_ENABLE_CURAND = False" >~/.aksetup-defaults.py \
 && LDFLAGS="-L/tmp/driver -Wl,--no-as-needed" pip install --no-deps pycuda==2026.1 \
 && rm -r /tmp/driver ~/.aksetup-defaults.py

COPY pyproject.toml constraints.txt README.md LICENSE /opt/kernel-ledger/
COPY bot /opt/kernel-ledger/bot
RUN pip install -c /opt/kernel-ledger/constraints.txt "/opt/kernel-ledger[cuda]"

ENTRYPOINT ["kernel-ledger"]
