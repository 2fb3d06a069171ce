/* The interface of NVIDIA's PTX compiler library, as Warpsmith implements it. Code that was compiled against the CUDA
 * toolkit's header of this name links just as well. docs/guide/libraries.md lists the differences.
 *
 * Threads may work at once, each on a handle of its own. A null pointer for a handle gives INVALID_COMPILER_HANDLE,
 * and anywhere else INVALID_INPUT. */
#ifndef WARPSMITH_NVPTXCOMPILER_H
#define WARPSMITH_NVPTXCOMPILER_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct nvPTXCompiler* nvPTXCompilerHandle;

typedef enum {
  NVPTXCOMPILE_SUCCESS = 0,
  NVPTXCOMPILE_ERROR_INVALID_COMPILER_HANDLE = 1,
  NVPTXCOMPILE_ERROR_INVALID_INPUT = 2,
  NVPTXCOMPILE_ERROR_COMPILATION_FAILURE = 3,
  NVPTXCOMPILE_ERROR_INTERNAL = 4,
  NVPTXCOMPILE_ERROR_OUT_OF_MEMORY = 5,
  NVPTXCOMPILE_ERROR_COMPILER_INVOCATION_INCOMPLETE = 6, /* there is no cubin to ask about */
  NVPTXCOMPILE_ERROR_UNSUPPORTED_PTX_VERSION = 7,
  NVPTXCOMPILE_ERROR_UNSUPPORTED_DEVSIDE_SYNC = 8, /* a kernel calls cudaDeviceSynchronize */
  NVPTXCOMPILE_ERROR_CANCELLED = 9
} nvPTXCompileResult;

/* The toolkit release that this stands in for. */
nvPTXCompileResult nvPTXCompilerGetVersion(unsigned int* major, unsigned int* minor);

/* The PTX versions as {major, minor}, oldest first. `versions` needs room for `count` of them. */
nvPTXCompileResult nvPTXCompilerGetNumSupportedVersions(int* count);
nvPTXCompileResult nvPTXCompilerGetSupportedVersions(int (*versions)[2]);

/* Copies the text, which ends after `size` bytes or at a zero byte, whichever is first. */
nvPTXCompileResult nvPTXCompilerCreate(nvPTXCompilerHandle* compiler, size_t size, const char* ptx);

/* Also sets *compiler to null. */
nvPTXCompileResult nvPTXCompilerDestroy(nvPTXCompilerHandle* compiler);

/* Compile will call callback(payload, NULL) now and then, maybe from several threads, and stop if that gives 1. */
nvPTXCompileResult nvPTXCompilerSetFlowCallback(nvPTXCompilerHandle compiler, int (*callback)(void*, void*),
                                                void* payload);

/* Takes ptxas's flags, a word each. Replaces the cubin and the logs of any earlier call. */
nvPTXCompileResult nvPTXCompilerCompile(nvPTXCompilerHandle compiler, int count, const char* const* options);

nvPTXCompileResult nvPTXCompilerGetCompiledProgramSize(nvPTXCompilerHandle compiler, size_t* size);
nvPTXCompileResult nvPTXCompilerGetCompiledProgram(nvPTXCompilerHandle compiler, void* cubin);

/* A log's size counts its closing zero byte. An empty log has the size 0, yet getting it writes that byte. */
nvPTXCompileResult nvPTXCompilerGetErrorLogSize(nvPTXCompilerHandle compiler, size_t* size);
nvPTXCompileResult nvPTXCompilerGetErrorLog(nvPTXCompilerHandle compiler, char* log);
nvPTXCompileResult nvPTXCompilerGetInfoLogSize(nvPTXCompilerHandle compiler, size_t* size);
nvPTXCompileResult nvPTXCompilerGetInfoLog(nvPTXCompilerHandle compiler, char* log);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
