"""Which files a run reads, and which of them it reports on."""

from msgspec import Struct


class Layout(Struct, frozen=True):
    """One project. All paths are absolute."""

    root: str  # nothing outside it is read
    files: tuple[str, ...]  # sorted: every module and notebook that is a start or a caller
    targets: tuple[str, ...]  # files and folders; a finding counts if its trace touches one
    overlay: dict[str, bytes] = {}  # content that stands in for a file, such as standard input
    ignored: frozenset[str] = frozenset()  # files and folders that count as absent, as in a clone
