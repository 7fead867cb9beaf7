from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from cython import pointer

u8: TypeAlias = int
u16: TypeAlias = int
u32: TypeAlias = int
u64: TypeAlias = int
i32: TypeAlias = int
i64: TypeAlias = int
f32: TypeAlias = float
f64: TypeAlias = float

SOURCE_DIGEST: int
Function = TypeVar("Function")
Item = TypeVar("Item")
restrict: TypeAlias = pointer[Item]  # as in C; for a parameter of a vectorized function

acos: Callable[[float], float]
acosh: Callable[[float], float]
asin: Callable[[float], float]
asinh: Callable[[float], float]
atan: Callable[[float], float]
atanh: Callable[[float], float]
cbrt: Callable[[float], float]
ceil: Callable[[float], float]
cos: Callable[[float], float]
cosh: Callable[[float], float]
erf: Callable[[float], float]
erfc: Callable[[float], float]
exp: Callable[[float], float]
exp2: Callable[[float], float]
expm1: Callable[[float], float]
fabs: Callable[[float], float]
floor: Callable[[float], float]
lgamma: Callable[[float], float]
log: Callable[[float], float]
log1p: Callable[[float], float]
log2: Callable[[float], float]
log10: Callable[[float], float]
logb: Callable[[float], float]
rint: Callable[[float], float]
round: Callable[[float], float]
sin: Callable[[float], float]
sinh: Callable[[float], float]
sqrt: Callable[[float], float]
tan: Callable[[float], float]
tanh: Callable[[float], float]
tgamma: Callable[[float], float]
trunc: Callable[[float], float]
atan2: Callable[[float, float], float]
fmax: Callable[[float, float], float]
fmin: Callable[[float, float], float]
fmod: Callable[[float, float], float]
hypot: Callable[[float, float], float]
pow: Callable[[float, float], float]
remainder: Callable[[float, float], float]
fma: Callable[[float, float, float], float]
fmaf: Callable[[float, float, float], float]
ldexp: Callable[[float, int], float]

def vectorized(function: Function) -> Function: ...
def calloc(count: int, size: int) -> pointer[Any]: ...
def malloc(size: int) -> pointer[Any]: ...
def realloc(block: pointer[Any], size: int) -> pointer[Any]: ...
def free(block: pointer[Any]) -> None: ...
def memcmp(first: pointer[Any], second: pointer[Any], size: int) -> int: ...
def memcpy(to: pointer[Any], source: pointer[Any], size: int) -> None: ...
def memmove(to: pointer[Any], source: pointer[Any], size: int) -> None: ...
def memset(to: pointer[Any], byte: int, size: int) -> None: ...
