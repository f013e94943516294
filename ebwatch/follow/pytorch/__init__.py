"""The files that PyTorch's suites write beside the output."""
