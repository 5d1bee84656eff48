"""Names from outside the project, and the settings that come through them."""

from __future__ import annotations

from prefixlint.frameworks import FRAMEWORKS
from prefixlint.prompt.request import Lifetime
from prefixlint.rebuild.values.model import Const, Site, Unknown, Value, constant
from prefixlint.rebuild.values.run import Run


def external(run: Run, name: str, site: Site) -> Unknown:
    if name not in run.externals:
        reason = f"`{name.removeprefix('builtins.')}` is defined outside the project"
        value = run.externals[name] = run.unknown(site, reason, name=name, external=True)
        if name.startswith(FRAMEWORKS.settings):
            value.lifetime, value.reason = Lifetime.DEPLOY, f"the setting `{name}`"
        elif name in FRAMEWORKS.sessions:
            value.external, value.kept, value.reason = False, True, "the session's state"
    return run.externals[name]


def is_left_out(value: Value) -> bool:
    """Whether an SDK takes this for an argument that was not given."""
    if type(value) is Unknown:
        return value.external and value.last_name in FRAMEWORKS.omissions
    return type(value) is Const and value.value in (None, ...)


def setting(
    run: Run, owner: Unknown, key: Value, site: Site, default: Value | None = None
) -> Value:
    """An item of a library's own table, such as `os.environ`."""
    if owner.lifetime is not Lifetime.DEPLOY:
        return owner
    name = constant(run.force(key), str) or "a setting"
    if (name, site) not in run.settings:
        found = run.unknown(site, f"the setting `{name}`", lifetime=Lifetime.DEPLOY, name=name)
        known = run.force(default) if default else None
        found.default = None if type(known) is Const and not known.value else known
        run.settings[name, site] = found
    return run.settings[name, site]
