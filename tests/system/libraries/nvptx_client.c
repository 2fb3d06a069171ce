/* What a program may expect of nvPTXCompiler. With -DNVIDIA, it passes with NVIDIA's library too. */
#include <nvPTXCompiler.h>
#include <pthread.h>
#include <string.h>

#include "check.h"

typedef struct {
  nvPTXCompileResult code;
  size_t size;
  char cubin[16384], errors[1024], info[1024];
} Outcome;

static nvPTXCompilerHandle create(const char* ptx, size_t size) {
  nvPTXCompilerHandle compiler = NULL;
  CHECK(nvPTXCompilerCreate(&compiler, size, ptx) == NVPTXCOMPILE_SUCCESS);
  return compiler;
}

static Outcome finish(nvPTXCompilerHandle compiler, const char* option) {
  const char* options[] = {"--gpu-name", "sm_90", option};
  Outcome out = {nvPTXCompilerCompile(compiler, option ? 3 : 2, options), 0, "", "#", "#"};
  size_t errors = 1, info = 1;
  CHECK(!nvPTXCompilerGetErrorLogSize(compiler, &errors) && !nvPTXCompilerGetErrorLog(compiler, out.errors));
  CHECK(!nvPTXCompilerGetInfoLogSize(compiler, &info) && !nvPTXCompilerGetInfoLog(compiler, out.info));
  CHECK(errors == (*out.errors ? strlen(out.errors) + 1 : 0) && info == (*out.info ? strlen(out.info) + 1 : 0));
  const nvPTXCompileResult expected = out.code ? NVPTXCOMPILE_ERROR_COMPILER_INVOCATION_INCOMPLETE : 0;
  CHECK(nvPTXCompilerGetCompiledProgramSize(compiler, &out.size) == expected);
  CHECK(nvPTXCompilerGetCompiledProgram(compiler, out.cubin) == expected);
  CHECK(nvPTXCompilerDestroy(&compiler) == NVPTXCOMPILE_SUCCESS && compiler == NULL);
  return out;
}

static Outcome compile(const char* ptx, const char* option) { return finish(create(ptx, strlen(ptx)), option); }

static int same_cubin(Outcome a, Outcome b) { return a.size && a.size == b.size && !memcmp(a.cubin, b.cubin, a.size); }

static void versions(void) {
  unsigned major = 0, minor = 1;
  int count = 0, list[64][2];
  CHECK(!nvPTXCompilerGetVersion(&major, &minor) && major == 13 && minor == 0);
  CHECK(!nvPTXCompilerGetNumSupportedVersions(&count) && count >= 44 && count <= 64);
  CHECK(!nvPTXCompilerGetSupportedVersions(list));
  CHECK(list[0][0] == 1 && list[0][1] == 0 && list[42][0] == 8 && list[42][1] == 8 && list[43][0] == 9);
}

static void outcomes(void) {
  Outcome out = compile(kGood, NULL);
  CHECK(!out.code && !*out.errors && !*out.info && !memcmp(out.cubin, "\177ELF", 4));
  out = compile(kGood, "-v");
  CHECK(!out.code && !*out.errors && strstr(out.info, "ptxas info    : Compiling entry function 'k' for 'sm_90'\n"));
  out = compile(kGood, "--maxrregcount=300");
  CHECK(!out.code && !*out.errors && strstr(out.info, "ptxas warning : Too big maxrregcount"));
  out = compile(kBad, NULL);
  CHECK(out.code == NVPTXCOMPILE_ERROR_COMPILATION_FAILURE && !*out.info);
  CHECK(strstr(out.errors, "ptxas application ptx input, line 7; error   : "));
  out = compile(kTooNew, NULL);
  CHECK(out.code == NVPTXCOMPILE_ERROR_UNSUPPORTED_PTX_VERSION && strstr(out.errors, "current version is '9."));
  out = compile(kGood, "-arch=sm_99");
  CHECK(out.code == NVPTXCOMPILE_ERROR_COMPILATION_FAILURE && strstr(out.errors, "Value 'sm_99' is not defined"));
  CHECK(compile(kGood, "--no-such-flag").code == NVPTXCOMPILE_ERROR_COMPILATION_FAILURE);
  CHECK(compile(kGood, "stray.ptx").code == NVPTXCOMPILE_ERROR_COMPILATION_FAILURE);
  CHECK(compile(kGood, "-arch=compute_90").code == NVPTXCOMPILE_ERROR_COMPILATION_FAILURE);
  out = compile(
      ".version 7.8\n.target sm_90\n.address_size 64\n.extern .func (.param .b32 r) cudaDeviceSynchronize();\n"
      ".entry k() { .param .b32 r; call (r), cudaDeviceSynchronize, (); ret; }",
      NULL);
  CHECK(out.code == NVPTXCOMPILE_ERROR_UNSUPPORTED_DEVSIDE_SYNC);
}

