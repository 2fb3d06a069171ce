#include "hook/link.h"

#include "hook/intercept.h"

namespace warpsmith::hook {

int Link::add_ptx(Ptx ptx) {
  if (const int status = release(); status != 0 || refused()) return status;
  held_ = std::move(ptx);
  return std::exchange(needs_linker, true) ? release() : 0;
}

int Link::add_other(const std::function<int()>& add_as_asked) {
  needs_linker = true;
  const int status = release();
  return status != 0 || refused() ? status : add_as_asked();
}

int Link::complete() {
  std::optional<Ptx> ptx = std::exchange(held_, std::nullopt);
  if (!ptx) return 0;
  std::erase(ptx->flags, "--compile-only");
  response = jit::serve(*settings(), {ptx->text, ptx->flags});
  return response ? 0 : ptx->add_as_given();
}

int Link::release() {
  std::optional<Ptx> ptx = std::exchange(held_, std::nullopt);
  if (!ptx) return 0;
  ptx->flags.emplace_back("--compile-only");
  response = jit::serve(*settings(), {ptx->text, ptx->flags});
  if (!response) return ptx->add_as_given();
  if (refused()) return 0;
  const jit::Response object = *std::exchange(response, std::nullopt);
  log += object.log;
  return ptx->add_object(text_of(object.cubin));
}

}  // namespace warpsmith::hook
