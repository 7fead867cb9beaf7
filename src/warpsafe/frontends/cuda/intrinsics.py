"""The functions that NVIDIA's headers declare and leave to the compiler. Most are one PTX instruction."""

import re
from collections.abc import Callable, Sequence

from warpsafe.frontends.cuda import ptx, simd
from warpsafe.frontends.cuda.ptx.machine import PtxMachine
from warpsafe.frontends.cuda.ptx.matrices import SUMS, WIDTHS
from warpsafe.frontends.cuda.ptx.operation import fit
from warpsafe.frontends.llvm import BuiltinCall
from warpsafe.frontends.llvm.arithmetic import reinterpret
from warpsafe.frontends.llvm.intrinsics import swap_bytes
from warpsafe.ir import Builder, Constant, Op, Type, Value

NUMBERS = {"int": "s32", "uint": "u32", "ll": "s64", "ull": "u64", "float": "f32", "double": "f64"}
ATOMIC_TYPES = {"i": "s32", "u": "u32", "us": "u16", "ll": "s64", "ill": "s64", "ull": "u64", "f": "f32", "d": "f64"}
LOADED_TYPES = {"c": "b8", "s": "b16", "i": "b32", "l": "b64", "ll": "b64", "f": "f32", "d": "f64"}
SCOPES = {"": "gpu", "_block": "cta", "_system": "sys"}
SPACES = {"global": "global", "shared": "shared", "constant": "const", "local": "local", "gridconstant": "param"}
PTX_WAYS = {"rn": "rn", "rz": "rz", "ru": "rp", "rd": "rm"}  # of rounding, by the suffixes of intrinsics
ROUNDED = ("add", "sub", "mul", "div", "rcp", "sqrt")

