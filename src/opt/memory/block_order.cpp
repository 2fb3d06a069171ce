// The GPU starts blocks in the order of their numbers. Permuting the numbers changes which of them run together, and so
// share lines of L2 and pages of DRAM.
//
// Precondition: is_free_of_block_order() holds for every function of the kernel.
#include <algorithm>
#include <utility>

#include "opt/memory/steer.h"
#include "target/target.h"

namespace warpsmith::opt {
namespace {

using ir::Op;
using ir::Value;

bool reads(const ir::Inst& inst, ir::Special special) {
  return inst.op == Op::Special && inst.as<ir::SpecialId>().special == special;
}

// Blocks that wait for each other may count on starting in order, and the order of atomics shows in their results.
bool communicates(const ir::Operation& operation) {
  if (operation.op == Op::MbarrierTest || (operation.space == ir::Space::Shared && operation.op != Op::Fence))
    return false;
  return operation.effects.has(ir::Effects::kPolls) || has(operation.op, ir::Property::CrossesBlocks);
}

}  // namespace

int block_axis(const ir::Inst& inst) {
  return reads(inst, ir::Special::Ctaid) ? inst.as<ir::SpecialId>().component : -1;
}

Value block_number(ir::Builder& builder, unsigned axis) {
  return builder.special({ir::Special::Ctaid, static_cast<uint8_t>(axis)});
}

Value grid_size(ir::Function& f, unsigned axis) {
  return f.bank({static_cast<uint16_t>(f.target->bank0.grid_shape + 4 * axis), 0});
}

bool is_free_of_block_order(const ir::Function& f) {
  const auto depends = [&f](const ir::Inst& inst) {
    if (inst.op == Op::Call) return inst.as<ir::Callee>().external && !inst.as<ir::Callee>().never_returns;
    return reads(inst, ir::Special::Clusterid) || reads(inst, ir::Special::ClusterCtarank) ||
           (!f.is_kernel && block_axis(inst) >= 0);
  };
  return !f.probed && std::ranges::none_of(f.operations, communicates) && std::ranges::none_of(f.insts, depends);
}

// Within a whole tile the bits of a block's place are rotated. Blocks in the partial tiles at the edges stay.
void interleave_blocks(ir::Function& f, uint32_t rows, uint32_t row) {
  std::vector<Value> readers;
  bool flat = true;
  for (const ir::Block& block : f.blocks) {
    for (const Value value : block.body) {
      if (block_axis(f[value]) == 0 || block_axis(f[value]) == 1) readers.push_back(value);
      flat &= block_axis(f[value]) != 1;
    }
  }
  if (readers.empty()) return;
  const std::vector<Value> rest = std::exchange(f.blocks[0].body, {});
  ir::Builder b(f);
  b.origin = f[readers[0]].origin;
  const auto across = static_cast<uint32_t>(std::countr_zero(row));
  const Value x = block_number(b, 0);
  const Value y = flat ? b.binary(Op::ShrU, x, across) : block_number(b, 1);
  const Value place =
      b.binary(Op::Or, b.binary(Op::Shl, b.binary(Op::And, y, rows - 1), across), b.binary(Op::And, x, row - 1));
  const Value column = b.binary(Op::ShrU, place, std::countr_zero(rows));
  const Value new_y = b.binary(Op::Or, b.binary(Op::And, y, ~(rows - 1)), b.binary(Op::And, place, rows - 1));
  const Value new_x =
      b.binary(Op::Or, flat ? b.binary(Op::Shl, new_y, across) : b.binary(Op::And, x, ~(row - 1)), column);
  const auto is_whole = [&](Value number, uint32_t tile, unsigned axis) {
    return b.compare(ir::relation::kLess, b.binary(Op::Or, number, tile - 1), grid_size(f, axis));
  };
  const Value whole = flat ? is_whole(x, rows * row, 0) : b.binary(Op::And, is_whole(x, row, 0), is_whole(y, rows, 1));
  const std::array numbers{b.select(whole, new_x, x), b.select(whole, new_y, y)};
  f.blocks[0].body.insert(f.blocks[0].body.end(), rest.begin(), rest.end());
  const Value zero = b.b32(0);
  for (const Value reader : readers) {
    ir::Inst& inst = f[reader];
    inst.args = {numbers[block_axis(inst)], zero};
    inst.op = Op::Add;
    inst.attribute = 0;
  }
}

}  // namespace warpsmith::opt
