// A stand-in for libcuda.so.1. It runs nothing: it saves the image of the last load or link input as "received".
#include <dlfcn.h>
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int number(const char* variable, int usual) { return getenv(variable) ? atoi(getenv(variable)) : usual; }

static int save(const void* data, size_t size) {
  FILE* file = fopen("received", "wb");
  fwrite(data, 1, size, file);
  return fclose(file);
}

static int load(void** handle, const char* image) {
  if (image == NULL) return 1;
  if (number("MOCK_REFUSES_CUBINS", 0) && strncmp(image, ELFMAG, SELFMAG) == 0) return 200;
  *handle = malloc(1);
  if (strncmp(image, "\xb1\x43\x62\x46\x02", 5) == 0) {  // of a program in parts, the last part
    const uint64_t* const* part = ((const uint64_t* const* const*)image)[2];
    while (part[1] != NULL) ++part;
    return save(*part, 16 + (*part)[1]);
  }
  if (strncmp(image, ELFMAG, SELFMAG) != 0) return save(image, strlen(image));
  const Elf64_Ehdr* elf = (const void*)image;
  const size_t sections = elf->e_shoff + elf->e_shnum * sizeof(Elf64_Shdr);
  const size_t segments = elf->e_phoff + elf->e_phnum * sizeof(Elf64_Phdr);
  return save(image, sections > segments ? sections : segments);
}

int cuDriverGetVersion(int* version) { return *version = number("MOCK_VERSION", 13000), 0; }
// If this succeeded always, NVRTC would go on to use the driver's private calls.
int cuInit(unsigned flags) { return number("MOCK_STARTS", 0) ? 0 : 100; }
int cuModuleGetLoadingMode(int* mode) { return *mode = number("MOCK_LAZY", 0) ? 2 : 1, 0; }
int cuDeviceGetCount(int* count) { return *count = 1, 0; }
int cuCtxGetDevice(int* device) { return *device = 0, 0; }
int cuDeviceGetAttribute(int* value, int attribute, int device) {
  return *value = attribute == 75 ? number("MOCK_MAJOR", 9) : 0, device;
}

int cuModuleLoad(void** module, const char* path) { return load(module, path); }
int cuModuleLoadData(void** module, const void* image) { return load(module, image); }
int cuModuleLoadDataEx(void** module, const void* image) { return load(module, image); }
int cuModuleLoadFatBinary(void** module, const void* image) { return load(module, image); }
int cuModuleGetFunction(void** function) { return *function = malloc(1), 0; }
int cuModuleUnload(void* module) { return free(module), 0; }

int cuLibraryLoadFromFile(void** library, const char* path) { return load(library, path); }
int cuLibraryLoadData(void** library, const void* image, void* a, void* b, int c, int* names, void* values, int count) {
  for (int i = 0; i < count; ++i) printf("library option %d\n", names[i]);
  return load(library, image);
}
// What comes from a library is its handle again, so that a test can tell which one was asked.
int cuLibraryGetKernel(void** kernel, void* library) { return *kernel = library, 0; }
int cuLibraryGetModule(void** module, void* library) { return *module = library, 0; }
int cuLibraryGetGlobal(void** address, size_t* bytes, void* library) { return *address = library, 0; }
int cuLibraryEnumerateKernels(void** kernels, unsigned count, void* library) { return *kernels = library, 0; }
int cuKernelGetLibrary(void** library, void* kernel) { return *library = kernel, 0; }
int cuLibraryUnload(void* library) { return puts("unloading"), free(library), 0; }

int cuLinkCreate_v2(int count, void* names, void* values, void** link) { return *link = malloc(1), 0; }
int cuLinkAddData_v2(void* link, int type, const void* data, size_t size, const char* name) {
  printf("linking %s\n", name);
  return save(data, size);
}
int cuLinkAddFile_v2(void* link, int type, const char* path) { return printf("linking %s\n", path), 0; }
int cuLinkComplete(void* link, const char** cubin, size_t* size) { return *cubin = "linked", *size = 6, 0; }
int cuLinkDestroy(void* link) { return free(link), 0; }

int cuGetProcAddress_v2(const char* name, void** function, int version, uint64_t flags, int* status) {
  *function = !strcmp(name, "cuGetProcAddress")    ? (void*)cuGetProcAddress_v2
              : !strcmp(name, "cuModuleLoadData")  ? (void*)cuModuleLoadData
              : !strcmp(name, "cuLibraryLoadData") ? (void*)cuLibraryLoadData
                                                   : NULL;
  return *function != NULL ? 0 : 500;
}
int cuGetProcAddress(const char* name, void** function) { return cuGetProcAddress_v2(name, function, 0, 0, NULL); }
