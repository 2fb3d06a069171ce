// Walks the events of a buffer, which a faulty kernel may have overwritten. Private to this folder.
#pragma once

#include <algorithm>
#include <cstring>

#include "inspect/readings.h"

namespace warpsmith::inspect {

template <typename T>
T record_at(ByteView bytes, size_t at = 0) {
  T record;
  std::memcpy(&record, bytes.data() + at, sizeof record);
  return record;
}

// Calls visit(event, what follows it).
template <typename Visit>
void for_each_event(const Reading& reading, Visit visit) {
  ByteView rest = ByteView(reading.buffer).subspan(reading.table.events_at());
  rest = rest.first(std::min<uint64_t>(rest.size(), record_at<instrument::Header>(reading.buffer).reserved));
  while (rest.size() >= sizeof(instrument::Event)) {
    const auto event = record_at<instrument::Event>(rest);
    const bool unused = event.bytes == 0;  // room that was taken and never written
    if (!unused && (event.bytes < sizeof event || event.bytes > rest.size())) return;
    if (!unused) visit(event, rest.subspan(sizeof event, event.bytes - sizeof event));
    rest = rest.subspan(unused ? sizeof(instrument::Span) : event.bytes);
  }
}

// Calls visit(event, anchor, site, start, cycles), with the start on the anchor's clock.
template <typename Visit>
void for_each_span(const Reading& reading, Visit visit) {
  for_each_event(reading, [&](const instrument::Event& event, ByteView body) {
    if (event.site != instrument::kChunk || body.size() < sizeof(instrument::Anchor)) return;
    const auto anchor = record_at<instrument::Anchor>(body);
    uint64_t stop = anchor.cycles;  // each span is taken to stop within 2^31 cycles of the one before
    for (size_t at = sizeof anchor; at + sizeof(instrument::Span) <= body.size(); at += sizeof(instrument::Span)) {
      const auto span = record_at<instrument::Span>(body, at);
      if (span.site == 0 || span.site > reading.table.sites.size()) return;
      stop += static_cast<int32_t>(span.stop - static_cast<uint32_t>(stop));
      const uint32_t cycles = span.stop - span.start;
      visit(event, anchor, span.site - 1, stop - cycles, cycles);
    }
  });
}

inline std::string_view kernel_of(const Reading& reading, const instrument::Who& who) {
  return who.kernel < reading.table.kernels.size() ? std::string_view(reading.table.kernels[who.kernel]) : "?";
}

std::string block_of(const instrument::Who& who);
std::string place_of(const instrument::Site& site);

}  // namespace warpsmith::inspect
