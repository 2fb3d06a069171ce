"""Times the loading of PTX files through the CUDA driver.

Run it alone and under `warpsmith exec --no-fallback`.

usage: load_ptx.py FILE...   Prints each file's milliseconds as JSON.
"""

import ctypes
import json
import sys
import time
from pathlib import Path

cuda = ctypes.CDLL("libcuda.so.1")


def call(name: str, *arguments: object) -> None:
    if status := getattr(cuda, name)(*arguments):
        sys.exit(f"{name} gave CUDA error {status}")


def milliseconds_to_load(ptx: bytes) -> float:
    module = ctypes.c_void_p()
    start = time.perf_counter()
    call("cuModuleLoadData", ctypes.byref(module), ptx)
    elapsed = time.perf_counter() - start
    call("cuModuleUnload", module)
    return 1000 * elapsed


def main() -> None:
    context = ctypes.c_void_p()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    json.dump({path: milliseconds_to_load(Path(path).read_bytes()) for path in sys.argv[1:]}, sys.stdout)


if __name__ == "__main__":
    main()
