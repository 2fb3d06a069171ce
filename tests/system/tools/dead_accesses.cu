// Valid kernels in which nvcc leaves accesses that would be faults, on paths that no launch takes.
#include <new>

struct Small {
  int is_big, a;
};
struct Big : Small {
  int more[8];
};
__device__ int sum(const Small* p) { return p->is_big ? static_cast<const Big*>(p)->more[7] : p->a; }
extern "C" __global__ void tagged(int* v) {
  Small small{0, *v};
  asm volatile("" ::"l"(&small) : "memory");
  *v = sum(&small);
}

extern "C" __global__ void unrolled(float* v, int n) {  // n is at most 2
  __shared__ float common[2];
  float own[2];
  for (int i = 0; i < n; ++i) common[i] = own[i] = v[i];
  __syncthreads();
  v[0] = own[n - 1] + common[n / 2];
}

struct Reader {
  int x;
  __device__ virtual int use() const { return x; }
};
struct Writer : Reader {
  int* far[4];
  __device__ int use() const override { return *far[3] = x; }
};
extern "C" __global__ void make(Reader** out) { *out = new Writer; }
extern "C" __global__ void in_shared(int* v) {
  __shared__ __align__(8) char room[sizeof(Reader)];
  Reader* reader = new (room) Reader;
  asm volatile("" ::"l"(reader) : "memory");
  *v = reader->use();
}

// Lanes agree on the size, and it is never the large one.
extern "C" __global__ void by_size(int* v, int size) {
  int words[2] = {v[0], v[1]};
  asm volatile("" ::"l"(words) : "memory");
  *v = size == 16 ? reinterpret_cast<int4*>(words)->w : words[1];
}
