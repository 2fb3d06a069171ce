#include "verify/tolerances.h"

#include <algorithm>

namespace warpsmith::verify {
namespace {

using isa::Hazard;
using isa::TimingClass;
using enum TimingClass;

bool is_mma(TimingClass of) { return of >= MmaSmall && of <= SparseLarge; }

unsigned for_register(Hazard hazard, TimingClass first, TimingClass second, unsigned usual) {
  if (hazard == Hazard::WriteAfterRead) return usual;
  const bool is_queued = isa::timing(second).variable && isa::timing(second).pipe != isa::Pipe::Tensor;
  if (is_mma(first)) return is_queued ? isa::timing(first).latency - 2 : usual;
  if (hazard == Hazard::ReadAfterWrite) return first == Cs2r && is_queued ? 5 : usual;
  if (isa::timing(first).pipe == isa::Pipe::Fp64) return usual;
  return is_mma(second) ? 6 : first == Cs2r && !is_queued ? 2 : usual;
}

unsigned for_uniform_predicate(Hazard hazard, TimingClass first, TimingClass second, isa::Role role, unsigned usual) {
  if (hazard != Hazard::ReadAfterWrite) return hazard == Hazard::WriteAfterRead ? 2 : usual;
  if (first != Voteu) return 11;
  return role == isa::Role::Data && (second == Alu || second == Uniform) ? 1 : 5;
}

}  // namespace

unsigned least_distance(Hazard hazard, TimingClass first, TimingClass second, isa::File file, isa::Role role) {
  const unsigned usual = isa::distance(hazard, first, second, file, role).cycles;
  switch (file) {
    case isa::File::R: return std::min(usual, for_register(hazard, first, second, usual));
    case isa::File::UP: return std::min(usual, for_uniform_predicate(hazard, first, second, role, usual));
    case isa::File::P: return hazard == Hazard::WriteAfterRead ? 1 : usual;
    default:
      return hazard == Hazard::WriteAfterWrite && first == R2ur ? std::min(usual, second == Uniform ? 9U : 11U) : usual;
  }
}

unsigned least_issue_distance(TimingClass first, const isa::Opcode& next) {
  const TimingClass second = isa::timing_class(next);
  constexpr std::array kSoonAfterBssy{isa::Op::YIELD, isa::Op::CALL, isa::Op::BRX, isa::Op::BRXU};
  if (first == Bssy && std::ranges::count(kSoonAfterBssy, next.op) != 0) return 1;
  if (first == second && (first == Gmma || first == Bssy)) return first == Gmma ? 3 : 1;
  return isa::issue_distance(first, second).cycles;
}

unsigned least_stall(const isa::Opcode& opcode) {
  if (opcode.op == isa::Op::BMOV) return 3;
  return opcode.op == isa::Op::BRXU ? 1 : isa::timing(isa::timing_class(opcode)).least_stall;
}

}  // namespace warpsmith::verify
