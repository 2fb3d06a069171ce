// Uses the GPU in the ways that an audit must cope with. The argument names one, and the output depends on every launch
// having had its effect exactly once.
#include <cooperative_groups.h>
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace cg = cooperative_groups;

#define CHECK(call)                                       \
  if (const int status = (call)) {                        \
    std::printf("line %d: error %d\n", __LINE__, status); \
    std::exit(3);                                         \
  }

constexpr int kCount = 4096, kBytes = kCount * sizeof(int);

// Each use has an instance, and so a row in the report, of its own.
template <typename Tag>
__global__ void bump(int* values) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  values[i] = 3 * values[i] + i + 1;
}

template <typename Tag>
__global__ void chase(int** table) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  (*table)[i] += i + 1;
}

int* zeros() {
  int* values;
  CHECK(cudaMalloc(&values, kBytes));
  CHECK(cudaMemset(values, 0, kBytes));
  return values;
}

void show(const void* values, size_t count = kCount) {
  std::vector<unsigned> copy(count);
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaMemcpy(copy.data(), values, count * sizeof(int), cudaMemcpyDefault));
  unsigned sum = 0;
  for (const unsigned value : copy) sum = 31 * sum + value;
  std::printf("%08x\n", sum);
}

// Reaches the memory by an argument, and by a pointer that is held in other memory.
template <typename Tag>
void use(int* values) {
  int** table;
  CHECK(cudaMemset(values, 0, kBytes));
  CHECK(cudaMalloc(&table, sizeof values));
  CHECK(cudaMemcpy(table, &values, sizeof values, cudaMemcpyDefault));
  for (int i = 0; i < 3; ++i) bump<Tag><<<kCount / 256, 256>>>(values);
  chase<Tag><<<kCount / 256, 256>>>(table);
  show(values);
}

struct Plain;
struct Pool;
struct Managed;
struct Pinned;
struct Registered;
struct Mapped;

int* mapped() {
  constexpr size_t kGranule = 2 << 20;
  const CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr base;
  CHECK(cuMemAddressReserve(&base, 8 * kGranule, 0, 0, 0));
  for (int i = 0; i < 3; ++i) {
    CUmemGenericAllocationHandle handle;
    CHECK(cuMemCreate(&handle, kGranule, &properties, 0));
    CHECK(cuMemMap(base + i * kGranule, kGranule, 0, handle, 0));
    CHECK(cuMemRelease(handle));
  }
  CHECK(cuMemSetAccess(base, 2 * kGranule, &access, 1));  // the third is mapped, but may not be touched
  return reinterpret_cast<int*>(base + kGranule - kBytes / 2);
}

void allocations() {
  int* values;
  use<Plain>(zeros());
  CHECK(cudaMallocAsync(&values, kBytes, nullptr));
  use<Pool>(values);
  CHECK(cudaFreeAsync(values, nullptr));
  CHECK(cudaMallocManaged(&values, kBytes));
  use<Managed>(values);
  CHECK(cudaMallocHost(&values, kBytes));
  use<Pinned>(values);
  values = static_cast<int*>(std::malloc(kBytes));
  CHECK(cudaHostRegister(values, kBytes, 0));
  use<Registered>(values);
  use<Mapped>(mapped());
}

__device__ int total = 5;
__device__ char odd[7];
__device__ int* kept;
__managed__ int visible;
__constant__ int weights[4] = {1, 1, 1, 1};

__global__ void with_variables(int* values, float x) {
  static int calls;
  values[0] += ++calls + static_cast<int>(100 * sinf(x));
  total += weights[values[0] & 3];
  ++odd[6];
  visible += total;
  kept = &total;
}

void variables() {
  const int chosen[4] = {10, 20, 30, 40};
  int* values = zeros();
  CHECK(cudaMemcpyToSymbol(weights, chosen, sizeof chosen));
  for (int i = 0; i < 3; ++i) with_variables<<<1, 1>>>(values, 1e9F);
  show(values);
  std::printf("%d\n", visible);
}

__global__ void in_cluster(int* values) {
  extern __shared__ int tile[];
  const cg::cluster_group cluster = cg::this_cluster();
  tile[20000 + threadIdx.x] = blockIdx.x;
  cluster.sync();
  values[blockIdx.x * blockDim.x + threadIdx.x] += cluster.map_shared_rank(tile, cluster.block_rank() ^ 1)[20000];
  cluster.sync();
}

__global__ void in_cooperation(int* values) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  values[i] += i;
  cg::this_grid().sync();
  const int other = values[kCount - 1 - i];
  cg::this_grid().sync();
  values[i] += 2 * other;
}

__global__ void with_tensor_map(const __grid_constant__ CUtensorMap map) {
  __shared__ alignas(128) int tile[256];
  tile[threadIdx.x] = threadIdx.x;
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  if (threadIdx.x != 0) return;
  asm volatile(
      "cp.reduce.async.bulk.tensor.1d.global.shared::cta.add.bulk_group [%0, {%1}], [%2];"
      "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"l"(&map),
      "r"(256 * blockIdx.x), "r"(static_cast<unsigned>(__cvta_generic_to_shared(tile)))
      : "memory");
}

void launches() {
  int* values = zeros();
  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t config{kCount / 256, 256, 100000, nullptr, &cluster, 1};
  CHECK(cudaFuncSetAttribute(in_cluster, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
  CHECK(cudaLaunchKernelEx(&config, in_cluster, values));
  void* arguments[] = {&values};
  CHECK(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(in_cooperation), kCount / 256, 256, arguments));
  CUtensorMap map;
  const cuuint64_t size = kCount, stride = 0;
  const cuuint32_t box = 256, step = 1;
  CHECK(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 1, values, &size, &stride, &box, &step, {}, {}, {},
                               {}));
  with_tensor_map<<<kCount / 256, 256>>>(map);
  show(values);
}

