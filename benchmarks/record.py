"""Record the small real runs that `benchmarks.logs` scales up: `python -m benchmarks.record`.

It needs cmake, make, ninja and g++. The words in capitals are what the large logs vary.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

RECORDED = Path(__file__).with_name("recorded")
_BUILD_DIRECTORY = "/dev/shm/easybuild/build/Solver/4.2/foss-2023a"
_DEPENDENCIES = ("OpenMPI/4.1.5", "FFTW/3.3.10", "FlexiBLAS/3.3.1", "HDF5/1.14.0", "Boost/1.82.0", "Eigen/3.4.0")
_INCLUDES = " ".join(f"-I/apps/software/{name}-GCC-12.3.0/include" for name in _DEPENDENCIES)
_FLAGS = f"-O2 -ftree-vectorize -march=native -fno-math-errno -fPIC -Wall -Wextra -Werror=return-type {_INCLUDES}"
_SOURCES = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(Solver CXX)\nadd_subdirectory(TARGET)\n",
    "TARGET/CMakeLists.txt": """\
add_library(TARGET SHARED FILE_clean.cpp FILE_warns.cpp FILE_template.cpp)
target_compile_definitions(TARGET PRIVATE HAVE_CONFIG_H USE_MPI=1 BOOST_ALL_NO_LIB NDEBUG)
target_include_directories(TARGET PRIVATE ../include)
add_library(broken EXCLUDE_FROM_ALL FILE_broken.cpp)
""",
    "include/HEADER.h": """\
template <typename T> bool is_within(T index, unsigned long size) {
    return index < size;
}
""",
    "TARGET/FILE_clean.cpp": "int clean() { return 0; }\n",
    "TARGET/FILE_warns.cpp": "int FUNCTION(int count) {\n    int error_VARIABLE = 0;\n    return count;\n}\n",
    "TARGET/FILE_template.cpp": (
        '#include "HEADER.h"\nbool FUNCTION(long VARIABLE) { return is_within(VARIABLE, 4); }\n'
    ),
    "TARGET/FILE_broken.cpp": "int broken() { return undeclared; }\n",
    "tests/test_FILE.py": """\
import pytest

class TestCLASS:
    def test_FUNCTION(self): pass
    @pytest.mark.parametrize("case", ["VARIABLE-True"])
    def test_FUNCTION_with(self, case): pass
    @pytest.mark.skip(reason="needs a GPU")
    def test_FUNCTION_cuda(self): pass
    @pytest.mark.xfail
    def test_FUNCTION_known(self): assert False

def test_FUNCTION_broken(): assert 3 == 4
""",
}


def main():
    with tempfile.TemporaryDirectory() as root:
        for name, text in _SOURCES.items():
            Path(root, name).parent.mkdir(exist_ok=True)
            Path(root, name).write_text(text)

        def run(command):
            environment = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "CXXFLAGS": _FLAGS}
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            result = subprocess.run(command, shell=True, cwd=root, env=environment, text=True, **pipes)
            return result.stdout.replace(root, _BUILD_DIRECTORY).replace(sys.executable, "python")

        run("cmake -B obj -DCMAKE_VERBOSE_MAKEFILE=ON && cmake -B ninja -G Ninja")
        (RECORDED / "cmake.txt").write_text(run("cd obj && make"))
        (RECORDED / "cmake-error.txt").write_text(run("cd obj && make broken"))
        (RECORDED / "ninja.txt").write_text(run("cd ninja && ninja -j1"))
        (RECORDED / "pytest.txt").write_text(run(f"{sys.executable} -m pytest -v --no-header tests"))


if __name__ == "__main__":
    main()
