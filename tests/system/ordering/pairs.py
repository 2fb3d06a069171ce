"""Which pairs are tried, in batches that each make one module."""

import re
from collections.abc import Iterator

from .forms import FORMS
from .kernels import Pair

BATCH = 600  # kernels

# One form for each way of taking part in an order, to try across control flow.
ACROSS = re.compile(
    r"ld.relaxed.gpu|ld.acquire.(cta|gpu).global|st.shared.u32|st.relaxed.gpu|atom.relaxed.gpu.global.add.u32 x|"
    r"fence.(sc|acquire|release).(cta|gpu)|fence.proxy.async.(global|shared::cta)|.*tensormap::generic.*gpu|bar.sync|"
    r"barrier.cluster.arrive.al|mbarrier.(init|inval|arrive.release.cta|try_wait.parity.relaxed)|griddep|cp.async.ca|"
    r"cp.async.bulk.tensor.1d.global|wgmma"
)


def all_pairs() -> Iterator[Pair]:
    yield from (Pair("alone", form) for form in FORMS)
    yield from (Pair("straight", first, second) for first in FORMS for second in FORMS)
    across = [form for form in FORMS if ACROSS.match(form)]
    for shape in ("branch", "loop", "call", "return", "exit"):
        yield from (Pair(shape, first, second) for first in across for second in across)
    for shape in ("before a product", "between products", "before a commit", "before a wait"):
        yield from (Pair(shape, form) for form in FORMS if not form.startswith(("wgmma", "setmaxnreg")))


def batches() -> list[list[Pair]]:
    pairs = list(all_pairs())
    return [pairs[start : start + BATCH] for start in range(0, len(pairs), BATCH)]
