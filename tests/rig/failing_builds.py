"""Small packages that real tools fail to build. Each names the words in which the tool itself gives the cause."""

from dataclasses import dataclass, field

MAIN_C = "int main(void) { return 0; }\n"
CARGO = '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n'
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>org.example</groupId><artifactId>viewer</artifactId><version>2.0</version></project>
"""
DESCRIPTION = (
    "Package: peakfit\nVersion: 1.0\nTitle: T\nDescription: D.\nLicense: MIT\nAuthor: A\nMaintainer: A <a@b.c>\n"
)
GO = "GOCACHE=$PWD/cache GOPATH=$PWD/path GOPROXY=off GOFLAGS=-mod=mod go build ."


@dataclass(frozen=True)
class FailingBuild:
    """A build command, its files, and the words of the cause."""

    program: str
    command: str
    cause: tuple
    files: dict = field(default_factory=dict)
    extra: str = ""
    easybuild: str = "5"


FAILING_BUILDS = {
    "survived-probe": FailingBuild(
        "gcc",
        "make",
        ("undefined reference to `solve'",),
        {
            "Makefile": "all:\n\t-gcc -c probe.c\n\tgcc main.c -o main\n",
            "probe.c": "#include <nothing.h>\n",
            "main.c": "int solve(void); int main(void) { return solve(); }\n",
        },
    ),
    "version-script": FailingBuild(
        "gcc",
        "make",
        ("syntax error in VERSION script",),
        {
            "Makefile": "all:\n\tgcc -shared a.c -Wl,--version-script=v.map\n",
            "a.c": MAIN_C,
            "v.map": "V1 { global };\n",
        },
    ),
    "template": FailingBuild(
        "g++",
        "make",
        ("no match for", "operator+"),
        {
            "Makefile": "all:\n\tg++ -c a.cpp\n",
            "a.cpp": "struct A {}; template <class T> T twice(T a) { return a + a; }\nA b = twice(A());\n",
        },
    ),
    "cmake-package": FailingBuild(
        "cmake",
        "cmake .",
        ("Splinekit",),
        {"CMakeLists.txt": "cmake_minimum_required(VERSION 3.10)\nproject(a NONE)\nfind_package(Splinekit REQUIRED)\n"},
    ),
    "autoconf": FailingBuild(
        "autoconf",
        "autoconf",
        ("possibly undefined macro: AC_PROG_SPLINE",),
        {"configure.ac": "AC_INIT([a], [1])\nAC_PROG_SPLINE\nAC_OUTPUT\n"},
    ),
    "cargo-script": FailingBuild(
        "cargo",
        "cargo build --offline",
        ("libmesh is too old",),
        {
            "Cargo.toml": CARGO,
            "build.rs": 'fn main() { panic!("libmesh is too old"); }\n',
            "src/main.rs": "fn main() {}\n",
        },
    ),
    "go": FailingBuild(
        "go",
        GO,
        ("undefined: width",),
        {"go.mod": "module demo\ngo 1.16\n", "main.go": "package main\nfunc main() { println(width) }\n"},
    ),
    "maven": FailingBuild(
        "mvn", "mvn -B -o -Dmaven.repo.local=$PWD/m2 compile", ("maven-resources-plugin", "offline"), {"pom.xml": POM}
    ),
    "r": FailingBuild(
        "R",
        "mkdir lib && R CMD INSTALL -l lib peakfit",
        ("there is no package called", "splinekit"),
        {"peakfit/DESCRIPTION": DESCRIPTION, "peakfit/NAMESPACE": "", "peakfit/R/a.R": "library(splinekit)\n"},
    ),
    "open-mpi": FailingBuild("mpirun", "mpirun --allow-run-as-root -n 999 true", ("not enough slots",)),
    "script": FailingBuild(
        "make",
        "make",
        ("Set SPLINE_HOME first",),
        {"Makefile": "all:\n\t@$(MAKE) inner\ninner:\n\t@echo Set SPLINE_HOME first; exit 3\n"},
    ),
    "sanity-command": FailingBuild(
        "sh",
        "true",
        ("no licence for mesher",),
        extra="sanity_check_commands = ['cat %(builddir)s/*/reason; false']",
        files={"reason": "no licence for mesher\n"},
    ),
    "survived-by-script": FailingBuild(
        "gcc",
        "sh build.sh",
        ("No usable BLAS",),
        {
            "build.sh": "gcc -c probe.c\nseq -f 'copying file%g' 40\necho 'No usable BLAS was detected' >&2\nexit 1\n",
            "probe.c": "#include <nothing.h>\n",
        },
        easybuild="4",
    ),
    "pkg-config": FailingBuild(
        "cmake",
        "cmake .",
        ("splinekit",),
        {
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.10)\nproject(a NONE)\nfind_package(PkgConfig)\n"
            "pkg_check_modules(S REQUIRED splinekit)\n"
        },
    ),
    "ninja-command": FailingBuild(
        "ninja",
        "ninja",
        ("table.in",),
        {"build.ninja": "rule copy\n  command = cp table.in $out\nbuild table.c: copy\n"},
    ),
    "ninja-input": FailingBuild(
        "ninja",
        "ninja",
        ("mesh.c", "missing"),
        {"build.ninja": "rule cc\n  command = gcc -c $in\nbuild mesh.o: cc mesh.c\n"},
        easybuild="4",
    ),
    "configure-syntax": FailingBuild(
        "autoconf",
        "autoconf && ./configure",
        ("syntax error near unexpected token",),
        {"configure.ac": "AC_INIT([a], [1])\nAX_SPLINE(a, b)\nAC_OUTPUT\n"},
    ),
    "pip": FailingBuild(
        "pip",
        "/usr/bin/python3 -m pip wheel --no-deps --no-build-isolation --no-index .",
        ("Set HDF5_DIR",),
        {"setup.py": "import sys\nsys.exit('Set HDF5_DIR to the place of HDF5')\n"},
        easybuild="4",
    ),
    "cargo-link": FailingBuild(
        "cargo",
        "cargo build --offline",
        ("splinekit",),
        {
            "Cargo.toml": CARGO,
            "src/main.rs": '#[link(name = "splinekit")] extern "C" { fn f(); }\nfn main() { unsafe { f() } }\n',
        },
    ),
    "cargo-crate": FailingBuild(
        "cargo",
        "cargo build --offline",
        ("splinekit",),
        {"Cargo.toml": f'{CARGO}[dependencies]\nsplinekit = "1"\n', "src/main.rs": "fn main() {}\n"},
    ),
    "go-module": FailingBuild(
        "go",
        GO,
        ("example.org/spline",),
        {
            "go.mod": "module demo\ngo 1.16\n",
            "main.go": 'package main\nimport _ "example.org/spline"\nfunc main() {}\n',
        },
    ),
    "cython": FailingBuild(
        "cython3",
        "cython3 -3 a.pyx",
        ("a.pyx:2:11", "undeclared name not builtin: width"),
        {"a.pyx": "def area():\n    return width\n"},
    ),
    "perl-die": FailingBuild(
        "perl",
        "perl Makefile.PL",
        ("libgd 2.0.28 or higher",),
        {"Makefile.PL": 'print "Configuring\\n"; die "GD needs libgd 2.0.28 or higher";\n'},
        easybuild="4",
    ),
    "mpi-abort": FailingBuild(
        "mpirun",
        "mpirun --allow-run-as-root -n 1 sh solver.sh",
        ("basis set file is unreadable",),
        {"solver.sh": "echo reading input\necho the basis set file is unreadable\nexit 3\n"},
    ),
    "fortran": FailingBuild(
        "gfortran",
        "make -j2",
        ("a.f90:2", "netcdf.mod"),
        {"Makefile": "all:\n\tgfortran -c a.f90\n", "a.f90": "program a\nuse netcdf\nend\n"},
        easybuild="4",
    ),
}
