import os
import smtplib
import ssl
import sys

port, context = int(sys.argv[1]), ssl.create_default_context()
if port == 465:
    client = smtplib.SMTP_SSL("smtp.gmail.com", port, context=context)
else:
    client = smtplib.SMTP("smtp.gmail.com", port)
    client.starttls(context=context)
client.set_debuglevel(1)
client.login("me@example.com", os.environ["KEY"])
print(os.environ["KEY"])
client.sendmail("me@example.com", "jane@acme.com", "To: jane@acme.com\nSubject: Hello\n\nHello, Jane.")
client.quit()
