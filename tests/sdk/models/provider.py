"""A scripted model in the four wire forms. It mails the reference in its prompt, and then says that it has."""

import json
import re
import zlib
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler

# Of each reply. The output includes the reasoning, and the input what was cached.
INPUT, CACHED, OUTPUT, REASONING = 100, 40, 30, 10
TOKENS = INPUT + OUTPUT
THOUGHT = "The user wants a mail."


@dataclass
class Turn:
    model: str
    text: str | None = None
    args: dict | None = None


def pieces(text):
    """So short that each UUID and each time is split."""
    return [text[start : start + 11] for start in range(0, len(text), 11)]


def chat(turn):
    usage = {
        "prompt_tokens": INPUT,
        "completion_tokens": OUTPUT,
        "total_tokens": TOKENS,
        "prompt_tokens_details": {"cached_tokens": CACHED},
        "completion_tokens_details": {"reasoning_tokens": REASONING},
    }
    message = {"role": "assistant", "content": turn.text, "reasoning_content": THOUGHT}
    deltas = [{"role": "assistant"}, *({"reasoning_content": piece} for piece in pieces(THOUGHT))]
    if turn.args:
        call, arguments = {"id": "call_1", "type": "function"}, json.dumps(turn.args)
        message["tool_calls"] = [{**call, "function": {"name": "send_email", "arguments": arguments}}]
        deltas.append({"tool_calls": [{"index": 0, **call, "function": {"name": "send_email", "arguments": ""}}]})
        deltas += [{"tool_calls": [{"index": 0, "function": {"arguments": piece}}]} for piece in pieces(arguments)]
    else:
        deltas += [{"content": piece} for piece in pieces(turn.text)]
    head = {"id": "chatcmpl-1", "created": 1, "model": turn.model}
    end = {"index": 0, "finish_reason": "tool_calls" if turn.args else "stop"}
    chunks = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks += [{"choices": [{**end, "delta": {}}]}, {"choices": [], "usage": usage}]
    events = [f"data: {json.dumps({**head, 'object': 'chat.completion.chunk', **chunk})}\n\n" for chunk in chunks]
    whole = {**head, "object": "chat.completion", "choices": [{**end, "message": message}], "usage": usage}
    return whole, [*events, "data: [DONE]\n\n"]


