"""Each way to send one system prompt and one question to the server at `url`."""

import asyncio
import json
import urllib.request

import captures
from pytest import importorskip

KEY = "sk-sample-key"
SENDERS = {}
# Nothing may look for a price list, a trace collector or a cloud's metadata service.
OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_LOCAL_POLICY_TEMPLATES": "True",
    "LITELLM_MODE": "PRODUCTION",  # reads no .env file
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_PROXY": "127.0.0.1",
    "no_proxy": "127.0.0.1",
}


def sender(function):
    SENDERS[function.__name__] = function
    return function


def _anthropic(url, name="Anthropic"):
    return getattr(importorskip("anthropic"), name)(base_url=url, api_key=KEY, max_retries=0)


def _openai(url, name="OpenAI"):
    return getattr(importorskip("openai"), name)(base_url=url, api_key=KEY, max_retries=0)


@sender
def anthropic_sync(url, *prompt):
    with _anthropic(url) as client:
        assert client.messages.create(**captures.claude(*prompt)).content[0].text == "Yes."


@sender
def anthropic_streamed(url, *prompt):
    with _anthropic(url) as client, client.messages.stream(**captures.claude(*prompt)) as stream:
        assert stream.get_final_text() == "Yes."


@sender
async def anthropic_async(url, *prompt):
    async with _anthropic(url, "AsyncAnthropic") as client:
        await client.beta.messages.create(**captures.claude(*prompt))


@sender
async def anthropic_async_streamed(url, *prompt):
    async with _anthropic(url, "AsyncAnthropic") as client:
        stream = await client.messages.create(**captures.claude(*prompt), stream=True)
        assert [event async for event in stream]


@sender
def openai_sync(url, *prompt):
    with _openai(url) as client:
        assert client.chat.completions.create(**captures.chat(*prompt)).choices


@sender
def openai_streamed(url, *prompt):
    with _openai(url) as client:
        assert list(client.responses.create(**captures.responses(*prompt), stream=True))


@sender
async def openai_async(url, *prompt):
    async with _openai(url, "AsyncOpenAI") as client:
        await client.responses.create(**captures.responses(*prompt))


@sender
async def openai_async_streamed(url, *prompt):
    async with _openai(url, "AsyncOpenAI") as client:
        stream = await client.chat.completions.create(**captures.chat(*prompt), stream=True)
        assert [chunk async for chunk in stream]


def _litellm(url, system, question):
    litellm = importorskip("litellm")
    litellm.telemetry = False
    body = captures.chat([captures.text(system, True)], question)
    return litellm, body | {
        "model": f"anthropic/{captures.CLAUDE}",
        "api_base": url,
        "api_key": KEY,
    }


@sender
def litellm_sync(url, *prompt):
    litellm, arguments = _litellm(url, *prompt)
    litellm.completion(**arguments)


@sender
async def litellm_async(url, *prompt):
    litellm, arguments = _litellm(url, *prompt)
    await litellm.acompletion(**arguments)
    await litellm.close_litellm_async_clients()


@sender
def langchain_anthropic(url, system, question):
    model = importorskip("langchain_anthropic").ChatAnthropic
    turns = [("system", [captures.text(system, True)]), ("user", question)]
    model(model=captures.CLAUDE, base_url=url, api_key=KEY).invoke(turns)


@sender
def langchain_openai(url, system, question):
    model = importorskip("langchain_openai").ChatOpenAI
    turns = [("system", system), ("user", question)]
    assert list(model(model="gpt-4.1", base_url=url, api_key=KEY).stream(turns))


def bedrock(url):
    keys = {"aws_access_key_id": "sample", "aws_secret_access_key": KEY}
    return importorskip("boto3").client("bedrock-runtime", "us-east-1", endpoint_url=url, **keys)


@sender
def boto3_converse(url, *prompt):
    bedrock(url).converse(**captures.converse(*prompt))


@sender
def boto3_invoke(url, *prompt):
    body = captures.claude(*prompt, anthropic_version="bedrock-2023-05-31")
    bedrock(url).invoke_model(modelId=f"us.anthropic.{body.pop('model')}", body=json.dumps(body))


@sender
def google_genai(url, system, question):
    options = {"api_key": KEY, "vertexai": False, "http_options": {"base_url": url}}
    with importorskip("google.genai").Client(**options) as client:
        config = {"system_instruction": system}
        client.models.generate_content(model="gemini-2.5-flash", contents=question, config=config)


@sender
def google_interactions(url, system, question):
    options = {"api_key": KEY, "vertexai": False, "http_options": {"base_url": url}}
    with importorskip("google.genai").Client(**options) as client:
        client.interactions.create(
            model="gemini-2.5-flash", system_instruction=system, input=question
        )


@sender
def plain_requests(url, *prompt):
    importorskip("requests").post(f"{url}/v1/messages", json=captures.claude(*prompt))


@sender
def plain_urllib(url, *prompt):
    body = json.dumps(captures.claude(*prompt)).encode()
    urllib.request.build_opener().open(f"{url}/v1/messages", body).close()


@sender
async def plain_aiohttp(url, *prompt):
    async with importorskip("aiohttp").ClientSession() as session:
        await session.post(f"{url}/v1/messages", json=captures.claude(*prompt))


def send(name, *arguments):
    if pending := SENDERS[name](*arguments):
        asyncio.run(pending)
