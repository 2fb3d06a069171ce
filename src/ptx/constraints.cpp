#include "ptx/constraints.h"

namespace warpsmith::ptx {
namespace {

class Constraints {
 public:
  Constraints(const Spelling& spelling, Allowance level, Location at) : spelling_(spelling), level_(level), at_(at) {}

  void check() const {
    using enum Opcode;
    switch (spelling_.opcode) {
      case Ld:
      case Ldu:
      case St:
      case StAsync:
      case Atom:
      case Red: return access();
      case MultimemLdReduce:
      case MultimemSt:
      case MultimemRed: return multimem();
      case Mov:
      case Suld:
      case Sust: return vector_size();
      case Shfl:
      case Vote: return demand(has(Modifier::Sync) || !level_.covers({64, 70}), "needs .sync on sm_70 and later");
      case CpReduceAsyncBulk:
      case MultimemCpReduceAsyncBulk:
      case MbarrierArrive:
      case MbarrierArriveDrop:
      case MbarrierExpectTx:
      case MbarrierCompleteTx:
      case MbarrierTestWait:
      case MbarrierTryWait: return semantics_with_scope();
      case WgmmaMmaAsync: return wgmma();
      case WmmaLoad:
      case WmmaStore:
      case WmmaMma: return wmma();
      case Tex: return demand(has(Modifier::V2) == has(Modifier::F16x2), "needs .v2 for .f16x2, and .v4 otherwise");
      default: return;
    }
  }

 private:
  bool has(Modifier word) const { return spelling_.has(word); }
  unsigned total_bits() const { return bits_of(spelling_.type()) * spelling_.vector; }

  void demand(bool holds, std::string_view otherwise) const {
    if (!holds) fail(at_, "'{}' {}", spelling_.text, otherwise);
  }

  void vector_size() const { demand(total_bits() <= 128, "moves more than 128 bits, which Hopper cannot do"); }

  void access() const {
    vector_size();
    const Space space = spelling_.space();
    demand(!has(Modifier::L2CacheHint) || space == Space::Global || space == Space::Generic,
           "takes a cache hint only for global memory");
    if (has(Modifier::B128) && has(Modifier::Sys)) require(level_, {84, 70}, spelling_.text, at_);
  }

  void multimem() const {
    vector_size();
    demand(!has(Modifier::AccF32) || has(Modifier::Add), "takes .acc::f32 only with .add");
    demand(total_bits() >= 32, "must move at least 32 bits");
    if (has(Modifier::Weak)) return demand(spelling_.scope == Scope::None, "cannot be both .weak and scoped");
    semantics_with_scope();
  }

  void semantics_with_scope() const {
    demand((spelling_.semantics == Semantics::None) == (spelling_.scope == Scope::None),
           "needs both a memory order and a scope, or neither");
  }

  void wgmma() const {
    const unsigned n = spelling_.shape.n;
    demand(n <= 256 && n % 8 == 0, "needs N to be a multiple of 8, up to 256");
    demand(spelling_.type() != Type::S32 || n < 32 || n % 16 == 0, "needs N to be 8, 24 or a multiple of 16");
    if (has(Modifier::U8) && has(Modifier::S8)) require(level_, {84, 0}, spelling_.text, at_);
  }

  void wmma() const {
    demand(has(Modifier::Aligned) == (level_.version >= 63), "has .aligned from .version 6.3 on, and not before");
    demand(!has(Modifier::Satfinite) || has(Modifier::S32) || level_.version < 65,
           "takes .satfinite only for integers");
    if (spelling_.shape.m != spelling_.shape.n) require(level_, {61, 70}, spelling_.text, at_);
    if (is_integer(spelling_.type())) require(level_, {63, 72}, spelling_.text, at_);
  }

  const Spelling& spelling_;
  Allowance level_;
  Location at_;
};

}  // namespace

void check_constraints(const Spelling& spelling, Allowance level, Location at) {
  Constraints(spelling, level, at).check();
}

}  // namespace warpsmith::ptx
