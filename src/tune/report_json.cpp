#include <nlohmann/json.hpp>

#include "compiler/choices.h"
#include "tune/comparison.h"
#include "tune/search.h"
#include "tune/serialise.h"

namespace warpsmith::codegen {

static void to_json(nlohmann::json& out, const Tuning& tuning) { out = compiler::format_choices(tuning); }
static void from_json(const nlohmann::json& in, Tuning& tuning) {
  tuning = compiler::parse_choices(in.get<std::string>());
}

}  // namespace warpsmith::codegen

namespace warpsmith::tune {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Side, microseconds, compile_seconds, registers, stack_bytes, warps, instructions,
                                   mix)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Speedup, ratio, low, high)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Comparison, name, failure, sides, speedup, rounds, same_code, results, difference)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Trial, tuning, against, registers, predicted, measured, launches, terms)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, tuning, expectations, code, microseconds, cold, warm, trials, seconds,
                                   wrong)

namespace {

// A compiler's complaint may hold any bytes.
std::string dump(const nlohmann::json& value) {
  return value.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

}  // namespace

template <typename Result>
std::string serialise(const Result& result) {
  std::string bytes;
  nlohmann::json::to_cbor(result, bytes);
  return bytes;
}

template <typename Result>
Result deserialise(std::string_view bytes) {
  return nlohmann::json::from_cbor(bytes).template get<Result>();
}

template std::string serialise(const Comparison&);
template std::string serialise(const Finding&);
template std::string serialise(const std::vector<launch::Check>&);
template Comparison deserialise(std::string_view);
template Finding deserialise(std::string_view);
template std::vector<launch::Check> deserialise(std::string_view);

std::string Report::json() const {
  nlohmann::json rows = nlohmann::json::array();
  for (const Comparison& one : cases) {
    if (!one.failure.empty()) {
      rows.push_back({{"name", one.name}, {"failure", one.failure}});
      continue;
    }
    nlohmann::json& row = rows.emplace_back(one);
    row.erase("failure");
    row["verdict"] = one.speedup.faster() ? "faster" : one.speedup.slower() ? "slower" : "no difference";
    row["break_even"] = one.break_even();
  }
  return dump({{"version", 1}, {"gpu", gpu}, {"compilers", names}, {"cache", cache}, {"cases", rows}});
}

}  // namespace warpsmith::tune
