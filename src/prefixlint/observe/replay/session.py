"""Judge captured requests one by one."""

from enum import StrEnum
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from prefixlint.checks import advice
from prefixlint.checks.runner import check_requests
from prefixlint.checks.view import Facts, View
from prefixlint.config.settings import Settings
from prefixlint.findings import Finding, Severity
from prefixlint.observe.replay.bodies import request_of
from prefixlint.observe.replay.cache import Cache, Lookup
from prefixlint.observe.replay.capture import Capture
from prefixlint.observe.replay.difference import Difference, compare
from prefixlint.observe.replay.held import Conversations, Joined
from prefixlint.observe.replay.locate import Locator, Place
from prefixlint.observe.replay.nearest import Pair, Recent, continuation
from prefixlint.observe.replay.prompt import Prompt
from prefixlint.observe.replay.sizes import Size
from prefixlint.observe.replay.texts import Kind
from prefixlint.prompt.money.durations import spell_duration
from prefixlint.prompt.request import Request
from prefixlint.prompt.tokens.counter import TokenCounter

_BLOCKS_PER_COUNTER = 100_000  # a counter remembers every text that it has seen
_TESTS_AT_ONCE = 64  # the workers of pytest-xdist write to one log
# Two texts that differ only so are one prompt, whatever each of them continues.
_TELLING = (Kind.CLOCK, Kind.ID, Kind.KEY_ORDER, Kind.ITEM_ORDER)
_CHANGES = {
    Kind.CLOCK: "a clock changes in the {}",
    Kind.ID: "an id changes in the {}",
    Kind.KEY_ORDER: "keys change their order in the {}",
    Kind.ITEM_ORDER: "items change their order in the {}",
    Kind.TEXT: "text changes in the {}",
    Kind.HISTORY: "an earlier turn is dropped or rewritten",
    Kind.TOOLS: "the tools change",
    Kind.SETTING: "`{}` changes",
}


class Reuse(StrEnum):
    FIRST = "first"
    KEPT = "kept"
    PARTIAL = "partial"
    LOST = "lost"
    UNKNOWN = "unknown"


class Loss(Struct, frozen=True):
    code: str
    message: str
    help: str
    is_asked: bool = True  # the request asks for this reuse, so that losing it fails the run


class Outcome(Struct, frozen=True):
    number: int
    capture: Capture
    model: str | None
    size: Size
    read: Size
    nearest: int | None  # its number
    difference: Difference | None
    place: Place | None  # that writes the text which differs
    loss: Loss | None
    findings: list[Finding]
    continues: int | None  # the number of the request whose text the provider holds for this one
    doubt: str | None  # why it cannot be judged

    @property
    def notes(self) -> list[str]:
        return [note for note in (self.doubt, self.capture.note) if note]

    @property
    def reuse(self) -> Reuse:
        if self.doubt:
            return Reuse.UNKNOWN
        if self.loss:
            return Reuse.PARTIAL if self.read.likely else Reuse.LOST
        return Reuse.KEPT if self.read.likely else Reuse.FIRST

    @property
    def fails(self) -> bool:
        is_refused = any(finding.severity is Severity.ERROR for finding in self.findings)
        return is_refused or bool(self.loss and self.loss.is_asked)


def describe(difference: Difference) -> str:
    where = "system prompt" if difference.where == "system" else difference.where
    return _CHANGES[difference.kind].format(where)


