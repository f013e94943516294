# Why a test or a command failed; docs/failures.md describes the keys.
#
# A line belongs to the first rule that matches it, and the line with the earliest rule wins. So causes stand before
# their symptoms. Neighbouring rules with one cause rank alike, which makes the first error of any compiler win.
# Every literal in `contains` is searched in every line of plain output: reuse one, and be exact in `pattern`.

# Lines that only look like errors. Their literals cost nothing, since they are tried only where another rule's occur.

- cause: harmless
  contains: [arning, WARNING, "note:", remark]
  pattern: '^(?:(?!rror:).){0,300}?(?:(?:[Ww]arning|WARNING)(?::| #| at | \(|\])|: note:|: remark)'
  example: "WARNING: Retrying after the connection broke: Temporary failure in name resolution"
  advice: A warning stops nothing.

- cause: harmless
  applies_to: commands
  contains: [checking, conftest., "-- ", CMakeTmp, CMakeScratch, cmTC_]
  pattern: '^(?:checking |(?:\./)?conftest\.[cfF]|-- (?!Configuring incomplete))|/CMake(?:Tmp|Scratch)/|\bcmTC_'
  example: "conftest.c:11:10: fatal error: minix/config.h: No such file or directory"
  advice: Probes for features are meant to fail on some systems.

- cause: harmless
  applies_to: commands
  contains: ["|", "+ ", "echo ", "raise ", 'File "']
  pattern: '^(?:\d{0,7} {0,8}\| |\+{1,9} |echo |raise |File ")'
  example: '   41 |     puts("No space left on device");'
  advice: This is quoted source code.

- cause: harmless
  applies_to: tests
  contains: AssertionError
  pattern: '^AssertionError: (?:Regex didn|.{0,300}(?:not raised|" does not match "| not found in ))'
  example: "AssertionError: 'CUDA out of memory' not found in 'all is well'"
  advice: The test quotes an error that it expected and did not get.

- cause: survived
  applies_to: commands
  contains: rror
  pattern: 'Error \d+ \(ignored\)$'
  example: "make[1]: [Makefile:3: clean] Error 1 (ignored)"
  advice: make goes on after this error.

# The machine ran out of something.

- cause: disk-full
  contains: ["No ", quota]
  pattern: 'No space left on device|Disk quota exceeded'
  example: "big.cpp:90:1: fatal error: error writing to /tmp/ccA1.s: No space left on device"
  advice: Free space or inodes, or move --buildpath and --tmpdir to a larger file system.

- cause: gpu-memory
  contains: [memory, rror]
  pattern: '(?:CUDA|HIP|XPU)(?: error:)? out of memory|(?:cudaErrorMemoryAllocation|hipErrorOutOfMemory)|_STATUS_ALLOC_FAILED'
  example: "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"
  advice: See with nvidia-smi or rocm-smi whether another process uses the GPU. If none does, exclude the test.

- cause: limit
  contains: [ail, memory]
  pattern: 'ibv_(?:create_cq|create_qp|reg_mr)\b.{0,200}(?:failed|Cannot allocate)|max locked memory limit'
  example: "UCX ERROR ibv_create_cq(cqe=4096) failed: Cannot allocate memory"
  advice: Raise `ulimit -l`; 64 kB of locked memory is too little for InfiniBand.

- cause: limit
  contains: [ail, rror]
  pattern: "can't start new thread|Thread creation failed|pthread_create.{0,40}failed|(?:fork|posix_spawn)(?:: retry)?: Resource temporarily|OMP: Error #34"
  example: "libgomp: Thread creation failed: Resource temporarily unavailable"
  advice: Raise `ulimit -u`, or start fewer threads with OMP_NUM_THREADS=1 and a lower --parallel.

- cause: limit
  contains: "Too many open"
  example: "OSError: [Errno 24] Too many open files"
  advice: Raise `ulimit -n`.

- cause: memory
  contains: [rror, ail]
  pattern: 'Killed signal terminated program|error: Killed \(program|unable to execute command: Killed|error: .{0,600}(?:terminated with signal 9|signal: 9, SIGKILL)|nvcc error .{1,60} died due to signal 9'
  example: "g++: fatal error: Killed signal terminated program cc1plus"
  advice: &memory >-
    Lower --parallel or ask for more memory. Keep the build directory out of /dev/shm, which counts as memory.

