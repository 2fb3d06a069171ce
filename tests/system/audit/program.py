"""A program to audit. Its arguments are a module, and the names of the kernels in it to launch, in order.

Each kernel gets an array of 64 integers, and a cell that holds the address of a second array, in pinned memory. A name
such as `bump*2` asks for two blocks. The kernels between `[` and `]` are captured as a graph, which is launched three
times.
"""

import ctypes
import sys
from ctypes import byref, c_int32, c_size_t, c_void_p
from pathlib import Path

cuda = ctypes.CDLL("libcuda.so.1")


def call(name, *arguments):
    if status := getattr(cuda, name)(*arguments):
        sys.exit(f"{name} gave {status}")


def make(name, *arguments):
    result = c_void_p()
    call(name, byref(result), *arguments)
    return result


def variable(name):
    address, size = c_void_p(), c_size_t()
    return None if cuda.cuModuleGetGlobal_v2(byref(address), byref(size), module, name) else address


def show(address, count=64):
    values = (c_int32 * count)()
    call("cuMemcpyDtoH_v2", values, address, c_size_t(4 * count))
    print(*values[:2], sum(values), flush=True)


module = make("cuModuleLoadData", Path(sys.argv[1]).read_bytes())
array, cell = make("cuMemAlloc_v2", c_size_t(256)), make("cuMemAlloc_v2", c_size_t(11))
hidden = make("cuMemHostAlloc", c_size_t(256), 0)
call("cuMemcpyHtoD_v2", cell, byref(hidden), c_size_t(8))
if weight := variable(b"weight"):
    call("cuMemcpyHtoD_v2", weight, byref(c_int32(7)), c_size_t(4))

stream = None
for word in sys.argv[2:]:
    if word == "[":
        call("cuStreamBeginCapture_v2", stream := c_void_p(8), 0)
    elif word == "]":
        call("cuStreamEndCapture", stream, byref(graph := c_void_p()))
        executable = make("cuGraphInstantiateWithFlags", graph, 0)
        for _ in range(3):
            call("cuGraphLaunch", executable, stream := None)
    else:
        name, _, blocks = word.partition("*")
        arguments = (c_void_p * 2)(*map(ctypes.addressof, (array, cell)))
        function = make("cuModuleGetFunction", module, name.encode())
        call("cuLaunchKernel", function, int(blocks or 1), 1, 1, 32, 1, 1, 0, stream, arguments, None)

call("cuCtxSynchronize")
ctypes.CDLL(None).fflush(None)
show(array)
show(hidden)
if total := variable(b"total"):
    show(total, 1)
