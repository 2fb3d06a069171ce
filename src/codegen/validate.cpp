// The rules of machine IR, checked between passes on request. Whether assignment keeps each value is another matter,
// which assign/check.cpp proves on every compile.
#include <utility>

#include "codegen/lower/operand_files.h"
#include "codegen/passes.h"

namespace warpsmith::codegen {
namespace {

class Validator {
 public:
  explicit Validator(const Function& m) : m_(m), positions_(m.insts.size()) {}

  void run() {
    uint32_t position = 0;
    for (block_ = 0; block_ < m_.blocks.size(); ++block_) {
      for (const auto* list : {&m_.blocks[block_].phis, &m_.blocks[block_].body}) {
        for (const InstId id : *list) {
          at_ = id;
          require(std::exchange(positions_[id], ++position) == 0, "it is listed twice");
          require(m_[id].block == block_, "it names another block");
          require((m_[id].pseudo == Pseudo::Phi) == (list == &m_.blocks[block_].phis), "phis must be at the head");
        }
      }
    }
    for (block_ = 0; block_ < m_.blocks.size(); ++block_) check_block(m_.blocks[block_]);
  }

 private:
  void require(bool holds, std::string_view rule) const {
    if (holds) return;
    fail("internal error: bad machine IR in '{}', b{}, at `{}`: {}", m_.ir.name, block_, print(m_, m_[at_]), rule);
  }

  void check_block(const Block& block) {
    for (const InstId id : block.body) {
      const Inst& inst = m_[at_ = id];
      const bool must_branch = id == block.body.back() && m_.ir.blocks[block_].successors.size() == 2;
      require((inst.pseudo == Pseudo::Branch) == must_branch, "a branch ends each block with two successors, alone");
      check_refs(inst);
      m_.form == Form::Assigned ? check_assigned(inst) : check_ssa(id);
    }
    if (m_.form == Form::Assigned) return;
    for (const InstId id : block.phis) {
      require(m_[at_ = id].use_count == m_.ir.blocks[block_].predecessors.size(), "a phi has an input for each edge");
      check_ssa(id);
    }
  }

  void check_refs(const Inst& inst) const {
    const auto refs = m_.refs(inst);
    for (size_t i = 0; i < refs.size(); ++i) {
      const Ref& ref = refs[i];
      require(ref.reg != Reg::None && index_of(ref.reg) < m_.regs.size(), "there is no such register");
      require(ref.slot >= Slot::Guard || ref.operand < inst.operand_count, "there is no such operand");
      require(ref.tied == kUnset || (i >= inst.def_count && ref.tied < inst.def_count), "only a use ties to a result");
      require((ref.slot == Slot::Guard) == (inst.guarded && i + 1 == refs.size()), "the guard is the last use");
      const bool follows = i != 0 && refs[i - 1].index + 1 == ref.index && refs[i - 1].width == ref.width;
      require(ref.index == 0 ? i + ref.width <= refs.size() : follows, "a run is listed whole and in order");
    }
  }

  void check_ssa(InstId id) const {
    const Inst& inst = m_[id];
    for (const Ref& def : m_.defs(inst))
      require(m_.is_computed(def.reg) && m_[def.reg].def == id, "a register has one definition");
    const auto uses = m_.uses(inst);
    for (size_t i = 0; i < uses.size(); ++i) {
      if (m_.form == Form::Legal) check_legal(inst, uses[i]);
      if (!m_.is_computed(uses[i].reg)) continue;
      const InstId def = m_[uses[i].reg].def;
      const bool is_phi = inst.pseudo == Pseudo::Phi;
      const BlockId reader = is_phi ? m_.ir.blocks[block_].predecessors[i] : block_;
      require(positions_[def] != 0, "a source has no definition");
      require(
          m_[def].block == reader ? is_phi || positions_[def] < positions_[id] : m_.ir.dominates(m_[def].block, reader),
          "a definition dominates its uses");
    }
  }

  void check_legal(const Inst& inst, const Ref& use) const {
    require(m_.is_computed(use.reg), "a constant is left in a register's place");
    require(m_[use.reg].file == file_needed(m_, inst, use), "a source is in the wrong file");
  }

  void check_assigned(const Inst& inst) const {
    for (const Ref& ref : m_.refs(inst)) {
      const File file = m_[ref.reg].file;
      require(file == kSlotFile || ref.fixed < allocatable(m_.target, file), "a ref has no physical register");
      require(file != File::UR || ref.fixed >= kFirstUniform, "a uniform register is one of the tools'");
    }
  }

  const Function& m_;
  IdVector<InstId, uint32_t> positions_;  // from 1; 0 for an instruction that is in no block
  BlockId block_ = 0;
  InstId at_ = InstId::None;
};

}  // namespace

void validate(const Function& m) { Validator(m).run(); }

}  // namespace warpsmith::codegen
