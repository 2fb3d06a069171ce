// Gives each distinct string a dense id. It keeps views, not copies.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "support/hash_map.h"

namespace warpsmith::ptx {

class Interner {
 public:
  static constexpr uint32_t kAbsent = UINT32_MAX;

  Interner() {
    ids_.reserve(kUsualCount);
    texts_.reserve(kUsualCount);
  }

  uint32_t find(std::string_view text) const {
    const auto found = ids_.find(text);
    return found != ids_.end() ? found->second : kAbsent;
  }

  // Ids count up from 0, so a new string's id is the old size().
  uint32_t intern(std::string_view text) {
    const auto [entry, is_new] = ids_.try_emplace(text, size());
    if (is_new) texts_.push_back(text);
    return entry->second;
  }

  uint32_t size() const { return static_cast<uint32_t>(texts_.size()); }
  std::string_view text(uint32_t id) const { return texts_[id]; }

 private:
  static constexpr size_t kUsualCount = 64;

  HashMap<std::string_view, uint32_t> ids_;
  std::vector<std::string_view> texts_;
};

}  // namespace warpsmith::ptx
