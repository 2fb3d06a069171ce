// Kernels that steer graphs, through the driver's functions. Prints "5 7 cudaSuccess".
#include <cstdio>
#include <cstdlib>

void check(const char* step) {
  const cudaError_t error = cudaGetLastError();
  if (error != cudaSuccess) std::exit(std::printf("%s: %s\n", step, cudaGetErrorName(error)));
}

__global__ void count(int* results, cudaGraphConditionalHandle loop) {
  if (results[0] > 100) __trap();
  cudaGraphSetConditional(loop, ++results[0] < 5);
}
__global__ void store(int* place, int value) { *place = value; }
__global__ void launch(cudaGraphExec_t graph) { cudaGraphLaunch(graph, cudaStreamGraphFireAndForget); }

template <typename Work>
cudaGraphExec_t for_device(cudaStream_t stream, Work work) {
  cudaGraph_t graph;
  cudaGraphExec_t ready;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  work();
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&ready, graph, cudaGraphInstantiateFlagDeviceLaunch);
  check("making a graph for the device");
  cudaGraphUpload(ready, stream);
  return ready;
}

void run_loop(cudaStream_t stream, int* results) {
  cudaGraph_t graph;
  cudaGraphNode_t node;
  cudaGraphExec_t ready;
  cudaGraphCreate(&graph, 0);
  cudaGraphNodeParams loop{cudaGraphNodeTypeConditional};
  cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1, cudaGraphCondAssignDefault);
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop);
  cudaStreamBeginCaptureToGraph(stream, loop.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                cudaStreamCaptureModeGlobal);
  count<<<1, 1, 0, stream>>>(results, loop.conditional.handle);
  cudaStreamEndCapture(stream, nullptr);
  cudaGraphInstantiate(&ready, graph, 0);
  check("making the loop");
  cudaGraphLaunch(ready, stream);
  cudaStreamSynchronize(stream);
  check("running the loop");
}

int main() {
  int* results;
  cudaStream_t stream;
  cudaMalloc(&results, 2 * sizeof(int));
  cudaMemset(results, 0, 2 * sizeof(int));
  cudaStreamCreate(&stream);
  run_loop(stream, results);
  const cudaGraphExec_t child = for_device(stream, [&] { store<<<1, 1, 0, stream>>>(results + 1, 7); });
  cudaGraphLaunch(for_device(stream, [&] { launch<<<1, 1, 0, stream>>>(child); }), stream);
  int seen[2];
  cudaMemcpy(seen, results, sizeof seen, cudaMemcpyDeviceToHost);
  std::printf("%d %d %s\n", seen[0], seen[1], cudaGetErrorName(cudaGetLastError()));
}
