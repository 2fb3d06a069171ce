#include "ptx/synonyms.h"

#include <utility>

namespace warpsmith::ptx {
namespace {

// The two fences both come to a wait for all that is in flight.
constexpr std::pair<Modifier, Modifier> kOlderWords[] = {
    {Modifier::MulticastCluster16b, Modifier::MulticastCluster},
    {Modifier::L1Sector, Modifier::L1},
    {Modifier::SyncRestrictSharedClusterRead, Modifier::SyncRestrictSharedCluster}};

void imply(Spelling& spelling, Modifier word) { spelling.present[static_cast<size_t>(word)] = true; }

}  // namespace

void resolve_synonyms(Spelling& spelling, Level level) {
  for (const auto& [newer, older] : kOlderWords) {
    if (spelling.has(newer)) imply(spelling, older);
  }
  // The address alone makes a bulk operation reach several GPUs.
  if (spelling.opcode == Opcode::MultimemCpAsyncBulk) spelling.opcode = Opcode::CpAsyncBulk;
  if (spelling.opcode == Opcode::MultimemCpReduceAsyncBulk) {
    spelling.opcode = Opcode::CpReduceAsyncBulk;
    spelling.semantics = Semantics::Relaxed;
    if (spelling.scope == Scope::None) spelling.scope = Scope::Sys;
  }
  // A new address may lie in a small allocation. ptxas 13.0, which knows no version after 9.0, leaves the class alone.
  const bool names_class = spelling.has(Modifier::AllocLarge) || spelling.has(Modifier::AllocSame);
  if (spelling.has(Modifier::GlobalAddress) && !names_class && level.version > 90)
    imply(spelling, Modifier::AllocSmall);
}

}  // namespace warpsmith::ptx
