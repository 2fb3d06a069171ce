// Code that puts events in the buffer, for logs and traces. Private to this folder.
#pragma once

#include "instrument/writer.h"

namespace warpsmith::instrument {

// Whether the request chose this thread; None if it chose all.
Value is_chosen(Writer& w, const Point& point);
// Of the byte at a 32-bit offset among the events.
Value event_address(Writer& w, Value offset);
// An atomic. It gives a 64-bit offset among the events, which may lie past their end.
Value reserve(Writer& w, uint32_t bytes, Value guard);
void count_dropped(Writer& w, Value events, Value guard);

// Room for one event. Nothing is written unless it fits.
class Room {
 public:
  // Writes the Event that `bytes` begin with, at what reserve() gave.
  Room(Writer& w, uint32_t site, uint32_t bytes, Value guard, Value reserved);

  // Writes what follows the Event.
  void fill(const std::vector<Value>& words) { put(sizeof(Event), words); }

  Value at;  // among the events
  Value fits;

 private:
  void put(size_t offset, const std::vector<Value>& words);

  Writer& w_;
};

}  // namespace warpsmith::instrument
