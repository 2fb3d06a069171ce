#include "instrument/places.h"

#include <algorithm>

#include "ptx/registers.h"

namespace warpsmith::instrument {
namespace {

using ptx::Opcode;

constexpr uint32_t kLongestSpinLoop = 4;  // instructions; such a loop is a wait, and part of what surrounds it

bool leaves(Opcode opcode) {
  return opcode == Opcode::Bra || opcode == Opcode::BrxIdx || opcode == Opcode::Ret || opcode == Opcode::Exit ||
         opcode == Opcode::Trap;
}

class Layout {
 public:
  Layout(const ptx::Module& module, const ptx::Function& function, bool by_blocks)
      : module_(module), function_(function), zones_(function.instructions.size() + 2) {
    for (uint32_t i = 0; i < function.instructions.size(); ++i) {
      const uint32_t to = target(i);
      if (to != ptx::kNone && (by_blocks || to + kLongestSpinLoop <= i)) zones_[to] = zones_[i + 1] = 1;
    }
    for (size_t i = 1; i < zones_.size(); ++i) zones_[i] += zones_[i - 1];
  }

  Opcode opcode(uint32_t index) const { return module_.spelling(function_.instructions[index]).opcode; }
  uint32_t target(uint32_t index) const {
    if (opcode(index) != Opcode::Bra) return ptx::kNone;
    return function_.labels[function_.operands(function_.instructions[index])[0].id].instruction;
  }
  bool together(uint32_t a, uint32_t b) const { return zones_[a] == zones_[b]; }

  // Ends a stretch where all who entered it pass: after the branches inside it have joined, and before one that leaves.
  void close(Stretch& stretch) const {
    stretch.includes_last = !leaves(opcode(stretch.last));
    for (uint32_t i = stretch.first; i <= stretch.last; ++i) {
      const uint32_t to = target(i);
      if (to <= stretch.last || to >= function_.instructions.size() || !together(i, to)) continue;
      stretch = {stretch.first, to, false};
    }
  }

 private:
  const ptx::Module& module_;
  const ptx::Function& function_;
  std::vector<uint32_t> zones_;
};

// Producers declare most registers as plain bits, but the instructions that use them say more.
std::vector<ptx::Type> infer_types(const ptx::Function& function) {
  std::vector<ptx::Type> types(function.registers.begin(), function.registers.end());
  for (const ptx::Instruction& instruction : function.instructions) {
    ptx::for_each_register(function, instruction, [&](const ptx::Operand& operand, size_t) {
      ptx::Type& type = types[operand.id];
      const bool says_more = ptx::is_float(operand.type) || ptx::is_integer(operand.type);
      if (operand.kind == ptx::OperandKind::Register && says_more && ptx::kind_of(type) == ptx::TypeKind::Bits &&
          ptx::bits_of(operand.type) == ptx::bits_of(type)) {
        type = operand.type;
      }
    });
  }
  return types;
}

Shown named_registers(const ptx::Function& function, const Request& request, std::span<const ptx::Type> types) {
  Shown shown;
  for (Field field : request.registers) {
    ptx::RegisterId id = 0;
    while (id < types.size() && function.register_name(id) != field.name) ++id;
    if (id == types.size()) fail("'{}' has no register '{}'", function.name, field.name);
    if (field.type == ptx::Type::None) field.type = types[id];
    if (ptx::bits_of(field.type) != ptx::bits_of(types[id]) || ptx::bits_of(field.type) > 64) {
      fail("'{}' has {} bits, and cannot be shown as .{}", field.name, ptx::bits_of(types[id]),
           ptx::name_of(field.type));
    }
    shown.emplace_back(id, field);
  }
  return shown;
}

}  // namespace

bool is_on_lines(const ptx::Module& module, const ptx::Instruction& instruction, const Request& request) {
  if (request.file.empty()) return request.lines.contains(instruction.line);
  const auto matches = [&](ptx::SourcePosition position) {
    if (!request.lines.contains(position.line)) return false;
    const std::string_view file = module.source_line(position).file;
    return file == request.file || (file.ends_with(request.file) && file[file.size() - request.file.size() - 1] == '/');
  };
  const ptx::Loc loc = module.loc_of(instruction);
  return matches(loc.position) || (!loc.function_name.empty() && matches(loc.inlined_at));
}

std::vector<Stretch> find_stretches(const ptx::Module& module, const ptx::Function& function, const Request& request) {
  const Layout layout(module, function, request.kind == Kind::Log);
  std::vector<Stretch> stretches;
  for (uint32_t i = 0; i < function.instructions.size(); ++i) {
    if (!is_on_lines(module, function.instructions[i], request)) continue;
    const bool goes_on = !stretches.empty() && (request.file.empty() || layout.together(stretches.back().last, i));
    goes_on ? void(stretches.back().last = i) : stretches.push_back({i, i});
  }
  for (Stretch& stretch : stretches) {
    // Lines of PTX that hold a whole loop, with its closing branch, are timed as a whole.
    const uint32_t to = layout.target(stretch.last);
    const bool whole_loop =
        request.file.empty() && request.kind == Kind::Trace && stretch.first < to && to <= stretch.last;
    if (!whole_loop) layout.close(stretch);
  }
  return stretches;
}

// Unless the request names them, they are what the line computes for other lines, or else what it takes from them.
std::vector<Shown> choose_registers(const ptx::Module& module, const ptx::Function& function, const Request& request,
                                    std::vector<Stretch>& stretches) {
  const std::vector<ptx::Type> types = infer_types(function);
  const Shown named = named_registers(function, request, types);
  std::vector<bool> elsewhere(types.size());
  for (const ptx::Instruction& instruction : function.instructions) {
    if (is_on_lines(module, instruction, request)) continue;
    ptx::for_each_register(function, instruction,
                           [&](const ptx::Operand& operand, size_t) { elsewhere[operand.id] = true; });
    if (instruction.guard != ptx::kNone) elsewhere[instruction.guard] = true;
  }
  const auto shown_in = [&](const Stretch& stretch, bool written) {
    Shown shown;
    for (const ptx::Instruction& each :
         function.instructions.subspan(stretch.first, stretch.last - stretch.first + 1)) {
      if (!is_on_lines(module, each, request)) continue;
      ptx::for_each_register(function, each, [&](const ptx::Operand& operand, size_t) {
        const auto has = [&](const Shown& list) {
          return std::ranges::count(list, operand.id, &Shown::value_type::first) != 0;
        };
        const bool wanted = named.empty() ? elsewhere[operand.id] || request.file.empty() : has(named);
        if (!wanted || operand.written != written || has(shown) || shown.size() == kMaxLoggedRegisters) return;
        if (ptx::bits_of(types[operand.id]) <= 64)
          shown.push_back({operand.id, {function.register_name(operand.id), types[operand.id]}});
      });
    }
    return named.empty() || shown.empty() ? shown : named;
  };
  for (const bool written : {true, false}) {
    std::vector<Shown> all;
    std::vector<Stretch> kept;
    for (const Stretch& stretch : stretches) {
      if (all.emplace_back(shown_in(stretch, written)).empty()) {
        all.pop_back();
      } else {
        kept.push_back(stretch);
      }
    }
    if (all.empty()) continue;
    stretches = std::move(kept);
    return all;
  }
  return {stretches.size(), named};
}

}  // namespace warpsmith::instrument
