// Shares the six scoreboards among the events. Any choice is correct; a poor one makes an instruction wait for an event
// that it does not need. Events are taken in order. When all scoreboards are busy, the two groups that delay each other
// least are joined, so that a run of loads gives way to the short events that come after it.
#include <algorithm>
#include <utility>

#include "sass/waits/events.h"

namespace warpsmith::sass::waits {
namespace {

// Events that share a scoreboard at one time. The first wait for any of them ends them all.
struct Group {
  Event span{kNowhere, kAtIssue};  // the first step, the earliest needs and the latest `done` of the members
  uint32_t first = kNowhere;       // the members, linked through Chooser::next_member_
  uint32_t last = kNowhere;
  bool pinned = false;  // an author chose a member's scoreboard

  bool empty() const { return first == kNowhere; }
};

class Chooser {
 public:
  explicit Chooser(Steps& steps)
      : steps_(steps), events_(find_events(steps)), next_member_(events_.list.size(), kNowhere) {
    for (uint8_t scoreboard = 0; scoreboard < isa::kScoreboards; ++scoreboard) {
      if ((steps.reserved_scoreboards >> scoreboard & 1) == 0) usable_.push_back(scoreboard);
    }
    if (usable_.empty()) usable_.push_back(isa::kScoreboards - 1);
  }

  void run() {
    for (uint32_t index = 0; index < events_.list.size(); ++index) {
      const Event& event = events_.list[index];
      at_ = event.step;
      const uint8_t given = field(event);
      if (given == isa::kNoScoreboard && (!event.wanted || results_come_first(index))) continue;
      retire_until(at_);
      const Group group{event, index, index, given != isa::kNoScoreboard};
      join(group.pinned ? std::min<uint8_t>(given, isa::kScoreboards - 1) : choose(group), group);
    }
    retire_until(kNowhere);
    wait_on_results_for_sources();
  }

 private:
  uint8_t& field(const Event& event) {
    isa::Control& control = steps_.code[event.step].control;
    return event.stage == kSources ? control.read_scoreboard : control.write_scoreboard;
  }

  // Sources need no scoreboard of their own if the results are waited for before they are overwritten.
  bool results_come_first(uint32_t index) const {
    const Event& sources = events_.list[index];
    if (index + 1 == events_.list.size() || events_.list[index + 1].step != sources.step) return false;
    const Event& results = events_.list[index + 1];
    return results.wanted && results.end <= sources.need && results.loop_need <= sources.loop_need;
  }

  void wait_on_results_for_sources() {
    for (const Event& event : events_.list) {
      auto& scoreboard = steps_[event.step].scoreboard;
      if (event.stage == kSources && event.wanted && scoreboard[kSources] == isa::kNoScoreboard) {
        scoreboard[kSources] = scoreboard[kResults];
      }
    }
  }

  void retire_until(uint32_t position) {
    for (uint8_t scoreboard = 0; scoreboard < isa::kScoreboards; ++scoreboard) {
      Group& group = live_[scoreboard];
      if (group.empty() || group.span.end > position) continue;
      for (uint32_t member = group.first; member != kNowhere; member = next_member_[member]) {
        const Event& event = events_.list[member];
        field(event) = scoreboard;
        if (!event.covered) steps_[event.step].scoreboard[event.stage] = scoreboard;
      }
      history_[scoreboard].push_back({group.span.need, group.span.done, group.span.step});
      group = {};
    }
  }

  void join(uint8_t scoreboard, const Group& other) {
    Group& group = live_[scoreboard];
    if (group.empty()) {
      group = other;
      return;
    }
    next_member_[group.last] = other.first;
    group.last = other.last;
    group.pinned |= other.pinned;
    Event& span = group.span;
    span.need = std::min(next_need(span), next_need(other.span));
    span.end = std::min(span.end, other.span.end);
    span.done = std::max(span.done, other.span.done);
    if (other.span.loop_need < span.loop_need) {
      span.loop_head = other.span.loop_head;
      span.loop_tail = other.span.loop_tail;
      span.loop_need = other.span.loop_need;
    }
  }

