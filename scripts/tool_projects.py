"""Small projects for the tools of languages other than C. Some of their tests fail while BROKEN is set."""

from __future__ import annotations

from pathlib import Path

PERL = {
    "Makefile.PL": "use ExtUtils::MakeMaker;\nWriteMakefile(NAME => 'Demo', VERSION => '1.0');\n",
    "lib/Demo.pm": "package Demo;\n1;\n",
    "t/crash.t": "use Test::More tests => 2;\nok(1);\nkill 'SEGV', $$ if $ENV{BROKEN};\nok(1);\n",
    "t/good.t": "use Test::More;\nok(1, 'one');\ndiag('a remark');\nok(1, 'two');\ndone_testing;\n",
    "t/missing.t": "use Test::More;\nrequire No::Such if $ENV{BROKEN};\nok(1);\ndone_testing;\n",
    "t/skip.t": "use Test::More skip_all => 'no GPU';\n",
    "t/sums.t": """\
use Test::More tests => 5;
ok(1, 'adds');
is($ENV{BROKEN} ? 3 : 2, 2, 'rounds');
SKIP: { skip 'no GPU', 1 }
TODO: { local $TODO = 'later'; ok(0, 'divides') }
subtest inner => sub { plan tests => 1; ok(1) };
""",
}
CARGO = {
    "Cargo.toml": '[package]\nname = "demo"\nversion = "1.0.0"\nedition = "2018"\n',
    "src/lib.rs": """\
/// ```
/// assert_eq!(demo::two(), 2);
/// ```
pub fn two() -> i32 { 2 }
#[cfg(broken)]
pub fn three() -> i32 { missing }
#[cfg(test)]
mod sums {
    #[test] fn adds() {}
    #[test] fn rounds() { assert_eq!(2 + std::env::var("BROKEN").is_ok() as i32, 2, "rounding is wrong"); }
    #[test] #[ignore = "no GPU"] fn skips() {}
    #[test] #[should_panic] fn panics() { panic!("as it should") }
    #[test] fn talks() { println!("a remark"); }
}
""",
    "tests/memory.rs": """\
#[test] fn allocates() {}
#[test] fn crashes() { if std::env::var("BROKEN").is_ok() { std::process::abort() } }
""",
}
LIT = {
    "lit.cfg": "import lit.formats, os\nconfig.name = 'Demo'\nconfig.test_format = lit.formats.ShTest()\n"
    "config.suffixes = ['.test']\nconfig.environment['BROKEN'] = os.environ.get('BROKEN', '')\n",
    "nested.sh": "echo 'test_a (m.T.test_a) ... ok'; echo 'PASS: inner'; echo '1..1'; echo 'ok 1'\n"
    '[ -z "$BROKEN" ] || { echo "ModuleNotFoundError: No module named \'yaml\'"; exit 1; }\n',
    "good.test": "RUN: true\n",
    "known.test": "XFAIL: *\nRUN: false\n",
    "nested.test": "RUN: sh %S/nested.sh\n",
    "skip.test": "REQUIRES: gpu\nRUN: true\n",
    "sub/empty.test": "RUN: sh -c 'test -z \"$BROKEN\"'\n",
}
R = {
    "DESCRIPTION": "Package: demo\nVersion: 1.0\nTitle: A Demo\nDescription: Adds numbers for a test.\n"
    "Author: A Builder\nMaintainer: A Builder <builder@example.org>\nLicense: GPL-3\nSuggests: testthat\n"
    "Config/testthat/edition: 3\n",
    "NAMESPACE": "",
    "R/demo.R": 'two <- function() 2\nif (nzchar(Sys.getenv("BROKEN_INSTALL"))) loadNamespace("nosuch")\n',
    "tests/testthat.R": 'library(testthat)\ntest_check("demo")\n',
    "tests/testthat/test-sums.R": """\
broken <- nzchar(Sys.getenv("BROKEN"))
test_that("adds", { expect_equal(1 + 1, 2) })
test_that("rounds", { expect_equal(2 + broken, 2) })
test_that("skips", { skip("no GPU") })
test_that("reads", { if (broken) stop("no data file"); expect_true(TRUE) })
""",
    "tests/testthat/test-text.R": 'test_that("pastes", { expect_equal(paste("a"), "a") })\n',
}
PIP = {
    "setup.py": """\
import os, subprocess
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
class Build(build_ext):
    def run(self):
        if os.environ.get("WITH_CARGO"):
            subprocess.check_call(["cargo", "test", "--offline", "--lib"])
        super().run()
macros = [("BROKEN", "1")] if os.environ.get("BROKEN") else []
setup(name="demo", version="1.0", packages=[], cmdclass={"build_ext": Build},
      ext_modules=[Extension("demo", ["demo.c"], define_macros=macros)])
""",
    "pyproject.toml": '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n',
    "demo.c": "#ifdef BROKEN\n#include <nosuch.h>\n#endif\nint two(void) { return 2; }\n",
    **CARGO,
}
GO = {
    "go.mod": "module example.org/demo\n\ngo 1.16\n",
    "empty/empty.go": "package empty\n",
    "good/good_test.go": 'package good\nimport "testing"\nfunc TestAdds(t *testing.T) { t.Log("a remark") }\n',
    "memory/memory_test.go": """\
package memory
import ("os"; "testing")
func TestPanics(t *testing.T) { if os.Getenv("BROKEN") != "" { var sizes map[int]int; sizes[1] = 1 } }
""",
    "sums/sums_test.go": """\
package sums
import ("os"; "testing")
func TestAdds(t *testing.T) { t.Parallel() }
func TestRounds(t *testing.T) { if os.Getenv("BROKEN") != "" { t.Errorf("got 3, want 2") } }
func TestSkips(t *testing.T) { t.Skip("no GPU") }
func TestSizes(t *testing.T) {
    t.Run("small", func(t *testing.T) {})
    t.Run("large", func(t *testing.T) { if os.Getenv("BROKEN") != "" { t.Fatal("too large") } })
}
""",
}
# With a threshold this low, rounding errors count as failures.
LAPACK = {
    "run.sh": """\
lapack=$(dirname /usr/lib/*/lapack/xlintstrfd)
threshold=30.0; [ -z "$BROKEN" ] || threshold=0.9
printf 'RFP\\n2\\n2 5\\n1\\n1\\n2\\n1 2\\n%s\\nT\\n' $threshold | $lapack/xlintstrfd
sizes='1\\n5\\n1\\n5\\n1\\n1\\n1\\n1\\n1\\n1\\n90'
printf "LIN\\n$sizes\\n%s\\nT\\nT\\nT\\nDPO 9\\nDGT 12\\n" $threshold | $lapack/xlintstd
""",
}


def write_project(directory: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
        (directory / name).chmod(0o755 if name.endswith(".sh") else 0o644)