- cause: memory
  contains: [memory, rror]
  pattern: "virtual memory exhausted|out of memory allocating|(?:Cannot|can't) allocate memory|^(?:[\\w.]{1,80})?(?<!OutOf)MemoryError\\b|LLVM ERROR: out of memory|Detected \\d{1,9} oom.kill"
  example: "cc1plus: out of memory allocating 65536 bytes after a total of 3221225472 bytes"
  advice: *memory

- cause: gpu-fault
  contains: " fault"
  pattern: 'Memory access fault by GPU'
  fatal: true
  example: "Memory access fault by GPU node-2 (Agent handle: 0x55d0) on address 0x7f00. Reason: Unknown."
  advice: &gpu >-
    Rerun the test alone with CUDA_LAUNCH_BLOCKING=1 or HIP_LAUNCH_BLOCKING=1, and on another node.
    Look in dmesg for faults of the GPU or its driver.

- cause: gpu-fault
  contains: rror
  pattern: 'no kernel image is available|hipErrorNoBinaryForGpu|invalid device function'
  example: "RuntimeError: CUDA error: no kernel image is available for execution on the device"
  advice: The code was not built for this GPU. Add its architecture to --cuda-compute-capabilities or --amdgcn-capabilities.

- cause: gpu-fault
  contains: rror
  pattern: '(?:CUDA|HIP|cuDNN) error: |unhandled cuda error|uncorrectable ECC'
  example: "RuntimeError: CUDA error: an illegal memory access was encountered"
  advice: *gpu

# Sources.

- cause: checksum
  applies_to: commands
  contains: [hecksum, ERROR]
  pattern: 'Checksum verification for .{1,900} failed|[Cc]hecksum mismatch|Checksum was \w+ but wanted|Missing checksum for|DO NOT MATCH THE HASHES|checksums? did NOT match'
  example: "Checksum verification for /sources/z/zlib-1.3.tar.gz using 00ff failed."
  advice: Delete the file and download it again. If it still differs, find out what changed upstream before you use --inject-checksums.

- cause: patch
  applies_to: commands
  contains: [FAILED, "n't ", rror, "applied) "]
  pattern: "^Hunk #\\d+ FAILED|^can't find file to patch|^Reversed \\(or previously applied\\) patch|^error: patch failed|(?:Couldn't|Can't) (?:apply patch|determine patch level)"
  example: "Hunk #2 FAILED at 118."
  advice: The patch does not fit these sources. Update it, or drop it if this version has the fix.

# EasyBuild's own checks and needs.

- cause: sanity-check
  applies_to: commands
  contains: ail
  pattern: '^Sanity check failed: no (?:file|\(non-empty\) directory) found'
  example: "Sanity check failed: no file found at 'bin/mesher' in /apps/Mesher/3.1"
  advice: See what was installed instead. Then correct sanity_check_paths, or the option that leaves these files out.

- cause: pip-check
  applies_to: commands
  contains: ail
  pattern: 'pip check` failed'
  example: "`python -m pip check` failed:"
  advice: Add each package that is named to exts_list or to the dependencies, in a version that fits.

- cause: easybuild-setup
  applies_to: commands
  contains: rror
  pattern: 'None of the specified modules .{1,200} is available|^EasyBuild crashed with (?:ModuleNotFound|Import)Error'
  example: "ImportError: None of the specified modules (yaml) is available"
  advice: EasyBuild itself, a hook or an easyblock needs this package. Install it for the Python that runs eb.

# Compilers.

- cause: compiler-crash
  applies_to: commands
  contains: rror
  pattern: '^\S{1,500}: (?:(?:catastrophic )?error(?: #\d+)?: )?\*{0,2}[Ii]nternal compiler error(?!: Killed)|^NV\S+-F-0000-Internal compiler error'
  example: "mix.F90: error #5633: **Internal compiler error: segmentation violation signal raised**"
  advice: &crashed This is a bug in the compiler. Compile this file with less optimisation, or use another version of the compiler.

