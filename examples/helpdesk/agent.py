import anthropic
from prompt import system_prompt

CACHED = {"type": "ephemeral"}


class Helpdesk:
    def __init__(self) -> None:
        self.client = anthropic.Anthropic()

    def answer(self, question: str) -> str:
        reply = self.client.messages.create(
            model="claude-sonnet-5-5",
            max_tokens=500,
            system=[{"type": "text", "text": system_prompt(), "cache_control": CACHED}],
            messages=[{"role": "user", "content": question}],
        )
        return reply.content[0].text
