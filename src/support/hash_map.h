// Hash tables for hot paths. They are flat, so unlike the standard library's they allocate nothing for an insertion,
// and an insertion moves what they hold. No output may depend on the order in which they iterate.
#pragma once

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include <cstdint>
#include <functional>

namespace warpsmith {

// Folds integers or enumerators into one hash, whose low bits depend on all of theirs.
template <typename... Words>
constexpr size_t hash_of(Words... words) {
  uint64_t hash = 0;
  const auto add = [&hash](uint64_t word) {
    const auto product = static_cast<unsigned __int128>(hash ^ word) * 0x9e3779b97f4a7c15U;
    hash = static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  };
  (add(static_cast<uint64_t>(words)), ...);
  return hash;
}

// The tables use a hash's low bits, and std::hash leaves a number as it is.
template <typename Key>
struct Hash {
  size_t operator()(const Key& key) const { return hash_of(std::hash<Key>()(key)); }
};

// A map's iterator gives a mutable value only through value().
template <typename Key, typename Value, typename Hasher = Hash<Key>, typename Equal = std::equal_to<Key>>
using HashMap = tsl::robin_map<Key, Value, Hasher, Equal>;

template <typename Key, typename Hasher = Hash<Key>, typename Equal = std::equal_to<Key>>
using HashSet = tsl::robin_set<Key, Hasher, Equal>;

}  // namespace warpsmith