template <int>
struct Thread;

template <int index>
void work(int* values) {
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  for (int i = 0; i < 200; ++i) {
    if (i >= 20 * index) bump<Thread<index>><<<kCount / 256, 256, 0, stream>>>(values);
    CHECK(cudaMemcpyAsync(values, values + kCount / 2, kBytes / 4, cudaMemcpyDefault, stream));
  }
}

void threads() {
  int* values[] = {zeros(), zeros(), zeros()};
  CHECK(cudaDeviceSynchronize());
  std::thread all[] = {std::thread(work<0>, values[0]), std::thread(work<1>, values[1]),
                       std::thread(work<2>, values[2])};
  for (std::thread& thread : all) thread.join();
  for (int* each : values) show(each);
}

struct InGraph;

void graph() {
  int *values = zeros(), *other = zeros();
  cudaStream_t stream;
  cudaGraph_t captured;
  cudaGraphExec_t executable;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CHECK(cudaMemsetAsync(other, 1, kBytes / 2, stream));
  bump<InGraph><<<kCount / 256, 256, 0, stream>>>(other);
  CHECK(cudaMemcpyAsync(values, other, kBytes / 2, cudaMemcpyDefault, stream));
  bump<InGraph><<<kCount / 256, 256, 0, stream>>>(values);
  CHECK(cudaStreamEndCapture(stream, &captured));
  CHECK(cudaGraphInstantiate(&executable, captured));
  CHECK(cudaGraphDestroy(captured));
  for (int i = 0; i < 5; ++i) CHECK(cudaGraphLaunch(executable, stream));
  show(values);
  show(other);
}

__global__ void prints(int* values) { std::printf("the GPU counts %d\n", ++values[0]); }
__global__ void writes_nothing(int* values) {
  if (values[1] < 0) values[0] = 1;
}
__global__ void reads_clock(long long* times) { times[threadIdx.x] = clock64(); }
__global__ void adds_floats(float* sums) { atomicAdd(&sums[threadIdx.x], 1.F / (1 + blockIdx.x)); }

__device__ int twice(int x) { return 2 * x + 1; }
__device__ int thrice(int x) { return 3 * x + 1; }
__device__ int (*operations[2])(int) = {twice, thrice};
__global__ void calls_pointer(int* values) { values[threadIdx.x] = operations[threadIdx.x & 1](values[threadIdx.x]); }

using Operation = int (*)(int);
__global__ void stores_pointer(Operation* cell) { *cell = thrice; }
__global__ void calls_stored(Operation* cell, int* values) { values[0] = (*cell)(values[0]); }

__global__ void takes_from_heap(int** cell) { *cell = new int(7); }
__global__ void writes_to_heap(int** cell, int* values) { values[0] = ++**cell; }

void verdicts() {
  int* values = zeros();
  std::printf("before\n");
  for (int i = 0; i < 3; ++i) prints<<<1, 1>>>(values);
  writes_nothing<<<1, 1>>>(values);
  reads_clock<<<1, 32>>>(reinterpret_cast<long long*>(zeros()));
  adds_floats<<<4096, 32>>>(reinterpret_cast<float*>(zeros()));
  calls_pointer<<<1, 32>>>(values);
  auto* operation = reinterpret_cast<Operation*>(zeros());
  stores_pointer<<<1, 1>>>(operation);
  calls_stored<<<1, 1>>>(operation, values);
  auto** cell = reinterpret_cast<int**>(zeros());
  takes_from_heap<<<1, 1>>>(cell);
  writes_to_heap<<<1, 1>>>(cell, values);
  show(values);
}

void ordered() {
  prints<<<1, 1>>>(zeros());
  std::printf("launched\n");
  CHECK(cudaDeviceSynchronize());
  std::printf("finished\n");
}

struct Small;
__global__ void fills(int* values, size_t count) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) values[i] += 1;
}

// One allocation takes most of the GPU, as a framework's pool does.
void huge() {
  size_t free, all;
  int* pool;
  CHECK(cudaMemGetInfo(&free, &all));
  const size_t count = free / 5;
  CHECK(cudaMalloc(&pool, count * sizeof(int)));
  CHECK(cudaMemset(pool, 0, count * sizeof(int)));
  bump<Small><<<kCount / 256, 256>>>(pool + count / 2);
  fills<<<1024, 256>>>(pool, count);
  show(pool + count / 2);
}

__global__ void waits(volatile int* flag, int* values) {
  while (*flag == 0) {
  }
  ++values[0];
}
struct AfterReset;

// A kernel that cannot end until the program goes on, and then a new context.
void waiting() {
  int *values = zeros(), *flag;
  CHECK(cudaMallocHost(&flag, sizeof(int)));
  *flag = 0;
  waits<<<1, 1>>>(flag, values);
  *static_cast<volatile int*>(flag) = 1;
  show(values);
  CHECK(cudaDeviceReset());
  use<AfterReset>(zeros());
}

int main(int, char** arguments) {
  const std::map<std::string, std::function<void()>> parts{{"allocations", allocations},
                                                           {"variables", variables},
                                                           {"launches", launches},
                                                           {"threads", threads},
                                                           {"graph", graph},
                                                           {"verdicts", verdicts},
                                                           {"huge", huge},
                                                           {"waiting", waiting},
                                                           {"ordered", ordered},
                                                           {"plain", [] { use<Plain>(zeros()); }}};
  parts.at(arguments[1])();
}