static void ends_of_text(void) {
  char text[sizeof kGood + 4];
  memset(text, '?', sizeof text);
  memcpy(text, kGood, strlen(kGood));
  CHECK(same_cubin(finish(create(text, strlen(kGood)), NULL), compile(kGood, NULL)));
  text[strlen(kGood)] = '\0';
  nvPTXCompilerHandle compiler = create(text, sizeof text);
  memset(text, '?', sizeof text);
  CHECK(same_cubin(finish(compiler, NULL), compile(kGood, NULL)));
}

static int count_down(void* left, void* reserved) {
  CHECK(reserved == NULL);
  return --*(int*)left <= 0;
}

static void cancelling(void) {
  const int calls[] = {1, 4, 1000};
  for (int i = 0; i < 3; ++i) {
    int left = calls[i];
    nvPTXCompilerHandle compiler = create(kGood, sizeof kGood);
    CHECK(nvPTXCompilerSetFlowCallback(compiler, count_down, &left) == NVPTXCOMPILE_SUCCESS);
    CHECK(finish(compiler, NULL).code == (i < 2 ? NVPTXCOMPILE_ERROR_CANCELLED : NVPTXCOMPILE_SUCCESS));
  }
}

static void misuse(void) {
  const nvPTXCompileResult input = NVPTXCOMPILE_ERROR_INVALID_INPUT,
                           handle = NVPTXCOMPILE_ERROR_INVALID_COMPILER_HANDLE;
  nvPTXCompilerHandle compiler = NULL;
  size_t size = 0;
  CHECK(nvPTXCompilerGetVersion(NULL, NULL) == input && nvPTXCompilerGetNumSupportedVersions(NULL) == input);
  CHECK(nvPTXCompilerGetSupportedVersions(NULL) == input);
  CHECK(nvPTXCompilerCreate(&compiler, 0, kGood) == input && nvPTXCompilerCreate(&compiler, 1, NULL) == input);
  CHECK(nvPTXCompilerDestroy(&compiler) == handle && nvPTXCompilerCompile(NULL, 0, NULL) == handle);
  CHECK(nvPTXCompilerGetInfoLogSize(NULL, &size) == handle &&
        nvPTXCompilerGetCompiledProgramSize(NULL, &size) == handle);
  CHECK(nvPTXCompilerSetFlowCallback(NULL, count_down, NULL) == handle);
  compiler = create(kGood, sizeof kGood);
  CHECK(nvPTXCompilerGetCompiledProgramSize(compiler, &size) == NVPTXCOMPILE_ERROR_COMPILER_INVOCATION_INCOMPLETE);
  CHECK(nvPTXCompilerGetErrorLogSize(compiler, NULL) == input && nvPTXCompilerGetErrorLog(compiler, NULL) == input);
  CHECK(nvPTXCompilerSetFlowCallback(compiler, NULL, NULL) == input);
#ifndef NVIDIA
  CHECK(nvPTXCompilerCompile(compiler, -1, NULL) == input && nvPTXCompilerCompile(compiler, 1, NULL) == input);
  CHECK(nvPTXCompilerCreate(NULL, 1, kGood) == input && nvPTXCompilerDestroy(NULL) == handle);
#endif
  CHECK(finish(compiler, NULL).code == NVPTXCOMPILE_SUCCESS);
}

static void* compile_often(void* expected) {
  for (int i = 0; i < 20; ++i) CHECK(same_cubin(compile(kGood, NULL), *(Outcome*)expected) && compile(kBad, NULL).code);
  return NULL;
}

int main(void) {
  versions();
  outcomes();
  ends_of_text();
  cancelling();
  misuse();
  Outcome out = compile(kGood, NULL);
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) CHECK(!pthread_create(&threads[i], NULL, compile_often, &out));
  for (int i = 0; i < 4; ++i) CHECK(!pthread_join(threads[i], NULL));
  puts("passed");
}
