// A program of PTX alone that reaches its code and data in each way that the runtime offers.
#include <cstdio>

__device__ int total = 1;
__constant__ int step;
__managed__ int shared_with_host = 5;

__global__ void add() { total += step + shared_with_host; }

int main() {
  const int ten = 10;
  cudaMemcpyToSymbol(step, &ten, sizeof ten);
  add<<<1, 1>>>();
  cudaDeviceSynchronize();
  shared_with_host = 100;
  add<<<1, 1>>>();
  int seen = 0;
  cudaMemcpyFromSymbol(&seen, total, sizeof seen);
  std::printf("%d %s\n", seen, cudaGetErrorName(cudaGetLastError()));
}
