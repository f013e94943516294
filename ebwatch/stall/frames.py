"""Tell a program's own frames from those of the runtimes below it."""

from __future__ import annotations

from collections.abc import Sequence

from ebwatch.base.regex import lazy_regex
from ebwatch.model import Frame

_RUNTIME_LIBRARY = lazy_regex(
    r"\[|ld-|ld64|mca_|MPI\.cpython-"
    r"|lib(?:c|m|dl|rt|pthread|gcc_s|stdc\+\+|c\+\+|std|ffi|gfortran|gomp|omp|iomp5|tbb|jvm|jli|java|nio|uv|cuda)[-.]"
    r"|lib(?:mpi|open-(?:pal|rte)|pmix|prrte|mca_|uc[pstmc][._]|fabric|psm|ibverbs|event[-_]|hwloc)"
)
_INTERPRETER = lazy_regex(r"(?:lib|platform-)?python(?:\d|$)|(?:_[a-z0-9]+|select|math|zlib|fcntl)\.cpython-")
# Standard libraries that are compiled into the program.
_RUNTIME_FUNCTION = lazy_regex(
    r"<?&?(?:std|core|alloc|__gnu_cxx)::|__gthread_|_start$|__libc_|__rust_|test::(?:run_test|console::|test_main|__rust_)"
    r"|(?:runtime|sync|syscall|time|internal|testing|os|io|net|bufio|context)[./](?!(?:cold|part|isra|constprop)\b)"
)
_STANDARD_PYTHON = lazy_regex(r"<frozen |.*/lib(?:64)?/python\d[\d.]*t?/(?!(?:site|dist)-packages/)")
_POOL_LIBRARY = lazy_regex(r"lib(?:openblas|flexiblas|blis|mkl_|jemalloc|zmq|nccl)")
_POOL_FUNCTION = lazy_regex(r"ThreadPool|thread_?pool|blas_thread_server|rayon_core::")
_INTERNAL_PREFIX = lazy_regex(r"\A(?:_+(?:GI_+)?(?:libc_|new_)?(?=[a-z])|P(?=MPIX?_)|p(?=mpi_))")


def plain_name(frame: Frame) -> str:
    """The name that a programmer calls, where a library has several for one function."""
    return _INTERNAL_PREFIX.sub("", frame.function)


def is_interpreter(frame: Frame) -> bool:
    """Whether it is native code of Python itself."""
    return bool(_INTERPRETER.match(frame.library or ""))


def is_runtime(frame: Frame) -> bool:
    """Whether it belongs to a language's runtime, the C library or MPI."""
    if frame.library is None:
        return bool(_STANDARD_PYTHON.match(frame.file or ""))
    return is_interpreter(frame) or bool(
        _RUNTIME_LIBRARY.match(frame.library) or _RUNTIME_FUNCTION.match(frame.function)
    )


def is_idle_helper(frames: Sequence[Frame]) -> bool:
    """Whether a thread runs none of the program's own code."""
    return all(
        is_runtime(frame) or _POOL_LIBRARY.match(frame.library or "") or _POOL_FUNCTION.search(frame.function)
        for frame in frames
    )
