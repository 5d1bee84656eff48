"""Each rebuilt request must have the blocks, order and markers of the body that was really sent."""

import json

import pytest
from programs import Program, read_programs

from wire.captured import blocks_of
from wire.record import HERE, handbook_rules

LIBRARIES = sorted(path.stem for path in HERE.glob("*.txt"))
RECORDED = {
    library: json.loads((HERE / "bodies" / f"{library}.json").read_text()) for library in LIBRARIES
}
PROGRAMS = [
    pytest.param(sources, RECORDED[library].get(title), id=f"{library}: {title}")
    for library in LIBRARIES
    for title, sources in read_programs(HERE / f"{library}.txt")
]
# These libraries send blocks of their own, or the conversation is not in the call that is read.
FRAMEWORKS = """agent-framework agno crewai dspy google.adk instructor livekit openai-agents
    pydantic-ai strands""".split()


def squeezed(text):
    return " ".join(text.split()).replace(handbook_rules().strip(), "<RULES>")


def label_of(block):
    return block["role"] if block["section"] == "messages" else block["section"].removesuffix("s")


def stretches_of(block):
    """A tool's definition is rewritten for each provider, so only its place is compared."""
    parts = () if block["section"] == "tools" else block["parts"]
    return [squeezed(part["text"]) for part in parts if part["text"] and not part["optional"]]


def place_of(block, sent, texts, start):
    """The first block from `start` that holds this one's text, which is used up."""
    for place in range(start, len(sent)):
        rest = texts[place] if sent[place].label == label_of(block) else None
        for stretch in stretches_of(block):
            rest = rest.partition(stretch)[2] if rest is not None and stretch in rest else None
        if rest is not None:
            texts[place] = rest
            return place
    return None


def differences(request, sent):
    texts = [squeezed(block.text) for block in sent]
    places, ttls = [], {}
    for block in request["blocks"]:
        if block["type"] == "unknown":  # the conversation, which the framework holds
            places.append(len(sent) - 1)
        elif block["type"] != "marker":
            # A framework may join texts that stand side by side into one block.
            may_join = request["sdk"] in FRAMEWORKS and block["section"] == "system"
            start = places[-1] + (not may_join or places[-1] in ttls) if places else 0
            if (place := place_of(block, sent, texts, start)) is None:
                return [f"not sent, or not in this order: {label_of(block)} {stretches_of(block)}"]
            places.append(place)
        for marker in block["markers"]:
            ttls[places[-1]] = marker["ttl"] or sent[places[-1]].ttl or "not known"
    found = []
    if ttls != (marked := {place: block.ttl for place, block in enumerate(sent) if block.ttl}):
        found.append(f"markers by block: rebuilt {ttls}, sent {marked}")
    if request["sdk"] not in FRAMEWORKS and places != list(range(len(sent))):
        found.append(f"of {len(sent)} blocks, only {places} were rebuilt")
    return found


@pytest.mark.parametrize(("sources", "recorded"), PROGRAMS)
def test_the_rebuilt_request_is_the_one_that_was_sent(project, sources, recorded):
    assert recorded, "run `python -m wire.record`"
    program = Program.from_sources(sources)
    if "refused" in recorded:
        assert "PFX303 error" in [claim.text for claim in program.claims]
        return
    result = project.write(program.files).run("explain", "--output-format", "json")
    requests = [request for request in json.loads(result.stdout) if request["sdk"]]
    found = [differences(request, blocks_of(recorded["body"])) for request in requests]
    assert [] in found, found


def test_a_difference_is_noticed(project):
    sources, recorded = next(p.values for p in PROGRAMS if p.id == "http: a posted body")
    project.write(Program.from_sources(sources).files)
    [request] = json.loads(project.run("explain", "--output-format", "json").stdout)
    for field, value in (("ttl", ""), ("ttl", "1h"), ("text", "Other."), ("label", "user")):
        sent = blocks_of(recorded["body"])
        setattr(sent[0], field, value)
        assert differences(request, sent)
    assert differences(request, blocks_of(recorded["body"])[::-1])
    assert differences(request, blocks_of(recorded["body"]) * 2)
