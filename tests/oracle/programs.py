"""Seeded random programs for x86-64, which end, and whose every run is the same.

A program is a list of functions, each of which calls only those before it. Any statement may
read the flags that the one before it left, so they are live across every kind of branch.
"""

import random
from dataclasses import dataclass
from typing import Callable, Optional

from assembly import DATA_BYTES, REGISTERS, Assembly, low8, low32

LINKINGS = {
    "low": ["-static", "-Ttext-segment=0x400000"],
    "high": ["-static", "-Ttext-segment=0x123400000000"],
    "pie": ["-static", "-pie", "--no-dynamic-linker"],
}
INSTRUCTIONS = 120_000  # if every branch went the longer way; a run takes about half
HANDLER_COST = 80
WRITABLE_TEXT = '.section .writable, "awx", @progbits'
STRING_SIZES = {"b": 1, "w": 2, "l": 4, "q": 8}


@dataclass(frozen=True)
class Program:
    source: str
    linking: str
    is_nested: bool  # every return goes back to the latest call, so call chains are well defined


@dataclass(frozen=True)
class Function:
    name: str
    cost: int


Statement = Callable[[], None]


class Generator(Assembly):
    def __init__(self, seed: int) -> None:
        self.linking = list(LINKINGS)[seed % len(LINKINGS)]
        self.is_nested = seed % 4 == 0
        super().__init__(random.Random(seed), moves=self.linking == "pie")
        self.has_alternate_stack = self.rng.random() < 0.5
        self.functions: list[Function] = []
        self.limit = 0  # of `cost`
        self.depth = 0
        self.may_push = True

        # These keep off the stack and the reserved registers.
        self.tidy: list[Statement] = [self.branch, self.branch, self.cold_path, self.loop,
                                      self.switch, self.indirect_jump]
        self.others: list[Statement] = [
            self.call, self.call, self.call, self.indirect_call, self.indirect_call,
            self.call_with_arguments, self.recursion, self.red_zone, self.flags_on_stack,
            self.count_in_rcx, self.strings, self.system_call, self.patch_ahead,
            self.generated_code, self.patch_text, self.frame]
        if not self.is_nested:
            self.others += [self.call_for_address, self.push_and_return, self.changed_return,
                            self.long_jump, self.coroutine, self.fault, self.fault,
                            self.fault_and_retry, self.signal]

    def room(self) -> int:
        """How many more instructions each turn may take."""
        return (self.limit - self.cost) // self.turns

    def statements(self, most: int) -> None:
        self.depth += 1
        for _ in range(self.rng.randint(0, most)):
            choice = self.rng.random()
            if choice < 0.55 or self.depth > 4 or self.room() < 8:
                self.rng.choice([self.arithmetic] * 4 + [self.read_flags] * 2 + [self.vector])()
            elif choice < 0.75 or not self.may_push:
                self.rng.choice(self.tidy)()
            else:
                self.with_all_registers(self.rng.choice(self.others))
        self.depth -= 1

    def with_all_registers(self, statement: Statement) -> None:
        saved, self.reserved = self.reserved, []
        self.emit(*(f"push %{name}" for name in saved))
        statement()
        self.emit(*(f"pop %{name}" for name in reversed(saved)))
        self.reserved = saved

    def affords(self, cost: int) -> bool:
        if cost > self.room():
            return False
        self.cost += cost * self.turns
        return True

    # Branches

    def branch(self) -> None:
        other, end = self.label(), self.label()
        self.emit(f"{self.rng.choice(['', '{disp32} '])}j{self.condition()} {other}")
        self.statements(3)
        if self.rng.random() < 0.5:
            self.emit(f"jmp {end}")
        self.place(other)
        self.statements(2)
        self.place(end)

    def cold_path(self) -> None:
        cold, back = self.label(), self.label()
        self.emit(f"j{self.condition()} {cold}")
        self.place(back)
        with self.out_of_line():
            self.place(cold)
            self.statements(3)
            self.emit(f"jmp {back}")

    def loop(self, turns: int = 0, feature: Optional[Statement] = None) -> None:
        turns = turns or self.rng.randint(1, max(1, min(self.room() // 30, 12)))
        top, test, end = self.label(), self.label(), self.label()
        in_register = self.rng.random() < 0.5 and len(self.reserved) < 4
        held = [self.scratch()] if in_register else []
        counter = f"%{held[0]}" if held else f"{self.variable()}(%rip)"
        enters_at_test = self.rng.random() < 0.3
        self.emit(f"movq ${turns + enters_at_test}, {counter}")
        if enters_at_test:
            self.emit(f"jmp {test}")
        self.place(top)
        with self.reserving(*held), self.repeated(turns):
            self.statements(2)
            if feature:
                self.with_all_registers(feature)
            if self.rng.random() < 0.4:  # the hot path changes part of the way through
                self.emit(f"cmpq ${self.rng.randint(1, turns)}, {counter}",
                          f"j{self.rng.choice(['b', 'a', 'ne'])} {test}")
            elif self.rng.random() < 0.2:
                self.emit(f"cmpq ${self.rng.randint(1, 3)}, {counter}", f"je {end}")
            self.statements(3)
            self.place(test)
            self.emit(self.rng.choice([f"decq {counter}", f"subq $1, {counter}"]), f"jnz {top}")
        self.place(end)

    def count_in_rcx(self) -> None:
        turns = self.rng.randint(0, max(1, min(self.room() // 10, 600)))
        top, end = self.label(), self.label()
        self.keep("rcx")
        self.emit(f"mov ${turns}, %ecx", f"{self.rng.choice(['jrcxz', 'jecxz'])} {end}")
        self.place(top)
        with self.reserving("rcx"), self.repeated(max(turns, 1)):
            for _ in range(self.rng.randint(0, 3)):
                self.rng.choice([self.arithmetic, self.read_flags])()
            self.emit(f"{self.rng.choice(['loop', 'loop', 'loope', 'loopne'])} {top}")
        self.place(end)

    def through_table(self, operation: str, targets: list[str]) -> None:
        """To one of four targets. Some sites always choose the first."""
        index = self.scratch()
        pointer = self.pointer(index)
        self.emit(f"and ${self.rng.choice([0, 1, 3, 3])}, %{low32(index)}")
        if self.pointer_register or self.rng.random() < 0.5:
            table = self.variable(".long " + ", ".join(f"{name} - _start" for name in targets))
            self.emit(f"lea {table}(%rip), %{pointer}", f"movslq (%{pointer},%{index},4), %{index}",
                      f"mov base(%rip), %{pointer}", f"lea (%{pointer},%{index}), %{pointer}",
                      f"{operation} *%{pointer}")
        else:
            table = self.variable(".quad " + ", ".join(targets))
            self.emit(f"lea {table}(%rip), %{pointer}", f"{operation} *(%{pointer},%{index},8)")

    def through_pointer(self, operation: str, target: str) -> None:
        pointer, slot = self.pointer(), self.variable()
        self.emit(f"lea {target}(%rip), %{pointer}", f"mov %{pointer}, {slot}(%rip)")
        forms = [[f"{operation} *%{pointer}"], [f"notrack {operation} *%{pointer}"],
                 [f"{operation} *{slot}(%rip)"],
                 [f"lea {slot}(%rip), %{pointer}", f"{operation} *(%{pointer})"],
                 [f"bnd {operation} *%{pointer}"]]
        if self.may_push:
            forms.append([f"mov %{pointer}, -8(%rsp)", f"{operation} *-8(%rsp)"])
        self.emit(*self.rng.choice(forms))

    def switch(self) -> None:
        cases, end = [self.label() for _ in range(4)], self.label()
        self.through_table("jmp", cases)
        for case in cases:
            self.place(case)
            self.statements(2)
            if self.rng.random() < 0.7:
                self.emit(f"jmp {end}")
        self.place(end)

    def indirect_jump(self) -> None:
        target = self.label()
        self.through_pointer("jmp", target)
        self.emit("ud2")
        self.place(target)

    # Calls and returns

    def callees(self, count: int) -> list[str]:
        cheap = [each for each in self.functions if each.cost <= max(self.room(), 1)]
        chosen = self.rng.choices(cheap, k=count)
        self.cost += self.turns * max(each.cost for each in chosen)
        return [each.name for each in chosen]

    def call(self) -> None:
        self.emit(f"call {self.callees(1)[0]}")
        if self.rng.random() < 0.2:
            self.keep_address("-8(%rsp)")

    def indirect_call(self) -> None:
        if self.rng.random() < 0.5:
            self.through_table("call", self.callees(4))
        else:
            self.through_pointer("call", self.callees(1)[0])

    def call_with_arguments(self) -> None:
        callee, count = self.label(), self.rng.randint(0, 3)
        self.emit(*(f"push %{self.register()}" for _ in range(count)), f"call {callee}")
        with self.out_of_line():
            self.place(callee)
            self.emit(*(f"add {8 + 8 * i}(%rsp), %{self.register()}" for i in range(count)))
            self.statements(2)
            self.emit(f"ret ${8 * count}")

    def recursion(self) -> None:
        depth = self.rng.randint(1, max(1, min(self.room() // 20, self.rng.choice([5, 90, 1500]))))
        callee, bottom, left = self.label(), self.label(), self.variable()
        self.emit(f"movq ${depth}, {left}(%rip)", f"call {callee}")
        with self.out_of_line(), self.repeated(depth):
            self.place(callee)
            self.statements(2)
            self.emit(f"decq {left}(%rip)", f"jz {bottom}", f"call {callee}")
            self.statements(2)
            self.place(bottom)
            self.emit("ret")

    def call_for_address(self) -> None:
        here, pointer = self.label(), self.pointer()
        self.emit(f"call {here}")
        self.place(here)
        self.emit(f"pop %{pointer}")
        self.keep_address(f"%{pointer}")

    def push_and_return(self) -> None:
        back, pointer = self.label(), self.pointer()
        self.emit(f"lea {back}(%rip), %{pointer}", f"push %{pointer}",
                  self.rng.choice(["ret", f"jmp {self.callees(1)[0]}"]))
        self.place(back)

    def changed_return(self) -> None:
        """On some turns the callee returns elsewhere, or to its caller's caller."""
        outer, inner, usual, other = (self.label() for _ in range(4))
        self.emit(f"call {outer}")
        with self.out_of_line():
            self.place(outer)
            self.emit(f"call {inner}")
            self.statements(2)
            self.place(other)
            self.statements(2)
            self.emit("ret")
            self.place(inner)
            self.emit(f"j{self.condition()} {usual}")
            pointer = self.pointer()
            self.emit(*self.rng.choice([["lea 8(%rsp), %rsp"], [f"lea {other}(%rip), %{pointer}",
                                                                f"mov %{pointer}, (%rsp)"]]))
            self.place(usual)
            self.emit("ret")

    def long_jump(self) -> None:
        back, saved = self.label(), self.variable()
        self.emit(f"mov %rsp, {saved}(%rip)")
        for _ in range(self.rng.randint(1, 4)):
            deeper = self.label()
            self.emit(f"call {deeper}", "ud2")
            self.place(deeper)
            self.statements(1)
        self.emit(f"mov {saved}(%rip), %rsp")
        self.through_pointer("jmp", back)
        self.place(back)

    def coroutine(self) -> None:
        """Two stacks take turns through one function, as with swapcontext."""
        swap, body, saved, pointer = self.label(), self.label(), self.variable(), self.pointer()
        top = "other_stack+STACK_BYTES-8(%rip)"
        self.emit(f"lea {body}(%rip), %{pointer}", f"mov %{pointer}, {top}",
                  f"lea {top}, %{pointer}", f"mov %{pointer}, {saved}(%rip)")
        for _ in range(3):
            self.emit(f"call {swap}")
            self.arithmetic()
        with self.out_of_line(), self.repeated(3):
            self.place(body)
            self.read_flags()
            self.emit(f"call {swap}", f"jmp {body}")
            self.place(swap)
            self.emit(f"xchg %rsp, {saved}(%rip)", "ret")

    # State that the translator must leave alone

    def red_zone(self) -> None:
        places = [f"-{8 * slot}(%rsp)" for slot in self.rng.sample(range(2, 17), 4)]
        self.emit(*(f"mov %{self.register()}, {place}" for place in places))
        self.may_push = False
        self.statements(4)
        self.emit(f"call {self.functions[0].name}")
        self.may_push = True
        self.emit(*(f"add {place}, %{self.register()}" for place in places))

    def frame(self) -> None:
        """A run of pushes and one of pops, as around a function's body."""
        saved = [self.register() for _ in range(self.rng.randint(1, 9))]
        self.emit(*(f"push %{name}" for name in saved))
        self.arithmetic()
        self.emit(*(f"pop %{name}" for name in reversed(saved)))

    def flags_on_stack(self) -> None:
        register = self.scratch()
        self.emit("pushf", f"pop %{register}", f"and $ARITHMETIC_FLAGS, %{register}")
        self.keep("rax")
        self.emit("sahf")

    def strings(self) -> None:
        suffix = self.rng.choice(list(STRING_SIZES))
        count = self.rng.randint(0, max(0, min(self.room() // 2, 40)))
        self.cost += self.turns * count
        self.keep("rcx", "rsi", "rdi", "rax")
        self.emit(f"mov ${count}, %ecx", f"mov $HEAP+{self.rng.randint(400, 800)}, %esi",
                  f"mov $HEAP+{self.rng.randint(400, 800)}, %edi", self.rng.choice(["cld", "std"]))
        operation = self.rng.choice(["rep movs", "rep stos", "rep lods", "repe cmps", "repne cmps",
                                     "repe scas", "repne scas", "movs"])
        self.emit(operation + suffix, "cld")

    def system_call(self, arguments: str = "mprotect, $HEAP, $0x1000, $3") -> None:
        self.cost += 20 * self.turns
        self.keep("rax", "rcx", "rdx", "rsi", "rdi", "r11")
        self.emit(f"system_call {arguments}", "mov %rax, %rdi", "lahf", "seto %al",
                  "sub base(%rip), %rcx", "and $ARITHMETIC_FLAGS, %r11")

    # Signals

    def faulting_instruction(self) -> list[str]:
        register = self.scratch()
        load = f"mov $UNMAPPED+{self.rng.randrange(99)}, %{low32(register)}"
        return self.rng.choice([
            [load, f"mov (%{register}), %{self.register()}"],
            [load, f"mov %{self.register()}, (%{register})"],
            [load, f"{self.rng.choice(['jmp', 'call'])} *(%{register})"],
            [load, f"jmp *%{register}"],
            [f"mov $HEAP, %{low32(register)}", f"jmp *%{register}"],
            [f"mov %{register}, _start(%rip)"],
            [f"mov $0, %{low32(register)}", f"div %{register}"],
            ["ud2"], ["int3"], ["hlt"],
        ])

    def fault(self) -> None:
        """The handler goes on at a label. It may leave by a jump."""
        if not self.affords(HANDLER_COST):
            return
        resume, pointer = self.label(), self.pointer()
        self.emit(f"lea {resume}(%rip), %{pointer}", f"mov %{pointer}, resume_at(%rip)")
        if self.rng.random() < 0.2 and self.may_push:
            self.emit("mov %rsp, leave_to_stack(%rip)")
        # Flags that the program is about to overwrite may hold anything for the handler.
        self.emit("movq $ARITHMETIC_FLAGS, live_flags(%rip)", *self.faulting_instruction())
        self.place(resume)
        self.read_all_flags()

    def fault_and_retry(self) -> None:
        """The handler opens the page, and the instruction goes on from where it was."""
        if not self.affords(HANDLER_COST):
            return
        self.system_call("mprotect, $LOCKED_PAGE, $0x1000, $0")
        count = self.rng.randint(1, 30)
        self.emit("movq $0, resume_at(%rip)", "movq $0, live_flags(%rip)", f"mov ${count}, %ecx",
                  "mov $HEAP, %esi", f"mov $LOCKED_PAGE-{self.rng.randrange(count)}, %edi")
        self.emit(self.rng.choice(["rep movsb", "rep stosb", "add %rax, LOCKED_PAGE",
                                   "cmp LOCKED_PAGE, %rdx", "incq LOCKED_PAGE"]))

    def signal(self) -> None:
        if self.affords(HANDLER_COST):
            self.emit("movq $ARITHMETIC_FLAGS, live_flags(%rip)")
            self.system_call("kill, pid(%rip), $10")

    # Code that changes

    def patch_ahead(self) -> None:
        """A store changes what comes right after it: an immediate, or how many instructions."""
        if not self.affords(40):
            return
        callee, site, register = self.label(), self.label(), self.scratch()
        self.emit(f"call {callee}")
        with self.out_of_line(WRITABLE_TEXT):
            self.place(callee)
            if self.rng.random() < 0.5:
                self.emit(f"mov %{low8(register)}, {site}-1(%rip)", f"add $1, %{self.register()}")
            else:  # two one-byte nops, or one of two bytes
                self.emit(f"xorb $0x90^0x66, {site}-2(%rip)", "nop", "nop")
            self.place(site)
            self.emit("ret")

    def generated_code(self) -> None:
        """add $N, %eax; ret. The page is writable while it runs, or else only beforehand."""
        if not self.affords(HANDLER_COST):
            return
        stays_writable = self.rng.random() < 0.5
        address = f"CODE_PAGE+{self.rng.choice([0, 3, 64])}"
        self.system_call(f"mprotect, $CODE_PAGE, $0x1000, ${7 if stays_writable else 3}")
        self.emit(f"movb $0x05, {address}", f"mov %{low32(self.register())}, {address}+1",
                  f"movb $0xc3, {address}+5")
        if not stays_writable:
            self.system_call("mprotect, $CODE_PAGE, $0x1000, $5")
        register = self.scratch()
        self.emit(f"mov ${address}, %{low32(register)}", f"call *%{register}")

    def patch_text(self) -> None:
        """Changes the first function, which is hot and which callers may have taken in."""
        if not self.affords(10 * HANDLER_COST):
            return
        page, pointer = self.variable(), self.pointer()
        self.emit(f"lea patched(%rip), %{pointer}", f"mov %{pointer}, {page}(%rip)")
        for protection in 7, 5:
            self.system_call(f"mprotect, {page}(%rip), $0x1000, ${protection}")
            if protection == 7:
                self.emit("xorb $0x90^0x66, patched(%rip)")

    # The whole

    def function(self, budget: int) -> None:
        name, before = self.label(), self.cost
        self.limit = before + budget
        self.lines.append(f".p2align {self.rng.randrange(5)}")
        self.place(name)
        self.statements(8)
        if self.rng.random() < 0.15:
            self.keep_address("(%rsp)")
        if self.rng.random() < 0.2:
            self.emit(f"j{self.condition()} {self.callees(1)[0]}")
        ending = self.rng.random()
        if ending < 0.1:
            self.through_pointer("jmp", self.callees(1)[0])
        else:
            self.emit(f"jmp {self.callees(1)[0]}" if ending < 0.25
                      else self.rng.choice(["ret", "ret", "rep ret", "bnd ret"]))
        self.functions.append(Function(name, self.cost - before))

    def program(self) -> Program:
        self.lines += [".text", ".balign 4096"]
        self.place("patched")
        self.emit("nop", "nop", "ret")
        self.functions.append(Function("patched", 1))
        for budget in 5, 10, 10, 20, 20, 40, 100, 300, 1000:
            self.function(budget)

        self.place("main")
        self.cost = 0
        while self.cost < INSTRUCTIONS:
            self.limit = self.cost + INSTRUCTIONS // 10
            self.statements(20)
            self.limit = self.cost + INSTRUCTIONS // 5
            self.loop(self.rng.choice([20, 100, 400, 400, 600, 600, 900, 2500]),
                      self.rng.choice(self.tidy + self.others))
        self.emit("ret")

        words = ", ".join(str(self.rng.getrandbits(64)) for _ in range(DATA_BYTES // 8))
        slot = REGISTERS.index(self.pointer_register) if self.pointer_register else -1
        head = [f".set POINTER_SLOT, {slot}",
                f".set ALTERNATE_STACK, {int(self.has_alternate_stack)}",
                ".macro initial_data", f".quad {words}", ".endm", '.include "runtime.s"']
        return Program("\n".join([*head, *self.lines, *self.elsewhere, ""]), self.linking,
                       self.is_nested)
