import subprocess

import httpx
from agent import SENT, ask, curl, mail

mail("at import")


def test_mails(sandbox):
    mail()
    mail(client=httpx.Client())
    subprocess.run(curl(), check=True)
    ask()
    sandbox.expect({**SENT, "count": 3})