  uint8_t choose(const Group& group) {
    std::array<int32_t, isa::kScoreboards> in_loop{};
    int32_t least = INT32_MAX;
    uint8_t best = 0;
    for (const uint8_t scoreboard : usable_) {
      in_loop[scoreboard] = loop_cost(group.span, scoreboard);
      const Group& there = live_[scoreboard];
      const int32_t cost = in_loop[scoreboard] + (there.empty() ? 0 : sharing_cost(group.span, there.span));
      if (cost < least) {
        least = cost;
        best = scoreboard;
      }
      if (least == 0) return best;
    }
    // Moving the younger of two groups keeps it inside the time for which the older one's scoreboard was taken.
    uint8_t refuge = isa::kNoScoreboard;
    for (const uint8_t from : usable_) {
      for (const uint8_t to : usable_) {
        if (live_[from].empty() || live_[from].pinned || live_[to].first >= live_[from].first) continue;
        const Event& moved = live_[from].span;
        const int32_t cost = in_loop[from] + sharing_cost(moved, live_[to].span) + loop_cost(moved, to);
        if (cost >= least) continue;
        least = cost;
        best = from;
        refuge = to;
      }
    }
    if (refuge != isa::kNoScoreboard) join(refuge, std::exchange(live_[best], {}));
    return best;
  }

  uint32_t next_need(const Event& span) const { return span.need > at_ ? span.need : span.end; }
  const Clock& clock(uint32_t position) const { return events_.clock[std::min(position, steps_.size())]; }

  // When an event is next waited for, going round its loop if that comes first.
  Clock need_clock(const Event& span) const {
    const uint32_t need = next_need(span);
    if (span.loop_need == kNowhere || span.loop_tail < at_ || need < span.loop_tail) return clock(need);
    return in_next_iteration(span, span.loop_need);
  }

  Clock in_next_iteration(const Event& span, uint32_t position) const {
    const Clock& head = clock(span.loop_head);
    const Clock& tail = clock(span.loop_tail);
    return {clock(position).time - head.time + tail.time, clock(position).work - head.work + tail.work};
  }

  struct Wait {
    Clock at;
    int32_t done;
  };

  // The earlier waiter now waits for both events, which loses at most the work that lay between the two waiters.
  // Among equals, events that are needed close together share, which frees a scoreboard sooner.
  static int32_t delay(Wait a, Wait b) {
    if (b.at.work < a.at.work) std::swap(a, b);
    const int32_t work = b.at.work - a.at.work;
    const int32_t lost = std::clamp(b.done - std::max(a.done, a.at.time), 0, work);
    return 1 + lost * 16 + std::min(work / 4, 15);
  }

  int32_t sharing_cost(const Event& a, const Event& b) const {
    return delay({need_clock(a), a.done}, {need_clock(b), b.done});
  }

  // An event that goes round a loop also meets the group that had this scoreboard at the top of the loop.
  int32_t loop_cost(const Event& span, uint8_t scoreboard) const {
    if (span.loop_need == kNowhere) return 0;
    const std::vector<Past>& history = history_[scoreboard];
    const auto found = std::partition_point(history.begin(), history.end(),
                                            [&span](const Past& past) { return past.need < span.loop_head; });
    const Event& live = live_[scoreboard].span;
    const Past other = found != history.end() ? *found : Past{live.need, live.done, live.step};
    if (other.step >= span.loop_need) return 0;
    const int32_t lap = clock(span.loop_tail).time - clock(span.loop_head).time;
    const int32_t done = other.step >= span.loop_head ? other.done + lap : 0;
    const Wait theirs{in_next_iteration(span, other.need), done};
    return delay({in_next_iteration(span, span.loop_need), span.done}, theirs) / 16 * 16;
  }

  struct Past {
    uint32_t need;
    int32_t done;
    uint32_t step;
  };

  Steps& steps_;
  Events events_;
  std::vector<uint32_t> next_member_;
  InplaceVector<uint8_t, isa::kScoreboards> usable_;
  std::array<Group, isa::kScoreboards> live_;
  std::array<std::vector<Past>, isa::kScoreboards> history_;
  uint32_t at_ = 0;
};

}  // namespace

void choose_scoreboards(Steps& steps) { Chooser(steps).run(); }

}  // namespace warpsmith::sass::waits
