"""Generates small firmware in which inlining decides the frames, and who calls whom.

It has drivers, recursion, large locals, and calls that fold away once a helper is inlined.
"""

from random import Random

# Each function with this in its name touches hardware itself.
DRIVER = "driver"
PRELUDE = """\
extern int state[];
struct node { struct node *child, *next; int value; };
struct span { int first, last, step, spare[5]; };
void fill(void *, int);
int poll(int);
"""
HELPERS = """\
static int own_length(const char *s) { int n = 0; while (*s++) n++; return n; }
static inline int own_width(const struct span *s) { return s->last - s->first; }
static inline void own_widen(struct span *s, int by) { s->first -= by; s->last += by; }
"""
BUFFER_BYTES = [4, 8, 16, 40, 48, 64, 100, 300, 2048]
# Statements that update `x`, with CALL for a call to an earlier function.
WORK = [
    "x += state[N];",
    "state[N] = x * y;",
    "x = poll(x) + y;",
    "x += CALL;",
    "x += CALL;",
    "if (state[N]) x = CALL;",
    "if (y > 40) x = CALL;",
    'if (own_length("ab") > 8) x = CALL;',
    "{ char b[BYTES]; fill(b, x); x += b[y & 3]; }",
    "{ struct span s = {x, y}; own_widen(&s, N); x = own_width(&s); }",
    "{ int a = poll(1), b = poll(a), c = poll(b), d = poll(c); x += CALL; x ^= a * b + c * d; }",
    "for (int i = 0; i < y; i++) x += state[i] * state[i + N];",
    "switch (x) { case 0: x = 7; break; case 1: x = 90; break; case 2: x = 3; break; "
    "case 3: x = 41; break; case 4: x = N; }",
]
HARDWARE = ["R[N] = x;", "x |= R[N];", "while (R[N] & 1) {}", '__asm__ volatile("nop");']
LINKAGES = ["static"] * 3 + ["static inline"] * 2 + [""]


class CallGraph:
    def __init__(self, random: Random) -> None:
        self.random = random
        self.names: list[str] = []
        self.lines = [HELPERS]

    def statement(self, template: str) -> str:
        choose = self.random.choice
        callee = choose(self.names[-4:] + self.names) if self.names else None
        call = f"{callee}({choose(['x', 'x', '3'])}, {choose(['y', '0', '2'])})"
        text = template.replace("CALL", call if callee else "poll(x)")
        text = text.replace("BYTES", str(choose(BUFFER_BYTES)))
        return text.replace("N", str(self.random.randrange(16)))

    def work(self, is_driver: bool) -> str:
        templates = self.random.choices(WORK, k=self.random.choice([1, 1, 2, 3, 5]) - is_driver)
        templates += [self.random.choice(HARDWARE)] if is_driver else []
        self.random.shuffle(templates)
        return " ".join(map(self.statement, templates))

    def function(self, linkage: str) -> None:
        is_driver = self.random.random() < 0.2
        name = f"own_{DRIVER if is_driver else 'step'}{len(self.names)}"
        self.lines.append(
            f"{linkage} int {name}(int x, int y) {{ {self.work(is_driver)} return x; }}"
        )
        self.names.append(name)

    def cycle(self) -> None:
        """One function that calls itself, or two that call each other."""
        members = [f"own_walk{len(self.lines)}_{n}" for n in range(self.random.choice([1, 1, 2]))]
        self.lines += [f"int {name}(struct node *, int);" for name in members]
        for name, following in zip(members, members[1:] + members[:1], strict=True):
            self.lines.append(
                f"int {name}(struct node *n, int y) {{ int x = 0; for (; n; n = n->next) {{ "
                f"{self.work(False)} x += {following}(n->child, y); }} return x; }}"
            )

    def source(self) -> str:
        for _ in range(self.random.randint(3, 8)):
            self.function(self.random.choice(LINKAGES))
        for _ in range(self.random.randint(2, 4)):
            self.cycle() if self.random.random() < 0.4 else self.function("")
        return PRELUDE + "\n".join(self.lines) + "\n"
