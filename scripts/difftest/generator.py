"""Generates small freestanding programs in which inlining decides which symbols are needed.

Each has operations that need a library routine or an extern, unless their operands are known. The
operands reach them through helpers, so stock -Oz often folds what a kept helper would compute.
"""

from dataclasses import dataclass
from random import Random

from .call_graphs import CallGraph

# Of the name of each function that a program defines.
PREFIX = "own"
PRELUDE = """\
#define R ((volatile unsigned *)0x40000000)
typedef unsigned long long u64;
typedef __SIZE_TYPE__ size_t;
struct block { unsigned words[24]; };
extern struct block saved;
extern int table[], verbose;
void fault(int), abort(void), *memset(void *, int, size_t);
int printf(const char *, ...), memcmp(const void *, const void *, size_t), handler(int);
size_t strlen(const char *);
float sqrtf(float);
double floor(double);
static inline int keep(int x) { return x; }
"""


@dataclass(frozen=True)
class Operand:
    type: str
    constants: tuple[str, ...]
    # Not constant, but enough is known of them to simplify some operations.
    bounded: tuple[str, ...] = ()


DOUBLE = Operand("double", ("0.5", "1.5", "10", "500", "3.3"), ("R[1]",))
FLOAT = Operand("float", ("0.25f", "1", "4", "16", "100"), ("R[1] & 255",))
WIDE = Operand("u64", ("1000", "72000000", "1ull << 40"), ("R[2]", "R[2] & 0xffff"))
POWER = Operand("u64", ("2", "512", "1024", "1ull << 32"), ("1u << (R[3] & 7)",))
SMALL = Operand("int", ("1", "2", "4", "8", "16"), ("(R[3] & 7) + 1",))
ZERO = Operand("int", ("0",))
TEXT = Operand("const char *", ('"on"', '"off"', '"idle"'))
CALLBACK = Operand("__typeof__(keep) *", ("keep",))

# Statements that read the operands `a` and `b`, and may set `r`.
OPERATIONS: list[tuple[str, list[Operand]]] = [
    ("r = a * 32.768;", [DOUBLE]),
    ("r = a / b + 0.5;", [DOUBLE, SMALL]),
    ("r = a > 2.0 ? R[4] : R[5];", [DOUBLE]),
    ("r = floor(a);", [DOUBLE]),
    ("r = 4095 * a / b;", [FLOAT, FLOAT]),
    ("r = a * 0.001 * b;", [FLOAT, SMALL]),
    ("r = sqrtf(a);", [FLOAT]),
    ("r = (float)a / 3;", [WIDE]),
    ("r = a / b;", [WIDE, SMALL]),
    ("r = a % 1000000007;", [WIDE]),
    ("r = (((u64)R[4] << 32 | R[5]) + a - 1) / a;", [POWER]),
    ("r = ((u64)R[4] << 32 | R[5]) * a >> 32;", [POWER]),
    ("r = ((u64)R[4] << 32 | R[5]) >> a;", [SMALL]),
    ("r = R[4] / a + R[5] % a;", [SMALL]),
    ("r = __builtin_popcount(a) + __builtin_clz(a);", [SMALL]),
    ('if (a > 99) printf("bad pin %d", a);', [SMALL]),
    ("if (a < 0 || a > 16) abort();", [SMALL]),
    ("if (a) fault(b);", [ZERO, SMALL]),
    ("if (a > 99) r = table[a];", [SMALL]),
    ("r = a ? verbose : b;", [ZERO, SMALL]),
    ("r = (size_t)(a ? handler : 0);", [ZERO]),
    ("for (int i = 0; i < a; i++) r += handler(i);", [ZERO]),
    ("r = a(b);", [CALLBACK, SMALL]),
    ("r = strlen(a);", [TEXT]),
    ('r = memcmp(a, "on", 2) == 0;', [TEXT]),
    ("if (a) saved = *(struct block *)R[4];", [ZERO]),
    ("if (a > 99) *(struct block *)R[4] = (struct block){0};", [SMALL]),
    ("struct block own = {{1, 2, 3}}; own.words[a] = R[4]; r = own.words[2];", [SMALL]),
    ("struct block own = *(struct block *)R[4]; r = own.words[a];", [SMALL]),
    ("memset((void *)R[4], 0, a);", [SMALL]),
    ("__builtin_memcpy(&r, (void *)R[4], a & 4);", [SMALL]),
    (
        "switch (a) { case 20: fault(1); break; case 21: r = verbose; break; case 1: r = 7; }",
        [SMALL],
    ),
    (
        "switch (a) { case 1: r = R[4]; break; case 2: r = 9; break; case 3: r = R[5] * 0.1; }",
        [SMALL],
    ),
]
LINKAGES = ["static inline"] * 4 + ["static"] * 2 + ["inline", ""]
FORCED = "static inline __attribute__((always_inline))"


