#include "assembly/body.h"

#include <cstring>

#include "isa/control.h"
#include "isa/text.h"
#include "isa/timing.h"
#include "sass/waits.h"
#include "verify/verify.h"

namespace warpsmith::assembly {
namespace {

using isa::Instruction;
using isa::kInstructionBytes;

constexpr size_t kMaxInstructions = size_t{1} << 24;
constexpr uint32_t kLastScoreboard = isa::kScoreboards - 1;
constexpr uint32_t kBarriers = 16;

isa::Control read_control(Statement& statement) {
  isa::Control control{.stall = 1};
  while (!statement.eat('}')) {
    if (statement.key("stall")) {
      control.stall = statement.number(15);
    } else if (statement.flag("yield")) {
      control.yield = true;
    } else if (statement.key("read")) {
      control.read_scoreboard = statement.number(kLastScoreboard);
    } else if (statement.key("write")) {
      control.write_scoreboard = statement.number(kLastScoreboard);
    } else if (statement.key("wait")) {
      do {
        control.wait_mask |= 1U << statement.number(kLastScoreboard);
      } while (statement.eat(','));
    } else {
      fail(statement.here(), "expected stall=, yield, wait=, read=, write= or }}");
    }
  }
  return control;
}

bool needs_sm_90a(isa::Op op) {
  using enum isa::Op;
  return op == HGMMA || op == IGMMA || op == QGMMA || op == BGMMA || op == USETMAXREG;
}

}  // namespace

void Body::define(std::string label, Location at) {
  const auto [entry, fresh] = labels_.emplace(std::move(label), offset());
  if (!fresh) fail(at, "the label `{}` is already defined", entry->first);
}

void Body::add_instruction(Statement& statement) {
  if (written_.size() == kMaxInstructions)
    fail(statement.here(), "a function holds at most {} instructions", kMaxInstructions);
  Written next{statement.until(';')};
  if (statement.eat('{')) next.control = read_control(statement);
  written_.push_back(next);
  waiting_.reset();
}

uint32_t Body::offset_of(std::string_view label, Location at) const {
  const auto found = labels_.find(std::string(label));
  if (found == labels_.end()) fail(at, "`{}` has no label `{}`", function_.name, label);
  return found->second;
}

std::vector<Instruction> Body::parse(const Options& options) const {
  const isa::OffsetOf lookup = [this](std::string_view label, Location at) { return offset_of(label, at); };
  std::vector<Instruction> code;
  code.reserve(written_.size());
  for (const auto& [token, control] : written_) {
    Instruction& instruction = code.emplace_back(isa::parse(token.text, token.at, lookup));
    instruction.origin = token.at.line;
    if (!arch_specific_ && needs_sm_90a(instruction.opcode.op))
      fail(token.at, "this instruction needs `.target sm_90a`");
    for (const isa::Operand& operand : instruction.operands) {
      if (operand.kind == isa::Kind::Target && operand.value >= offset() && !instruction.opcode.has(isa::Mod::ABS)) {
        fail(token.at, "there is no instruction at the target, {:#x}", operand.value);
      }
    }
    if (!control || options.fresh_controls) continue;
    instruction.control = *control;
    if (const char* misfit = isa::control_misfit(instruction)) fail(token.at, "illegal control code: {}", misfit);
  }
  return code;
}

// Gives the new index of each instruction, or nothing if none moved.
std::vector<uint32_t> Body::fill_controls(std::vector<Instruction>& code, const Options& options) const {
  sass::WaitOptions waits;
  for (const Written& each : written_) waits.keep.push_back(each.control && !options.fresh_controls);
  if (std::find(waits.keep.begin(), waits.keep.end(), false) == waits.keep.end()) return {};
  return sass::place_waits(code, waits);
}

void Body::settle_offsets(const std::vector<uint32_t>& new_index) {
  const auto moved = [&](uint32_t offset) {
    return new_index.empty() ? offset : new_index[offset / kInstructionBytes] * kInstructionBytes;
  };
  const auto move_all = [&](auto& items) {
    for (auto& item : items) item.offset = moved(item.offset);
  };
  move_all(function_.subroutines);
  move_all(function_.indirect_branches);
  move_all(function_.relocations);
  move_all(function_.lines);
  move_all(function_.marks);

  const auto place = [&](const Token& label) { return moved(offset_of(label.text, label.at)); };
  for (const auto& [label, index] : branch_targets_) function_.indirect_branches[index].targets.push_back(place(label));
  for (const auto& [label, index] : addends_) function_.relocations[index].addend = place(label);
  for (const auto& [label, index] : table_entries_) {
    const uint32_t target = place(label);
    std::memcpy(&function_.bank2.bytes[index], &target, sizeof target);
  }
}

// A count of registers that the text gives stands, since a kernel may grow past it with USETMAXREG.
void Body::count_resources(const std::vector<Instruction>& code) {
  uint32_t registers = 1;
  uint32_t barriers = 0;
  const bool barriers_given = function_.barriers != 0;
  for (const Instruction& instruction : code) {
    for (const isa::Access& access : isa::accesses(instruction)) {
      if (access.file == isa::File::R) registers = std::max<uint32_t>(registers, access.first + access.count);
    }
    if (instruction.opcode.op != isa::Op::BAR) continue;
    const isa::Operand& barrier = instruction.operands[0];
    barriers = std::max(barriers, barrier.kind == isa::Kind::Imm ? barrier.value + 1 : barriers_given ? 0 : kBarriers);
  }
  function_.barriers = std::max(function_.barriers, barriers);
  if (function_.registers != 0) return;
  function_.registers = registers + isa::kReservedRegisters;
  if (function_.registers > isa::kRZ)
    fail(start_, "`{}` uses R{}, but the last usable register is R252", function_.name, registers - 1);
}

void Body::check_hazards(const std::vector<Instruction>& code) const {
  const std::vector<verify::Finding> findings = verify::check(code, {function_.registers, function_.indirect_branches});
  if (findings.empty()) return;
  const auto& [rule, first, second, cause] = findings.front();
  const std::string start =
      fmt::format("\n  it starts at line {}: {}", code[first].origin, isa::to_string(code[first]));
  const std::string more = fmt::format("\n  `{}` has {} hazards in all", function_.name, findings.size());
  fail({code[second].origin}, "{}: {}{}{}", verify::name(rule), cause, first == second ? "" : start,
       findings.size() == 1 ? "" : more);
}

std::vector<cubin::LineRow> Body::finish(const Options& options) {
  if (written_.empty()) fail(start_, "`{}` has no instructions", function_.name);
  if (waiting_) fail(*waiting_, "an instruction must follow this");
  for (const auto* references : {&branch_targets_, &table_entries_, &addends_}) {
    for (const auto& [label, index] : *references) {
      if (offset_of(label.text, label.at) == offset()) fail(label.at, "there is no instruction at `{}`", label.text);
    }
  }
  std::vector<Instruction> code = parse(options);
  settle_offsets(fill_controls(code, options));
  count_resources(code);
  if (options.verify) check_hazards(code);

  std::vector<cubin::LineRow> lines;
  for (const Instruction& instruction : code) {
    lines.push_back({function_.code_bytes(), 0, instruction.origin});
    function_.code.push_back(isa::encode(instruction, function_.code_bytes()));
  }
  return lines;
}

}  // namespace warpsmith::assembly
