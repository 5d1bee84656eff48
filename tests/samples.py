"""Small programs for the tests of the command line."""

from textwrap import dedent

IMPORTS = "from datetime import date, datetime\nimport uuid\nimport anthropic\n"


def sender(value: str = "datetime.now()", *, name: str = "ask", comment: str = "") -> str:
    """A function with `value` in a marked system prompt, on the fourth of its lines."""
    return dedent(f"""

        def {name}(client: anthropic.Anthropic, question, guide):
            text = f"It is {{{value}}}. {{guide}}"{comment and "  " + comment}
            block = {{"type": "text", "text": text, "cache_control": {{"type": "ephemeral"}}}}
            messages = [{{"role": "user", "content": question}}]
            return client.messages.create(
                model="claude-sonnet-4-6", max_tokens=99, system=[block], messages=messages
            )
    """)


def app(value: str = "datetime.now()", comment: str = "") -> str:
    """A module with `value` on row 7."""
    return IMPORTS + sender(value, comment=comment)


CLOCK = app()  # PFX101, an error
RANDOM = app("uuid.uuid4()")  # PFX102, an error
DATE = app("date.today()")  # PFX101, a note
CLEAN = app("'noon'")

# A request whose system prompt comes from another module.
CALLER = "from helper import intro\n" + app("intro()")
STABLE_HELPER = 'def intro():\n    return "Hello"\n'
RANDOM_HELPER = 'import uuid\n\n\ndef intro():\n    return f"Hello {uuid.uuid4()}"\n'

# PFX401, a warning
TOO_SHORT = IMPORTS + sender("'noon'").replace(" {guide}", "")
