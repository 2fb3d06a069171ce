#include "hook/serve.h"

#include "hook/intercept.h"
#include "support/own_stack.h"

namespace warpsmith::hook {

std::optional<jit::Response> serve(const jit::Request& request) {
  std::optional<jit::Response> response;
  run_on_own_stack([&] { response = jit::serve(*settings(), request); });
  return response;
}

bool is_valid(std::string_view ptx, std::span<const std::string> flags) try {
  compiler::ptxas::Flags parsed = compiler::ptxas::parse_flags(flags);
  parsed.options.check_only = true;
  jit::Response response;
  run_on_own_stack([&] { response = compiler::ptxas::respond(parsed, ptx); });
  return response.status == jit::Response::Status::Compiled;
} catch (const std::exception&) {
  return false;
}

}  // namespace warpsmith::hook