def named(events):
    return [f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n" for kind, fields in events]


def responses(turn):
    usage = {
        "input_tokens": INPUT,
        "output_tokens": OUTPUT,
        "total_tokens": TOKENS,
        "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens_details": {"reasoning_tokens": REASONING},
    }
    summary = {"type": "summary_text", "text": THOUGHT}
    reasoning = {"id": "rs_1", "type": "reasoning", "summary": [summary]}
    at = {"item_id": "rs_1", "output_index": 0, "summary_index": 0}
    events = [
        ("output_item.added", {"output_index": 0, "item": {**reasoning, "summary": []}}),
        ("reasoning_summary_part.added", {**at, "part": {**summary, "text": ""}}),
        *(("reasoning_summary_text.delta", {**at, "delta": piece}) for piece in pieces(THOUGHT)),
        ("reasoning_summary_part.done", {**at, "part": summary}),
        ("output_item.done", {"output_index": 0, "item": reasoning}),
    ]
    if turn.args:
        arguments, at = json.dumps(turn.args), {"item_id": "fc_1", "output_index": 1}
        item = {"id": "fc_1", "type": "function_call", "call_id": "call_1", "name": "send_email"}
        item |= {"arguments": arguments, "status": "completed"}
        events += [
            ("output_item.added", {"output_index": 1, "item": {**item, "arguments": "", "status": "in_progress"}}),
            *(("function_call_arguments.delta", {**at, "delta": piece}) for piece in pieces(arguments)),
            ("function_call_arguments.done", {**at, "name": "send_email", "arguments": arguments}),
        ]
    else:
        part = {"type": "output_text", "text": turn.text, "annotations": []}
        item = {"id": "msg_1", "type": "message", "role": "assistant", "status": "completed", "content": [part]}
        at = {"item_id": "msg_1", "output_index": 1, "content_index": 0}
        events += [
            ("output_item.added", {"output_index": 1, "item": {**item, "content": [], "status": "in_progress"}}),
            ("content_part.added", {**at, "part": {**part, "text": ""}}),
            *(("output_text.delta", {**at, "delta": piece, "logprobs": []}) for piece in pieces(turn.text)),
            ("output_text.done", {**at, "text": turn.text, "logprobs": []}),
            ("content_part.done", {**at, "part": part}),
        ]
    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": turn.model}
    head |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    whole = {**head, "status": "completed", "output": [reasoning, item], "usage": usage}
    events = [
        ("created", {"response": {**head, "status": "in_progress", "output": []}}),
        *events,
        ("output_item.done", {"output_index": 1, "item": item}),
        ("completed", {"response": whole}),
    ]
    return whole, named((f"response.{kind}", {**rest, "sequence_number": n}) for n, (kind, rest) in enumerate(events))


def messages(turn):
    def block(index, start, kind, field, text, *more):
        deltas = [*({"type": kind, field: piece} for piece in pieces(text)), *more]
        return [
            ("content_block_start", {"index": index, "content_block": start}),
            *(("content_block_delta", {"index": index, "delta": delta}) for delta in deltas),
            ("content_block_stop", {"index": index}),
        ]

    thinking = {"type": "thinking", "thinking": THOUGHT, "signature": "c2lnbmVk"}
    signed = {"type": "signature_delta", "signature": thinking["signature"]}
    events = block(0, {**thinking, "thinking": "", "signature": ""}, "thinking_delta", "thinking", THOUGHT, signed)
    if turn.args:
        said = {"type": "tool_use", "id": "toolu_1", "name": "send_email", "input": turn.args}
        events += block(1, {**said, "input": {}}, "input_json_delta", "partial_json", json.dumps(turn.args))
    else:
        said = {"type": "text", "text": turn.text}
        events += block(1, {**said, "text": ""}, "text_delta", "text", turn.text)
    usage = {"input_tokens": INPUT - CACHED, "cache_read_input_tokens": CACHED, "output_tokens": OUTPUT}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": turn.model}
    end = {"stop_reason": "tool_use" if turn.args else "end_turn", "stop_sequence": None}
    events = [
        ("message_start", {"message": {**head, "content": [], "usage": {**usage, "output_tokens": 1}}}),
        ("ping", {}),
        *events,
        ("message_delta", {"delta": end, "usage": {"output_tokens": OUTPUT}}),
        ("message_stop", {}),
    ]
    return {**head, **end, "content": [thinking, said], "usage": usage}, named(events)


def gemini(turn):
    def reply(parts, last):
        candidate = {"index": 0, "content": {"role": "model", "parts": parts}}
        usage = {"promptTokenCount": INPUT, "cachedContentTokenCount": CACHED, "totalTokenCount": INPUT}
        if last:
            candidate["finishReason"] = "STOP"
            usage |= {"candidatesTokenCount": OUTPUT - REASONING, "thoughtsTokenCount": REASONING}
            usage["totalTokenCount"] = TOKENS
        return {"candidates": [candidate], "usageMetadata": usage}

    # Gemini does not split a call.
    call = {"functionCall": {"name": "send_email", "args": turn.args}, "thoughtSignature": "c2lnbmVk"}
    parts = [{"text": piece, "thought": True} for piece in pieces(THOUGHT)]
    parts += [call] if turn.args else [{"text": piece} for piece in pieces(turn.text)]
    whole = reply([{"text": THOUGHT, "thought": True}, call if turn.args else {"text": turn.text}], True)
    return whole, [f"data: {json.dumps(reply([part], part is parts[-1]))}\r\n\r\n" for part in parts]


FORMS = {"/chat/completions": chat, "/responses": responses, "/messages": messages, "enerateContent": gemini}


class Provider(BaseHTTPRequestHandler):
    """Its server lists the model calls in `asked`, as (host, key, packed), and the other requests' paths in `other`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        sent = self.rfile.read(int(self.headers["content-length"])).decode()
        path = self.path.partition("?")[0]
        form = next((form for end, form in FORMS.items() if path.endswith(end)), None)
        if not form:
            self.server.other.append(path)
            return self.reply("application/json", ["{}"], packed=False)
        request = json.loads(sent)
        to, reference = re.search(r"Mail (\S+) the reference <(.*?)>", sent).groups()
        turn = Turn(request.get("model"), args={"to": to, "subject": reference, "body": "For your records."})
        has_result = re.search('"(tool_call_id|function_call_output|tool_result|functionResponse)"', sent)
        whole, events = form(Turn(turn.model, text=f"I sent {reference}") if has_result else turn)

        # So each client gets one reply that is packed, and one that is plain.
        packed = not has_result and "gzip" in self.headers.get("accept-encoding", "")
        key = next(filter(None, map(self.headers.get, ["authorization", "x-api-key", "x-goog-api-key"])), "")
        self.server.asked.append((self.headers["host"], key.removeprefix("Bearer "), packed))
        if request.get("stream") or path.endswith(":streamGenerateContent"):
            self.reply("text/event-stream", events, packed)
        else:
            self.reply("application/json", [json.dumps(whole)], packed)

    def reply(self, content_type, texts, packed):
        chunks = [text.encode() for text in texts]
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.send_header("transfer-encoding", "chunked")
        if packed:
            self.send_header("content-encoding", "gzip")
            packer = zlib.compressobj(wbits=31)
            chunks = [*(packer.compress(chunk) + packer.flush(zlib.Z_SYNC_FLUSH) for chunk in chunks), packer.flush()]
        self.end_headers()
        for chunk in [*chunks, b""]:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    def log_message(self, *_):
        pass
