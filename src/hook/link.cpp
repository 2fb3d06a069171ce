#include "hook/link.h"

#include <utility>

#include "hook/serve.h"
#include "jit/outline.h"

namespace warpsmith::hook {

// NVIDIA's linker reports bad PTX as it is added, and XLA relies on that to learn the newest version.
int Link::add_ptx(Ptx ptx) {
  if (const int status = add_held_as_object(); status != 0 || refused()) return status;
  held_ = std::move(ptx);
  return std::exchange(needs_linker, true) || !is_valid(held_->text, held_->flags) ? add_held_as_object() : 0;
}

int Link::add_other(const std::function<int()>& add_as_asked) {
  needs_linker = true;
  const int status = add_held_as_object();
  return status != 0 || refused() ? status : add_as_asked();
}

std::optional<jit::Response> Link::compile(std::string_view ptx, std::vector<std::string> flags) const {
  return serve({.ptx = ptx, .flags = std::move(flags), .release = release});
}

int Link::complete() {
  if (held_ && jit::uses_function_pointers(held_->text)) return add_held_as_object();
  std::optional<Ptx> ptx = std::exchange(held_, std::nullopt);
  if (!ptx) return 0;
  std::erase(ptx->flags, "--compile-only");
  response = compile(ptx->text, ptx->flags);
  return response ? 0 : ptx->add_as_given();
}

int Link::add_held_as_object() {
  std::optional<Ptx> ptx = std::exchange(held_, std::nullopt);
  if (!ptx) return 0;
  ptx->flags.emplace_back("--compile-only");
  response = compile(ptx->text, ptx->flags);
  if (!response) return ptx->add_as_given();
  if (refused()) return 0;
  const jit::Response object = *std::exchange(response, std::nullopt);
  log += object.log;
  return ptx->add_object(text_of(object.cubin));
}

}  // namespace warpsmith::hook
