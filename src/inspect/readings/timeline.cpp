// Each SM is a process, and each warp of each launch one of its threads.
#include <fmt/core.h>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "inspect/readings/events.h"

namespace warpsmith::inspect {
namespace {

constexpr uint64_t kLeastMeasuredNanoseconds = 10'000;  // the common clock ticks coarsely
constexpr size_t kFirstTrack = 100'000;  // Perfetto takes a thread with a process's number for its main one

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

// SMs count cycles apart, so each one's are tied to the GPU's common clock at its first chunk of a launch.
class Clocks {
 public:
  Clocks(std::span<const Reading> readings, uint32_t usual_mhz) : mhz_(usual_mhz) {
    for (const Reading& reading : readings) {
      for_each_span(reading, [&](const instrument::Event& event, const instrument::Anchor& anchor, auto...) {
        auto& [first, last] = anchors_.try_emplace({&reading, event.launch, event.sm}, anchor, anchor).first->second;
        if (anchor.cycles < first.cycles) first = anchor;
        if (anchor.cycles > last.cycles) last = anchor;
      });
    }
    uint64_t cycles = 0, nanoseconds = 0;
    for (const auto& [key, ends] : anchors_) {
      cycles += ends.second.cycles - ends.first.cycles;
      nanoseconds += ends.second.nanoseconds - ends.first.nanoseconds;
    }
    if (cycles != 0 && nanoseconds >= kLeastMeasuredNanoseconds)
      mhz_ = 1000.0 * static_cast<double>(cycles) / static_cast<double>(nanoseconds);
  }

  uint64_t nanoseconds(const Reading& reading, const instrument::Event& event, uint64_t cycles) const {
    const instrument::Anchor& anchor = anchors_.at({&reading, event.launch, event.sm}).first;
    const auto since = static_cast<double>(static_cast<int64_t>(cycles - anchor.cycles));
    return anchor.nanoseconds + std::llround(1000 * since / mhz_);
  }

 private:
  using Key = std::tuple<const Reading*, uint32_t, uint32_t>;

  std::map<Key, std::pair<instrument::Anchor, instrument::Anchor>> anchors_;  // the first and the last
  double mhz_;
};

struct Slice {
  int64_t start, end;  // in nanoseconds
  uint32_t cycles;
  const instrument::Site* site;
};

struct Warp {
  uint16_t sm;
  std::string name;
  std::vector<Slice> slices;
};

std::vector<Warp> find_warps(std::span<const Reading> readings, const Clocks& clocks) {
  std::vector<Warp> warps;
  for (const Reading& reading : readings) {
    std::map<std::array<uint32_t, 5>, size_t> numbers;
    for_each_span(reading, [&](const instrument::Event& event, auto, uint32_t site, uint64_t start, uint32_t cycles) {
      const auto [number, added] = numbers.try_emplace(
          {event.launch, event.sm, event.warp, event.who.block_x, event.who.block_yz}, warps.size());
      if (added) {
        warps.push_back({event.sm, fmt::format("block {}, warp {} of {}", block_of(event.who), event.warp,
                                               kernel_of(reading, event.who))});
      }
      const auto time = [&](uint64_t at) { return static_cast<int64_t>(clocks.nanoseconds(reading, event, at)); };
      warps[number->second].slices.push_back({time(start), time(start + cycles), cycles, &reading.table.sites[site]});
    });
  }
  return warps;
}

// The format asks that a track's slices nest, and Perfetto counts one that crosses another's end as an error. Those of
// two traces can, or of a warp that has diverged, so it may take more than one track.
std::vector<std::vector<Slice>> nest(std::vector<Slice> slices) {
  std::ranges::sort(slices, {}, [](const Slice& slice) { return std::pair(slice.start, -slice.end); });
  std::vector<std::vector<Slice>> tracks;
  std::vector<std::vector<int64_t>> ends;  // of each track's open slices
  for (const Slice& slice : slices) {
    size_t track = 0;
    for (; track < tracks.size(); ++track) {
      std::vector<int64_t>& open = ends[track];
      while (!open.empty() && open.back() <= slice.start) open.pop_back();
      if (open.empty() || slice.end <= open.back()) break;
    }
    if (track == tracks.size()) {
      tracks.emplace_back();
      ends.emplace_back();
    }
    tracks[track].push_back(slice);
    ends[track].push_back(slice.end);
  }
  return tracks;
}

class Writer {
 public:
  explicit Writer(int64_t zero) : zero_(zero) {}

  void add_track(const Warp& warp, std::span<const Slice> slices) {
    const unsigned process = warp.sm + 1;
    const size_t thread = next_track_++;
    if (sms_.insert(warp.sm).second)
      put(fmt::format(R"("ph":"M","name":"process_name","pid":{},"args":{{"name":"SM {}"}})", process, warp.sm));
    put(fmt::format(R"("ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}})", process, thread,
                    json_string(warp.name)));
    for (const auto& [start, end, cycles, site] : slices) {
      const auto [name, added] = names_.try_emplace(site);
      if (added) name->second = json_string(site->tag);
      put(fmt::format(R"("ph":"X","name":{},"pid":{},"tid":{},"ts":{},"dur":{},"args":{{"cycles":{},"ptx_line":{}}})",
                      name->second, process, thread, microseconds(start - zero_), microseconds(end - start), cycles,
                      site->ptx_line));
    }
  }

  std::string text() const { return fmt::format("{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[{}\n]}}\n", events_); }

 private:
  static std::string microseconds(uint64_t nanoseconds) {
    return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
  }
  void put(std::string_view fields) { events_ += fmt::format("{}\n{{{}}}", events_.empty() ? "" : ",", fields); }

  int64_t zero_;
  size_t next_track_ = kFirstTrack;
  std::set<uint16_t> sms_;
  std::map<const instrument::Site*, std::string> names_;
  std::string events_;
};

}  // namespace

std::string Readings::timeline(uint32_t clock_mhz) const {
  std::vector<Warp> warps = find_warps(readings_, Clocks(readings_, clock_mhz));
  int64_t zero = INT64_MAX;
  for (const Warp& warp : warps) zero = std::min(zero, std::ranges::min(warp.slices, {}, &Slice::start).start);
  Writer writer(zero);
  for (Warp& warp : warps) {
    for (const std::vector<Slice>& track : nest(std::move(warp.slices))) writer.add_track(warp, track);
  }
  return writer.text();
}

}  // namespace warpsmith::inspect
