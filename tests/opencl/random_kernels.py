"""Writes random OpenCL C kernels that have no race and no undefined behaviour, so that they have one right output."""

import random
from contextlib import contextmanager

import numpy as np

GROUPS, GROUP_SIZE, COUNTERS = 2, 40, 6
INTEGERS = ("char", "uchar", "short", "ushort", "int", "uint", "long", "ulong")
FLOATS = ("float", "double")
SCALARS = INTEGERS + FLOATS
VECTORS = {
    "uint4": ("uint", 4),
    "uchar8": ("uchar", 8),
    "ushort3": ("ushort", 3),
    "ulong2": ("ulong", 2),
    "float3": ("float", 3),
}
OUTPUTS = 64  # for each work-item

HEADER = f"""
#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef struct {{ char tag; ushort3 sides; long weight; int items[3]; float scale; }} Record;
typedef union {{ ulong whole; uint halves[2]; uchar8 bytes; short quarter; }} Word;
constant short table[8] = {{3, -1, 4, -1, 5, -9, 2, 6000}};
#define SIZE {GROUP_SIZE}
"""
FIELDS = {
    "char": ["r.tag", "s.tag"],
    "ushort": ["r.sides.y", "s.sides.z"],
    "long": ["r.weight", "s.weight"],
    "int": ["r.items[{} % 3]", "s.items[1]"],
    "float": ["r.scale"],
    "ulong": ["w.whole"],
    "uint": ["w.halves[{} % 2]", "row[{} % 5]", "(*(row + {} % 5))"],
    "uchar": ["w.bytes.s5", "((uchar *)row)[{} % 20]"],
    "short": ["w.quarter"],
}


