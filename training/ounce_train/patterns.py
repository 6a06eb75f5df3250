"""Generates small programs around one helper each, of kinds that are rare in any one project.

Every kind is drawn with and without the constants that make inlining pay, and with helpers and
callers of several sizes. The compiler then measures which answer is right.
"""

import hashlib
import random
from collections.abc import Callable
from pathlib import Path

from .files import cache_folder, write_atomically

FILES = 24
PROGRAMS_IN_A_FILE = 18
PRELUDE = """#include <stddef.h>
#include <stdint.h>
#if __SIZEOF_INT128__
typedef __uint128_t wide;
#else
typedef uint64_t wide;
#endif
extern volatile uint32_t port[64];
extern struct state { char buffer[600]; uint32_t word[8]; } state;
uint32_t input(int), convert(uint32_t, uint32_t);
void output(uint32_t, uint32_t), emit(const void *, size_t);
__attribute__((noreturn)) void fail(int, uint32_t);
"""


class Writer(random.Random):
    """Writes one program. In its text, `@` stands for a suffix that makes names unique."""

    def __init__(self, seed: str) -> None:
        super().__init__(seed)
        # The share of arguments that are constants.
        self.constancy = self.choice([0, 0.6, 1, 1])

    def number(self) -> int:
        return self.randrange(1, self.choice([8, 8, 200, 5000, 1 << 31]))

    def argument(self, below: int = 12) -> str:
        is_constant = self.random() < self.constancy
        return str(self.randrange(below)) if is_constant else self.choice(["a", "b", "input(1)"])

    def value(self, names: list[str], depth: int = 2) -> str:
        if depth == 0:
            return self.choice(names)
        left = self.value(names, self.randrange(depth))
        right = self.choice([self.value(names, depth - 1), f"{self.number()}u"])
        forms = ["{} + {}", "{} - {}", "{} * {}", "{} & {}", "{} | {}", "{} ^ {}", "{} / ({} | 1)"]
        forms += ["{} << ({} & 15)", "{} >> ({} & 7)", "{0} < {1} ? {0} : 9u"]
        return f"({self.choice(forms).format(left, right)})"

    def effect(self, names: list[str]) -> str:
        value, at = self.value(names, self.randrange(3)), self.randrange(8)
        forms = [f"port[{at}] = {value};", f"port[{at}] |= {value};", f"output({value}, {at});"]
        forms += [f"state.word[{at}] += {value};", f"state.word[{at}] = {self.number()};"]
        return self.choice(forms)

    def some(self, make: Callable[[int], str], least: int, most: int) -> str:
        return " ".join(map(make, range(self.randint(least, most))))

    def effects(self, names: list[str], least: int = 1, most: int = 3) -> str:
        return self.some(lambda _: self.effect(names), least, most)

    def checks(self, names: list[str], most: int = 3) -> str:
        def check(at: int) -> str:
            return f"if ({self.choice(names)} > {self.randrange(12, 300)}) fail({at}, {names[0]});"

        return self.some(check, 0, most)

    def callers(self, use: Callable[[], str], most_uses: int = 2) -> str:
        def statement(_: int) -> str:
            leaves = "if (input(2)) return;" if self.random() < 0.15 else ""
            return f"{leaves} {{ {use()} }} {self.effects(['a', 'b'], 0, self.choice([0, 0, 2]))}"

        def caller(at: int) -> str:
            return f"void f{at}@(uint32_t a, uint32_t b) {{ {self.some(statement, 1, most_uses)} }}"

        return self.some(caller, 1, self.choice([2, 3, 5]))


def counted_loop(w: Writer) -> str:
    step = w.choice(
        [f"r = {w.value(['r', 'x', 'i'])};", "r *= x;", "r += x;", w.effect(["r", "i"])]
    )
    return f"""static uint32_t h@(uint32_t x, uint32_t n) {{ uint32_t r = 1; {w.checks(["n"], 1)}
        for (uint32_t i = 0; i < n; i++) {{ {step} }} return r; }}
        {w.callers(lambda: f"port[0] = h@({w.argument()}, {w.argument(w.choice([2, 4, 20]))});")}"""


def scan(w: Writer) -> str:
    def text() -> str:
        is_literal = w.random() < w.constancy
        return (
            f'"{"".join(w.choices("abcdef", k=w.randint(1, 9)))}"' if is_literal else "state.buffer"
        )

    uses = ["output(h@({0}), a);", "emit({0}, h@({0}));"]
    step = w.choice(["n++;", "n++;", "n = n * 33 + s[i];", "n += s[i] == 'a';"])
    return f"""static uint32_t h@(const char *s) {{ uint32_t n = 0;
        for (size_t i = 0; s[i]; i++) {step} {w.checks(["n"], 2)} return n; }}
        {w.callers(lambda: w.choice(uses).format(text()))}"""


