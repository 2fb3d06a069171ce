// Which warpgroup MMAs may still be running at each point.
#pragma once

#include "codegen/mir.h"

namespace warpsmith::codegen {

struct Flight {
  InstId mma;
  uint8_t age;  // the least number of commits since it was issued, its own included
};
using Flights = std::vector<Flight>;

// For each block; or nothing, if the function has no such MMA.
std::vector<Flights> flights_on_entry(const Function& m);

// Whether this use of a warpgroup MMA is a word of A.
inline bool is_fragment(const Function& m, const Ref& use) { return use.tied == kUnset && m[use.reg].file == File::R; }

// Whether it closes a group of MMAs.
bool commits(const Function& m, const Inst& inst);

// Makes each wait a user of the A fragments that it frees, where their MMA dominates it or comes round the same
// block's back edge. Scheduling and spilling then count those registers as taken.
void keep_fragments_live(Function& m);

// Whether this instruction is a wait that ends the flight.
bool retires(const Function& m, const Inst& inst, const Flight& flight);

// Steps over one instruction.
void advance(const Function& m, InstId id, Flights& flights);

}  // namespace warpsmith::codegen
