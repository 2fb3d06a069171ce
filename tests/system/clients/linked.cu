// A program that is linked to NVRTC and nvJitLink. `linked -arch=sm_90` writes a cubin by each route.
#include <nvJitLink.h>
#include <nvrtc.h>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#define CHECK(call) (static_cast<int>(call) == 0 ? void() : (std::cerr << #call " failed\n", std::exit(1)))
#define FETCH(getter, handle)            \
  [&] {                                  \
    size_t size = 0;                     \
    CHECK(getter##Size(handle, &size));  \
    std::string bytes(size, '\0');       \
    CHECK(getter(handle, bytes.data())); \
    return bytes;                        \
  }()

namespace {

nvrtcProgram compile(const std::string& source, std::vector<const char*> options) {
  nvrtcProgram program;
  CHECK(nvrtcCreateProgram(&program, source.c_str(), "k.cu", 0, nullptr, nullptr));
  CHECK(nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data()));
  return program;
}

struct Input {
  nvJitLinkInputType type;
  std::string data;
};

std::string link(const std::vector<Input>& inputs, std::vector<const char*> options) {
  nvJitLinkHandle handle;
  CHECK(nvJitLinkCreate(&handle, options.size(), options.data()));
  for (const auto& [type, data] : inputs) CHECK(nvJitLinkAddData(handle, type, data.data(), data.size(), "input"));
  CHECK(nvJitLinkComplete(handle));
#ifdef HAS_LINKED_LTO_IR
  if (inputs[0].type == NVJITLINK_INPUT_LTOIR) CHECK(FETCH(nvJitLinkGetLinkedLTOIR, handle).empty());
#endif
  return FETCH(nvJitLinkGetLinkedCubin, handle);
}

}  // namespace

int main(int, char** words) {
  const char* gpu = words[1];
  const std::string callee = "__device__ int twice(int x) { return 2 * x; }";
  const std::string caller =
      R"(__device__ int twice(int); extern "C" __global__ void k(int* x) { *x = twice(*x) + 1; })";
  nvrtcProgram whole = compile(callee + caller, {gpu});
  nvrtcProgram first = compile(caller, {gpu, "-rdc=true"});
  nvrtcProgram second = compile(callee, {gpu, "-rdc=true"});
  nvrtcProgram optimised = compile(callee + caller, {gpu, "-dlto"});

  std::ofstream("nvrtc.cubin") << FETCH(nvrtcGetCUBIN, whole);
  std::ofstream("one.cubin") << link({{NVJITLINK_INPUT_PTX, FETCH(nvrtcGetPTX, whole)}}, {gpu});
  std::ofstream("two.cubin") << link(
      {{NVJITLINK_INPUT_PTX, FETCH(nvrtcGetPTX, first)}, {NVJITLINK_INPUT_CUBIN, FETCH(nvrtcGetCUBIN, second)}}, {gpu});
  std::ofstream("lto.cubin") << link({{NVJITLINK_INPUT_LTOIR, FETCH(nvrtcGetLTOIR, optimised)}}, {gpu, "-lto"});
}
