#include "assembly/references.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

namespace warpsmith::assembly {
namespace {

constexpr size_t kLookBack = 256;  // instructions before a BRX in which the load from its table is sought
constexpr size_t kWord = sizeof(uint32_t);

std::vector<const cubin::Relocation*> relocations_in_data(const cubin::Module& module) {
  std::vector<const cubin::Relocation*> all;
  const auto add = [&all](const cubin::Data& data) {
    for (const cubin::Relocation& relocation : data.relocations) all.push_back(&relocation);
  };
  add(module.bank3);
  add(module.bank4);
  for (const cubin::Global& global : module.globals) add(global.initial);
  for (const cubin::Function& function : module.functions) add(function.bank2);
  return all;
}

// The bytes from `start` up to where each of the branch's targets has been seen, or 0 if something else comes first.
size_t table_size(ByteView bank, size_t start, const cubin::IndirectBranch& branch) {
  const std::set<uint32_t> targets(branch.targets.begin(), branch.targets.end());
  std::set<uint32_t> seen;
  size_t count = 0;
  for (; count < branch.targets.size() || seen.size() < targets.size(); ++count) {
    if (start + (count + 1) * kWord > bank.size()) return 0;
    uint32_t word = 0;
    std::memcpy(&word, &bank[start + count * kWord], kWord);
    if (!targets.contains(word)) return 0;
    seen.insert(word);
  }
  return count * kWord;
}

// A table starts where the nearest load that fits says. A literal that merely equals a target is left alone.
bool claim_table(const Listing& owner, const cubin::IndirectBranch& branch, ByteView bank, TableEntries& entries) {
  constexpr uint32_t kBias = 0x8000;  // an object's code adds this to the index, and takes it off the offset
  const size_t at = branch.offset / isa::kInstructionBytes;
  for (size_t i = at; i > at - std::min(at, kLookBack); --i) {
    for (const isa::Operand& operand : owner.code()[i - 1].operands) {
      if (operand.kind != isa::Kind::Const || operand.bank != 2 || operand.value % kWord != 0) continue;
      for (const size_t start : {operand.value % cubin::kBankBytes, (operand.value + kBias) % cubin::kBankBytes}) {
        const size_t size = table_size(bank, start, branch);
        if (size == 0 || entries.try_emplace(start, &owner).first->second != &owner) continue;
        for (size_t word = start; word < start + size; word += kWord) entries[word] = &owner;
        return true;
      }
    }
  }
  return false;
}

class CallGraph {
 public:
  explicit CallGraph(const cubin::Module& module) : module_(module) {
    for (size_t i = 0; i < module.functions.size(); ++i) {
      if (!module.functions[i].is_kernel) callees_[module.functions[i].name] = i;
    }
    for (const cubin::Relocation* relocation : relocations_in_data(module)) add(*relocation, pointed_to_);
  }

  // The function itself, then what it or its callees name, then what they can reach only through pointers in data.
  std::vector<size_t> reached_from(size_t root) const {
    Reached reached{{root}, {root}};
    size_t next = 0;
    const auto close = [&] {
      for (; next < reached.order.size(); ++next) {
        for (const cubin::Relocation& each : module_.functions[reached.order[next]].relocations) add(each, reached);
      }
    };
    if (!module_.functions[root].is_kernel) return reached.order;
    close();
    for (const size_t index : pointed_to_.order) reached.add(index);
    close();
    return reached.order;
  }

 private:
  struct Reached {
    std::vector<size_t> order;
    std::set<size_t> members;
    void add(size_t index) {
      if (members.insert(index).second) order.push_back(index);
    }
  };

  void add(const cubin::Relocation& relocation, Reached& to) const {
    if (const auto callee = callees_.find(relocation.symbol); callee != callees_.end()) to.add(callee->second);
  }

  const cubin::Module& module_;
  std::unordered_map<std::string_view, size_t> callees_;
  Reached pointed_to_;
};

}  // namespace

std::vector<TableEntries> find_jump_tables(const cubin::Module& module, std::span<Listing> listings) {
  const CallGraph graph(module);
  std::vector<TableEntries> entries(listings.size());
  std::set<const cubin::IndirectBranch*> found;
  for (size_t holder = 0; holder < listings.size(); ++holder) {
    const Bytes& bank = listings[holder].function().bank2.bytes;
    for (const size_t owner : bank.empty() ? std::vector<size_t>() : graph.reached_from(holder)) {
      for (const cubin::IndirectBranch& branch : listings[owner].function().indirect_branches) {
        if (claim_table(listings[owner], branch, bank, entries[holder])) found.insert(&branch);
      }
    }
  }
  for (Listing& listing : listings) {
    for (const cubin::IndirectBranch& branch : listing.function().indirect_branches) {
      if (found.contains(&branch)) continue;
      for (const uint32_t target : branch.targets) listing.pin(target);
    }
  }
  return entries;
}

void pin_relocated_places(const cubin::Module& module, std::span<Listing> listings) {
  std::unordered_map<std::string_view, std::pair<Listing*, uint32_t>> symbols;
  std::vector<const cubin::Relocation*> relocations = relocations_in_data(module);
  for (Listing& listing : listings) {
    const cubin::Function& function = listing.function();
    symbols[function.name] = {&listing, 0};
    for (const cubin::Symbol& subroutine : function.subroutines)
      symbols[subroutine.name] = {&listing, subroutine.offset};
    for (const cubin::Relocation& relocation : function.relocations) {
      if (relocation.symbol != function.name) relocations.push_back(&relocation);
    }
  }
  for (const cubin::Relocation* relocation : relocations) {
    const auto symbol = symbols.find(relocation->symbol);
    if (relocation->addend == 0 || symbol == symbols.end()) continue;
    const auto [listing, start] = symbol->second;
    listing->pin(start);
    listing->pin(start + static_cast<uint64_t>(relocation->addend));
  }
}

}  // namespace warpsmith::assembly
