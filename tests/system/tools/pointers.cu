// Function pointers in a variable, in constant memory and in immediates, among recursion and jump tables.
typedef float (*Function)(float);
__device__ __noinline__ float next(float x) { return x + 1; }
__device__ __noinline__ float twice(float x) { return x * 2; }
__device__ __noinline__ float share(float x) { return 7 / x; }
__device__ Function in_global[] = {next, twice, share};
__constant__ Function in_constant[] = {share, next, twice};

// Every small multiple of 16, so that some equal the offsets of functions. They are numbers, and must not move.
#define FOUR(n) n, n + 16, n + 32, n + 48
#define SIXTEEN(n) FOUR(n), FOUR(n + 64), FOUR(n + 128), FOUR(n + 192)
#define SIXTY_FOUR(n) SIXTEEN(n), SIXTEEN(n + 256), SIXTEEN(n + 512), SIXTEEN(n + 768)
__device__ long long decoys[] = {SIXTY_FOUR(0), SIXTY_FOUR(1024), SIXTY_FOUR(2048), SIXTY_FOUR(3072)};

__device__ __noinline__ double deep(double x, int n) { return n ? deep(x / 3, n - 1) / x + sqrt(x) : rsqrt(x); }

template <int kStep>
__device__ __noinline__ double choose(double x, int n) {
  switch (n) {
    case 0: return x * x + kStep;
    case 1: return 1 / x;
    case 2:
    case 5: return x - kStep;
    case 3: return sqrt(x);
    case 4: return x * 9;
    case 6: return exp(x);
    case 7: return -x;
  }
  return 0;
}

extern "C" __global__ void k(float* out) {
  const int t = threadIdx.x;
  Function picked = t & 1 ? next : share;
  asm volatile("" : "+l"(picked));
  long long sum = 0;
  for (int i = t; i < 256; i += blockDim.x) sum += decoys[i];
  out[t] = picked(t + 1) + in_global[t % 3](t + 2) + in_constant[t % 3](t + 3) + sum + deep(t + 2, t % 3) +
           choose<1>(t + 1, t) + choose<2>(t + 1, 8 - t);
}

#ifdef SECOND_KERNEL  // with which a pointer becomes an index into each kernel's own table
extern "C" __global__ void other(float* out) { *out = in_global[threadIdx.x](choose<3>(*out, threadIdx.x)); }
#endif
