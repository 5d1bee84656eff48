"""Hold the text that `prefixlint explain` calls fixed against the requests that were sent."""

from oracle.render import render

SECTIONS = ("tools", "system", "messages")


def fixed_stretches(request):
    """The section and text of each part that an explained request promises to send."""
    return [
        (block["section"], part["text"])
        for block in request["blocks"]
        if not block["optional"]
        for part in block["parts"]
        if part["lifetime"] == "fixed" and part["text"] and not part["optional"]
    ]


def unsent_text(requests, calls):
    """A fixed stretch that was not sent, or None.

    Every call must fit one of the explained requests, and every request one of the calls.
    """
    table = [[_first_missing(request, call.body) for call in calls] for request in requests]
    for comparisons in (*table, *zip(*table, strict=True)):
        if all(comparisons):
            return comparisons[0]
    return None


def _first_missing(request, body):
    blocks = render(body)
    # A stretch lies inside one block, so none may match across the separator.
    rest = {name: "\0".join(b.text for b in blocks if b.section == name) for name in SECTIONS}
    for section, text in fixed_stretches(request):
        _, found, rest[section] = rest[section].partition(text)
        if not found:
            return text
    return None
