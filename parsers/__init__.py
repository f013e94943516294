"""Pure parsers: bytes in, findings out. Start at `log.LogParser`; each tool's output is one module in `formats`."""
