// Kernels with one planted race or use of unwritten memory each. With -DMENDED, each has what it lacked.
//
// A kernel follows a comment with its launch and the words that its report must have. The lines that the report must
// name end in "racy". `data` is 8,192 words that count from 0, and `zeros` is as many zeros.
#include <cstdint>

#include "sync.h"

#ifdef MENDED
#define MEND(...) __VA_ARGS__
#define EITHER(racy, mended) mended
#else
#define MEND(...)
#define EITHER(racy, mended) racy
#endif

// ---- Barriers ----

// --block 128: __syncthreads()
KERNEL(read_after_write) {
  __shared__ uint32_t s[128];
  s[TID] = data[TID];  // racy
  MEND(__syncthreads());
  zeros[TID] = s[127 - TID];  // racy
}

// --block 128: __syncthreads()
KERNEL(write_after_read) {
  __shared__ uint32_t s[128];
  uint32_t sum = 0;
  for (uint32_t tile = 0; tile < 4; ++tile) {
    s[TID] = data[128 * tile + TID];  // racy
    __syncthreads();
    sum += s[127 - TID];  // racy
    MEND(__syncthreads());
  }
  zeros[TID] = sum;
}

// --block 64: __syncthreads()
KERNEL(write_after_write) {
  __shared__ uint32_t s[64];
  s[TID] = 7;  // racy
  MEND(__syncthreads());
  if (TID < 8) s[8 * TID] = data[TID];  // racy
  __syncthreads();
  zeros[TID] = s[TID];
}

// --block 64: __syncthreads()
KERNEL(single_bytes) {
  __shared__ uint8_t s[65];
  s[TID] = 1;
  __syncthreads();
  s[TID + 1] = data[TID + 9];  // racy
  EITHER(__syncwarp(), __syncthreads());
  zeros[TID] = s[TID];  // racy
}

// --block 64: __syncthreads()
KERNEL(global_within_block) {
  zeros[TID] = data[TID] + 1;  // racy
  MEND(__syncthreads());
  data[TID + 64] = zeros[TID ^ 32];  // racy
}

// --block 96: a barrier
KERNEL(wrong_named_barrier) {
  __shared__ uint32_t s[64];
  if (TID < 64) s[TID] = data[TID + 1];  // racy
  if (TID < 32) PTX("bar.arrive 1, 64;");
  if (TID >= 32 && TID < 64) MEND(PTX("bar.arrive 2, 64;"));
  if (TID < 64) return;
  PTX("bar.sync 1, 64;");
  MEND(PTX("bar.sync 2, 64;"));
  zeros[TID] = s[TID - 32];  // racy
}

// The tracker drops its records of shared memory at a barrier that orders everything. The next four do not.

// --block 96: a barrier
KERNEL(barrier_of_other_warps) {
  __shared__ uint32_t s[32];
  if (TID < 32) s[TID] = data[TID + 1];  // racy
  if (TID < 64) PTX("bar.sync 1, 64;");
  MEND(__syncthreads());
  if (TID >= 64) zeros[TID] = s[TID - 64];  // racy
  __syncthreads();
}

// --block 64: a barrier
KERNEL(arrival_without_wait) {
  __shared__ uint32_t s[32];
  if (TID < 32) {
    s[TID] = data[TID + 1];  // racy
    PTX("bar.sync 1, 64;");
  } else {
    PTX(EITHER("bar.arrive 1, 64;", "bar.sync 1, 64;"));
    zeros[TID] = s[TID - 32];  // racy
  }
  __syncthreads();
}

// --grid 2 --cluster 2 --block 32: barrier.cluster
KERNEL(block_barrier_in_cluster) {
  __shared__ uint32_t s[32];
  s[TID] = 0;
  CLUSTER_SYNC();
  if (blockIdx.x == 0) s[TID] = data[TID + 1];  // racy
  EITHER(__syncthreads(), CLUSTER_SYNC());
  if (blockIdx.x == 1) zeros[TID] = in_other_block(s)[TID];  // racy
  CLUSTER_SYNC();
}

// --block 64: cp.async.wait_group
KERNEL(copy_across_barrier) {
  __shared__ uint32_t s[64];
  s[TID] = 0;
  __syncthreads();
  COPY(&s[TID], &data[TID + 1]);  // racy
  MEND(PTX("cp.async.wait_all;"));
  __syncthreads();
  zeros[TID] = s[TID];  // racy
  PTX("cp.async.wait_all;");
}

