"""The logs and reports that suites write beside the output. A format says where they are and how they are named."""
