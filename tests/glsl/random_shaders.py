"""Seeded, race-free shaders in integers, where every compiler must agree to the bit."""

import random

LANES = 16
PRELUDE = f"""#version 450
layout(local_size_x = {LANES}) in;
layout(binding = 0, std430) buffer In {{ uint inputs[]; }};
layout(binding = 1, std430) buffer Out {{ uint results[]; }};
struct Pair {{ uint key; uvec2 list[2]; }};
shared uint tile[{LANES}];
uint kept = 7u;
uint turn(inout uint x, out uint y, uint z) {{ y = x ^ z; if (z % 3u == 0u) return ++kept; x += z; return y; }}
Pair flipped(Pair p) {{ p.list = uvec2[](p.list[1].yx, p.list[0]); return p; }}
"""
PLACES = ("a", "b", "c", "kept", "v.x", "v.w", "p.key", "v[{} % 4u]", "table[{} % 5u]", "p.list[{} & 1u].y")
EXPRESSIONS = (
    *(f"({{}} {operator} {{}})" for operator in "+-*&|^"),
    *("({} / ({} | 1u))", "({} % ({} | 1u))", "({} << ({} & 31u))", "uint(int({}) >> ({} & 31u))", "(~{})"),
    *("min({}, {})", "uint(max(int({}), int({})))", "uint(bitCount({}))", "(v * {}).z", "inputs[{} % 64u]"),
    *("({} < {} ? {} : 3u)", "uint(any(lessThan(v, uvec4({}))))", "flipped(p).list[{} & 1u].x"),
)
CONDITIONS = ("{} < {}", "int({}) >= int({})", "({} & 1u) == 0u", "({} & 2u) == 0u && (c++ & 1u) == 0u", "p == q")


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.loops = 0

    def fill(self, forms, depth):
        form = self.random.choice(forms)
        return form.format(*(self.expression(depth - 1) for _ in range(form.count("{}"))))

    def expression(self, depth=3):
        if depth > 0:
            return self.fill(EXPRESSIONS + PLACES, depth)
        return self.random.choice(("a", "b", "c", "id", f"{self.random.getrandbits(self.random.choice((3, 32)))}u"))

    def block(self, depth, exits):
        return "{ " + " ".join(self.statement(depth, exits) for _ in range(self.random.randint(1, 3))) + " }"

    def statement(self, depth, exits=0):
        kind, condition = self.random.randrange(10 if depth else 5), self.fill(CONDITIONS, 2)
        if kind == 0:
            return self.fill(
                ("v.zx = v.xy + {};", "q = p; p = flipped(p);", "{{ uint t = {}; c = turn(a, b, t); }}"), 2
            )
        if kind == 1 and exits:
            return f"if ({condition}) {self.random.choice(('break', 'continue'))};"
        if kind < 5:
            return f"{self.fill(PLACES, 1)} {self.random.choice(('=', '+=', '^='))} {self.expression()};"
        if kind < 7:
            return f"if ({condition}) {self.block(depth - 1, exits)} else {self.block(depth - 1, exits)}"
        if kind == 7:
            # Mesa 22.3 gets a `continue` wrong that leaves two switches.
            first, second, third = (self.block(depth - 1, max(exits - 1, 0)) for _ in range(3))
            cases = f"case 0u: {first} case 1u: case 3u: {second} break; default: {third}"
            return f"switch ({self.expression()} % 5u) {{ {cases} }}"
        self.loops += 1
        counter, body = f"i{self.loops}", self.block(depth - 1, 2)
        if kind == 8:
            return f"for (uint {counter} = {self.expression(1)} % 4u; {counter} < 4u; {counter}++) {body}"
        # No `do`: llvmpipe 22.3 lets a lane that has left such a loop see the values of later trips.
        return f"uint {counter} = id % 3u; while ({counter}++ < 2u) {body}"


def random_shader(seed):
    writer = Writer(seed)
    first, second = ("\n".join(writer.statement(3) for _ in range(4)) for _ in range(2))
    return f"""{PRELUDE}
        void main() {{
            uint id = gl_GlobalInvocationID.x, a = inputs[id], b = inputs[id + 32u], c = id;
            uvec4 v = uvec4(a, b, 1u, 2u);
            uint table[5] = uint[](1u, a, 3u, b, 5u);
            Pair p = Pair(a, uvec2[](v.xy, v.zw)), q = p;
            {first}
            tile[gl_LocalInvocationIndex] = a ^ b;
            barrier();
            c += tile[b % {LANES}u];
            {second}
            uint all[] = uint[](a, b, c, kept, v.x, v.y, v.z, v.w, p.key, p.list[0].y, p.list[1].y, table[a % 5u]);
            uint sum = 0u;
            for (int k = 0; k < all.length(); k++) sum = sum * 31u + all[k];
            results[id] = sum;
        }}"""
