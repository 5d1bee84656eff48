"""Call `ask` of each folder's `app.py` against a loopback server, and write `sent.json` there.

`record.py` starts this in an environment that has the libraries but not prefixlint.
"""

import ast
import asyncio
import inspect
import json
import multiprocessing
import os
import runpy
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import unquote

HOST = "127.0.0.1"
TEXT = "It has left."
_USAGE = {"input_tokens": 9, "output_tokens": 1}
# By a part of the path. The first that fits answers.
_REPLIES = {
    "/converse": {
        "output": {"message": {"role": "assistant", "content": [{"text": TEXT}]}},
        "stopReason": "end_turn",
        "usage": {"inputTokens": 9, "outputTokens": 1, "totalTokens": 10},
        "metrics": {"latencyMs": 1},
    },
    "/completions": {
        "id": "chat",
        "object": "chat.completion",
        "created": 0,
        "model": "model",
        "system_fingerprint": "none",
        "choices": [
            {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": TEXT}}
        ],
        "usage": {"prompt_tokens": 9, "completion_tokens": 1, "total_tokens": 10},
    },
    "/responses": {
        "id": "response",
        "object": "response",
        "created_at": 0,
        "model": "model",
        "status": "completed",
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "output": [
            {
                "type": "message",
                "id": "message",
                "role": "assistant",
                "status": "completed",
                "content": [{"type": "output_text", "text": TEXT, "annotations": []}],
            }
        ],
    },
    "enerateContent": {
        "candidates": [
            {"content": {"role": "model", "parts": [{"text": TEXT}]}, "finishReason": "STOP"}
        ]
    },
    "": {
        "id": "message",
        "type": "message",
        "role": "assistant",
        "model": "model",
        "content": [{"type": "text", "text": TEXT}],
        "stop_reason": "end_turn",
        "usage": _USAGE,
    },
}
_URLS = """ANTHROPIC_BASE_URL ANTHROPIC_API_BASE ANTHROPIC_API_URL ANTHROPIC_BEDROCK_BASE_URL
    OPENAI_BASE_URL OPENAI_API_BASE AWS_ENDPOINT_URL AWS_BEDROCK_RUNTIME_ENDPOINT
    GOOGLE_GEMINI_BASE_URL OLLAMA_HOST SERVER_URL""".split()
_KEYS = """ANTHROPIC_API_KEY OPENAI_API_KEY OPENROUTER_API_KEY GOOGLE_API_KEY AWS_ACCESS_KEY_ID
    AWS_SECRET_ACCESS_KEY""".split()
_QUIET = """AWS_EC2_METADATA_DISABLED LITELLM_LOCAL_MODEL_COST_MAP OTEL_SDK_DISABLED
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS CREWAI_DISABLE_TELEMETRY CREWAI_DISABLE_VERSION_CHECK
    CREWAI_TESTING OPENAI_AGENTS_DISABLE_TRACING DO_NOT_TRACK NO_GCE_CHECK""".split()
_OFF = ("AGNO_TELEMETRY", "CREWAI_TRACING_ENABLED", "ANONYMIZED_TELEMETRY", "MISTRAL_SDK_TELEMETRY")
received = []


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        received.append({"path": unquote(self.path), "body": body})
        reply = json.dumps(next(r for part, r in _REPLIES.items() if part in self.path)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


def allow_only(address):
    def guard(event, arguments):
        if event == "socket.connect" and tuple(arguments[1][:2]) != address:
            raise PermissionError(f"a library tried to reach {arguments[1]}")
        if event in ("socket.getaddrinfo", "socket.gethostbyname") and arguments[0] != HOST:
            raise PermissionError(f"a library tried to look up {arguments[0]}")

    sys.addaudithook(guard)


def send(server, folder):
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.path.insert(0, str(folder))
    try:
        result = runpy.run_path(str(folder / "app.py"))["ask"]("Where is my order?")
        if inspect.iscoroutine(result):
            asyncio.run(result)
    except Exception as error:
        if not received:  # some programs want a stream or a structured reply, and get neither
            if not type(error).__name__.endswith("ValidationError"):
                raise
            received.append({"refused": str(error)})
    (folder / "sent.json").write_text(json.dumps(received[-1]))
    os._exit(0)  # without waiting for the libraries' threads


def main(folders):
    server = HTTPServer((HOST, 0), Handler)
    allow_only(server.server_address)
    os.environ |= dict.fromkeys(_URLS, f"http://{HOST}:{server.server_port}")
    os.environ |= dict.fromkeys(_KEYS, "dummy") | dict.fromkeys(_QUIET, "true")
    os.environ |= dict.fromkeys(_OFF, "false")
    os.environ |= dict.fromkeys(("AWS_REGION", "AWS_DEFAULT_REGION"), "us-east-1")
    # Importing takes most of the time, so it is done once, and each program gets a fork.
    for folder in folders:
        for node in ast.parse((folder / "app.py").read_text()).body:
            if isinstance(node, ast.Import | ast.ImportFrom) and "handbook" not in ast.dump(node):
                exec(ast.unparse(node), {})
    for folder in folders:
        process = multiprocessing.get_context("fork").Process(target=send, args=(server, folder))
        process.start()
        process.join()
        if process.exitcode:
            sys.exit(f"program {int(folder.name) + 1} sent nothing")


if __name__ == "__main__":
    main([Path(folder) for folder in sys.argv[1:]])
