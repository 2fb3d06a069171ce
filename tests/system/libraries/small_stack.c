/* Compiles, disassembles, assembles, verifies and runs the PTX on the standard input, on a thread with 64 KiB. */
#include <pthread.h>

#include "check.h"
#include "warpsmith.h"

static char text[1 << 22];

static void* work(void* size) {
  const warpsmith_result* cubin = warpsmith_compile(text, *(size_t*)size, NULL, 0);
  fputs(cubin->log, stderr);
  CHECK(cubin->status == WARPSMITH_OK);
  const warpsmith_result* sass = warpsmith_disassemble(cubin->data, cubin->size);
  CHECK(warpsmith_assemble(sass->data, sass->size, 0)->status == WARPSMITH_OK);
  CHECK(warpsmith_verify(cubin->data, cubin->size)->size == 0);
  CHECK(warpsmith_find_kernel(cubin->data, cubin->size, "absent")->status == WARPSMITH_FAILED);

  uint32_t word = 0;
  const warpsmith_argument argument = {WARPSMITH_ARRAY, &word, sizeof word};
  const warpsmith_launch launch = {.arguments = &argument, .argument_count = 1};
  CHECK(warpsmith_run(cubin->data, cubin->size, &launch)->status == WARPSMITH_OK);
  printf("%u\n", word);
  return NULL;
}

int main(void) {
  size_t size = fread(text, 1, sizeof text, stdin);
  pthread_attr_t attributes;
  pthread_t thread;
  CHECK(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, 64 << 10) == 0);
  CHECK(pthread_create(&thread, &attributes, work, &size) == 0 && pthread_join(thread, NULL) == 0);
  return 0;
}
