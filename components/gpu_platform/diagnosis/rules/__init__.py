"""The rules, one topic a file. Each reads a snapshot and yields findings and progress."""

from collections.abc import Iterator

from gpu_platform.diagnosis.finding import Finding, Progress

News = Iterator[Finding | Progress]
