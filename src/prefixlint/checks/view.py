"""A request, with what the tables say about its provider and model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from prefixlint.findings import Step, TokenRange
from prefixlint.prompt.call_facts import (
    ADDS_NO_MARKER,
    CACHE_MODE,
    CACHE_TTL,
    CHAT_API,
    GEMINI_CACHE_MODE,
)
from prefixlint.prompt.marker_keys import MARKER_KEYS
from prefixlint.prompt.model_ids import platform_in
from prefixlint.prompt.models import Model, ModelTable
from prefixlint.prompt.providers import Limit, ProviderFacts, limits_of, provider_facts
from prefixlint.prompt.request import (
    Block,
    Cause,
    Guard,
    Lifetime,
    Marker,
    Part,
    Request,
    compatible,
)
from prefixlint.prompt.tokens.counter import TokenCounter

_PROVIDERS = {"anthropic": "anthropic", "converse": "bedrock", "gemini": "gemini"}


@dataclass(frozen=True)
class Facts:
    models: ModelTable
    default_model: str | None
    counter: TokenCounter


_MOST_SPOTS = 8  # of one cause in the blocks of one role


class Mark(NamedTuple):
    position: int  # of the block
    marker: Marker


class Spot(NamedTuple):
    """Where in a request a cause lands."""

    position: int
    offset: int  # of the part within the block
    block: Block
    part: Part
    cause: Cause


class View:
    def __init__(self, request: Request, facts: Facts) -> None:
        self.request, self.facts, self.blocks = request, facts, request.blocks
        setting = request.settings.get("model")
        known = request.models if setting and setting.complete else ()
        if request.dialect == "anthropic" and request.sdk == "anthropic":
            # Such a caller exists only on paper: something on the way picks the SDK by the model.
            known = tuple(
                name for name in known if facts.models.provider_of(name) not in ("openai", "gemini")
            )
        # Claude's markers in the source outrank a mere default that names another provider's model.
        self.presumes_claude = bool(
            setting
            and setting.assumed
            and any(marker.key == MARKER_KEYS[0] for _, marker in self.written)
            and any(facts.models.provider_of(name) not in ("anthropic", None) for name in known)
        )
        known = () if self.presumes_claude else known
        self.model_ids = known or ((facts.default_model,) if facts.default_model else ())

    @cached_property
    def models(self) -> list[Model]:
        """The rows of the request's models. Empty unless the table has them all."""
        rows = [self.facts.models.resolve(name, self.request.platform) for name in self.model_ids]
        return [row for row in rows if row] if all(rows) else []

    @property
    def model(self) -> Model | None:
        return self.models[0] if len(self.models) == 1 else None

    @cached_property
    def provider(self) -> str | None:
        named = {self.facts.models.provider_of(name) for name in self.model_ids}
        if self.request.dialect == "converse" or len(named) != 1 or None in named:
            return _PROVIDERS.get(self.request.dialect)
        return named.pop()

    @cached_property
    def regime(self) -> str | None:
        named = {self.facts.models.regime_of(name) for name in self.model_ids}
        if self.request.dialect in ("anthropic", "converse") and self.provider != "deepseek":
            return "markers"
        return (
            "longest-match"
            if self.provider == "gemini"
            else named.pop()
            if len(named) == 1
            else None
        )

    @cached_property
    def rules(self) -> ProviderFacts:
        """How markers behave here. Without a provider, the form of the markers tells."""
        keys = {marker.key for _, marker in self.written}
        guessed = (
            "openai"
            if MARKER_KEYS[2] in keys
            else "bedrock"
            if MARKER_KEYS[1] in keys
            else "anthropic"
        )
        return provider_facts(
            self.provider if self.provider in ("anthropic", "bedrock", "openai") else guessed
        )

    @cached_property
    def limits(self) -> list[tuple[Limit, ...]]:
        """What each of the models refuses on its platform."""
        platform = self.request.platform
        if self.provider == "bedrock":
            platform = "bedrock"
        return [limits_of(name, platform or platform_in(name)) for name in self.model_ids]

    @cached_property
    def ttls(self) -> dict[str, int]:
        """The lifetimes that this API and all of its models take, which advice may name."""
        narrower = [limit.ttls for own in self.limits for limit in own]
        narrower.append(self.rules.chat_ttls if CHAT_API in self.request.settings else ())
        return {
            name: seconds
            for name, seconds in self.rules.ttls.items()
            if all(name in names for names in narrower if names)
        }

    @cached_property
    def most_cached(self) -> int | None:
        """The tokens that an entry can hold, if every one of the models has such a limit."""
        caps = [
            min((x.most_cached for x in own if x.most_cached), default=0) for own in self.limits
        ]
        return max(caps) if caps and all(caps) else None

    @cached_property
    def default_ttl(self) -> str:
        asked = self.setting(CACHE_TTL)
        return asked if asked in self.rules.ttls else self.rules.default_ttl

    @cached_property
    def written(self) -> list[Mark]:
        found = [Mark(n, marker) for n, block in enumerate(self.blocks) for marker in block.markers]
        return found + [
            Mark(len(self.blocks) - 1, marker) for marker in self.request.markers if self.blocks
        ]

    @cached_property
    def marks(self) -> list[Mark]:
        """The markers that take effect."""
        if self.regime == "longest-match":
            return []
        tests = self.request.model_tests.items()
        for_gemini = {n for n, word in tests if "gemini" in word.lower()}
        own = (mark for mark in self.written if for_gemini.isdisjoint(mark.marker.guard))
        return [mark for mark in own if mark.marker.key in MARKER_KEYS]

    def marks_with(self, guard: Guard) -> list[Mark]:
        return [mark for mark in self.marks if compatible(mark.marker.guard, guard)]

    def spots(self) -> Iterator[Spot]:
        return iter(self._spots)

    @cached_property
    def _spots(self) -> list[Spot]:
        """A cause that shows in many alternatives costs most in the first ones."""
        found, counts = list[Spot](), Counter[object]()
        for position, block in enumerate(self.blocks):
            for offset, part in enumerate(() if block.deferred else block.parts):
                for cause in part.causes:
                    key = block.section, block.role, cause.kind, cause.birth, cause.place
                    counts[key] += 1
                    if counts[key] <= _MOST_SPOTS:
                        found.append(Spot(position, offset, block, part, cause))
        return found

    @cached_property
    def only_relays(self) -> bool:
        """A gateway that passes on what it is given has no text of its own."""
        return self.request.partial and not self.parts(self.blocks)

    @cached_property
    def first_message(self) -> int:
        return next(
            (n for n, b in enumerate(self.blocks) if b.section == "messages"), len(self.blocks)
        )

    @cached_property
    def has_history(self) -> bool:
        """Whether the messages are, or may be, a conversation that grows."""
        return self.has_history_with(frozenset())

    def has_history_with(self, guard: Guard, rounds: bool = True) -> bool:
        """Without `rounds`, what this turn's tool loop adds does not count."""
        turns = (
            b
            for b in self.blocks
            if b.section == "messages" and compatible(b.guard, guard) and (rounds or not b.in_round)
        )
        return any(
            block.stored or (block.repeated and block.role is None) or block.type == "unknown"
            for block in turns
        )

    @cached_property
    def caches_history(self) -> bool:
        is_marked = any(mark.position >= self.first_message for mark in self.marks)
        is_implicit = self.adds_own_entry or self.regime == "longest-match"
        return self.has_history and (is_marked or is_implicit)

    @cached_property
    def caches_nothing(self) -> bool:
        """Whether the whole request is seen to go unmarked to a provider that needs a marker."""
        if self.may_be_marked_later or self.request.platform == "bedrock":
            return False
        return not self.written and self.needs_markers and not self.has_unseen_blocks

    @property
    def may_be_marked_later(self) -> bool:
        """Whether a framework, or code that is not seen, may bring a marker of its own."""
        request = self.request
        may_add = request.translates and ADDS_NO_MARKER not in request.settings
        return request.partial or request.open or may_add

    @property
    def needs_markers(self) -> bool:
        return self.request.dialect == "anthropic" and self.regime == "markers"

    def setting(self, name: str) -> str | None:
        """An option's one value: "" if it is not given, None if it is not known."""
        found = self.request.settings.get(name)
        if found is None:
            return ""
        return found.values[0] if found.complete and len(found.values) == 1 else None

    @cached_property
    def adds_own_entry(self) -> bool:
        """Whether the provider also writes an entry at the end, as GPT-5.6 does by default."""
        is_default = self.setting(CACHE_MODE) in ("", "implicit")
        return self.provider == "openai" and self.regime == "markers" and is_default

    @cached_property
    def is_switched_off(self) -> bool:
        """Whether caching is off on purpose, or the model has none."""
        if self.models and all(model.read == 1 for model in self.models):
            return True
        if self.setting(GEMINI_CACHE_MODE) == "OFF":
            return True
        is_explicit = self.setting(CACHE_MODE) == "explicit"
        return is_explicit and not (self.written or self.request.open or self.request.limits)

    @cached_property
    def has_unseen_blocks(self) -> bool:
        # Too many alternatives blur a text, and hide no block.
        return bool(set(self.request.limits) - {"alternatives"}) or any(
            b.type == "unknown" and not b.earlier for b in self.blocks
        )

    def opens_history(self, position: int) -> bool:
        """Whether a block is of the first message of a history, whose role is not known."""
        block, behind = self.blocks[position], self.blocks[position + 1 :]
        is_first = (
            block.section == "messages" and block.message == self.blocks[self.first_message].message
        )
        return (
            is_first
            and block.role is None
            and not block.repeated
            and any(b.repeated for b in behind)
        )

    def in_final_turn(self, position: int) -> bool:
        block = self.blocks[position]
        later = (b for b in self.blocks[position + 1 :] if compatible(b.guard, block.guard))
        return block.section == "messages" and all(
            b.message == block.message or b.role in ("system", "assistant") or b.span is None
            for b in later
        )

    def ends_request(self, position: int) -> bool:
        block = self.blocks[position]
        later = (
            b
            for b in self.blocks[position + 1 :]
            if b.type != "marker" and b.message == block.message
        )
        return self.in_final_turn(position) and not any(
            compatible(b.guard, block.guard) for b in later
        )

    def is_on_last_block(self, mark: Mark) -> bool:
        """Converse's marker is a block of its own, which stands for the one before it."""
        return self.ends_request(mark.position - (self.blocks[mark.position].type == "marker"))

    @cached_property
    def minimum(self) -> TokenRange:
        """The lowest and the highest minimum that may apply."""
        if not self.models:
            return self.facts.models.minimum_span(
                self.provider or ("anthropic" if self.marks else "openai")
            )
        return TokenRange(min(m.minimum for m in self.models), max(m.minimum for m in self.models))

    @cached_property
    def tokenizer(self) -> str | None:
        names = {model.tokenizer for model in self.models}
        if len(names) == 1:
            return names.pop()
        return "claude" if self.provider in ("anthropic", "bedrock") else None

    def parts(self, blocks: Iterable[Block]) -> list[tuple[str, bool]]:
        """The known stretches of these blocks, each with whether it is sure to be sent."""
        return [
            (p.text, not (p.optional or b.optional))
            for b in blocks
            if not b.deferred
            for p in b.parts
            if p.text
        ]

    def tokens(self, stretches: list[tuple[str, bool]], rough: bool = False) -> TokenRange:
        count = self.facts.counter.bounds if rough else self.facts.counter.count
        sure, every = (
            "".join(t for t, certain in stretches if certain),
            "".join(t for t, _ in stretches),
        )
        return TokenRange(count(sure, self.tokenizer).low, count(every, self.tokenizer).high)

    def is_cacheable(self, stretches: list[tuple[str, bool]]) -> bool:
        needed = self.minimum.high if self.models else max(self.minimum.low, 1024)
        return self.reaches(stretches, needed)

    def reaches(self, stretches: list[tuple[str, bool]], needed: int) -> bool:
        """Whether the text that is sure to be sent has this many tokens."""
        sure = [stretch for stretch in stretches if stretch[1]]
        rough = self.tokens(sure, rough=True)
        return rough.high >= needed and (rough.low >= needed or self.tokens(sure).low >= needed)

    def varies_per_request(self, blocks: Iterable[Block]) -> bool:
        return any(part.lifetime is Lifetime.REQUEST for block in blocks for part in block.parts)

    def trace(self, *steps: Step, mark: Mark | None = None) -> tuple[Step, ...]:
        """The given steps, then the marker, the calls and the request."""
        request = self.request
        marked = [Step(mark.marker.span, "the cache marker")] if mark else []
        end = "the system prompt is set here" if request.partial else "the request is sent here"
        found: list[Step] = list(steps)
        for step in (*(() if request.partial else request.calls), *marked, Step(request.span, end)):
            if not any(step.span == other.span for other in found):
                found.append(step)
        return tuple(found)

    def signature(self, end: int) -> tuple[str | None, ...]:
        """What stands ahead of a position, for comparing requests."""
        return tuple(
            part.text for block in self.blocks[: end + 1] for part in block.parts if part.text != ""
        )
