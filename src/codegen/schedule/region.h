// A stretch of a block that is scheduled as one, with its dependences and its values. Private to this folder.
#pragma once

#include "codegen/budgets.h"
#include "codegen/liveness.h"
#include "codegen/schedule/latencies.h"

namespace warpsmith::codegen {

// Bounds the cost of each choice, and so keeps scheduling for latency linear.
constexpr size_t kMaxRegion = 1024;
constexpr Pressure kScarcity{1, 1, 3, 3};  // of each file's registers

using NodeId = uint16_t;  // a position in the region as it was ordered when it was built
constexpr NodeId kNoNode = UINT16_MAX;

class Region {
 public:
  struct Edge {
    NodeId from, to;
    uint16_t latency;
    bool carries_value;  // or frees the register for one

    uint32_t next_out;  // from the same node; 0 ends the list
  };
  struct Node {
    InstId id;
    uint32_t first_in = 0, end_in = 0;  // in edges
    uint32_t first_out = 0;
    uint32_t first_value = 0, end_defs = 0, end_uses = 0;  // in node_values
    NodeId earlier_writer = kNoNode;                       // for a store: of the one state that it writes
  };
  // A register that the region defines or uses.
  struct Value {
    uint8_t file;
    bool outlives;       // it is needed after the region
    uint16_t users = 0;  // nodes
    NodeId definer = kNoNode;
    NodeId last_user = kNoNode;
    uint32_t last_read = 0;  // in reads_
  };

  // Only what serves latency lets an instruction rise above a barrier or a wait that it need not follow.
  enum class Aim : uint8_t { Pressure, Latency };

  Region(Function& function, const Liveness& liveness, const Budgets& budgets, Aim aim);

  // Calls `visit(instructions)` with each region built in turn. It may reorder them.
  template <typename Visit>
  void for_each(Visit visit) {
    for (block = 0; block < m.blocks.size(); ++block) {
      enter_block();
      const std::span<InstId> body = m.blocks[block].body;
      for (size_t first = 0; first < body.size();) {
        const std::span<InstId> instructions = body.subspan(first, length_of(body.subspan(first)));
        build(instructions);
        visit(instructions);
        leave();
        first += instructions.size();
      }
    }
  }

  NodeId size() const { return static_cast<NodeId>(nodes.size()); }
  std::span<const uint32_t> defs(NodeId n) const {
    return {node_values.data() + nodes[n].first_value, node_values.data() + nodes[n].end_defs};
  }
  std::span<const uint32_t> uses(NodeId n) const {
    return {node_values.data() + nodes[n].end_defs, node_values.data() + nodes[n].end_uses};
  }
  std::span<const Edge> edges_in(NodeId n) const {
    return {edges.data() + nodes[n].first_in, edges.data() + nodes[n].end_in};
  }
  // Fills in `edges`, which not every visit needs.
  void connect();

  Function& m;
  BlockId block = 0;
  Pressure on_entry{};          // to the region
  int surplus = 0;              // of vector registers here: see Budgets
  bool fills_mma_gaps = false;  // other work need only follow the first MMA of a run
  std::vector<Node> nodes;
  std::vector<Edge> edges;
  std::vector<Value> values;
  std::vector<uint32_t> node_values;  // each node's results, then its distinct sources

 private:
  struct Standing {
    uint32_t remaining = 0;  // uses in the rest of the block, with one more if it lives on after
    uint32_t value = 0;      // in `values`, if `stamp` is the region's
    uint32_t stamp = 0;
    Reg replaces = Reg::None;  // the phi that it is the next value of
    bool accumulates = false;  // an MMA may still be writing it
    bool fragment = false;     // an MMA reads it while in flight
  };
  struct Read {
    NodeId node;
    uint32_t previous;
  };

  void enter_block();
  size_t narrowest_cut(std::span<const InstId> window);
  size_t length_of(std::span<const InstId> rest);
  void build(std::span<const InstId> instructions);
  void leave();
  uint32_t value_of(Reg reg);
  void add_edge(NodeId from, NodeId to, unsigned latency, bool carries_value = false);
  void follow_readers(Reg reg, NodeId node);
  NodeId writer_for(const Inst& reader, int state) const;
  void order_effects(NodeId node, const Inst& inst);
  void follow_same_sector(NodeId node);

  void mark_matrix_values();
  bool is_clear_of_mmas(const Inst& inst) const;
  void order_around_mmas(NodeId node);

  const Liveness& live_;
  const Budgets& budgets_;
  uint32_t budget_ = 0;
  bool for_latency_;
  size_t max_length_;
  IdVector<Reg, Standing> standings_;
  uint32_t stamp_ = 0;
  std::vector<Read> reads_;
  std::array<NodeId, 8> last_writer_{};
  std::array<std::vector<NodeId>, 8> readers_;
  std::vector<NodeId> scratch_readers_, sector_leaders_;
  NodeId last_wait_ = kNoNode, last_mma_ = kNoNode;
};

}  // namespace warpsmith::codegen