# The arguments are the instruction's sources, in order.
INSTRUCTIONS = {
    **{f"__threadfence{suffix}": f"fence.sc.{scope}" for suffix, scope in SCOPES.items()},
    **{f"__nv_is{name.title()}_impl": f"isspacep.{SPACES[name]}" for name in ("global", "shared", "constant", "local")},
    **{f"__nv_cvta_{name}_to_generic_impl": f"cvta.{space}.u64" for name, space in SPACES.items()},
    **{f"__nv_cvta_generic_to_{name}_impl": f"cvta.to.{space}.u64" for name, space in SPACES.items()},
    **{f"__nv_idp4a_{sign}_{sign}_impl": f"dp4a.{sign}32.{sign}32" for sign in "su"},
    **{f"__nv_idp2a_{half}_{s}_{s}_impl": f"dp2a.{half}.{s}32.{s}32" for s in "su" for half in ("lo", "hi")},
    **{f"__{name}{wide}": f"{name}.b{64 if wide else 32}" for name in ("popc", "clz", "brev") for wide in ("", "ll")},
    **{f"__{u}mulhi": f"mul.hi.{u or 's'}32" for u in ("", "u")},
    **{f"__{u}mul64hi": f"mul.hi.{u or 's'}64" for u in ("", "u")},
    **{f"__{u}mul24": f"mul24.lo.{u or 's'}32" for u in ("", "u")},
    **{f"__{u}sad": f"sad.{u or 's'}32" for u in ("", "u")},
    **{f"__f{name}_{way}": f"{name}.{PTX_WAYS[way]}.f32" for name in ROUNDED for way in PTX_WAYS},
    **{f"__d{name}_{way}": f"{name}.{PTX_WAYS[way]}.f64" for name in ROUNDED for way in PTX_WAYS},
    **{f"__fmaf{ieee}_{way}": f"fma.{PTX_WAYS[way]}.f32" for ieee in ("", "_ieee") for way in PTX_WAYS},
    **{"__frsqrt_rn": "rsqrt.rn.f32", "__fma_rn": "fma.rn.f64"},
    **{"__fdividef": "div.f32", "fdividef": "div.f32", "fdivide": "div.f64", "__saturatef": "cvt.sat.f32.f32"},
    **dict.fromkeys(("__float_as_int", "__float_as_uint", "__int_as_float", "__uint_as_float"), "mov.b32"),
    **dict.fromkeys(("__double_as_longlong", "__longlong_as_double", "__double2loint"), "mov.b64"),
    **dict.fromkeys(("__trap", "__brkpt", "__assert_fail"), "trap"),
    **{"__nv_activemask_impl": "activemask.b32", "__prof_trigger": "pmevent", "llvm.nvvm.fns": "fns.b32"},
    "llvm.nvvm.texsurf.handle.internal.p1": "mov.b64",
    "__nvvm_get_smem_pointer": "cvta.to.shared.u64",
    **{"__nv_cluster_map_shared_rank_impl": "mapa.u64", "__nv_cluster_query_shared_rank_impl": "getctarank.u64"},
    **{f"__nv_cluster_barrier_{name}_impl": f"barrier.cluster.{name}" for name in ("arrive", "wait")},
    "__nv_cluster_barrier_arrive_relaxed_impl": "barrier.cluster.arrive.relaxed",
    **{"__nv_threadfence_cluster_impl": "fence.sc.cluster", "__nv_isClusterShared_impl": "isspacep.shared::cluster"},
    "llvm.nvvm.bar.warp.sync": "bar.warp.sync",
    **dict.fromkeys((f"llvm.nvvm.barrier.cta.sync.{kind}" for kind in ("all", "aligned.all", "count")), "bar.sync"),
}
# Those with arguments store x, y and z there.
SPECIAL_REGISTERS = {
    **dict.fromkeys(("clock", "clock64"), "%clock64"),
    "__nv_clusterDimIsSpecifed_impl": "%is_explicit_cluster",
    "__nv_clusterRelativeBlockRank_impl": "%cluster_ctarank",
    "__nv_clusterSizeInBlocks_impl": "%cluster_nctarank",
    "__nv_clusterDim_impl": "%cluster_nctaid",
    "__nv_clusterRelativeBlockIdx_impl": "%cluster_ctaid",
    "__nv_clusterGridDimInClusters_impl": "%nclusterid",
    "__nv_clusterIdx_impl": "%clusterid",
}
ATOMIC = re.compile(rf"__({'|'.join(ATOMIC_TYPES)})Atomic([A-Za-z]+)(|_block|_system)")
VECTOR_ATOMIC = re.compile(r"__f([24])AtomicAdd(|_block|_system)")
CONVERSION = re.compile(rf"__({'|'.join(NUMBERS)})2({'|'.join(NUMBERS)})_(r[nzud])")
READ_ONLY_LOAD = re.compile(rf"__nv_ldg_[us]?({'|'.join(LOADED_TYPES)})([24]?)_impl")
FUNNEL_SHIFT = re.compile(r"__nv_fsh([lr])_(clamp|wrap)_impl")
SHUFFLE = re.compile(r"__nvvm_shfl_(idx|up|down|bfly)_sync")
VOTE = re.compile(r"__(?:nvvm_vote_)?(all|any|uni|ballot)(_sync)?")
MATCH = re.compile(r"__match(32|64)_(any|all)_sync")
REDUCTION = re.compile(r"__reduce_([a-z]+)_sync_(signed|unsigned)_impl")
WMMA = re.compile(r"llvm\.nvvm\.wmma\.(m\w+)\.(load\.[abc]|store\.d|mma)\.(.*?)(?:\.p\d)?")
BLOCK_VOTE = re.compile(r"__syncthreads_(count|and|or)")


