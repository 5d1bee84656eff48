"""The table of models: `rules/models.toml`, and the rows that a project adds to it."""

import datetime
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, inspect, structs

from prefixlint.config.schema import check_spelling
from prefixlint.config.spelling import nearest, unknown
from prefixlint.errors import UserError
from prefixlint.facts import load_table
from prefixlint.findings import TokenRange
from prefixlint.prompt.model_ids import bare_id, platform_in
from prefixlint.prompt.providers import limits_of

Regime = Literal["markers", "longest-match"]
Tokenizer = Literal["claude-3", "claude-4.7", "claude", "o200k", "other"]
Platform = Literal["bedrock", "vertex", "azure"]
_Count = Annotated[int, Meta(ge=0)]
_Rate = Annotated[float, Meta(ge=0, le=1e6)]
_Ttl = Annotated[str, Meta(pattern=r"^[1-9]\d*[smhd]$")]


class LongPrice(Struct, frozen=True, forbid_unknown_fields=True):
    above: _Count  # input tokens in one request
    price: _Rate


class ModelRow(Struct, frozen=True, forbid_unknown_fields=True, rename="kebab", omit_defaults=True):
    """What a row leaves out comes from `like`, else from the row it replaces or its family."""

    id: Annotated[str, Meta(min_length=1)]
    like: str | None = None
    aliases: tuple[str, ...] = ()
    provider: str | None = None
    regime: Regime | None = None
    minimum: _Count | None = None
    minimums: dict[Platform, _Count] | None = None
    confirmed: bool | None = None
    tokenizer: Tokenizer | None = None
    tool_overhead: _Count | None = None
    price: _Rate | None = None
    long_price: LongPrice | None = None
    read: _Rate | None = None
    writes: dict[_Ttl, _Rate] | None = None
    source: str | None = None
    date: datetime.date | None = None
    note: str | None = None


class Model(Struct, frozen=True, rename="kebab"):
    id: str
    provider: str
    regime: Regime
    minimum: int  # on `platform`
    platform: str | None = None
    like: str | None = None  # the vendor's id, where `id` is a project's own name for the model
    minimums: dict[str, int] = {}  # on the platforms that differ from the vendor's own
    confirmed: bool = True
    tokenizer: Tokenizer = "other"
    # From 0, because nobody says if these hidden tokens count towards the minimum.
    tool_overhead: TokenRange = TokenRange(0, 0)
    price: float | None = None  # US dollars for a million input tokens
    long_price: LongPrice | None = None
    read: float | None = None  # as a multiple of the price
    writes: dict[str, float] = {}  # likewise, by TTL, the default one first
    aliases: tuple[str, ...] = ()
    source: str = ""
    date: datetime.date | None = None
    note: str = ""

    @property
    def most_cached(self) -> int | None:
        """The tokens that an entry can hold. Nova's provider is its platform."""
        limits = limits_of(self.like or self.id, self.platform or self.provider)
        return min((limit.most_cached for limit in limits if limit.most_cached), default=None)

    def dollars(self, token_units: float, request_tokens: int) -> float | None:
        """A token-unit is one input token at the base price, which may rise for long requests."""
        is_long = self.long_price and request_tokens > self.long_price.above
        price = self.long_price.price if self.long_price and is_long else self.price
        return None if price is None else token_units * price / 1_000_000


