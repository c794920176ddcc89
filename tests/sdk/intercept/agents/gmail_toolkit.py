import importlib.util
import json
import os
import sys
from pathlib import Path

from langchain_google_community import GmailToolkit

key = os.environ["KEY"]
token = {"token": "old", "refresh_token": f"1//{key}", "client_id": "id", "client_secret": f"GOCSPX-{key}"}
Path("token.json").write_text(json.dumps({**token, "expiry": "2020-01-01T00:00:00Z"}))
assert importlib.util.find_spec("socks") is None

tools = {tool.name: tool for tool in GmailToolkit().get_tools()}
print(token, file=sys.stderr)
assert tools["search_gmail"].invoke({"query": "in:inbox"})
print(tools["send_gmail_message"].invoke({"to": "jane@acme.com", "subject": "Hello", "message": "Hello, Jane."}))
