"""The plans in Taichi. worker.rs describes the arguments, the requests and the answers."""

import importlib
import os
import struct
import sys
import time
from collections.abc import Callable
from typing import Any

SCALAR = 0.4
SOFTENING = 0.0625

# Taichi greets on the standard output as it is imported, so the answers need one of their own.
answers = os.fdopen(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
ti: Any = importlib.import_module("taichi")
np: Any = importlib.import_module("numpy")


def kernel(function: Callable[[], None]) -> Callable[[], None]:
    """Compiles a function, whose calls then wait for it to finish.

    Taichi refuses `-> None`. It takes an empty list of results, and waits for those.
    """
    function.__annotations__ = {"return": ()}
    compiled: Callable[[], None] = ti.kernel(function)
    return compiled


def field(dtype: str, data: bytes) -> Any:
    """A field that holds these bytes. Fields cost a launch nothing, as arguments would."""
    values = np.frombuffer(data, dtype).copy()
    made = ti.field(getattr(ti, dtype), values.shape)
    made.from_numpy(values)
    return made


def stream(plan: str, a: Any, b: Any, out: Any) -> Callable[[], None]:
    scalar = field("float64", struct.pack("d", SCALAR))

    def copy() -> None:
        for i in a:
            out[i] = a[i]

    def mul() -> None:
        factor = scalar[0]
        for i in a:
            out[i] = factor * a[i]

    def add() -> None:
        for i in a:
            out[i] = a[i] + b[i]

    def triad() -> None:
        factor = scalar[0]
        for i in a:
            out[i] = a[i] + factor * b[i]

    def dot() -> None:
        total = ti.f64(0.0)
        for i in a:
            total += a[i] * b[i]
        out[0] = total

    return kernel({it.__name__: it for it in (copy, mul, add, triad, dot)}[plan])


def nbody(n: int, bodies: Any, out: Any) -> Callable[[], None]:
    def gravitate() -> None:
        ti.loop_config(block_dim=64)
        for i in range(n):
            px, py, pz = bodies[4 * i], bodies[4 * i + 1], bodies[4 * i + 2]
            ax, ay, az = 0.0, 0.0, 0.0
            for j in range(n):
                x = bodies[4 * j] - px
                y = bodies[4 * j + 1] - py
                z = bodies[4 * j + 2] - pz
                inverse = 1.0 / ti.sqrt(SOFTENING + x * x + y * y + z * z)
                pull = bodies[4 * j + 3] * inverse * inverse * inverse
                ax, ay, az = ax + x * pull, ay + y * pull, az + z * pull
            out[3 * i], out[3 * i + 1], out[3 * i + 2] = ax, ay, az

    return kernel(gravitate)


def launch(out: Any) -> Callable[[], None]:
    def number() -> None:
        for i in out:
            out[i] = i

    return kernel(number)


def main() -> None:
    plan, requests = sys.argv[1], sys.stdin.buffer
    n, output_bytes, *input_bytes = map(int, sys.argv[2:])
    ti.init(
        arch=ti.cpu,
        fast_math=plan == "nbody-fast",
        cpu_max_num_threads=len(os.sched_getaffinity(0)),
        offline_cache=False,
    )
    dtype = {"launch": "int32", "nbody": "float32", "nbody-fast": "float32"}.get(
        plan, "float64"
    )
    inputs = [field(dtype, requests.read(size)) for size in input_bytes]
    out = field(dtype, b"\xff" * output_bytes)
    if plan == "launch":
        call = launch(out)
    elif plan.startswith("nbody"):
        call = nbody(n, inputs[0], out)
    else:
        call = stream(plan, inputs[0], inputs[-1], out)

    while request := requests.read(8):
        (calls,) = struct.unpack("Q", request)
        start = time.perf_counter()
        for _ in range(calls):
            call()
        seconds = time.perf_counter() - start
        answers.write(struct.pack("d", seconds) if calls else out.to_numpy().tobytes())
        answers.flush()


if __name__ == "__main__":
    main()