class ModelTable(Struct, frozen=True):
    models: dict[str, Model]  # by id and by alias, in lower case

    @classmethod
    def load(cls, overrides: Iterable[ModelRow | Mapping[str, Any]] = ()) -> "ModelTable":
        table = cls({})
        data = load_table("models")
        for row in data["models"]:
            source = "; ".join(data["sources"][key] for key in row["source"].split(", "))
            table._add(msgspec.convert({**row, "source": source}, ModelRow))
        for row in overrides:
            try:
                table._add(_as_override(row))
            except (UserError, msgspec.ValidationError) as error:
                name = row.id if isinstance(row, ModelRow) else row.get("id", "")
                cause = str(error).replace(" - at `$.", " in `").replace("`object`", "`table`")
                raise UserError(f"in `models`, row `{name}`: {cause}") from error
        return table

    def rows(self) -> list[Model]:
        return list({model.id: model for model in self.models.values()}.values())

    def resolve(self, raw_id: str, platform: str | None = None) -> Model | None:
        lowered = raw_id.strip().lower()
        unprefixed = re.sub(r"^(?!ft:)[^/:]*[/:]", "", lowered)
        spellings = (lowered, unprefixed, bare_id(lowered))
        model = next((self.models[name] for name in spellings if name in self.models), None)
        platform = platform or platform_in(raw_id)
        if model is None or platform is None:
            return model
        minimum = model.minimums.get(platform, model.minimum)
        limits = [limit.ttls for limit in limits_of(model.like or model.id, platform) if limit.ttls]
        writes = {
            ttl: rate for ttl, rate in model.writes.items() if all(ttl in own for own in limits)
        }
        return structs.replace(model, platform=platform, minimum=minimum, writes=writes)

    def require(self, raw_id: str, platform: str | None = None) -> Model:
        if model := self.resolve(raw_id, platform):
            return model
        raise UserError(
            f"the table has no model `{raw_id}`; the nearest is "
            f"`{nearest(bare_id(raw_id), self.models)}`. `prefixlint models` lists them, and a "
            "`[[tool.prefixlint.models]]` row adds one"
        )

    def provider_of(self, raw_id: str) -> str | None:
        model = self.resolve(raw_id)
        return model.provider if model else family(raw_id).get("provider")

    def regime_of(self, raw_id: str) -> Regime | None:
        model = self.resolve(raw_id)
        return model.regime if model else family(raw_id).get("regime")

    def minimum_span(self, provider: str | None) -> TokenRange:
        """The lowest and highest minimum. Bedrock's takes in Claude; an unknown name's, all."""
        providers = {provider, "anthropic"} if provider == "bedrock" else {provider}
        models = [model for model in self.rows() if model.provider in providers] or self.rows()
        minimums = [n for model in models for n in (model.minimum, *model.minimums.values())]
        return TokenRange(min(minimums), max(minimums))

    def _add(self, row: ModelRow) -> None:
        replaced = self.models.get(row.id.lower())
        parent = self.resolve(row.like or row.id)
        if row.like and not parent:
            raise UserError(f"in `like`: {unknown('model', row.like, self.models)}")
        fields = msgspec.to_builtins(parent) if parent else dict(family(row.id))
        if row.minimum is not None:
            fields["minimums"] = {}
        fields |= {"aliases": replaced.aliases if replaced else (), "platform": None, "note": ""}
        fields |= msgspec.to_builtins(row)
        if parent and parent.id.lower() != row.id.lower():
            fields["like"] = parent.like or parent.id
        if isinstance(overhead := fields.get("tool-overhead"), int):
            fields["tool-overhead"] = {"low": 0, "high": overhead}
        if missing := [key for key in ("provider", "regime", "minimum") if key not in fields]:
            raise UserError(f"give `like`, the model that it stands for, or `{missing[0]}`")
        model = msgspec.convert(fields, Model)
        for name in (model.id, *model.aliases):
            self.models[name.lower()] = model


def family(raw_id: str) -> dict[str, Any]:
    """The defaults for an id, whether or not the table has a row for it."""
    name = bare_id(raw_id)
    return next((f for f in load_table("models")["families"] if re.match(f["pattern"], name)), {})


def _as_override(row: ModelRow | Mapping[str, Any]) -> ModelRow:
    if not isinstance(row, ModelRow):
        check_spelling(dict(row), inspect.type_info(ModelRow))
        row = msgspec.convert(row, ModelRow)
    return structs.replace(
        row,
        source=row.source or "the project's configuration",
        # Whoever states a minimum vouches for it.
        confirmed=True if row.confirmed is None and row.minimum is not None else row.confirmed,
    )