def lower(call: BuiltinCall, machine: PtxMachine) -> Sequence[Value] | None:
    builder = call.builder
    name = call.name
    args = call.scalars

    def run(opcode: str, *sources: Value) -> Sequence[Value]:
        return ptx.execute(builder, machine, opcode, sources)

    def truth(x: Value) -> Value:
        return builder.op(Op.NE, x, 0)

    if match := WMMA.fullmatch(name):
        return _fragment_call(call, machine, *match.groups())
    if name in INSTRUCTIONS:
        results = run(INSTRUCTIONS[name], *args)
    elif name in WRITTEN_OUT:
        results = [WRITTEN_OUT[name](builder, *args)]
    elif name == "cudaGraphSetConditional":  # it steers what is launched after this kernel
        results = []
    elif register := SPECIAL_REGISTERS.get(name):
        results = [] if args else [machine.special_register(builder, register)]
        for place, axis in zip(args, "xyz", strict=False):
            builder.store(place, machine.special_register(builder, f"{register}.{axis}"))
    elif name == "__byte_perm":
        results = run("prmt.b32", *args[:2], builder.op(Op.AND, args[2], 0x7777))
    elif match := ATOMIC.fullmatch(name):
        results = run(f"atom.{SCOPES[match[3]]}.{match[2].lower()}.{ATOMIC_TYPES[match[1]]}", *args)
    elif match := VECTOR_ATOMIC.fullmatch(name):
        addends = [builder.load(Type.F32, builder.offset(args[1], index, 4)) for index in range(int(match[1]))]
        results = run(f"atom.{SCOPES[match[2]]}.add.v{match[1]}.f32", args[0], *addends)
    elif name in ("__warpsafe_texels", "__warpsafe_sides"):
        results = [machine.image_part(builder, *args, is_extent=name.endswith("sides"))]
    elif packed := simd.lower(call):
        results = [packed]
    elif match := CONVERSION.fullmatch(name):
        rounding = PTX_WAYS[match[3]] + ("" if call.result[0].is_float else "i")
        results = run(f"cvt.{rounding}.{NUMBERS[match[2]]}.{NUMBERS[match[1]]}", *args)
    elif match := READ_ONLY_LOAD.fullmatch(name):
        vector = f"v{match[2]}." if match[2] else ""
        results = run(f"ld.global.nc.{vector}{LOADED_TYPES[match[1]]}", args[0])
        if vector:
            for index, value in enumerate(results):
                builder.store(builder.offset(args[1], index, value.type.size), value)
    elif match := FUNNEL_SHIFT.fullmatch(name):
        results = run(f"shf.{match[1]}.{match[2]}.b32", args[1], args[0], args[2])
    elif match := SHUFFLE.fullmatch(name):
        results = run(f"shfl.sync.{match[1]}.b32", *args[1:], args[0])
    elif match := VOTE.fullmatch(name):
        results = run(f"vote.{match[1]}{'.sync' if match[2] else ''}", truth(args[-1]), *args[:-1])
    elif match := MATCH.fullmatch(name):
        results = run(f"match.{match[2]}.sync.b{match[1]}", args[1], args[0])
        if match[2] == "all":
            builder.store(args[2], builder.resize(results[1], Type.I32))
    elif match := REDUCTION.fullmatch(name):
        results = run(f"redux.sync.{match[1]}.{match[2][0]}32", args[1], args[0])
    elif match := BLOCK_VOTE.fullmatch(name):
        results = run(f"bar.red.{match[1].replace('count', 'popc')}", Constant(Type.I32, 0), truth(args[0]))
    else:
        return None
    return [fit(builder, value, type) for value, type in zip(results, call.result, strict=False)]


def _fragment_call(call: BuiltinCall, machine: PtxMachine, shape: str, action: str, rest: str) -> Sequence[Value]:
    """LLVM names the factors' type alone where that settles the sums', and passes two halves as a vector."""
    builder = call.builder
    words = [word for word in rest.split(".") if word != "stride"]
    kinds = [word for word in words if word in WIDTHS]
    if action == "mma" and len(kinds) == 1:
        words = [word for word in words if word not in kinds] + [*SUMS[kinds[0]], *kinds, *kinds, *SUMS[kinds[0]]]
    sources = [arg[0] if len(arg) == 1 else reinterpret(builder, arg, [Type.I32])[0] for arg in call.args]
    results = ptx.execute(builder, machine, ".".join(["wmma", action, "sync", shape, *words]), sources)
    return reinterpret(builder, results, call.result) if results else []


def _first_set(builder: Builder, x: Value) -> Value:
    return builder.select(builder.op(Op.EQ, x, 0), x, builder.op(Op.ADD, builder.op(Op.CTZ, x), 1))


def _mean(*, signed: bool, rounds_up: bool) -> Callable[..., Value]:
    def mean(builder: Builder, *args: Value) -> Value:
        total = builder.op(Op.ADD, *(builder.resize(x, Type.I64, signed=signed) for x in args))
        return builder.op(Op.LSHR, builder.op(Op.ADD, total, rounds_up), 1)

    return mean


def _join(builder: Builder, high: Value, low: Value) -> Value:
    return builder.op(Op.OR, builder.op(Op.SHL, builder.resize(high, Type.I64), 32), builder.resize(low, Type.I64))


# Their results are then cut to the width that is declared.
WRITTEN_OUT: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(("__ffs", "__ffsll"), _first_set),
    **{f"__{u}{r}hadd": _mean(signed=not u, rounds_up=bool(r)) for u in ("", "u") for r in ("", "r")},
    **{f"__nv_bswap{bits}_impl": swap_bytes for bits in (16, 32, 64)},
    "__hiloint2double": _join,
    "__double2hiint": lambda builder, x: builder.op(Op.LSHR, builder.bitcast(x, Type.I64), 32),
    "vprintf": lambda builder, *_: Constant(Type.I32, 0),
}
