"""Print ninja's progress lines, using some processor time for each as a compiler would."""

import time

UNITS = {
    "c10/core": "Allocator Device DispatchKey Scalar Storage Stream TensorImpl TensorOptions",
    "aten/src/ATen/native": "Activation BinaryOps Convolution Embedding Linear Loss Pooling ReduceOps SoftMax",
    "torch/csrc/autograd": "engine function grad_mode profiler saved_variable variable",
    "torch/csrc/jit/tensorexpr": "codegen eval expr ir_printer ir_simplifier kernel loopnest tensor",
}
SECONDS_EACH = 0.065


def work(seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        sum(range(1000))


def main() -> None:
    targets = [
        f"Building CXX object caffe2/CMakeFiles/torch_cpu.dir/{folder}/{unit}.cpp.o"
        for folder, units in UNITS.items()
        for unit in units.split()
    ]
    targets.append("Linking CXX shared library lib/libtorch_cpu.so")
    for number, target in enumerate(targets, start=1):
        work(SECONDS_EACH)
        print(f"[{number}/{len(targets)}] {target}", flush=True)


if __name__ == "__main__":
    main()
