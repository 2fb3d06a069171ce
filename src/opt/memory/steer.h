// Passes that steer a kernel's traffic through the caches. Each helps some kernels and harms others, so only tuning
// turns them on. All take a simplified function with normalised edges, and leave it to be simplified again.
#pragma once

#include "analysis/provenance.h"
#include "ir/builder.h"

namespace warpsmith::opt {

// An array is named by where its pointer lies among the kernel's parameters: bit n is the nth 8 bytes.
using Arrays = uint16_t;
constexpr Arrays array_at(uint32_t parameter_offset) {
  return parameter_offset / 8 < 16 ? static_cast<Arrays>(1U << parameter_offset / 8) : 0;
}
// 0 if it is not known.
Arrays array_of(const ir::Function& f, const analysis::Provenance& address);

// A global load or store that is neither volatile nor ordered, and names no level of cache.
bool is_plain_access(const ir::Function& f, const ir::Inst& inst);

// Tuning stores hold these numbers.
enum class EvictionChoice : uint8_t { AsWritten, First, NotLast, Unallocated, Normal, FirstFromL2 };

// Replaces the program's own hints on every plain `op` (a Load or a Store). NotLast takes only Eviction::Last away.
void set_eviction(ir::Function& f, ir::Op op, EvictionChoice choice, Arrays skipped);

// What to bring into L2 before it is loaded. Nothing that is 0 is done.
struct Lookahead {
  std::array<uint16_t, 3> blocks;  // what the block this much further on in the grid will load
  uint16_t iterations;             // what a loop will load this many iterations later
  uint16_t early;                  // on entry, what the kernel will load later, for this many iterations of a loop
  uint16_t most;                   // prefetches for one array in one basic block
  Arrays skipped;
};

void prefetch_ahead(ir::Function& f, const Lookahead& lookahead);

// Whether the function can neither see nor show the order in which blocks run. A subroutine must not read %ctaid.
bool is_free_of_block_order(const ir::Function& f);

// Renumbers the blocks so that they start down the columns of `rows` rows of `row` blocks, and not along each row.
// Both are powers of two. The rows are those of the grid if the kernel reads %ctaid.y, and else stretches of %ctaid.x.
void interleave_blocks(ir::Function& f, uint32_t rows, uint32_t row);

// Which component of %ctaid an instruction reads, or -1.
int block_axis(const ir::Inst& inst);
ir::Value block_number(ir::Builder& builder, unsigned axis);
ir::Value grid_size(ir::Function& f, unsigned axis);

}  // namespace warpsmith::opt
