// Operations that PTX lacks, which translation makes and selection knows by their addresses.
#pragma once

#include "ir/ir.h"
#include "ptx/spelling.h"

namespace warpsmith::translate {
constexpr uint16_t kLocalWindow = 0x20;  // where bank 0 holds the generic address of local memory
}

namespace warpsmith::translate::step {

// () -> the high word of every generic address in shared memory.
inline constexpr ptx::Spelling kSharedWindow{"shared_window", ptx::Opcode::Cvta};

// (generic address) -> whether the hardware places it in the space of ir::Operation::space.
inline constexpr ptx::Spelling kInSpace{"in_space", ptx::Opcode::Isspacep};

// (global address): prefetch.global.L2.
inline constexpr ptx::Spelling kPrefetch{"prefetch", ptx::Opcode::Prefetch};

// Some instructions take their operands from uniform registers, so threads take turns at them.
// (waiting, wanted, {words}) -> (served, still waiting, {words}): picks a waiting thread, and gives its words to all.
// `wanted` is what `waiting` was before the first turn.
inline constexpr ptx::Spelling kServeOne{"serve_one", ptx::Opcode::Elect};
// The same, but it serves every thread whose words equal the picked thread's.
inline constexpr ptx::Spelling kServeAlike{"serve_alike", ptx::Opcode::Elect};
// (still waiting) -> whether any thread that runs with this one is.
inline constexpr ptx::Spelling kAnyWaiting{"any_waiting", ptx::Opcode::Elect};

// stacksave and stackrestore.
inline constexpr ptx::Spelling kStackTop{"stack_top", ptx::Opcode::Stacksave};
inline constexpr ptx::Spelling kSetStackTop{"set_stack_top", ptx::Opcode::Stackrestore};

// The reciprocal of an f32 as the hardware has it, with no care for subnormals.
inline constexpr ptx::Spelling kReciprocal{"reciprocal", ptx::Opcode::Tex};

// ldmatrix, ldmatrix.trans and movmatrix.
inline constexpr ptx::Spelling kLoadTiles{"load_tiles", ptx::Opcode::Ldmatrix};
inline constexpr ptx::Spelling kLoadTilesTransposed{"load_tiles_transposed", ptx::Opcode::Ldmatrix};
inline constexpr ptx::Spelling kTransposeTile{"transpose_tile", ptx::Opcode::Movmatrix};

// What a cluster's barrier comes to in a launch without clusters: arriving gathers the warp, and waiting the block.
inline constexpr ptx::Spelling kGatherWarp{"gather_warp", ptx::Opcode::BarWarpSync};
inline constexpr ptx::Spelling kGatherBlock{"gather_block", ptx::Opcode::Barrier};

// Whether `predicate` can equal `sense` in at most one thread of a warp.
bool picks_one_thread(const ir::Function& f, ir::Value predicate, bool sense = true);

}  // namespace warpsmith::translate::step
