"""The one decorator that compiles kernels, and the machine-level operations that they share.

Kernels release the GIL, keep IEEE arithmetic and allocate nothing: callers pass the output arrays in. That
lets Numba drop reference counting, which otherwise costs more than the body of a small function.
"""

import functools
import hashlib
import logging
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from llvmlite import ir
from numba.core import event, types
from numba.core.caching import FunctionCache
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])

_IMPORT = re.compile(rb"^from (irkit[\w.]+) import", re.MULTILINE)
_ROOT = Path(__file__).parent.parent
_config: Any = numba.config
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
_ENTRY_OPTIONS: dict[str, Any] = {"nogil": True, "no_cfunc_wrapper": True}

# Casts for kernels. An unsigned index spares Numba its check for negative ones; mixing the two gives a float.
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]
unsigned: Callable[[Any], int] = np.uint64  # type: ignore[assignment]


def kernel(function: Function) -> Function:
    dispatcher = numba.njit(**_OPTIONS, **_ENTRY_OPTIONS)(function)
    if folder := _cache_folder(function.__module__):
        dispatcher._cache = _KernelCache(function, folder)
    return cast(Function, dispatcher)


def kernel_part(function: Function) -> Function:
    """Let kernels call a plain function, which stays plain for Python. It compiles faster than a kernel."""
    return register_jitable(**_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """A `kernel_part` that is always inlined, for a hot loop in which passing many arrays would be slow."""
    return register_jitable(**_OPTIONS, forceinline=True)(function)


class _KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        users_folder, _config.CACHE_DIR = _config.CACHE_DIR, str(folder)
        try:
            super().__init__(function)
        finally:
            _config.CACHE_DIR = users_folder

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba's own first imports all that compiling could need, which takes half a second."""
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


@functools.cache
def _cache_folder(module: str) -> Path | None:
    """Named by every source that the module can reach: Numba itself misses edits in other files."""
    reached, pending = {}, [module]
    while pending:
        if (name := pending.pop()) not in reached:
            reached[name] = _source(name)
            pending += map(bytes.decode, _IMPORT.findall(reached[name]))
    digest = hashlib.sha256(b"".join(reached.values()) + f"{_config.BOUNDSCHECK}".encode()).hexdigest()
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("irkit")
    folder = Path(root, f"{module}-{digest[:16]}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder


@functools.cache
def _source(module: str) -> bytes:
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    return path.read_bytes() if path.exists() else b""


class _Announcer(event.Listener):
    announced = False

    def on_start(self, compilation: Any) -> None:
        if not self.announced and compilation.data["dispatcher"].py_func.__module__.startswith("irkit"):
            self.announced = True
            logging.getLogger(__name__).info("Compiling kernels for this machine. Later runs reuse them.")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


def _word_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), ir.IntType(64).as_pointer())


@intrinsic
def _load_unaligned(typing_context: Any, data: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_word_address(context, builder, signature, arguments), align=1)

    return types.int64(data, types.int64), generate


@intrinsic
def _store_unaligned(typing_context: Any, data: Any, offset: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _word_address(context, builder, signature, arguments), align=1)

    return types.void(data, types.int64, types.int64), generate


@intrinsic
def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _word_address(context, builder, signature, arguments)
        hints = [ir.IntType(32)(value) for value in (0, 2, 1)]  # to be read, soon, as data
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in (address, *hints)])
        builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), [address, *hints])

    return types.void(array, types.int64), generate


@kernel
def prefetch(array: NDArray[Any], index: int) -> None:
    """Start bringing an item into the processor's cache. Any index is safe."""
    _prefetch(array, index)  # type: ignore[call-arg]


@kernel
def load_word(data: NDArray[np.uint8], offset: int) -> int:
    """The eight bytes at any offset, as one little-endian number."""
    data[offset + 7]  # compiled away, unless bounds are being checked
    return _load_unaligned(data, offset)  # type: ignore[call-arg]


@kernel
def store_word(data: NDArray[np.uint8], offset: int, word: int) -> None:
    data[offset + 7]
    _store_unaligned(data, offset, word)  # type: ignore[call-arg]


@kernel
def bits_of(value: float) -> int:
    """Among positive floats these compare as the floats do, and faster."""
    return signed(np.float64(value).view(np.int64))


@kernel
def float_of(bits: int) -> float:
    return float(np.int64(bits).view(np.float64))


@kernel
def lowest_bit(word: int) -> int:
    """The place of the lowest bit that is set."""
    return trailing_zeros(word)  # type: ignore[call-arg]
