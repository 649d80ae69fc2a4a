"""Speed and memory, measured in the sandbox. docs/benchmarks.md has the method and the figures."""
