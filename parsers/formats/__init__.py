"""One module for each tool whose output ebwatch understands."""
