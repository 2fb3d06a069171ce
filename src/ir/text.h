// IR as text. docs/reference/ir.md has the syntax.
#pragma once

#include <string>

#include "ir/ir.h"
#include "ir/source_map.h"

namespace warpsmith::ir {

// What text calls each value, without its %. A value that has no name is shown as a number.
using ValueNames = IdVector<Value, std::string>;

// A kernel with the functions that it calls.
struct Listing {
  Functions functions;
  std::vector<ValueNames> names;      // by function; may be empty
  std::vector<std::string> comments;  // likewise: the lines before it
};

struct Module {
  std::vector<Listing> kernels;
  std::string last_comment;
};

// Throws a located Error unless the text is valid IR. Each instruction's origin is its line.
Module parse(std::string_view text);
// Whether a text starts as IR does, and so is no PTX.
bool looks_like_ir(std::string_view text);

class LineSourceMap final : public SourceMap {
 public:
  Location location(uint32_t origin) const override { return {origin}; }
};

std::string print(const Module& module);
// `functions` has the names by which it calls the others of its kernel.
std::string print(const Function& f, std::span<const std::string> functions = {}, const ValueNames& names = {});
// Gives a number to each value that has no name, after the highest that is there.
void name_new_values(const Function& f, ValueNames& names);
// With a suffix on any that an earlier one has too.
std::vector<std::string> function_names(const Functions& functions);

}  // namespace warpsmith::ir