// --block 96: __syncthreads()
KERNEL(crowded_sector) {
  // Lanes in falling order make a record each, so the one that races comes after more than 32 others.
  __shared__ alignas(32) uint8_t s[32];
  if (TID < 32) s[TID] = TID;
  __syncthreads();
  if (TID < 31) zeros[TID] = s[31 - TID];
  if (TID >= 32 && TID < 64) zeros[TID] = s[63 - TID];  // racy
  MEND(__syncthreads());
  if (TID == 64) s[0] = data[99];  // racy
}

// --block 32: __syncwarp()
KERNEL(within_warp) {
  __shared__ uint32_t s[32];
  s[TID] = data[TID + 1];  // racy
  MEND(__syncwarp());
  zeros[TID] = s[data[TID] ^ 1];  // racy
}

// --block 32: different values at once
KERNEL(lanes_store_at_once) {
  if (EITHER(TID < 8, TID == 7)) zeros[0] = data[TID];  // racy
}

// ---- Atomics, fences and scopes ----

// --block 32: __syncwarp()
KERNEL(increment_within_warp) {
  EITHER(zeros[0] += 1, atomicAdd(zeros, 1));  // racy
}

// --grid 4: an atomic
KERNEL(increment_across_blocks) {
  EITHER(zeros[0] += 1, atomicAdd(zeros, 1));  // racy
}

// --block 128: __syncthreads()
KERNEL(atomic_before_clearing) {
  __shared__ uint32_t bins[4];
  if (TID < 4) bins[TID] = 0;  // racy
  MEND(__syncthreads());
  ATOMIC_ADD("", &bins[data[TID] % 4], 2);  // racy
  __syncthreads();
  if (TID < 4) zeros[TID] = bins[TID];
}

// --block 128: __syncthreads()
KERNEL(read_before_atomics_end) {
  __shared__ uint32_t bins[4];
  if (TID < 4) bins[TID] = 0;
  __syncthreads();
  ATOMIC_ADD("", &bins[data[TID] % 4], 2);  // racy
  MEND(__syncthreads());
  if (TID < 4) zeros[TID] = bins[TID];  // racy
}

// --grid 4: a scope that holds both blocks
KERNEL(atomic_of_block_scope) {
  ATOMIC_ADD(EITHER(".cta", ".gpu"), zeros, 3);  // racy
}

// --grid 2: a release
KERNEL(flag_without_release) {
  if (blockIdx.x == 0) {
    data[0] = 42;  // racy
    SET_FLAG(EITHER(".relaxed.gpu", ".release.gpu"), zeros, 1);
  } else {
    AWAIT_FLAG(".acquire.gpu", zeros);
    zeros[1] = data[0];  // racy
  }
}

// --grid 2: an acquire
KERNEL(flag_without_acquire) {
  if (blockIdx.x == 0) {
    data[0] = 42;  // racy
    SET_FLAG(".release.gpu", zeros, 1);
  } else {
    AWAIT_FLAG(EITHER(".relaxed.gpu", ".acquire.gpu"), zeros);
    zeros[1] = data[0];  // racy
  }
}

// --grid 2: __threadfence()
KERNEL(fence_of_block_scope) {
  if (blockIdx.x == 0) {
    data[0] = 42;  // racy
    EITHER(__threadfence_block(), __threadfence());
    atomicExch(zeros, 1);
  } else {
    AWAIT_FLAG(".acquire.gpu", zeros);
    zeros[1] = data[0];  // racy
  }
}

