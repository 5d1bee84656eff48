"""Run a sample program on the real SDKs, and tell what a provider's cache would do with it.

    assert run_program(project.root).reuses_cache

Nothing here imports prefixlint: the oracle is a second opinion. See docs/testing.md.
"""

from oracle.running import ProgramError, run_program
from oracle.verdict import Run

__all__ = ["ProgramError", "Run", "run_program"]
