// What each PTX instruction does besides computing its results.
#include "translate/translator.h"

namespace warpsmith::translate {
namespace {

using ir::Agreement;
using ir::Effects;
using ptx::Modifier;
using ptx::Semantics;
using namespace ir::state;  // NOLINT(google-build-using-namespace): the table below reads better so

constexpr uint8_t kVisible = kGlobal | kShared;  // what other threads can see
constexpr uint8_t kGathers = Effects::kConvergent | Effects::kYields;
constexpr uint8_t kWholeWarp = Effects::kConvergent | Effects::kAligned;

uint8_t state_of(ptx::Space space) {
  switch (space) {
    case ptx::Space::Generic: return kGeneric;
    case ptx::Space::Global: return kGlobal;
    case ptx::Space::Shared:
    case ptx::Space::SharedCluster: return kShared;
    case ptx::Space::Local: return kLocal;
    default: return 0;
  }
}

// A strong access keeps its place among its like. One that acquires or releases keeps it among all accesses.
// Programs poll for data and then read it with ld.global.nc, which ptxas keeps behind either.
uint8_t ordering(const ptx::Spelling& spelling) {
  switch (spelling.semantics) {
    case Semantics::None:
    case Semantics::Weak: return spelling.has(Modifier::Cv) ? kOrder : 0;
    case Semantics::Volatile:
    case Semantics::Relaxed: return kOrder;
    default: return kOrder | kVisible | kReadOnly;
  }
}

Effects load(const ptx::Spelling& spelling) {
  if (spelling.has(Modifier::Nc)) return {.reads = kReadOnly};
  const uint8_t order = ordering(spelling);
  if (order == 0) return {.reads = state_of(spelling.space())};
  return {state_of(spelling.space()), order, Effects::kPolls};
}

Effects update(const ptx::Spelling& spelling, uint8_t flags) {
  const uint8_t state = state_of(spelling.space());
  return {state, static_cast<uint8_t>(state | kOrder | ordering(spelling)), flags, Agreement::Never};
}

Effects barrier(const ptx::Spelling& spelling) {
  const bool aligned = spelling.opcode == ptx::Opcode::Bar || spelling.has(Modifier::Aligned);
  const bool of_cluster =
      spelling.opcode == ptx::Opcode::BarrierClusterArrive || spelling.opcode == ptx::Opcode::BarrierClusterWait;
  return {kVisible, static_cast<uint8_t>(kVisible | kOrder | (of_cluster ? kReadOnly : 0)),
          static_cast<uint8_t>(Effects::kBlocks | (aligned ? kWholeWarp : Effects::kConvergent)), Agreement::Always};
}

}  // namespace

Effects effects_of(const ptx::Spelling& spelling) {
  using enum ptx::Opcode;
  switch (spelling.opcode) {
    case Ld:
    case Ldu: return load(spelling);
    case St:
    case MultimemSt: return {.writes = static_cast<uint8_t>(state_of(spelling.space()) | ordering(spelling))};
    case Atom:
    case MultimemLdReduce: return update(spelling, Effects::kPolls);
    case Red:
    case MultimemRed:
    case TensormapReplace: return update(spelling, 0);
    case Prefetch:
    case Prefetchu:
    case Applypriority: return {.writes = kOrder};
    case Discard: return {.writes = kGlobal | kOrder};
    case Alloca:
    case Stacksave:
    case Stackrestore: return {kLocal, kLocal | kOrder, 0, Agreement::Never};

    case Shfl:
    case Match:
    case Elect: return {.flags = kGathers, .agreement = Agreement::Never};
    case Vote:
    case Redux: return {.flags = kGathers, .agreement = Agreement::Always};
    case Activemask: return {.writes = kOrder, .flags = Effects::kConvergent, .agreement = Agreement::Always};

    case Bar:
    case Barrier:
    case BarWarpSync:
    case BarrierClusterArrive:
    case BarrierClusterWait: return barrier(spelling);
    case TensormapCpFenceproxy: return {kVisible, kVisible | kOrder, kWholeWarp};
    case MbarrierTestWait:
    case MbarrierTryWait: return {kVisible, kVisible | kOrder, Effects::kPolls};
    case Fence:
    case Membar: return {kVisible, kVisible | kReadOnly | kOrder, 0, Agreement::Never};
    case MbarrierArrive:
    case MbarrierArriveDrop:
    case FenceProxy:
    case MembarProxy:
    case CpAsyncWaitAll:
    case CpAsyncWaitGroup:
    case CpAsyncBulkWaitGroup:
    case CpAsyncBulk:
    case CpAsyncBulkTensor:
    case CpReduceAsyncBulk:
    case CpReduceAsyncBulkTensor: return {kVisible, kVisible | kOrder, 0, Agreement::Never};
    case MbarrierCheckLayout: return {kShared, kOrder, 0, Agreement::Never};
    case MbarrierInit:
    case MbarrierInval:
    case MbarrierExpectTx:
    case MbarrierCompleteTx:
    case CpAsyncMbarrierArrive:
    case StAsync:
    case RedAsync: return {.writes = kShared | kOrder};
    case CpAsync: return {kGlobal, kShared | kOrder};
    case CpAsyncCommitGroup:
    case CpAsyncBulkCommitGroup:
    case CpAsyncBulkPrefetch:
    case CpAsyncBulkPrefetchTensor:
    case Pmevent: return {.writes = kOrder};
    case Nanosleep: return {.writes = kOrder, .flags = kGathers};
    case Brkpt: return {kAll, kAll, Effects::kBoundary};
    case Griddepcontrol:
      return spelling.has(Modifier::Wait) ? Effects{kGlobal, kGlobal | kReadOnly | kOrder} : Effects{kGlobal, kOrder};
    case Setmaxnreg: return {0, kOrder, kWholeWarp | Effects::kBoundary | Effects::kBlocks};

    case Ldmatrix:
    case WmmaLoad: return {state_of(spelling.space()), 0, kWholeWarp, Agreement::Never};
    case Stmatrix:
    case WmmaStore: return {0, state_of(spelling.space()), kWholeWarp};
    case Movmatrix:
    case Mma:
    case WmmaMma: return {0, 0, kWholeWarp, Agreement::Never};
    case WgmmaMmaAsync: return {kShared, kTensor, kWholeWarp, Agreement::Never};
    case WgmmaFence:
    case WgmmaCommitGroup: return {0, kTensor, kWholeWarp | Effects::kBoundary};
    case WgmmaWaitGroup: return {0, kTensor | kShared | kOrder, kWholeWarp | Effects::kBoundary};

    case Tex:
    case Tld4:
    case Txq:
    case Suq: return {.reads = kReadOnly, .agreement = Agreement::Never};
    case Suld: return {.reads = kGlobal, .agreement = Agreement::Never};
    case Sust: return {.writes = kGlobal};
    case Sured: return {kGlobal, kGlobal | kOrder};
    default: return {};
  }
}

}  // namespace warpsmith::translate
