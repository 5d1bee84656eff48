"""Home Assistant, whose prompts are Jinja templates that can read the clock."""

from __future__ import annotations

from prefixlint.rebuild.libraries import jinja
from prefixlint.rebuild.libraries.registry import model
from prefixlint.rebuild.reading.draft import Draft
from prefixlint.rebuild.sdks.common import Adapter, argument, spread
from prefixlint.rebuild.values import externals
from prefixlint.rebuild.values.model import NONE, Call, Native, Site, Unknown, Value
from prefixlint.rebuild.values.run import Run


def _rendered(run: Run, template: Value, given: dict[str, Value], site: Site) -> Value:
    variables: dict[str, Value] = {
        name: externals.external(run, f"homeassistant.util.dt.{name}", site)
        for name in ("now", "utcnow")
    }
    variables["%rest"] = run.unknown(site, "the state of the home")
    return jinja.render_text(run, template, variables | given, site)


@model("homeassistant.helpers.template.Template")
def _template(run: Run, made: Call) -> Value:
    source = made.get(0, "template") or NONE

    def render(call: Call) -> Value:
        given = spread(run, call.get(0, "variables"), call.site)
        return _rendered(run, source, given.keywords, made.site_of(0))

    method = Native("method", call=render)
    return Native("template", source, member=lambda name, _: method if "render" in name else None)


def _read(run: Run, callee: Unknown, call: Call) -> list[Draft] | None:
    draft = Draft("home-assistant", "any", call.site, translates=True, continues=True, open=True)
    prompts = argument(call, 2, "user_llm_prompt")
    draft.system = [(_rendered(run, prompt, {}, site), site) for prompt, site in prompts]
    return [draft] if prompts else None


ADAPTER = Adapter(("async_provide_llm_data",), _read)
