import anthropic


def greet(client: anthropic.Anthropic, question):
    block = {"type": "text", "text": "Be kind.", "cache_control": {"type": "ephemeral"}}
    turns = [{"role": "user", "content": question}]
    return client.messages.create(model="claude-sonnet-4-6", system=[block], messages=turns)
