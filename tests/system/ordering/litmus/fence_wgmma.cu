// st.shared; bar.sync; wgmma.fence; fence.proxy.async; wgmma. Each iteration should give 16 * (it % 8)^2 in every
// element, and out[0] counts those that differ.
#include <cstdint>

extern "C" __global__ void k(unsigned* out, int n) {
  __shared__ __align__(1024) uint4 tile[2][1024];  // A and B are the last 2 KiB written
  uint4* t = tile[threadIdx.x / 128];
  uint64_t desc = ((unsigned)__cvta_generic_to_shared(t + 1008) & 0x3ffff) >> 4 | 8ull << 16 | 16ull << 32;
  uint64_t a = desc - 112;
  unsigned wrong = 0;
  for (int it = 0; it < n; ++it) {
    unsigned v = (__float_as_uint(it % 8) >> 16) * 0x10001;
    for (int j = 0; j < 8; ++j) t[j * 128 + threadIdx.x % 128] = {v, v, v, v};
    asm volatile("bar.sync %0, 128;" ::"r"(1 + threadIdx.x / 128) : "memory");
    float d[4];
    asm volatile(
        "wgmma.fence.sync.aligned;\n fence.proxy.async.shared::cta;\n"
        "wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%0,%1,%2,%3}, %4, %5, 0, 1, 1, 0, 0;\n"
        "wgmma.commit_group.sync.aligned;\n wgmma.wait_group.sync.aligned 0;"
        : "=f"(d[0]), "=f"(d[1]), "=f"(d[2]), "=f"(d[3])
        : "l"(a), "l"(desc)
        : "memory");
    for (float x : d) wrong += x != 16.f * (it % 8) * (it % 8);
    asm volatile("bar.sync %0, 128;" ::"r"(1 + threadIdx.x / 128) : "memory");
  }
  if (wrong != 0) atomicAdd(out, wrong);
}
