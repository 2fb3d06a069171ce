#include "machine/description.h"

#include <toml++/toml.h>

#include <algorithm>
#include <array>

#include "support/error.h"

namespace warpsmith::machine {
namespace {

constexpr int64_t kFormat = 1;
constexpr size_t kMostBytes = 16384;  // the parser recurses on the parts of a dotted key

struct Figure {
  std::string_view key;
  uint32_t Machine::*member;
  uint32_t least;
  uint32_t most;
};

// What the instruction set fixes has a range of one value.
constexpr std::array<Figure, 21> kFigures{{
    {"sms", &Machine::sms, 1, 1024},
    {"schedulers", &Machine::schedulers, 1, 16},
    {"clock_mhz", &Machine::clock_mhz, 1, 10000},
    {"warp_threads", &Machine::warp_threads, 32, 32},
    {"max_warps", &Machine::max_warps, 1, 1024},
    {"max_blocks", &Machine::max_blocks, 1, 1024},
    {"max_block_threads", &Machine::max_block_threads, 32, 1024},
    {"registers", &Machine::registers, 1024, 1 << 24},
    {"register_granule", &Machine::register_granule, 1, 64},
    {"max_thread_registers", &Machine::max_thread_registers, kLeastRegisters, 255},
    {"shared_bytes", &Machine::shared_bytes, 1024, 1 << 24},
    {"max_block_shared_bytes", &Machine::max_block_shared_bytes, 0, 1 << 24},
    {"shared_granule", &Machine::shared_granule, 1, 4096},
    {"shared_reserved_bytes", &Machine::shared_reserved_bytes, 0, 1 << 16},
    {"shared_latency", &Machine::shared_latency, 1, 10000},
    {"l1_bytes", &Machine::l1_bytes, 1024, 1 << 24},
    {"l1_latency", &Machine::l1_latency, 1, 10000},
    {"l2_bytes", &Machine::l2_bytes, 1024, 1U << 31},
    {"l2_latency", &Machine::l2_latency, 1, 10000},
    {"dram_latency", &Machine::dram_latency, 1, 10000},
    {"dram_gb_per_s", &Machine::dram_gb_per_s, 1, 100000},
}};
static_assert(kFigures.size() * sizeof(uint32_t) == sizeof(Machine));

Location location_of(const toml::source_region& region) { return {region.begin.line, region.begin.column}; }

toml::table parse_toml(std::string_view text) {
  if (text.size() > kMostBytes) fail("a machine description may have up to {} bytes", kMostBytes);
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    fail(location_of(error.source()), "{}", error.description());
  }
}

void check_format(const toml::table& table) {
  const toml::node* format = table.get("format");
  if (format == nullptr) fail({1, 1}, "a machine description needs the line `format = {}`", kFormat);
  if (format->value_exact<int64_t>() != kFormat) {
    fail(location_of(format->source()), "this version of Warpsmith reads only format {}", kFormat);
  }
}

void read_figure(const toml::key& key, const toml::node& node, Machine& machine) {
  const auto* figure = std::find_if(kFigures.begin(), kFigures.end(), [&](auto& one) { return one.key == key.str(); });
  if (figure == kFigures.end()) {
    fail(location_of(key.source()), "unknown figure '{}'; `warpsmith machine show` lists them", key.str());
  }
  const std::optional<int64_t> value = node.value_exact<int64_t>();
  if (!value || *value < figure->least || *value > figure->most) {
    fail(location_of(node.source()), "{} must be a whole number from {} to {}", key.str(), figure->least, figure->most);
  }
  machine.*figure->member = static_cast<uint32_t>(*value);
}

void check_coherence(const Machine& m, const toml::table& table) {
  // Points at the first of the keys that the text gives.
  const auto require = [&table](bool holds, std::initializer_list<std::string_view> keys, std::string_view complaint) {
    if (holds) return;
    const auto* given = std::find_if(keys.begin(), keys.end(), [&table](auto key) { return table.contains(key); });
    fail(given == keys.end() ? Location{} : location_of(table.get(*given)->source()), "{}", complaint);
  };
  require(m.max_block_shared_bytes + m.shared_reserved_bytes <= m.shared_bytes,
          {"max_block_shared_bytes", "shared_bytes", "shared_reserved_bytes"},
          "max_block_shared_bytes plus shared_reserved_bytes must fit in shared_bytes");
  require(m.shared_bytes <= m.l1_bytes, {"shared_bytes", "l1_bytes"}, "shared_bytes must fit in l1_bytes");
  require(m.max_block_threads <= m.max_warps * m.warp_threads, {"max_block_threads", "max_warps"},
          "a block of max_block_threads must fit in max_warps");
  require(m.registers % (m.schedulers * m.warp_threads * m.register_granule) == 0,
          {"registers", "register_granule", "schedulers"},
          "registers must be a multiple of schedulers * warp_threads * register_granule");
  require(most_registers(m, m.max_block_threads, 1) >= kLeastRegisters,
          {"registers", "max_block_threads", "register_granule"},
          "registers must give each of max_block_threads at least 24");
  require(m.l1_latency <= m.l2_latency, {"l1_latency", "l2_latency"}, "l1_latency must not be more than l2_latency");
  require(m.l2_latency <= m.dram_latency, {"l2_latency", "dram_latency"},
          "l2_latency must not be more than dram_latency");
}

}  // namespace

Machine parse(std::string_view text) {
  const toml::table table = parse_toml(text);
  check_format(table);
  Machine machine;
  for (const auto& [key, node] : table) {
    if (key != "format") read_figure(key, node, machine);
  }
  check_coherence(machine, table);
  return machine;
}

std::string to_toml(const Machine& machine, std::string_view heading) {
  std::string text = "# ";
  for (const char letter : heading) text += letter == '\n' ? "\n# " : std::string(1, letter);
  text += fmt::format("\nformat = {}\n\n", kFormat);
  for (const Figure& figure : kFigures) text += fmt::format("{} = {}\n", figure.key, machine.*figure.member);
  return text;
}

std::span<const BuiltIn> built_in() {
  static constexpr std::array kFiles{
#include "machines.inc"
  };
  return kFiles;
}

}  // namespace warpsmith::machine
