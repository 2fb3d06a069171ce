// Places in a function's code that are referred to from outside it: by jump tables, and by relocations.
#pragma once

#include <map>
#include <span>

#include "assembly/listing.h"

namespace warpsmith::assembly {

// For one bank 2: the function into whose code each word points, by the word's offset. A linker puts the jump tables
// of a kernel's callees in the kernel's bank.
using TableEntries = std::map<size_t, const Listing*>;

// Gives the entries in each listing's bank. The targets of a branch whose table cannot be found are pinned.
std::vector<TableEntries> find_jump_tables(const cubin::Module& module, std::span<Listing> listings);

// Pins each place that a relocation gives as a distance from a symbol, unless it is written as a label.
void pin_relocated_places(const cubin::Module& module, std::span<Listing> listings);

}  // namespace warpsmith::assembly