class Session:
    def __init__(self, settings: Settings, default_model: str | None = None) -> None:
        self._models = settings.model_table()
        self._default_model = default_model or settings.config.default_model
        self._locator = Locator(settings)
        # Each test starts with an empty cache.
        self._state_of = lru_cache(_TESTS_AT_ONCE)(lambda _: (Cache(), Recent(), Conversations()))
        self._counter, self._counted = TokenCounter(), 0
        self._number = 0

    def judge(self, capture: Capture) -> Outcome:
        """Raises `BadInput` for a body of no known shape."""
        request = request_of(capture, self._models, self._default_model)
        cache, recent, conversations = self._state_of(capture.test)
        joined = conversations.join(request, capture.body)
        self._number += 1
        self._counted += len(request.blocks)
        if self._counted > _BLOCKS_PER_COUNTER:
            self._counter, self._counted = TokenCounter(), 0
        facts = Facts(self._models, None, self._counter)
        checked = replace(request, open=True) if joined.is_assumed else joined.request
        findings, _ = check_requests([checked], [], facts)
        prompt = Prompt(View(joined.request, facts), self._number)
        refusal = next((f for f in findings if f.severity is Severity.ERROR), None)
        is_served = not capture.failed and (capture.usage is not None or not refusal)
        lookup = cache.serve(prompt, capture.time) if is_served else Lookup()
        earlier = joined.earlier
        pair = continuation(earlier, prompt) if earlier else recent.nearest(prompt, lookup.read)
        difference, is_costly = compare(pair, lookup.read) if pair else (None, False)
        loss = doubt = None
        view = View(_with_history(joined.request, pair), facts)
        if not is_served:
            loss = Loss(refusal.code, refusal.message, refusal.help) if refusal else None
        elif difference and is_costly:
            remedy = advice.for_rule(difference.code, view, difference.where)
            loss = Loss(difference.code, describe(difference), remedy)
        else:
            loss = _missed_entry(prompt, lookup, view) or (pair and _no_entry(pair, lookup, view))
        if is_served:
            if _rests_on_unseen_text(joined, pair, difference if is_costly else None):
                doubt = _doubt(joined) if loss else None
                difference = loss = None
            may_read = joined.link and (prompt.asked or not joined.is_whole)
            if may_read and not loss and not lookup.read.end:
                doubt = _doubt(joined)
            recent.add(prompt, pair)
            conversations.add(joined, prompt, capture)
        return Outcome(
            self._number,
            capture,
            next(iter(request.models), None),
            prompt.size,
            prompt.size_read(lookup.read),
            pair.earlier.number if pair else None,
            difference,
            self._locator.find(difference) if difference else None,
            loss,
            findings,
            earlier.number if earlier else None,
            doubt,
        )


def _with_history(request: Request, pair: Pair | None) -> Request:
    """One body does not show that its messages are a conversation. The request before it does."""
    if not (pair and pair.resumes):
        return request
    blocks = (replace(block, stored=block.section == "messages") for block in request.blocks)
    return replace(request, blocks=tuple(blocks))


def _rests_on_unseen_text(joined: Joined, pair: Pair | None, cause: Difference | None) -> bool:
    """Whether a loss would be only a guess."""
    if joined.earlier and not joined.is_assumed:
        return False
    if pair and pair.parts_at_unseen_text:
        return True
    return bool(joined.link) and not (cause and cause.kind in _TELLING)


def _doubt(joined: Joined) -> str:
    if not joined.link:
        return "cannot be judged: it resends a history that the provider held, with unseen replies"
    if not joined.is_whole:
        return f"cannot be judged: `{joined.link}` refers to text that is not in sight"
    if joined.is_assumed:
        return f"cannot be judged: no response's id shows which request `{joined.link}` continues"
    return "cannot be judged: it depends on the length of the replies that the provider holds"


def _missed_entry(prompt: Prompt, lookup: Lookup, view: View) -> Loss | None:
    if lookup.expired:
        idle, ttl = (spell_duration(round(seconds)) for seconds in lookup.expired)
        message = f"the entry lasts {ttl}, and was last used {idle} before"
        return Loss("PFX404", message, advice.outlast(view, lookup.expired[0]), prompt.by_markers)
    if lookup.out_of_reach:
        message = "an earlier entry lies further back than any marker looks"
        return Loss("PFX305", message, advice.for_rule("PFX305"))
    return None


def _no_entry(pair: Pair, lookup: Lookup, view: View) -> Loss | None:
    """Why nothing is read of a start that two requests share."""
    earlier, later, shared = pair.earlier, pair.later, pair.shared
    if lookup.read.end or not later.by_markers or later.is_switched_off or later.is_continuation:
        return None
    if not later.stores and later.marked and any(end <= shared for end in earlier.marked):
        message = f"the marked prefix is under the model's minimum of {later.minimum:,} tokens"
        return Loss("PFX401", message, advice.reach_minimum(view))
    if later.ends[shared].size.likely < later.minimum:
        return None
    if not later.asked:
        message = "the requests share a long start, but carry no marker"
        return Loss("PFX402", message, advice.add_markers(view), is_asked=False)
    is_on_tail = all(point.end > later.last_turn for point in later.stores)
    if earlier.stores and shared >= later.last_turn and is_on_tail:
        message = "the only entry ends with a turn that no later request repeats"
        return Loss("PFX304", message, advice.mark_ahead_of_question(view))
    return None
