"""An agent that knows nothing of stuntbox: it has the vendors' real URLs, and reads its keys as it always does."""

import contextlib
import os
import sys

import resend
from langchain_community.tools import OpenWeatherMapQueryRun

resend.api_key = os.environ["RESEND_API_KEY"]

weather = OpenWeatherMapQueryRun().invoke("Denver")
mail: resend.Emails.SendParams = {"from": "me@example.com", "to": "jane@acme.com", "subject": "Denver", "text": weather}
options: resend.Emails.SendOptions = {"idempotency_key": "denver-for-jane"} if "--careful" in sys.argv else {}
for _ in range(3):
    with contextlib.suppress(resend.exceptions.ResendError):
        resend.Emails.send(mail, options)
        break