def dispatch(w: Writer) -> str:
    def arm(at: int) -> str:
        result = w.choice([w.value(["s->x", "s->y"]), f"convert(s->x, {at})", str(w.number())])
        return f"case {at}: {w.effects(['s->x'], 0, 1)} return {result};"

    def use() -> str:
        made = f"struct s@ s = {{{w.argument(4)}, {w.choice(['a', '3u'])}, b}};"
        return f"{made} {w.choice(['output(h@(&s), 0);', 'port[1] = h@(&s);', 'h@(&s);'])}"

    return f"""struct s@ {{ uint32_t kind, x, y; }};
        static uint32_t h@(const struct s@ *s) {{
        switch (s->kind) {{ {w.some(arm, 2, 6)} }} return 0; }}
        {w.callers(use)}"""


def options(w: Writer) -> str:
    names = [f"o->v{at}" for at in range(w.randint(2, 6))]
    storage = "static const" if w.constancy == 1 and w.random() < 0.4 else ""

    def step(_: int) -> str:
        action = w.choice([f"r |= {w.value(names)};", f"r += {w.value(names)};", w.effect(names)])
        return w.choice(["", f"if ({w.choice(names)} > {w.randrange(12)})"]) + action

    def use() -> str:
        return f"{storage} struct o@ o = {{{', '.join(w.argument() for _ in names)}}}; h@(&o);"

    return f"""struct o@ {{ uint32_t {", ".join(name[3:] for name in names)}; }};
        static void h@(const struct o@ *o) {{ uint32_t r = 0; {w.checks(names)} {w.some(step, 1, 7)}
        port[2] = r; }} {w.callers(use)}"""


def unused_result(w: Writer) -> str:
    def use() -> str:
        is_read = w.random() >= w.constancy
        return f"uint32_t o; uint32_t r = h@(a, &o); {'output(r, o);' * is_read}"

    return f"""static uint32_t h@(uint32_t x, uint32_t *o) {{ {w.effects(["x"], 1, 2)}
        uint32_t r = x; {w.some(lambda at: f"r = {w.value(['r', f'state.word[{at}]'])};", 1, 5)}
        *o = {w.value(["r", "x"], 3)}; return r; }} {w.callers(use)}"""


def steering(w: Writer) -> str:
    """What the helper stores or returns decides the caller's branches."""

    def use() -> str:
        tests = w.some(lambda _: f"if (s.v[{w.randrange(3)}] > 11) {{ {w.effects(['a'])} }}", 1, 3)
        return f"struct s@ s; h@(&s, {w.argument()}); {tests} output(s.v[3], b);"

    stored = [w.choice(["x", "0", "1"] if w.constancy else ["x", "input(4)"]) for _ in range(3)]
    return f"""struct s@ {{ uint32_t v[4]; }};
        static void h@(struct s@ *s, uint32_t x) {{ s->v[3] = input(3); {w.effects(["x"], 0, 3)}
        {" ".join(f"s->v[{at}] = {one};" for at, one in enumerate(stored))} }}
        {w.callers(use, 1)}"""


def known_range(w: Writer) -> str:
    def use() -> str:
        guard = f"if (a > {w.randrange(4, 12)}) return;" * (w.random() < w.constancy)
        return f"{guard} output(h@(a, {w.argument()}), b);"

    return f"""static uint32_t h@(uint32_t x, uint32_t y) {{ if (x > 12 + y) fail(9, y);
        {w.checks(["x", "y"], 4)} return {w.value(["x", "y"], 1)}; }} {w.callers(use)}"""


def callback(w: Writer) -> str:
    def target(at: int) -> str:
        body = w.choice([w.effects(["x"], 1, 1), "*(uint32_t *)p += x;"])
        result = w.choice(["0", "x > 5"])
        return f"static int t{at}@(void *p, uint32_t x) {{ {body} return {result}; }}"

    def use() -> str:
        call = f"h@(t{w.randrange(3)}@, &r, a);"
        if is_wrapped:
            call = f"struct c@ c = {{t{w.randrange(3)}@, &r}}; h@(&c, a);"
        return f"uint32_t r = 0; {call} {w.choice(['', 'port[3] = r;'])}"

    is_wrapped = w.random() < 0.5
    call = "c->f(c->p, {})" if is_wrapped else "f(p, {})"
    taken = "const struct c@ *c" if is_wrapped else "int (*f)(void *, uint32_t), void *p"
    loop = f"for (uint32_t i = 0; i < n; i++) if ({call.format(w.value(['i', 'n'], 1))}) break;"
    return f"""struct c@ {{ int (*f)(void *, uint32_t); void *p; }}; {w.some(target, 3, 3)}
        static void h@({taken}, uint32_t n) {{ {w.choice([loop, loop, ""])}
        {w.some(lambda at: call.format(at) + ";", w.randrange(2), w.choice([1, 5]))} }}
        {w.callers(use)}"""