class Feature:
    """One operation, the helpers that its operands pass through, and its callers."""

    def __init__(self, random: Random, name: str) -> None:
        self.random, self.name = random, name
        self.operation, operands = random.choice(OPERATIONS)
        self.operands = dict(zip("ab", operands, strict=False))
        self.record = f"struct {name}_operands"
        self.declarations = [f"{one.type} {name}" for name, one in self.operands.items()]
        self.lines = [f"{self.record} {{ {'; '.join(self.declarations)}; }};"]

    def helper(self, result: str, name: str, parameters: str, body: str) -> str:
        """Define a helper, with enough other work to be near LLVM's threshold."""
        linkage = self.random.choice([*LINKAGES, FORCED])
        stores = range(self.random.randrange(5))
        work = "".join(f"R[{8 + at}] = {self.random.choice(['R[7]', '3', '1'])}; " for at in stores)
        self.lines.append(f"{linkage} {result} {self.name}_{name}({parameters}) {{ {work}{body} }}")
        return f"{self.name}_{name}"

    def unpack(self, prefix: str) -> str:
        return "".join(
            f"{one.type} {name} = {prefix}{name}; " for name, one in self.operands.items()
        )

    def producer(self) -> str:
        """Statements that define the operands from VALUES, often as a helper's results."""
        parameters, names = ", ".join(self.declarations), ", ".join(self.operands)
        packed = f"({self.record}){{{names}}}"
        match self.random.choice(["values"] * 4 + ["table", "result", "struct", "pointer"]):
            case "table":
                return f"static const {self.record} p = {{CONSTANTS}}; {self.unpack('p.')}"
            case "result":
                first = self.helper(self.operands["a"].type, "first", parameters, "return a;")
                return f"{self.record} p = {{VALUES}}; p.a = {first}(VALUES); {self.unpack('p.')}"
            case "struct":
                make = self.helper(self.record, "make", parameters, f"return {packed};")
                return f"{self.record} p = {make}(VALUES); {self.unpack('p.')}"
            case "pointer":
                fill = self.helper(
                    "void", "fill", f"{self.record} *p, {parameters}", f"*p = {packed};"
                )
                return f"{self.record} p; {fill}(&p, VALUES); {self.unpack('p.')}"
        return f"{self.record} p = {{VALUES}}; {self.unpack('p.')}"

    def consumer(self) -> str:
        """An expression that applies the operation, mostly in a helper behind wrappers."""
        body = f"unsigned r = 0; {self.operation}"
        if self.random.random() < 0.15:
            return f"({{ {body} r; }})"
        names = ", ".join(self.operands)
        parameters, unpack, forwarded, passed = self.random.choice(
            [
                *[(", ".join(self.declarations), "", names, names)] * 3,
                (f"{self.record} p", self.unpack("p."), "p", "p"),
                (f"const {self.record} *p", self.unpack("p->"), "p", "&p"),
            ]
        )
        callee = self.helper("unsigned", "apply", parameters, f"{unpack}{body} return r;")
        for depth in range(self.random.choice([0, 0, 1, 2])):
            call = f"return {callee}({forwarded}){self.random.choice(['', ' + 1'])};"
            callee = self.helper("unsigned", f"wrapper{depth}", parameters, call)
        return f"{callee}({passed})"

    def source(self) -> str:
        producer, consumer, choose = self.producer(), self.consumer(), self.random.choice
        are_constant = self.random.random() < 0.75
        uses = choose([["R[0] = X;", "return X;"]] * 4 + [["X;"], ["if (X) R[0] = 1;"]])
        for caller in range(choose([1, 2, 3, 4, 6, 10])):
            operands = self.operands.values()
            constants = [choose(one.constants) for one in operands]
            values = (
                constants
                if are_constant
                else [choose(one.constants + one.bounded) for one in operands]
            )
            defined = producer.replace("CONSTANTS", ", ".join(constants))
            body = defined.replace("VALUES", ", ".join(values)) + choose(uses).replace(
                "X", consumer
            )
            self.lines.append(f"unsigned {self.name}_{caller}(void) {{ {body} return {caller}; }}")
        return "\n".join(self.lines) + "\n"


def generate(seed: int) -> str:
    # Few operations, since a symbol that stock needs for one would hide a fault in another.
    random = Random(seed)
    features = [Feature(random, f"{PREFIX}{n}").source() for n in range(random.randint(1, 3))]
    return PRELUDE + "".join(features) + CallGraph(random).source()
