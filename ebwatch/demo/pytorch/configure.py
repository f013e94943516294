"""Print what CMake would, with a line that looks like an error and is none."""

import time

MESSAGES = (
    "The CXX compiler identification is GNU 10.2.0",
    "The C compiler identification is GNU 10.2.0",
    "Performing Test COMPILER_SUPPORTS_AVX2 - Success",
    "Performing Test COMPILER_SUPPORTS_AVX512 - Failed",
    "Found Threads: TRUE",
    "Failed to find LLVM FileCheck",
    "Found OpenMP: TRUE",
    "Configuring done",
    "Generating done",
)

if __name__ == "__main__":
    for message in MESSAGES:
        print(f"-- {message}", flush=True)
        time.sleep(0.08)
