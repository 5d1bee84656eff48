"""Loaded once, by the process that each analysis is forked from. This pays for the pause."""

import prefixlint.analysis
import prefixlint.prompt.tokens.estimate
import prefixlint.server.analysis  # noqa: F401
from prefixlint.prompt.models import ModelTable
from prefixlint.prompt.tokens.vocabulary import encoding
from prefixlint.source.store import build_digest
from prefixlint.source.syntax.parse import libcst_lowering

build_digest()  # now, so that it stands for the loaded code even if the package is upgraded
encoding()
libcst_lowering()
ModelTable.load()
