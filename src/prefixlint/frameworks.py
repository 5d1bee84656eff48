"""The tables `rules/frameworks.toml` and `flows.toml`, with the rows of all libraries joined."""

from msgspec import Struct, convert

from prefixlint.facts import load_table

Names = tuple[str, ...]


class Frameworks(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    caches: Names  # decorators that keep a function's result for the process
    properties: Names
    plain_decorators: Names  # they leave what they decorate as it is
    forwarders: Names  # attributes of a decorated function that call it
    after_init: Names  # methods that run once a record's fields are set
    validators: Names  # and decorators that make a method one of those
    settings: Names  # tables and objects of deploy-time settings
    settings_classes: Names  # base classes whose fields come from the environment
    sessions: Names  # objects that keep the project's own values between requests
    typed_dicts: Names  # patterns for classes whose instances are plain dicts
    omissions: Names  # what stands for an argument that is left out
    silent: Names  # beginnings of the names of functions that change nothing
    log_levels: Names  # methods of any logger
    fetchers: Names  # and of those whose result does not show their arguments
    pipes: Names  # and of objects that `|` chains
    retries: Names  # iterators of attempts
    submitters: Names  # they start one call without waiting for it
    mappers: Names  # they call a function for each item
    launchers: Names  # they start coroutines together
    handlers: Names  # decorators of functions that are called for each user's request or task
    tools: Names  # decorators of functions that the model calls
    agent_runners: Names  # methods that make an agent send requests
    node_adders: Names  # they make a function a node of a graph with a shared state
    queries: Names  # methods that return the rows of a database query
    columns: Names  # they declare a field of a table's class


class Flows(Struct, frozen=True, forbid_unknown_fields=True):
    """What a library's function lets through. The table says what each list means."""

    copies: frozenset[str]
    prints: frozenset[str]
    measures: frozenset[str]
    inspects: frozenset[str]
    days: frozenset[str]
    parts: frozenset[str]
    overrides: frozenset[str]
    windows: frozenset[str]


def _joined(table: str) -> dict[str, list[str]]:
    lists: dict[str, list[str]] = {}
    for row in load_table(table)["libraries"]:
        for key in row.keys() - {"source"}:
            lists.setdefault(key, []).extend(row[key])
    return lists


FRAMEWORKS, FLOWS = convert(_joined("frameworks"), Frameworks), convert(_joined("flows"), Flows)