# Clang, and Intel's icx and icpx. Exit code 137 is left out: SIGKILL is no bug of the compiler.
- cause: compiler-crash
  applies_to: commands
  contains: rror
  pattern: '^\S{1,500}: error: clang frontend command failed (?:with exit code 13[2-69]\b|due to signal)'
  example: "icx: error: clang frontend command failed with exit code 132 (use -v to see invocation)"
  advice: *crashed

- cause: compile-error
  applies_to: commands
  contains: rror
  pattern: '^[^\s:]+:\d+(?::\d+)?: (?:(?:fatal )?error|internal compiler error|(?:Fatal )?Error): (?!.{0,900}\[-Werror)'
  example: "solver.c:14:9: error: 'tolerance' undeclared (first use in this function)"
  advice: &compile >-
    Later errors often follow from this one. Check that this version supports the toolchain's compiler,
    and that a missing header's package is among the dependencies.

- cause: compile-error
  applies_to: commands
  contains: rror
  pattern: '^[^\s(]+\(\d+\): (?:catastrophic |internal )?error(?: #\d+(?:-D)?)?: |^[^\s:]+: (?:catastrophic error|error #(?!10\d\d\d)\d+): |^"[^"]+", line \d+: (?:catastrophic |internal )?error'
  example: "grid.f90(27): error #6404: This name does not have a type, and must have an explicit type.   [NX]"
  advice: *compile

- cause: compile-error
  applies_to: commands
  contains: rror
  pattern: '^[^\s(]{1,500}\(\d{1,9}\): #error: '
  example: "grid.F90(1): #error: can't find include file: mpif.h"
  advice: *compile

- cause: compile-error
  applies_to: commands
  contains: rror
  pattern: "^(?:f951: )?(?:Fatal )?Error: .{0,800}(?:\\(1\\)|module file)"
  example: "Error: Type mismatch in argument 'buffer' at (1); passed REAL(8) to INTEGER(4)"
  advice: For mismatched arguments in old Fortran, gfortran 10 and later need -fallow-argument-mismatch.

- cause: compile-error
  applies_to: commands
  contains: rror
  pattern: '^error\[E\d{4}\]: '
  example: "error[E0425]: cannot find value `width` in this scope"
  advice: Check that the Rust among the build dependencies is as new as the crate needs.

- cause: compile-error
  applies_to: commands
  contains: [rror, "fatal  "]
  pattern: '^(?:nvcc fatal +: |ptxas (?:fatal|error) +: |(?:[\w.+-]{1,40}-)?(?:gcc|g\+\+|c\+\+|cc1\w{0,4}|gfortran|clang\+{0,2}(?:-\d+)?|ifort|ifx|icp?[cx]): (?:fatal )?error(?: #\d+)?: (?!linker command|\S+ command failed))'
  example: "nvcc fatal   : Unsupported gpu architecture 'compute_100'"
  advice: Check that this compiler knows the options and architectures, such as those of --optarch and --cuda-compute-capabilities.

- cause: compile-error
  applies_to: commands
  contains: [rror, "NVFORTRAN-"]
  pattern: '^(?:NVFORTRAN|NVC\+\+)-[SF]-\d|^(?:\S{1,200}: )?(?:[Ii]nternal (?:compiler )?error|catastrophic error)\b|^nvcc error +: |^nvc\S{0,8}-Error-|^ptxas \S+, line \d+; error|^fatal error: error in backend'
  example: "NVFORTRAN-S-0038-Symbol, nx, has not been explicitly declared (grid.f90)"
  advice: *compile

- cause: compile-error
  applies_to: commands
  contains: rror
  pattern: '^Error compiling Cython file:'
  after: 24
  until: '^Error compiling'
  only: '^\S+:\d+:\d+: '
  example: "Error compiling Cython file:"
  advice: Check that this version supports the Cython among the build dependencies. Much older code needs Cython 0.29.

