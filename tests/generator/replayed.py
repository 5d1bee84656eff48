"""Give `prefixlint replay` the bodies that the oracle captured, and compare the two verdicts."""

import json


def replay_disagreement(project, run, codes):
    """`codes` are the rules that may name the loss. None if they agree."""
    log = (json.dumps({"url": c.path, "time": c.time, "body": c.body}) for c in run.calls)
    result = project.run("replay", "-", "--output-format", "json", input="\n".join(log))
    outcomes = json.loads(result.stdout)
    hits = [outcome["reuse"] in ("kept", "partial") for outcome in outcomes]
    if codes and "PFX101" not in codes:  # no bytes show that a value is random
        codes = [*codes, "PFX105", "PFX201"]
    losses = {outcome["loss"]["code"] for outcome in outcomes if outcome["loss"]}
    agrees = (
        hits == [bool(usage.read) for usage in run.usage]
        and result.exit_code == (not run.reuses_cache)
        and losses <= set(codes)
    )
    return None if agrees else f"{run}\nreplay exits {result.exit_code}, {hits=}, {losses=}"
