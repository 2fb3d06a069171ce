"""Has XLA compile a kernel without a GPU: `xla_kernel.py MAJOR` is for compute capability MAJOR.0."""

import sys

import jax
from jax.experimental import topologies

GPU = f"""platform_name: "CUDA" dnn_version_info {{ major: 9 minor: 10 }} gpu_device_info {{
  cuda_compute_capability {{ major: {sys.argv[1]} }} core_count: 100 fpus_per_core: 128 clock_rate_ghz: 1.5
  threads_per_warp: 32 threads_per_block_limit: 1024 threads_per_core_limit: 2048
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
  registers_per_core_limit: 65536 registers_per_block_limit: 65536
  shared_memory_per_block: 49152 shared_memory_per_block_optin: 163840 shared_memory_per_core: 163840
  memory_bandwidth: 2000000000000 l2_cache_size: 40000000 device_memory_size: 80000000000 }}"""

devices = topologies.get_topology_desc("gpu", "cuda", target_config=GPU, topology="1x1x1").devices
place = jax.sharding.NamedSharding(jax.sharding.Mesh(devices, "gpu"), jax.sharding.PartitionSpec())
jax.jit(lambda x: jax.numpy.tanh(2 * x) + 1).lower(jax.ShapeDtypeStruct((1000,), "float32", sharding=place)).compile()