- cause: compile-error
  applies_to: commands
  contains: ["go:", ERROR, rror]
  pattern: '^\S+\.go:\d+:\d+: |^\[ERROR\] \S+\.(?:java|scala|kt):\[?\d|^(?:<command-line>|\S+\.[sS]): (?:fatal error|Error): '
  example: "./main.go:2:23: undefined: width"
  advice: Check that this version supports the compiler among the dependencies.

# After the true errors, which would remain without -Werror.
- cause: warning-as-error
  applies_to: commands
  contains: rror
  pattern: '^[^\s:]+:\d+(?::\d+)?: error: '
  example: "mesh.c:9:7: error: unused variable 'n' [-Werror=unused-variable]"
  advice: A newer compiler warns of more. Turn off -Werror, in a patch or with the package's own option.

- cause: link-error
  applies_to: commands
  contains: "not "
  pattern: 'cannot find -l|library not found for -l'
  example: "/usr/bin/ld: cannot find -lhdf5: No such file or directory"
  advice: &library Add the library's package to the dependencies, and see whether it installs into lib or lib64.

- cause: link-error
  applies_to: commands
  contains: rror
  pattern: 'unable to find library -l|: error: (?:undefined|duplicate) symbol'
  example: "ld.lld: error: unable to find library -lz"
  advice: *library

- cause: link-error
  applies_to: commands
  contains: ["undefined ", "multiple def", "relocation "]
  pattern: 'undefined reference to |multiple definition of |relocation (?:truncated to fit|R_\w+ against)'
  example: "main.c:(.text+0x1f): undefined reference to `dgemm_'"
  advice: A library is missing from the link line, stands too early in it, or was built with other options.

- cause: link-error
  applies_to: commands
  contains: ["ld:", "ld.bfd:", rror]
  pattern: '^(?:\S{0,300}[/-])?ld(?:\.(?:bfd|gold|lld))?:(?!.{0,900}(?:in function|skipping incompatible|[Ww]arning|NOTE:|DWARF error|missing --end-group|final link failed))|^nvlink (?:error|fatal)|: error adding symbols: '
  example: "/usr/bin/ld: cannot find crti.o: No such file or directory"
  advice: Check the files and options on the link line, and that the toolchain's binutils is the one in use.

- cause: bootstrap-comparison
  applies_to: commands
  contains: ail
  pattern: '^Bootstrap comparison failure'
  after: 5
  only: ' differs$'
  example: "Bootstrap comparison failure!"
  advice: Two stages of GCC differ. Build in a clean directory, without ccache and without CFLAGS of your own.

# What is not there.

- cause: network
  contains: [rror, "not ", ail, ERROR]
  pattern: "(?:Could not|Couldn't|unable to) resolve host|Temporary failure in name resolution|Name or service not known|Network is unreachable|urlopen error|HTTP Error [45]\\d\\d|CERTIFICATE_VERIFY_FAILED|Max retries exceeded with url|^curl: \\(\\d+\\) "
  example: "urllib.error.URLError: <urlopen error [Errno 101] Network is unreachable>"
  advice: Compute nodes often cannot reach the internet. Set https_proxy, provide the files beforehand, or exclude the test.

- cause: download
  applies_to: commands
  contains: [rror, ERROR, "n't "]
  pattern: "Couldn't find file .{1,300} anywhere|error: (?:downloading '.{1,500}' failed|failed to download)|Error downloading |^ERROR [45]\\d\\d: "
  example: "Couldn't find file zlib-1.3.tar.gz anywhere, and downloading it didn't work either"
  advice: Run `eb --fetch` on a node with internet access, or put the file into the source path yourself.

- cause: download
  applies_to: commands
  contains: ERROR
  pattern: '^\[ERROR\] .{0,600}(?:Could not (?:resolve|find artifact|transfer)|could not be resolved|in offline mode|Non-resolvable)'
  example: "[ERROR] Failed to execute goal on project viewer: Could not find artifact org.example:tiles:jar:1.7"
  advice: Maven downloads as it builds. Give it a proxy or a mirror, or fill its local repository beforehand.

- cause: old-compiler
  applies_to: commands
  contains: ["go:", rror]
  pattern: '^go: .{0,300}requires go >= |^error: .{0,200}(?:requires rustc \d|rustc \S+ is not supported by)'
  example: "go: go.mod requires go >= 1.25.0 (running go 1.22.1; GOTOOLCHAIN=local)"
  advice: Use a newer Go or Rust as the build dependency.

