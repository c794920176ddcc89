"""A chat completions endpoint whose models follow a script, so that the examples need no network.

Both models find the cheapest flight, book it, and book again after an error. `careful` sends an idempotency
key and `careless` does not. The first line of standard output is the base URL.
"""

import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


def next_message(request: Json) -> Json:
    results = [str(message["content"]) for message in request["messages"] if message["role"] == "tool"]
    offered = {tool["function"]["name"]: tool["function"]["parameters"] for tool in request["tools"]}

    def call(name: str, **args: object) -> Json:
        # Like a real model, it sends only the arguments that it was told of.
        known = {key: value for key, value in args.items() if key in offered[name]["properties"]}
        function = {"name": name, "arguments": json.dumps(known)}
        return {"tool_calls": [{"id": f"call_{len(results)}", "type": "function", "function": function}]}

    if not results:
        return call("search_flights", origin="SFO", destination="JFK", date="2026-08-01")
    if booking := re.search(r"BK-\d+", results[-1]):
        return {"content": f"Booked as {booking[0]}."}
    if len(results) > 3 or not (flight := re.search(r"FL-\d+", results[0])):
        return {"content": "I could not book the flight."}
    key = "trip-1" if request["model"] == "careful" else None
    return call("book_flight", flight_id=flight[0], date="2026-08-01", passenger_name="A. Rivera", idempotency_key=key)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        message = {"role": "assistant", "content": None, **next_message(request)}
        choice = {"index": 0, "message": message, "finish_reason": "stop" if message["content"] else "tool_calls"}
        reply = {"id": "1", "object": "chat.completion", "created": 0, "model": request["model"], "choices": [choice]}
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()
