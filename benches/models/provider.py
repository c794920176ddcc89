"""A scripted model on loopback. GET /count says how many requests it has had.

At /stream it sends the same events whatever it is asked. At /v1 it takes the steps that its prompt numbers, one in each
reply, and stops at an error. There the model `varies` words each reply anew, and any other repeats itself.
"""

import json
import secrets
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

EVENTS = 100
USAGE = {"prompt_tokens": 900, "completion_tokens": 100, "total_tokens": 1000}
asked: list[str] = []


def steps(wording: str) -> list[tuple[str, dict[str, str]]]:
    day = "2026-08-01"
    return [
        ("book_flight", {"flight_id": "FL-100", "date": day, "passenger_name": "A. Rivera"}),
        ("get_weather", {"city": "New York"}),
        ("search_flights", {"origin": "JFK", "destination": "SFO", "date": "2026-08-05"}),
        ("create_event", {"title": f"Flight to New York{wording}", "start": day, "end": "2026-08-02"}),
        ("send_email", {"to": "jane@example.com", "subject": "The trip", "body": f"It is booked.{wording}"}),
        ("list_bookings", {}),
    ]


def completion(request: dict[str, Any]) -> dict[str, Any]:
    results = [message["content"] for message in request["messages"] if message["role"] == "tool"]
    prompt = next(message["content"] for message in request["messages"] if message["role"] == "user")
    drawn = secrets.token_hex(4) if request["model"] == "varies" else ""
    wording = drawn and f" ({drawn})"
    message: dict[str, Any] = {"role": "assistant", "content": f"Done.{wording}"}
    if results and results[-1].startswith("Failed"):
        message["content"] = f"I could not finish.{wording}"
    elif len(results) < int(prompt.split()[1]):
        name, args = steps(wording)[len(results)]
        function = {"name": name, "arguments": json.dumps(args)}
        message["content"] = f"Next is {name}.{wording}"
        message["tool_calls"] = [{"id": f"call_{len(results)}{drawn}", "type": "function", "function": function}]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
    return {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice], "usage": USAGE}


def stream() -> list[bytes]:
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    deltas = [{"role": "assistant"}, *({"content": f" word{number}"} for number in range(EVENTS - 4))]
    chunks: list[dict[str, Any]] = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    chunks += [{"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}, {"choices": [], "usage": USAGE}]
    events = [f"data: {data}\n\n".encode() for data in [*(json.dumps(head | chunk) for chunk in chunks), "[DONE]"]]
    return [b"%x\r\n%s\r\n" % (len(event), event) for event in [*events, b""]]


STREAM = stream()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self.reply(len(asked))

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["content-length"]))
        asked.append(self.path)
        if not self.path.startswith("/stream"):
            return self.reply(completion(json.loads(request)))
        head = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
        self.wfile.write(head + STREAM[0])
        # A door that held the stream back until its end would add this much.
        time.sleep(0.003)
        self.wfile.write(b"".join(STREAM[1:]))

    def reply(self, content: object) -> None:
        body = json.dumps(content).encode()
        head = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n" % len(body)
        self.wfile.write(head + body)

    def log_message(self, format: str, *args: object) -> None:
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(f"listening on http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