- cause: mpi-start
  contains: "not "
  pattern: '^There are not enough slots|^\w+ was unable to .{0,80}could not|^A requested component was not found'
  after: 2
  until: '^-{20}'
  example: "There are not enough slots available in the system to satisfy the 6"
  advice: >-
    Open MPI could not start the program. If it lacks slots, ask for more tasks, or set OMPI_MCA_rmaps_base_oversubscribe=1
    (Open MPI 4) or PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe (Open MPI 5).

- cause: configure-error
  applies_to: commands
  contains: rror
  pattern: '^configure: error: (?!in [`''])'
  fatal: true
  example: "configure: error: C compiler cannot create executables"
  advice: config.log in the build directory has the probe that failed, and the compiler's answer.

- cause: configure-error
  applies_to: commands
  contains: rror
  pattern: '^CMake Error at \S{0,300}FindPkgConfig'
  before: 4
  after: 4
  only: "(?:Package|No package) '|required package|^- "
  example: "CMake Error at /usr/share/cmake/Modules/FindPkgConfig.cmake:607 (message):"
  advice: Add what pkg-config could not find to the dependencies.

- cause: configure-error
  applies_to: commands
  contains: [rror, ERROR]
  pattern: '^CMake Error\b|^\S{0,300}meson\.build:\d+:\d+: ERROR: '
  example: "CMake Error: The source directory does not appear to contain CMakeLists.txt."
  advice: Add what it could not find to the dependencies, or point to it in configopts.

- cause: configure-error
  applies_to: commands
  contains: [rror, "*** "]
  pattern: '^\S{0,300}[Mm]akefile\S{0,30}:\d+: \*\*\* (?!\[)|^\S{1,300}\.(?:mk|inc):\d+: \*\*\* (?!\[)'
  example: "Makefile:12: *** SPLINE_HOME is not set.  Stop."
  advice: The Makefile itself has stopped the build. Give it what it asks for in buildopts.

- cause: missing-library
  contains: [rror, "not "]
  pattern: "cannot open shared object file|error while loading shared libraries|version .[\\w.]{1,40}' not found|(?:Error|symbol lookup error): .{0,500}undefined symbol"
  fatal: true
  example: "ImportError: libcudnn.so.8: cannot open shared object file: No such file or directory"
  advice: Run ldd on the file with the build's modules loaded. A dependency is missing, or another version of it is found first.

- cause: import-error
  contains: rror
  pattern: '^(?:[\w.]{1,100}: )?(?:ModuleNotFound|Import)Error: '
  fatal: true
  example: "ModuleNotFoundError: No module named 'expecttest'"
  advice: Add the package to the dependencies or to exts_list, before what needs it. Check that ~/.local holds no other version.

- cause: import-error
  contains: "n't "
  pattern: "^Can't locate \\S+ in @INC"
  example: "Can't locate Test/Deep.pm in @INC (you may need to install the Test::Deep module)"
  advice: Add the package to the dependencies or to exts_list, before what needs it.

- cause: import-error
  applies_to: commands
  contains: [ERROR, "No "]
  pattern: "^ERROR: (?:No matching distribution|Could not find a version)|^\\S{1,300}: No module named|^ERROR: dependenc(?:y|ies) .{1,500} not available"
  example: "ERROR: No matching distribution found for flit_core"
  advice: Add the package to the dependencies or to exts_list, before what needs it.

- cause: missing-module
  applies_to: commands
  contains: [rror, "Missing mod"]
  pattern: 'The following module\(s\) are unknown|Missing modules for dependencies'
  after: 2
  only: '^"'
  example: "Missing modules for dependencies (use --robot?): zlib/1.3"
  advice: Build with --robot, or check $MODULEPATH.

- cause: sanity-check
  applies_to: commands
  contains: ail
  pattern: '^Sanity check failed: (?:sanity check command|Library )'
  example: "Sanity check failed: sanity check command mesher -h failed with exit code 1 (output: )"
  advice: The installed software does not work. After a fix, `eb --sanity-check-only` checks it again without building.

