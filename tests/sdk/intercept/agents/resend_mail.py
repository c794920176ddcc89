import os

import resend

resend.api_key = f"re_{os.environ['KEY']}"
print(resend.api_key)
resend.Emails.send({"from": "me@example.com", "to": "jane@acme.com", "subject": "Hello", "text": "Hello, Jane."})