// --grid 4 --block 64: a release
KERNEL(last_block_without_barrier) {
  __shared__ bool last;
  data[64 * blockIdx.x + TID] = 5 + TID;  // racy
  MEND(__syncthreads());
  if (TID == 32) {
    __threadfence();
    last = atomicAdd(zeros, 1) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();
  if (last) zeros[1 + TID] = data[64 + TID];  // racy
}

// --grid 4: a release
KERNEL(unlock_without_release) {
  while (atomicCAS(zeros, 0, 1) != 0) {
  }
  __threadfence();
  data[0] += 3;  // racy
  MEND(__threadfence());
  atomicExch(zeros, 0);
}

// --block 64: __threadfence_block()
KERNEL(shared_flag_without_release) {
  __shared__ uint32_t value, flag;
  if (TID == 0) value = flag = 0;
  __syncthreads();
  if (TID == 0) {
    value = data[9];  // racy
    SET_FLAG(EITHER(".relaxed.cta", ".release.cta"), &flag, 1);
  } else if (TID == 32) {
    AWAIT_FLAG(".acquire.cta", &flag);
    zeros[0] = value;  // racy
  }
}

// ---- Mbarriers and clusters ----

// --block 64: mbarrier.init
KERNEL(mbarrier_before_init) {
  __shared__ uint64_t barrier;
  if (TID == 0) INIT(&barrier, 32);  // racy
  MEND(__syncthreads());
  if (TID >= 32) ARRIVE(&barrier);  // racy
}

// --block 64: a barrier
KERNEL(write_after_arrival) {
  __shared__ uint32_t s[32];
  MBARRIER(full, 32);
  if (TID < 32) {
    EITHER(ARRIVE(&full), );
    s[TID] = data[TID + 1];  // racy
    MEND(ARRIVE(&full));
  } else {
    WAIT(&full, 0);
    zeros[TID] = s[TID - 32];  // racy
  }
}

// --block 64: a barrier
KERNEL(wait_for_earlier_phase) {
  __shared__ uint32_t s[32];
  MBARRIER(full, 32);
  MBARRIER(seen, 32);
  if (TID < 32) {
    ARRIVE(&full);
    WAIT(&seen, 0);
    s[TID] = data[TID + 1];  // racy
    ARRIVE(&full);
  } else {
    WAIT(&full, 0);
    ARRIVE(&seen);
    MEND(WAIT(&full, 1));
    zeros[TID] = s[TID - 32];  // racy
  }
}

// --grid 2 --cluster 2 --block 32: barrier.cluster
KERNEL(read_of_other_block) {
  __shared__ uint32_t s[32];
  CLUSTER_SYNC();
  s[TID] = data[32 * blockIdx.x + TID + 1];  // racy
  EITHER(__syncthreads(), CLUSTER_SYNC());
  zeros[32 * blockIdx.x + TID] = in_other_block(s)[TID];  // racy
  CLUSTER_SYNC();
}

// --grid 2 --cluster 2 --block 32: barrier.cluster
KERNEL(write_after_cluster_arrival) {
  __shared__ uint32_t s[32];
  CLUSTER_SYNC();
  EITHER(PTX("barrier.cluster.arrive;"), );
  in_other_block(s)[TID] = data[TID + 1];  // racy
  MEND(PTX("barrier.cluster.arrive;"));
  PTX("barrier.cluster.wait;");
  zeros[32 * blockIdx.x + TID] = s[TID];  // racy
  CLUSTER_SYNC();
}

// ---- cp.async ----

// --block 32: cp.async.wait_group
KERNEL(copy_in_newest_group) {
  __shared__ uint32_t s[64];
  COPY(&s[TID], &data[TID]);
  PTX("cp.async.commit_group;");
  COPY(&s[TID + 32], &data[TID + 32]);  // racy
  PTX("cp.async.commit_group;");
  PTX("cp.async.wait_group " EITHER("1;", "0;"));
  zeros[TID] = s[TID + 32];  // racy
}

// --block 64: __syncthreads()
KERNEL(copy_of_other_warp) {
  __shared__ uint32_t s[64];
  COPY(&s[TID], &data[TID]);  // racy
  PTX("cp.async.wait_all;");
  MEND(__syncthreads());
  zeros[TID] = s[TID ^ 32];  // racy
}

// --block 64: __syncthreads()
KERNEL(copy_over_unread_tile) {
  __shared__ uint32_t s[64];
  s[TID] = data[TID];
  __syncthreads();
  zeros[TID] = s[TID ^ 32];  // racy
  MEND(__syncthreads());
  COPY(&s[TID], &data[TID + 64]);  // racy
  PTX("cp.async.wait_all;");
}

// ---- The tensor memory accelerator ----

// --block 32: mbarrier.try_wait
KERNEL(bulk_load_on_other_mbarrier) {
  __shared__ alignas(16) uint32_t s[64];
  MBARRIER(first, 1);
  MBARRIER(second, 1);
  if (TID == 0) {
    BULK_LOAD(&s[32], &data[32], 128, &second);  // racy
    BULK_LOAD(&s[0], &data[0], 128, &first);
  }
  WAIT(&first, 0);
  MEND(WAIT(&second, 0));
  zeros[TID] = s[TID + 32];  // racy
  WAIT(&second, 0);
}

// --block 64: a barrier
KERNEL(bulk_load_over_unread_stage) {
  __shared__ alignas(16) uint32_t s[32];
  MBARRIER(full, 1);
  MBARRIER(empty, 32);
  if (TID == 32) {
    BULK_LOAD(s, &data[0], 128, &full);
    WAIT(&empty, 0);
    BULK_LOAD(s, &data[32], 128, &full);  // racy
    WAIT(&full, 1);
  } else if (TID < 32) {
    WAIT(&full, 0);
    EITHER(ARRIVE(&empty), );
    zeros[TID] = s[TID];  // racy
    MEND(ARRIVE(&empty));
  }
}

// --block 64: fence.proxy.async
KERNEL(bulk_store_without_proxy_fence) {
  __shared__ alignas(16) uint32_t s[64];
  s[TID] = data[TID + 1];  // racy
  MEND(PROXY_FENCE());
  __syncthreads();
  if (TID == 0) BULK_STORE(zeros, s, 256);  // racy
  PTX("cp.async.bulk.wait_group 0;");
}

// --block 32: cp.async.bulk.wait_group
KERNEL(write_under_bulk_store) {
  __shared__ alignas(16) uint32_t s[32];
  s[TID] = data[TID];
  PROXY_FENCE();
  __syncthreads();
  if (TID == 0) BULK_STORE(zeros, s, 128);  // racy
  MEND(PTX("cp.async.bulk.wait_group.read 0;"));
  __syncthreads();
  s[TID] = data[TID + 32];  // racy
  PTX("cp.async.bulk.wait_group 0;");
}

// --grid 2 --cluster 2 --block 32: mbarrier.try_wait
KERNEL(remote_store_without_wait) {
  __shared__ uint32_t s[32];
  MBARRIER(full, 1);
  if (TID == 0) EXPECT(&full, 128);
  CLUSTER_SYNC();
  STORE_IN_OTHER_BLOCK(&s[TID], data[TID + 1], &full);  // racy
  CLUSTER_SYNC();
  MEND(WAIT(&full, 0));
  zeros[32 * blockIdx.x + TID] = s[TID];  // racy
  WAIT(&full, 0);
  CLUSTER_SYNC();
}

// ---- wgmma ----

// --block 128: fence.proxy.async
KERNEL(mma_without_proxy_fence) {
  __shared__ alignas(128) uint32_t s[128];
  uint32_t d[4];
  s[TID] = data[TID + 1];  // racy
  MEND(PROXY_FENCE());
  __syncthreads();
  MMA(d, s);  // racy
  MMA_WAIT(d);
  zeros[TID] = d[0];
}

// --block 128: a barrier
KERNEL(mma_without_barrier) {
  __shared__ alignas(128) uint32_t s[128];
  uint32_t d[4];
  s[TID] = data[TID + 1];  // racy
  PROXY_FENCE();
  MEND(__syncthreads());
  MMA(d, s);  // racy
  MMA_WAIT(d);
  zeros[TID] = d[0];
}

// --block 128: wgmma.wait_group
KERNEL(write_under_mma) {
  __shared__ alignas(128) uint32_t s[128];
  uint32_t d[4];
  const uint32_t next = data[TID + 200];
  s[TID] = data[TID + 1];
  PROXY_FENCE();
  __syncthreads();
  MMA(d, s);  // racy
  MEND(MMA_WAIT(d));
  __syncthreads();
  s[TID] = next;  // racy
  __syncthreads();
  MMA_WAIT(d);
  zeros[TID] = d[0] + s[TID ^ 1];
}

// ---- Unwritten memory ----

// --block 64: use of unwritten memory
KERNEL(unwritten_shared) {
  __shared__ uint32_t s[64];
  if (TID < EITHER(63, 64)) s[TID] = data[TID];
  __syncthreads();
  zeros[TID] = s[63 - TID];  // racy
}

// --block 32: use of unwritten memory
KERNEL(unwritten_local) {
  uint32_t local[16];
  for (uint32_t i = 0; i < data[EITHER(15, 16)]; ++i) local[i] = data[i];
  zeros[TID] = local[data[TID] % 16];  // racy
}