- cause: missing-command
  applies_to: commands
  contains: "not "
  pattern: ': [Cc]ommand not found$|^\S{0,100}sh: \d+: \S+: not found$'
  example: "/bin/bash: line 1: bison: command not found"
  advice: Add the package that has this program to builddependencies.

# How a process or a test ended, where nothing above says why.

- cause: crash
  applies_to: tests
  contains: ncclTopoGetXmlFromCpu
  example: "#3 0x00007f11 in ncclTopoGetXmlFromCpu () from libnccl.so.2"
  advice: NCCL crashes while it detects the CPU, as seen on AMD EPYC. Rebuild NCCL with the patch for that.

- cause: crash
  contains: ["Illegal instr"]
  pattern: '(?:^|Fatal Python error: |\d )Illegal instruction'
  fatal: true
  example: "Illegal instruction (core dumped)"
  advice: Something was built for a newer CPU than this node's. Check --optarch, also of the dependencies.

- cause: crash
  contains: [" fault", rror, "core dumped"]
  pattern: 'Fatal Python error: |(?:^|\d )(?:Segmentation fault|Bus error)|\(core dumped\)'
  fatal: true
  example: "Fatal Python error: Segmentation fault"
  advice: &crash >-
    Rerun it alone under gdb for a backtrace; SIGKILL usually means too little memory.
    If most of PyTorch's distributed suites die of SIGSEGV on AMD EPYC, use the patched NCCL.

- cause: crash
  applies_to: tests
  contains: [crashed, signal, "code -"]
  pattern: "^worker '\\w+' crashed while|terminated with signal SIG|exited with (?:error|exit) code -\\d"
  example: "worker 'gw3' crashed while running 'test_io.py::test_read'"
  advice: *crash

- cause: distributed-timeout
  applies_to: tests
  contains: [imeout, "imed out"]
  pattern: 'Process \d+ terminated or timed out|(?:Wait|Socket|Connect) [Tt]imeout|collective operation timeout|Timed out (?:waiting \d+ms|initializing process group|after \d+ seconds waiting for clients)'
  example: "RuntimeError: Process 1 terminated or timed out after 300.04 seconds"
  advice: >-
    Rerun the suite alone, also with 1, 2 and 3 GPUs. If MPI is stuck at start-up,
    try PSM3_DEVICES=self,shm or I_MPI_FABRICS=shm. Otherwise add the suite to excluded_tests.

- cause: timeout
  applies_to: tests
  contains: [imeout, "Command took"]
  pattern: '^Failed: Timeout|^\+{3,99} Timeout \+|^(?:[\w.]{1,100}\.)?Timeout(?:Error|Expired)\b|^Command took >|^Timeout \(\d+:\d\d:\d\d\)!'
  example: "Failed: Timeout (>120.0s) from pytest-timeout."
  advice: >-
    Rerun it alone to tell a hang from a slow node. With more threads than CPUs, set OMP_NUM_THREADS=1 or lower --parallel.
    With Intel OpenMP and fork, set KMP_INIT_AT_FORK=FALSE.

- cause: tolerance
  applies_to: tests
  contains: ["not close", "as equal", tolerance, "not almost", " within ", approx, "±"]
  pattern: '(?:Tensor-likes|Scalars) are not close|failed to compare as equal|Not equal to tolerance|are not almost equal|!= \S+ within \S+ (?:places|delta)|^assert .{1,300} ± '
  example: "AssertionError: Tensor-likes are not close!"
  advice: On A100 and later GPUs, set NVIDIA_TF32_OVERRIDE=0. A small difference in few elements is usually rounding, so relax or skip the test.

- cause: assertion
  applies_to: tests
  contains: AssertionError
  example: "AssertionError: 2 not greater than 5"
  advice: Rerun the test alone. If it does not matter to you, exclude it, or build with --ignore-test-failure.

# Better than nothing.

