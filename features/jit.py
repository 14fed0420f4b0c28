"""The one place that holds Numba's options and names its compile cache.

A `kernel` is called from Python, once per batch, and never from another kernel. A `helper` or
`bulky_helper` is called from kernels, and stays a plain function for everyone else. None may allocate:
reference counting is off, which makes passing arrays free and compiling much quicker.
"""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
import platformdirs
from llvmlite import binding, ir
from numba.core import cgutils, event
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Record: TypeAlias = Any  # one element of a structured array; writes go to the array
Records: TypeAlias = NDArray[Any]
Bytes: TypeAlias = NDArray[np.uint8]
Integers: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_CACHE_LINE = 64
_ROOT = Path(__file__).parent.parent
_OWN_IMPORT = re.compile(rb"^from ((?:features|models|sensor)[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def cache_root() -> Path:
    """Where compiled kernels are kept. They are pickles, so never a folder that others can write."""
    chosen = os.environ.get("SENSOR_CACHE_DIR") or os.environ.get("CACHE_DIRECTORY")
    return Path(chosen) if chosen else platformdirs.user_cache_path("risk-sensor")


@cache
def _source(module: str) -> bytes | None:
    stem = _ROOT.joinpath(*module.split("."))
    for path in (stem.with_suffix(".py"), stem / "__init__.py"):
        if path.is_file():
            return path.read_bytes()
    return None


@cache
def _imports(module: str) -> set[str]:
    names = set()
    for package, members in _OWN_IMPORT.findall(_source(module) or b""):
        names.add(package.decode())
        names.update(f"{package.decode()}.{name}" for name in re.findall(r"\b[a-z_]+\b", members.decode()))
    return {name for name in names if _source(name) is not None}


@cache
def cache_name(module: str) -> str:
    """A digest of the flags, the module and all of ours that it imports.

    Numba itself notices edits to a kernel's own file only, and no change of flags.
    """
    reached, waiting = set(), {module}
    while waiting:
        reached |= waiting
        waiting = set().union(*map(_imports, waiting)) - reached
    flags = (numba.__version__, np.__version__, numba.config.BOUNDSCHECK, numba.config.OPT)
    digest = hashlib.sha256(repr(flags).encode())
    for name in sorted(reached):
        digest.update(_source(name) or b"")
    return f"{module}-{digest.hexdigest()[:16]}"


def _machine_code_only(result: Any) -> Any:
    """Numba would also keep bitcode, for other kernels to inline. Reading that is a tenth of a warm start."""
    stubs = [
        f'define void @"{each.name}"() {{ ret void }}' for each in result.library.get_defined_functions()
    ]
    result.library._shared_module = binding.parse_assembly("\n".join(stubs))  # its names are still looked up
    return result._reduce()


def kernel(function: Function) -> Function:
    """Compile on first use, keep the result on disk, and release the GIL while running."""
    folder = cache_root() / cache_name(function.__module__)
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    numba.config.CACHE_DIR = str(folder)
    is_writable = os.access(folder, os.W_OK)
    compiled = numba.njit(nogil=True, cache=is_writable, **_OPTIONS)(function)
    if is_writable:
        # Before reading its cache, Numba loads all that compiling needs, SciPy included. That is a third
        # of a warm start, and it does so again before it really compiles. This is why Numba is pinned.
        compiled._cache.load_overload = compiled._cache._load_overload
        compiled._cache._impl.reduce = _machine_code_only
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Make a function callable from kernels. It is inlined, since a call passes each array as 7 words."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def bulky_helper(function: Function) -> Function:
    """A helper that stays a call, since copies of it would take long to compile."""
    return cast(Function, register_jitable(forceinline=False, **_OPTIONS)(function))


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """In a kernel, start loading every cache line of `array[index]`. No index can make this fail."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        fields = context.make_array(array)(context, builder, arguments[0])
        offset = builder.mul(arguments[1], builder.extract_value(fields.strides, 0))
        start = cgutils.pointer_add(builder, fields.data, offset, cgutils.voidptr_t)
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        size = context.get_abi_sizeof(context.get_data_type(array.dtype))
        for line in range(0, size, _CACHE_LINE):
            address = cgutils.pointer_add(builder, start, line)
            builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # to read, keep, data

    return numba.void(array, numba.int64), generate


def on_first_compile(announce: Callable[[], None]) -> None:
    """Call `announce` once, if a kernel turns out not to be in the cache."""

    class Listener(event.Listener):  # type: ignore[misc]
        announced = False

        def on_start(self, _event: object) -> None:
            if not self.announced:
                self.announced = True
                announce()

        def on_end(self, _event: object) -> None:
            pass

    event.register("numba:compile", Listener())
