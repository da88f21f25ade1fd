# From the repository's root:
#   docker build -f deploy/Dockerfile -t tactful:cpu .
#   docker build -f deploy/Dockerfile -t tactful:cuda --target cuda .

# The full image has a C++ compiler, which pycld2 needs on Arm.
FROM python:3.13-trixie AS build-cpu
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/root/.cache/pip \
    python -m venv /opt/tactful && /opt/tactful/bin/pip install .

# torch's wheels bring the CUDA libraries, and the container runtime brings the driver.
FROM build-cpu AS build-cuda
RUN --mount=type=cache,target=/root/.cache/pip \
    /opt/tactful/bin/pip install ".[gpu]"

FROM python:3.13-slim-trixie AS runtime
# Home is /tmp, so that a model from a hub has a cache even when the root is read-only.
RUN groupadd --gid 10001 tactful \
    && useradd --uid 10001 --gid 10001 --home-dir /tmp --no-create-home --no-log-init tactful
ENV PATH=/opt/tactful/bin:$PATH HOME=/tmp PYTHONUNBUFFERED=1
# Unless told not to, ONNX Runtime reports its use to its maker.
ENV ORT_DISABLE_TELEMETRY=1
# A worker's metrics, and a server.
EXPOSE 9464 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s --retries=6 \
    CMD ["python", "-c", "import http.client, os; \
serves = b'serve' in open('/proc/1/cmdline', 'rb').read().split(bytes(1)); \
name, usual = ('TACTFUL_PORT', 8080) if serves else ('TACTFUL_METRICS_PORT', 9464); \
probe = http.client.HTTPConnection('127.0.0.1', int(os.getenv(name) or usual)); \
probe.request('GET', '/readyz'); \
raise SystemExit(probe.getresponse().status != 200)"]
ENTRYPOINT ["tactful"]
CMD ["worker"]

FROM runtime AS cuda
# torch compiles the launchers of its Triton kernels when it first needs them.
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build-cuda /opt/tactful /opt/tactful
# A missing GPU stops the worker, instead of leaving it slow on the CPU.
ENV TACTFUL_DEVICE=cuda NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 10001:10001

# Last, so that it is the default target.
FROM runtime AS cpu
COPY --from=build-cpu /opt/tactful /opt/tactful
USER 10001:10001
