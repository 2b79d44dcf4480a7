"""The text of a random program while it is written, and its straight-line instructions.

Nearly every instruction mixes one value into another, and a register is added to another before
it is overwritten. So a wrong value anywhere is likely to last until the final state is printed.
"""

import random
from contextlib import contextmanager
from typing import Iterator, Optional

# In the order of a ucontext.
REGISTERS = "r8 r9 r10 r11 r12 r13 r14 r15 rdi rsi rbp rbx rdx rax rcx".split()
CONDITIONS = "o no b ae e ne be a s ns p np l ge le g".split()
DATA_BYTES = 1024


def low32(register: str) -> str:
    return f"{register}d" if register[1].isdigit() else f"e{register[1:]}"


def low8(register: str) -> str:
    return f"{register}b" if register[1].isdigit() else f"{register[1:].rstrip('x')}l"


class Assembly:
    def __init__(self, rng: random.Random, moves: bool) -> None:
        """If the program `moves` from run to run, one register is set aside for its addresses."""
        self.rng = rng
        self.pointer_register = rng.choice(["rbx", "rbp", "r8", "r9", "r13"]) if moves else None
        self.lines: list[str] = []
        self.elsewhere: list[str] = []
        self.label_count = 0
        self.reserved: list[str] = []
        self.turns = 1  # how often the code that is being written will run, at most
        self.cost = 0  # the sum of that, over all instructions so far

    def emit(self, *instructions: str) -> None:
        self.lines += [f"\t{instruction}" for instruction in instructions]
        self.cost += self.turns * len(instructions)

    def label(self) -> str:
        self.label_count += 1
        return f"L{self.label_count}"

    def place(self, label: str) -> None:
        self.lines.append(f"{label}:")

    def variable(self, contents: str = ".quad 0") -> str:
        label = self.label()
        self.elsewhere += [".data", ".balign 8", f"{label}: {contents}"]
        return label

    @contextmanager
    def out_of_line(self, section: str = ".text") -> Iterator[None]:
        outer, self.lines = self.lines, [section]
        yield
        self.elsewhere += self.lines
        self.lines = outer

    @contextmanager
    def repeated(self, turns: int) -> Iterator[None]:
        self.turns *= turns
        yield
        self.turns //= turns

    @contextmanager
    def reserving(self, *registers: str) -> Iterator[None]:
        outer, self.reserved = self.reserved, [*self.reserved, *registers]
        yield
        self.reserved = outer

    def register(self, besides: Optional[str] = None) -> str:
        taken = (*self.reserved, self.pointer_register, besides)
        return self.rng.choice([name for name in REGISTERS if name not in taken])

    def keep(self, *registers: str) -> None:
        """Before these are overwritten. It leaves the flags alone."""
        with self.reserving(*registers):
            for register in registers:
                other = self.register()
                self.emit(f"lea (%{other},%{register}), %{other}")

    def scratch(self, besides: Optional[str] = None) -> str:
        register = self.register(besides)
        self.keep(register)
        return register

    def pointer(self, besides: Optional[str] = None) -> str:
        """A register that may be left holding an address."""
        return self.pointer_register or self.scratch(besides)

    def keep_address(self, source: str) -> None:
        register = self.scratch()
        self.emit(f"mov {source}, %{register}", f"sub base(%rip), %{register}")

    def constant(self) -> str:
        return f"${self.rng.choice([self.rng.randrange(-128, 128), self.rng.getrandbits(31)])}"

    def memory(self, alignment: int = 1) -> str:
        offset = self.rng.randrange(0, DATA_BYTES - 256 - 16, alignment)
        form = self.rng.randrange(6)
        if form == 0:
            return f"%fs:{offset}"
        if form == 1 and alignment == 1:
            index = self.scratch()
            base = self.pointer(index)
            self.emit(f"lea data(%rip), %{base}", f"movzbl %{low8(index)}, %{low32(index)}")
            return f"{offset}(%{base},%{index})"
        if form == 2:
            return f"HEAP+{offset}"
        return f"data+{offset}(%rip)"

    def arithmetic(self) -> None:
        rng = self.rng
        a = self.register()
        b = self.register(a)
        mix = rng.choice(["add", "sub", "xor"])
        self.emit(rng.choice([
            lambda: f"{mix} %{a}, %{b}",
            lambda: f"{mix} {self.constant()}, %{a}",
            lambda: f"{mix} {self.memory()}, %{a}",
            lambda: f"{rng.choice(['', 'lock '])}{mix} %{a}, {self.memory(8)}",
            lambda: f"{mix}l {self.constant()}, {self.memory()}",
            lambda: f"{rng.choice(['inc', 'dec', 'neg', 'not', 'bswap'])} %{a}",
            lambda: f"{rng.choice(['rol', 'ror'])} ${rng.randrange(64)}, %{a}",
            lambda: f"rol %cl, %{a}",
            lambda: f"imul ${rng.getrandbits(30) | 1}, %{a}, %{a}",
            lambda: f"{rng.choice(['cmp', 'test', 'bt', 'xchg', 'xadd'])} %{a}, %{b}",
            lambda: f"lea {rng.randrange(999)}(%{a},%{b},{rng.choice('1248')}), %{a}",
            lambda: rng.choice(["nop", "nopw 0(%rax,%rax)", "endbr64", "cmc", "stc", "clc"]),
        ])())

    def vector(self) -> None:
        a, b = (f"%xmm{number}" for number in self.rng.sample(range(16), 2))
        self.emit(f"{self.rng.choice(['paddq', 'pxor'])} {self.memory(16)}, {a}",
                  f"pshufd ${self.rng.choice([27, 57, 147])}, {a}, {a}", f"psubd {a}, {b}")
        if self.rng.random() < 0.5:
            self.emit(f"movq {b}, %{self.scratch()}")

    def read_flags(self) -> None:
        condition = self.rng.choice(CONDITIONS)
        a = self.scratch()
        self.emit(self.rng.choice([
            f"set{condition} %{low8(a)}",
            f"cmov{condition} %{self.register(a)}, %{a}",
            f"{self.rng.choice(['adc', 'sbb'])} {self.constant()}, %{a}",
            f"rcl %{a}",
        ]))

    def read_all_flags(self) -> None:
        self.keep("rax")
        self.emit("lahf", "seto %al")

    def condition(self) -> str:
        """One that holds always, seldom, mostly or at random, or of whatever the flags are."""
        if self.rng.random() < 0.5:
            self.emit(f"test ${self.rng.choice([0, 1, 3, 15, 255])}, %{self.register()}")
            return self.rng.choice(["e", "ne"])
        return self.rng.choice(CONDITIONS)
