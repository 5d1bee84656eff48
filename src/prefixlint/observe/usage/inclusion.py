"""Whether a count of input includes the cached tokens, where its name is no guide."""

from prefixlint.observe.usage.fields import Fields, NotUnderstood, as_count
from prefixlint.observe.usage.formats import usage_table
from prefixlint.observe.usage.shapes import Shape
from prefixlint.prompt.model_ids import platform_in
from prefixlint.prompt.models import family


def by_record(fields: Fields, shape: Shape, counted: int, cached: int) -> bool | None:
    """None if the record does not tell."""
    if not shape.form.varies or not cached:
        return bool(shape.form.inclusive)
    if cached > counted:
        return False
    sums = [count for path in shape.sums if (count := as_count(fields[path])) is not None]
    if len(sums) == 2 and (rest := sums[1] - sums[0] - counted) in (0, cached):
        return not rest
    if shape.provider:
        return str(fields[shape.provider[0]]).lower() not in usage_table().fields.exclusive
    return shape.form.inclusive


def by_model(model: str | None, shape: Shape) -> bool:
    """The count is taken to be the provider's own."""
    provider = (
        "bedrock" if platform_in(model or "") == "bedrock" else family(model or "").get("provider")
    )
    if not provider:
        raise NotUnderstood(
            f"nothing tells whether `{shape.input[-80:]}` includes the cached tokens; "
            "log the model or the provider, or give --model"
        )
    return provider not in usage_table().fields.exclusive