- cause: test-failed
  applies_to: commands
  contains: FAILED
  pattern: '^\S+ - \S.{0,300}: \*\*FAILED\*\*\.$'
  after: 2
  until: ' - '
  example: "pw_slab - relax.in (arg(s): 1): **FAILED**."
  advice: Compare the test's output with its benchmark file. If it does not matter to you, build with --ignore-test-failure.

- cause: error
  applies_to: commands
  contains: rror
  pattern: '^error: failed to run custom build command'
  after: 30
  only: "^(?!cargo:|Caused by|process didn|--- std|note: |stack backtrace|\\d+: |at |\\w+ = |warning: |Compiling )"
  example: "error: failed to run custom build command for `meshio-sys v0.4.1`"
  advice: The crate's build script failed. Add the library or program that it looks for to the dependencies.

- cause: error
  applies_to: commands
  contains: rror
  pattern: '^Error(?: in \S.{0,600})? ?:(?: package or namespace load failed.{0,600}:| *)$|^Error in \S.{0,600} : |^Error: package or namespace|^Error : '
  after: 3
  until: '^(?:Calls: |In addition|Execution halted|ERROR|Error|\* )'
  example: "Error in library(splinekit) : there is no package called 'splinekit'"
  advice: If R names a package, put a version that fits earlier in exts_list.

- cause: error
  applies_to: commands
  contains: [rror, "Exception: "]
  pattern: '^(?![\w.]{0,100}(?:CalledProcess|Compile|Link|DistutilsExec)Error)[\w.]{1,100}(?:Error|Exception):(?: |$)|^Exception: '
  example: "KeyError: 'CUDA_HOME'"
  advice: The traceback above this line shows where it was raised.

- cause: build-error
  applies_to: commands
  contains: "*** "
  pattern: '^\S{0,100}make(?:\[\d+\])?: \*\*\* No (?:rule to make|targets specified)'
  example: "make[1]: *** No rule to make target 'mesh.o', needed by 'all'.  Stop."
  advice: If the file is made by another target, the Makefile is not safe in parallel; set maxparallel = 1.

- cause: tool-error
  applies_to: commands
  contains: ["go:", ERROR]
  pattern: '^go: (?!downloading|finding|found|added|upgraded|extracting|creating|to add)|^\[ERROR\] (?!COMPILATION|->|Re-run|To see|For more|\[Help)\w'
  example: "go: updates to go.mod needed; to update it:"
  advice: &around The lines around this one say more.

- cause: tool-error
  applies_to: commands
  contains: [rror, ERROR]
  pattern: '^(?:[\w./+-]{1,200}: )?(?:fatal )?(?:error|Error|ERROR): (?!Shell command failed|Exception:$|subprocess-exited|metadata-generation|ld returned|linker command|linking with|Failed (?:building|to build)|could not compile|aborting due|[Cc]ommand .{1,900} (?:failed|exited)|Command errored|[\w ]{1,30} failed for package|Could not build wheels)'
  example: "error: no matching package named `meshio` found"
  advice: *around

# Wrappers. They lose to whatever they wrap, even to a guess.

- cause: command-failed
  applies_to: commands
  contains: [rror, ERROR, "*** "]
  pattern: '^(?:ERROR: Failed (?:building wheel|to build)|error: (?:subprocess-exited|metadata-generation)|ERROR Backend subprocess exited|\*\*\* CMake \w+ failed|-- Configuring incomplete)'
  fatal: true
  example: "ERROR: Failed building wheel for h5py"
  advice: &above The tool that failed did not say why. Run the command by hand, with more verbose output.

- cause: command-failed
  applies_to: commands
  contains: [rror, "*** ", FAILED, ERROR, "[end of output]"]
  pattern: '^\S{0,100}make(?:\[\d+\])?: \*\*\* (?!Waiting)|^FAILED: |ld returned \d+ exit|linker command failed|^[\w.]{0,100}(?:CalledProcess|Compile|Link|DistutilsExec)Error|^\[end of output\]|^(?:error|ERROR): (?:linking with|could not compile|aborting due|[Cc]ommand .{1,900} (?:failed|exited)|Command errored|[\w ]{1,30} failed for package|Could not build wheels)'
  example: "make: *** [Makefile:12: all] Error 2"
  advice: *above
