// The code as the stages of place_waits see it: small records of what each instruction touches and where it leads.
#pragma once

#include <span>
#include <vector>

#include "isa/timing.h"
#include "sass/waits.h"

namespace warpsmith::sass::waits {

// Every register has a slot in one numbering. So have the orderings, which are not registers but are waited for alike.
enum Slot : uint16_t {
  kFirstP = 0,
  kFirstUP = 8,
  kFirstB = 16,
  kFirstUR = 32,
  kFenced = 96,     // a fence has yet to finish
  kInitialised,     // an mbarrier is being initialised
  kAcquired,        // a load that may acquire has yet to return
  kUniformSources,  // an instruction has yet to read its uniform registers
  kFirstR,
  kSlots = kFirstR + 256,
};

enum class Use : uint8_t {
  Read,
  Write,
  Signal,  // makes an ordering pending
  Await,   // waits as a read does, but reads nothing
  Claim,   // waits as a write does, but writes nothing
};

// The moments of a variable-latency instruction that a scoreboard can stand for.
enum Stage : uint8_t { kSources, kResults, kAtIssue };

struct Touch {
  uint16_t slot;
  uint8_t count;
  Use use;
  Stage stage = kAtIssue;
  isa::File file = isa::File::R;
  isa::TimingClass port = isa::TimingClass::Nop;
  isa::Role role = isa::Role::Data;
  bool other_lanes = false;  // the write in flight to these registers is under the opposite guard

  bool is_register() const { return use == Use::Read || use == Use::Write; }
  // Whether lanes under opposite guards never meet here. For predicates, the H100 has shown that they can.
  bool is_per_lane() const { return is_register() && file == isa::File::R; }
  bool waits_for_writes() const { return use != Use::Signal && !other_lanes; }
  bool waits_for_reads() const { return use == Use::Write || use == Use::Claim; }
  unsigned end() const { return slot + count; }
};

// 0 for none. Opposite guards differ in the lowest bit.
using Guard = uint8_t;
constexpr bool opposite(Guard a, Guard b) { return (a ^ b) == 1; }
constexpr unsigned slot_of(Guard guard) { return guard / 2 - 1; }

constexpr uint32_t kNowhere = UINT32_MAX;

struct Step {
  uint32_t first_touch = 0;
  uint32_t target = kNowhere;  // of a direct branch
  isa::TimingClass timing_class{};
  Guard guard = 0;
  bool falls_through : 1 = true;
  bool is_label : 1 = false;
  bool kept : 1 = false;
  bool drains : 1 = false;       // waits for every register in flight
  bool settles : 1 = false;      // waits for every fixed latency
  bool holds_reuse : 1 = false;  // an operand stays in the reuse cache for a later instruction
  bool gives_way : 1 = false;    // it yields although it does not stall
  uint8_t stall = 0;             // may be more than a control code holds
  // For each Stage, the scoreboard that others wait on, or none if nothing has to.
  std::array<uint8_t, 2> scoreboard{isa::kNoScoreboard, isa::kNoScoreboard};

  const isa::Timing& timing() const { return isa::timing(timing_class); }
  bool branches() const { return target != kNowhere; }
};

// A source that the reuse cache could hold.
struct Reusable {
  uint32_t step;
  uint8_t operand;
  uint8_t port;
  uint8_t first;
  uint8_t count;
};

struct Steps {
  Steps(std::vector<isa::Instruction>& code, const WaitOptions& options);

  uint32_t size() const { return static_cast<uint32_t>(code.size()); }
  Step& operator[](uint32_t index) { return steps[index]; }
  std::span<Touch> touches_of(uint32_t index) {
    return {touches.data() + steps[index].first_touch, touches.data() + steps[index + 1].first_touch};
  }

  std::vector<isa::Instruction>& code;
  const WaitOptions& options;
  const isa::Arch arch = code.front().arch;
  std::vector<Step> steps;  // with one more for the end
  std::vector<Touch> touches;
  std::vector<Reusable> reusable;
  uint8_t reserved_scoreboards = 0;  // a mask of those that count asynchronous groups
};

// The stages, in order.
void choose_scoreboards(Steps& steps);  // sets Step::scoreboard, and the scoreboards of the code
void place_wait_masks(Steps& steps);
void place_stalls(Steps& steps);  // sets Step::stall
void place_reuse_flags(Steps& steps);

// Whether the warp gives way to another at this stall, whatever reuse that costs.
bool must_yield(const Step& step, Yielding yielding);

}  // namespace warpsmith::sass::waits
