// What the audit does with each launch that the program makes.
#include <algorithm>

#include "audit/kernel.h"
#include "live/context.h"
#include "live/graphs.h"

namespace warpsmith {

using audit::Kernel;

int capture::on_launch(const Request& request) {
  if (live::Pause::is_held_here()) return request.as_asked();
  Kernel* kernel = live::is_capturing() && request.goes_into_graph() ? nullptr : Kernel::find(request.kernel);
  if (kernel != nullptr && kernel->wants(&request.shape)) {
    if (const std::optional<int> status = kernel->audit(request)) return *status;
  }
  const live::Passage passage;
  return kernel != nullptr ? kernel->meter.launch(request) : request.as_asked();
}

// A graph's first launch is taken node by node so that every kernel in it is timed, and later ones only for an audit.
int live::on_graph_launch(Graph& graph, gpu::Handle stream, const std::function<int()>& as_asked) {
  std::vector<Kernel*> kernels;
  for (const gpu::Handle handle : graph.kernels) kernels.push_back(Kernel::find(handle));
  std::erase(kernels, nullptr);
  const bool is_wanted = std::ranges::any_of(kernels, [](Kernel* kernel) { return kernel->wants(); });
  if (graph.obstacle.empty() && !is_capturing() && (is_wanted || graph.times_stepped == 0))
    return graph.run_steps(stream);
  for (Kernel* kernel : kernels) {
    if (!graph.obstacle.empty() && kernel->wants()) kernel->skip(graph.obstacle);
    kernel->meter.count();
  }
  return as_asked();
}

void live::on_context_end() {
  Kernel::flush_meters();
  audit::advance_handle_epoch();
}

}  // namespace warpsmith