def random_launch(seed):
    """The source, and the arguments in order."""
    lanes = GROUPS * GROUP_SIZE
    return Writer(seed).program(), {
        "in": np.random.default_rng(seed).integers(0, 1 << 64, lanes, np.uint64),
        "out": np.zeros(lanes * OUTPUTS, np.uint64),
        "counters": np.zeros(COUNTERS, np.uint32),
    }


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.helpers = []
        self.names = 0
        self.counters = []  # of the loops around the statement being written
        self.labels = []  # ahead of it
        self.exit = None  # the statement that leaves the function, where that skips no barrier
        self.in_kernel = False

    def pick(self, *choices):
        return self.random.choice(choices)

    def fresh(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    @contextmanager
    def braces(self, opening, closing=""):
        self.lines.append(f"{opening} {{")
        yield
        self.lines.append(f"}} {closing}")

    # Expressions have no side effects. Signed arithmetic is done unsigned, and floats stay finite.

    def place(self, type):
        if type in VECTORS:
            return self.pick(f"v_{type}", *["r.sides"] * (type == "ushort3"), *["w.bytes"] * (type == "uchar8"))
        parts = [f"v_{name}.s{self.random.randrange(n)}" for name, (base, n) in VECTORS.items() if base == type]
        index = self.pick("v_uint", "(uint)v_uchar", *self.counters)
        return self.pick(f"v_{type}", f"v_{type}", *parts, *FIELDS.get(type, [])).format(index)

    def value(self, type, depth=3):
        if type in VECTORS:
            return self.vector(type, depth)
        if depth <= 0:
            literal = self.pick(0, 1, 2, 7, -1, 255, self.random.getrandbits(15), -self.random.getrandbits(30))
            return self.pick(
                *[self.place(type)] * 4,
                f"({type})({literal})",
                f"({type})table[v_ushort % 8]" if type != "char" else "v_char",
            )
        x, y = self.value(type, depth - 1), self.value(type, self.random.randrange(depth))
        match self.random.randrange(9):
            case 0:
                return f"({type})({self.condition(depth - 1)} ? {x} : {y})"
            case 1:
                other = self.pick(*SCALARS)
                mode = self.pick("", "_sat") if other in INTEGERS else self.pick("_sat", "_sat_rte", "_sat_rtn")
                if type in FLOATS:
                    return f"fmod(({type}){self.value(other, depth - 1)}, ({type})1e6)"
                return f"convert_{type}{mode}({self.value(other, depth - 1)})"
        return self.real(type, x, y) if type in FLOATS else self.integer(type, x, y)

    def real(self, type, x, y):
        one = f"({type})1.25"
        result = self.pick(
            f"{x} + {y}", f"{x} - {y}", f"{x} * {y}", f"{x} / (fabs({y}) + {one})", f"-({x})", f"floor({x})",
            f"sqrt(fabs({x}))", f"fma({x}, {y}, {one})", f"rint({x} * {one})",
        )  # fmt: skip
        return f"clamp({result}, ({type})-1e6, ({type})1e6)"

    def integer(self, type, x, y):
        wide = "ulong" if "long" in type else "uint"
        result = self.pick(
            *[f"({wide}){x} {operator} ({wide}){y}" for operator in ("+", "+", "-", "*", "*", "^", "&", "|", "<<")],
            *[f"{x} {operator} ({type})(({y} & 63) + 1)" for operator in "/%"],
            *[f"{function}({x}, {y})" for function in ("min", "max", "rotate", "mul_hi", "add_sat", "hadd")],
            f"{x} >> ({y} & 7)", f"~{x}", f"popcount({x})", f"clz({x})", f"{x} < {y}", f"!{x}",
        )  # fmt: skip
        return f"({type})({result})"

    def vector(self, type, depth):
        base, count = VECTORS[type]
        if depth <= 0:
            return self.place(type)
        x, y = self.vector(type, depth - 1), self.vector(type, self.random.randrange(depth))
        swizzle = "".join(str(self.random.randrange(count)) for _ in range(count))
        choices = [f"({x}).s{swizzle}", f"({x} < {y} ? {x} : {y})"]
        choices.append(f"({type})({', '.join(self.value(base, 1) for _ in range(count))})")
        if base in FLOATS:
            return self.pick(*choices, f"clamp({x} {self.pick(*'+-*')} {y}, -1e6f, 1e6f)")
        choices += [f"({x} {operator} {y})" for operator in ("+", "-", "*", "^", ">>")]
        choices += [f"as_{type}({x} > {y})", f"({x} + {self.value(base, 1)})", f"max({x}, {y})"]
        same_size = {"uint4": "v_ulong2", "ulong2": "v_uint4", "uchar8": "v_long"}
        return self.pick(*choices, f"as_{type}({same_size.get(type, x)})")

    def condition(self, depth=2):
        if depth > 0 and self.random.random() < 0.3:
            return f"({self.condition(depth - 1)} {self.pick('&&', '||')} {self.condition(depth - 1)})"
        type = self.pick(*SCALARS)
        if type in INTEGERS and self.random.random() < 0.5:
            return f"(({self.value(type, min(depth, 1))} ^ key) & {self.pick(1, 2, 3, 4)})"
        return f"({self.value(type, min(depth, 1))} {self.pick('<', '<=', '>', '>=', '!=')} {self.value(type, 0)})"

    # Statements

    def block(self, depth):
        for _ in range(self.random.randint(1, 3)):
            simple = [self.assign] * 4 + [self.aggregate, self.leave, self.call, self.count]
            self.pick(*simple, *[self.branch, self.loop, self.loop, self.switch, self.skip] * 2 * (depth > 0))(
                depth - 1
            )

    def assign(self, depth):
        type = self.pick(*SCALARS, *VECTORS)
        self.lines.append(f"{self.place(type)} = {self.value(type)};")
        self.lines.append(f"key = key * 31 + (uint){self.place(self.pick(*INTEGERS))};")

    def aggregate(self, depth):
        statement = self.pick(
            "s = r;", "r = s;", "{ Record t = r; r = s; s = t; }", f"v_uint4.wy = {self.value('uint4', 1)}.xz;",
            f"v_uchar8.odd += {self.value('uchar8', 1)}.lo;", "v_uint4[key % 4] ^= v_uint4[v_uchar % 4];",
            "v_ushort++;",
        )  # fmt: skip
        self.lines.append(statement)

    def leave(self, depth):
        jumps = ["break;", "continue;"] * bool(self.counters) + [f"goto {label};" for label in self.labels]
        jumps += [self.exit] * bool(self.exit)
        if jumps:
            self.lines.append(f"if ({self.condition()} && key % 3 == 0) {self.pick(*jumps)}")

    def call(self, depth):
        if self.helpers and len(self.counters) < 2:
            self.lines.append(f"s = {self.pick(*self.helpers)}({self.value('ulong', 1)}, r, &row[key % 5]);")

    def count(self, depth):
        if self.in_kernel:
            index = self.random.randrange(COUNTERS)
            name = ("add", "xor", "max", "or", "sub", "add")[index]
            self.lines.append(f"atomic_{name}({self.pick('counters', 'tally')} + {index}, {self.value('uint', 1)});")

    def branch(self, depth):
        for opening in [f"if ({self.condition()})", "else"][: self.pick(1, 2)]:
            with self.braces(opening):
                self.block(depth)

    def loop(self, depth):
        i, trips = self.fresh("i"), self.pick("key % 4", "3", "v_uchar % 3 + 1")
        opening, closing = self.pick(
            (f"for (; {i} < n{i}; {i}++)", ""), (f"while ({i}++ < n{i})", ""), ("do", f"while (++{i} < n{i});"),
            (f"while ({i}++ < 4 && {self.condition(1)})", ""),
        )  # fmt: skip
        with self.braces(""):
            self.lines.append(f"uint {i} = 0, n{i} = {trips};")
            self.counters.append(i)
            with self.braces(opening, closing):
                self.block(depth)
                self.leave(depth)
            self.counters.pop()

    def switch(self, depth):
        cases = self.random.sample(["case 0:", "case 1: case 4:", "case 2:", "default:"], self.pick(2, 3))
        with self.braces(f"switch (({self.value('uint', 1)} + key) % 6)"):
            for case in cases:
                self.lines.append(f"{case} ;")
                self.block(depth - 1)
                self.lines.append(self.pick("break;", "break;", ""))

    def skip(self, depth):
        self.labels.append(self.fresh("ahead"))
        self.leave(depth)
        self.block(depth)
        self.lines.append(f"{self.labels.pop()}: ;")

    def exchange(self):
        """Between two barriers, which every lane reaches."""
        with self.braces(f"for (int round = 0; round < {self.pick(1, 2)}; round++)"):
            self.lines += [
                f"words[lid] = {self.value('ulong', 2)}; records[lid] = r; quads[lid / 4][lid % 4] = key;",
                "barrier(CLK_LOCAL_MEM_FENCE);",
                "v_ulong ^= words[key % SIZE]; s = records[(lid + 7) % SIZE]; v_uint4 += quads[key % (SIZE / 4)];",
                "barrier(CLK_LOCAL_MEM_FENCE);",
            ]

    # Functions

    def declare(self):
        self.lines.append("uint key = seed >> 20; Word w; w.whole = ~seed; uint row[5] = {1, key, 3, key >> 9};")
        for shift, type in enumerate(SCALARS):
            start = f"(short)(seed >> {shift}) / 7.0f" if type in FLOATS else f"seed >> {shift}"
            self.lines.append(f"{type} v_{type} = {start};")
        for type, (base, count) in VECTORS.items():
            self.lines.append(
                f"{type} v_{type} = ({type})({', '.join(f'({base})(v_uchar * {n + 3})' for n in range(count))});"
            )
        self.lines.append("Record s = {v_char, v_ushort3, v_long, {v_int, 2, 3}, v_float};")

    def helper(self):
        name, self.exit = self.fresh("helper"), "return r;"
        with self.braces(f"Record {name}(ulong seed, Record r, uint *result)"):
            self.declare()
            self.block(2)
            self.lines.append(f"*result += key; s.weight = {self.value('long')}; return s;")
        self.helpers.append(name)

    def program(self):
        for _ in range(self.pick(1, 2)):
            self.helper()
        self.in_kernel, self.exit = True, None
        with self.braces("kernel void random(global const ulong *in, global ulong *out, global uint *counters)"):
            self.lines += [
                "local ulong words[SIZE]; local Record records[SIZE]; local uint4 quads[SIZE / 4];",
                f"local uint tally[{COUNTERS}];",
                f"uint lid = get_local_id(0); ulong seed = in[get_global_id(0)]; out += get_global_id(0) * {OUTPUTS};",
                f"if (lid < {COUNTERS}) tally[lid] = 0;",
                "barrier(CLK_LOCAL_MEM_FENCE);",
            ]
            self.declare()
            self.lines.append("Record r = s; r.items[2] = lid;")
            for _ in range(2):
                self.block(3)
                self.block(2)
                self.exchange()
            self.lines.append(f"out[0] = tally[lid % {COUNTERS}]; out[1] = key;")
            self.in_kernel, self.exit = False, "return;"
            self.block(2)
            self.write_outputs()
        return HEADER + "\n".join(self.lines)

    def write_outputs(self):
        places = (
            [(type, f"v_{type}") for type in SCALARS] + [("uint", "key")] + [("uint", f"row[{n}]") for n in range(5)]
        )
        places += [(base, f"v_{type}.s{n}") for type, (base, count) in VECTORS.items() for n in range(count)]
        places += [(type, field.format(2)) for type, fields in FIELDS.items() for field in fields]
        for index, (type, place) in enumerate(places, 2):
            # Adding zero hides the sign of a zero, which `clamp` may choose.
            self.lines.append(f"out[{index}] = {f'as_ulong({place} + 0.0)' if type in FLOATS else place};")
