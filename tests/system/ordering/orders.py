"""What a kernel's control codes promise about each two of its memory instructions, on every path between them."""

import re
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

LONGEST_GAP = 12  # more cycles than this are all the same
LONG_STALL = 28  # what a stall count of 0 stands for

ORDERED = re.compile(
    r"ACQBULK|ARRIVES|ATOM|BAR|BPT|CCTL|CGAERRBAR|DEPBAR$|ERRBAR|EXIT|FENCE|HGMMA|LD(?![CL])|MEMBAR|NANOSLEEP|PREEXIT|"
    r"RED(?!UX)|ST(?!L)|SU|SYNCS|TLD|UBLK|UCGABAR|UTMA|WARPGROUP|USETMAXREG|SHFL|CS2R.32"
)
SCAFFOLDING = re.compile(r"(LDG|STG).E.(U16|64)")
LINE = re.compile(
    r"^(?:(?:\.subroutine )?([.$\w]+)(?::| linkage.*|$)| +/\*\w+\*/ +(@\S+ )?([\w.]+)(.*?);\s*\{stall=(\d+)(.*)\})",
    re.MULTILINE,
)


Names = tuple[str, str]  # of two instructions


class Progress(IntEnum):
    """How far an instruction is known to have got."""

    ISSUED = 0
    READ = 1
    DONE = 2


class Order(NamedTuple):
    """What holds of the first instruction when the second issues."""

    progress: Progress
    gap: int


@dataclass(slots=True)
class Instruction:
    name: str
    ordered: bool
    stall: int
    read: set[str]  # scoreboards
    write: set[str]
    waits: set[str]
    falls_through: bool
    target: str | None


def instruction(guard: str | None, opcode: str, operands: str, stall: str, control: str) -> Instruction:
    parts = {key: set(value.split(",")) for key, value in re.findall(r"(\w+)=([\d,]+)", control)}
    waits = parts.get("wait", set())
    if opcode == "DEPBAR":
        waits |= set(re.findall(r"\d", operands))
    if emptied := opcode == "DEPBAR.LE" and re.match(r" SB(\d), 0x0", operands):
        waits.add(emptied[1])
    name = "padding" if guard == "@!PT " else opcode
    if opcode.startswith("ATOMG.E.EXCH") and "desc" not in operands:
        name = "publish." + opcode.split(".")[-1]
    target = re.search(r"`\((.*?)\)", operands) if opcode.startswith(("BRA", "CALL")) else None
    leaves = opcode in ("BRA", "EXIT") and not re.search(r"P\d", operands) or opcode.startswith(("CALL", "RET"))
    return Instruction(
        name=name,
        ordered=bool(ORDERED.match(opcode)) and not SCAFFOLDING.match(opcode),
        stall=int(stall) or LONG_STALL,
        read=parts.get("read", set()),
        write=parts.get("write", set()),
        waits=waits,
        falls_through=guard is not None or not leaves,
        target=target[1] if target else None,
    )


class Kernel:
    """One kernel of `warpsmith disasm`'s text, with its subroutines."""

    def __init__(self, text: str) -> None:
        self.code: list[Instruction] = []
        self.labels: dict[str, int] = {}
        for found in LINE.finditer(text):
            if found[1]:
                self.labels[found[1]] = len(self.code)
            else:
                self.code.append(instruction(*found.groups()[1:]))
        for first, second in pairwise(self.code):
            if first.name == "LDS" and second.name.startswith("SHFL"):  # they finish in order
                first.write |= second.write
        self.returns = [at + 1 for at, each in enumerate(self.code) if each.name.startswith("CALL")]

    def successors(self, at: int) -> list[int]:
        here = self.code[at]
        if here.name.startswith("RET"):
            return self.returns
        return [at + 1] * here.falls_through + ([self.labels[here.target]] if here.target else [])

    def follow(self, origin: int) -> dict[int, Order]:
        """The weakest order between `origin` and each instruction that it can reach."""
        first = self.code[origin]
        orders: dict[int, Order] = {}
        work = [(at, Progress.ISSUED, first.stall) for at in self.successors(origin)]
        while work:
            at, progress, gap = work.pop()
            here = self.code[at]
            if here.waits & first.write:
                progress = Progress.DONE
            elif here.waits & first.read:
                progress = max(progress, Progress.READ)
            order = weaker(Order(progress, min(gap, LONGEST_GAP)), orders.get(at))
            if order != orders.get(at):
                orders[at] = order
                work += [(after, order.progress, order.gap + here.stall) for after in self.successors(at)]
        return orders

    def orders(self) -> dict[Names, Order]:
        """By the names of the two instructions."""
        found: dict[Names, Order] = {}
        for origin in (at for at, each in enumerate(self.code) if each.ordered):
            for at, order in self.follow(origin).items():
                if self.code[at].ordered:
                    names = self.code[origin].name, self.code[at].name
                    found[names] = weaker(order, found.get(names))
        return found


def weaker(order: Order, other: Order | None) -> Order:
    return Order(min(order.progress, other.progress), min(order.gap, other.gap)) if other else order


def kernels(listing: str) -> dict[str, Kernel]:
    return {text.split(None, 1)[0]: Kernel(text) for text in listing.split("\n.kernel ")[1:]}