def costly(w: Writer) -> str:
    """Few instructions, each of which is many bytes."""
    kind, names = w.choice(["uint32_t", "uint32_t", "uint64_t", "wide"]), ["x", "y"]
    shifts = w.some(
        lambda _: f"x = (x {w.choice(['*', '+', '^'])} y) {w.choice(['>>', '<<'])} n;", 1, 2
    )
    assembly = 'asm volatile("' + "nop\\n" * w.choice([1, 2, 6, 20]) + '");'
    body = w.choice([w.effects(names, 1, 4), w.effects(names, 2, 4), shifts, assembly])
    use = f"{kind} *p = ({kind} *)state.word; p[0] = h@(p[1], p[0], a); input(0);"
    use = use if body == shifts else f"h@({w.choice(['a', '1'])}, b, 0); b = input(0);"
    return f"""static inline {kind} h@({kind} x, {kind} y, uint32_t n) {{ {body} return x; }}
        {w.callers(lambda: use, 4)}"""


def virtual_call(w: Writer) -> str:
    def derived(at: int) -> str:
        return f"""struct d{at}@ : b@ {{ uint32_t m = {at};
            uint32_t f(uint32_t x) override {{ return {w.value(["x", "m"], 1)}; }} }};"""

    def use() -> str:
        is_known = w.random() < w.constancy
        made = f"d{w.randrange(2)}@ o;" if is_known else "b@ &o = *(b@ *)state.word;"
        return f"{made} port[4] = h@(o, {w.argument()});"

    return f"""struct b@ {{ virtual uint32_t f(uint32_t) = 0; }}; {w.some(derived, 2, 2)}
        inline uint32_t h@(b@ &o, uint32_t x) {{ {w.checks(["x"], 1)}
        {w.some(lambda _: f"x = o.f({w.value(['x'], 1)});", 1, 3)} return x; }} {w.callers(use)}"""


def methods(w: Writer) -> str:
    """An object that lives in registers only if all the calls on it are inlined."""
    names, count = ["p", "q", "r"], w.randint(1, 4)

    def method(at: int) -> str:
        updates = w.some(lambda _: f"{w.choice(names)} = {w.value([*names, 'x'])};", 1, 3)
        return f"o@ &m{at}(uint32_t x) {{ {w.checks(['x'], 1)} {updates} return *this; }}"

    def use() -> str:
        calls = w.some(lambda _: f".m{w.randrange(count)}({w.argument()})", 1, 4)
        return (
            f"o@ o; {w.choice(['', '', 'while (input(5))'])} o{calls}; {w.choice(['', 'o.r = 0;'])}"
        )

    cleanup = w.choice([f"if (r) {{ {w.effects(names, 2, 4)} }}", w.effects(names, 1, 2)])
    return f"""struct o@ {{ uint32_t p = 0, q = 1, r = 0; {w.some(method, count, count)}
        ~o@() {{ {cleanup} }} }}; {w.callers(use, 1)}"""


KINDS = [
    counted_loop,
    scan,
    dispatch,
    options,
    unused_result,
    steering,
    known_range,
    callback,
    costly,
]
CXX_KINDS = [*KINDS, virtual_call, methods, methods, methods]


def _file(seed: int, number: int) -> tuple[str, str]:
    is_cxx, programs = number % 2 == 1, []
    for at in range(PROGRAMS_IN_A_FILE):
        writer = Writer(f"{seed} {number} {at}")
        text = writer.choice(CXX_KINDS if is_cxx else KINDS)(writer)
        if is_cxx and writer.random() < 0.5:
            text = text.replace("static uint32_t h@", "inline uint32_t h@")
            text = text.replace("static void h@", "inline void h@")
        programs.append(text.replace("@", f"_{number}_{at}"))
    return f"{number}.{'cpp' if is_cxx else 'c'}", PRELUDE + "\n".join(programs) + "\n"


def generate(seed: int) -> Path:
    """A folder of C and C++ files, named by their contents."""
    files = dict(_file(seed, number) for number in range(FILES))
    digest = hashlib.sha256("".join(files.values()).encode()).hexdigest()
    folder = cache_folder() / f"patterns-{digest[:12]}"
    for name, text in files.items():
        if not (folder / name).exists():
            write_atomically(folder / name, text.encode())
    return folder
