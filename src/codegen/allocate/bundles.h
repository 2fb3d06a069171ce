// Live ranges, and the groups of values that are to be given registers together. Private to this folder.
//
// A bundle is an aligned run of lanes. Values that follow one another in a lane need no copy between them, and values
// in neighbouring lanes need none to form a wide operand. Each lane keeps its own ranges, so a register is taken only
// while it holds something. Ranges are never split: where two wishes conflict, one of them gets a copy.
#pragma once

#include "codegen/liveness.h"

namespace warpsmith::codegen {

// Each instruction, and the head of each block, has three points.
constexpr uint32_t kReadPoint = 0, kWritePoint = 1, kCopyOutPoint = 2, kPoints = 3;

using BundleId = uint32_t;  // a virtual register's own has its number

struct LanePlace {
  BundleId bundle;
  int lane;
};

// What to give up when registers do not suffice.
enum class Thrift : uint8_t {
  None,
  Serialise,  // a matrix product's registers may be reused once its block has ended, at the price of a wait
  Copy,       // as well, phis and wide sources become copies, so that no bundle outlasts one of its values
};

class Bundles {
 public:
  struct Range {
    uint32_t start, end;
    uint32_t next = 0;    // in its lane; 0 ends the list
    uint32_t linger = 0;  // points after its end when a slow reader may still want it
  };
  struct Lane {
    uint32_t head = 0, tail = 0;
    uint32_t cursor = 0;  // a range near the last change
  };
  struct Bundle {
    BundleId parent;
    uint32_t first_lane;
    uint32_t first_rival = 0;
    uint8_t offset = 0;  // in its parent
    uint8_t width = 1;
    uint8_t lowest = 0;
    uint8_t height = 0;     // of the tree of those that were merged into it
    uint8_t hint = kUnset;  // a register that would save a copy
    File file = File::R;
    bool scratch = false;
  };
  // A value that had better be in the other bank.
  struct Rival {
    LanePlace place;
    int32_t weight;
    uint32_t next;  // 0 ends the list
  };
  // A register that is taken for a call.
  struct Fixed {
    uint32_t point;
    uint8_t reg;
  };

  Bundles(const Function& function, const Liveness& live, Thrift thrift);

  LanePlace find(LanePlace place) const;
  LanePlace find(Reg reg) const { return find({index_of(reg), 0}); }
  // The GPU refuses a DMMA whose run of 16 is not aligned in full.
  static unsigned alignment(const Bundle& bundle) {
    return bundle.width == 16 ? 16 : std::min(8U, std::bit_ceil<unsigned>(bundle.width));
  }
  // Where each wide source of an instruction is read, in order.
  const LanePlace* runs(InstId id) const { return run_places_.data() + first_run_[id]; }
  static bool starts_free_run(const Ref& use) {
    return use.width > 1 && use.index == 0 && use.tied == kUnset && use.fixed == kUnset;
  }
  uint32_t point(InstId id) const { return points_[id]; }

  std::vector<Bundle> bundles;
  std::vector<Lane> lanes;
  std::vector<Range> ranges{1};
  std::array<std::vector<BundleId>, kFiles> roots;  // those that need registers
  std::vector<Rival> rivals{1};
  std::vector<Fixed> fixed;
  std::vector<InstId> calls;
  std::vector<uint32_t> block_starts;  // and the end of the last
  bool has_scratch = false;

 private:
  // ranges.cpp
  void number_points();
  void find_ranges(const Liveness& live);
  void find_ranges(InstId id, uint32_t block_start);
  void cover(Reg reg, uint32_t start, uint32_t end, uint32_t linger);
  void begin_at(Reg reg, uint32_t point, uint32_t linger_if_dead);
  Lane& lane(LanePlace place) { return lanes[bundles[place.bundle].first_lane + place.lane]; }
  uint32_t seek(const Lane& lane, uint32_t point) const;
  bool overlap(const Lane& a, const Lane& b) const;
  bool is_free(const Lane& lane, uint32_t point) const;
  void absorb(Lane& into, uint32_t list);
  void occupy(LanePlace place, uint32_t start, uint32_t end);

  // bundles.cpp
  BundleId add_bundle(File file, uint8_t width, bool scratch);
  bool unite(LanePlace a, LanePlace b);
  void group_results(const Inst& inst);
  void tie(InstId id);
  void join_phis(BlockId from);
  LanePlace group_sources(InstId id, std::span<const Ref> run);
  bool can_host(LanePlace first, std::span<const Ref> run, uint32_t point, bool copies_allowed);
  void work_in_place(const Inst& inst);
  void pin_flights();

  // banks.cpp
  void find_bank_rivals();
  void add_rivals(LanePlace a, LanePlace b, int32_t weight);

  const Function& m_;
  Thrift thrift_;
  IdVector<InstId, uint32_t> points_, first_run_;
  std::vector<LanePlace> run_places_;
};

}  // namespace warpsmith::codegen
