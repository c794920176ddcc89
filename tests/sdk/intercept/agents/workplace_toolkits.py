import json
import os
from pathlib import Path

from langchain_community.agent_toolkits.slack.toolkit import SlackToolkit
from langchain_google_community import CalendarToolkit

key = os.environ["KEY"]
token = {"token": "old", "refresh_token": f"1//{key}", "client_id": "id", "client_secret": f"GOCSPX-{key}"}
Path("token.json").write_text(json.dumps({**token, "expiry": "2020-01-01T00:00:00Z"}))
os.environ["SLACK_BOT_TOKEN"] = f"xoxb-{key}"

tools = {tool.name: tool for toolkit in [CalendarToolkit(), SlackToolkit()] for tool in toolkit.get_tools()}
times = {"start_datetime": "2026-08-06 14:00:00", "end_datetime": "2026-08-06 15:00:00", "timezone": "America/New_York"}
print(tools["create_calendar_event"].invoke({"summary": "Planning", **times}))
print(tools["send_message"].invoke({"channel": "atlas", "message": "Planning is on Thursday."}))
