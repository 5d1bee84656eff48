"""A server on the loopback interface that answers as each provider does."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_USAGE = {"input_tokens": 9, "output_tokens": 1, "cache_read_input_tokens": 2_600}
_MESSAGE = {"id": "1", "type": "message", "role": "assistant", "model": "m", "usage": _USAGE}
_TURN = {"role": "assistant", "content": "Yes."}


def answer(path, is_streamed, has_tool_to_call=False):
    """Its media type and its text."""
    if path.endswith("/messages"):
        whole = _MESSAGE | {
            "content": [{"type": "text", "text": "Yes."}],
            "stop_reason": "end_turn",
        }
        if has_tool_to_call:
            call = {"type": "tool_use", "id": "toolu_1", "name": "fare", "input": {"city": "Oslo"}}
            whole |= {"content": [call], "stop_reason": "tool_use"}
        events = [{"type": "message_start", "message": whole}, {"type": "message_stop"}]
    elif path.endswith("/chat/completions"):
        whole = {"id": "1", "choices": [{"index": 0, "message": _TURN, "finish_reason": "stop"}]}
        events = [{"id": "1", "choices": [{"index": 0, "delta": _TURN}]}]
    elif path.endswith("/interactions"):
        whole, events = {"id": "1", "status": "completed"}, []
    else:  # Responses, Converse, InvokeModel and Gemini
        whole, events = {}, [{"type": "response.created"}]
    if not is_streamed:
        return "application/json", json.dumps(whole)
    frames = (f"event: {e.get('type', 'message')}\ndata: {json.dumps(e)}\n\n" for e in events)
    return "text/event-stream", "".join(frames)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.received.append(body)
        is_new = "tools" in body and "tool_result" not in str(body)
        media_type, text = answer(self.path.partition("?")[0], body.get("stream"), is_new)
        self.send_response(200)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.received, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
