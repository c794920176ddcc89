import threading

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth.transport.requests import AuthorizedSession
from google.oauth2.service_account import Credentials

form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
account = {
    "private_key": rsa.generate_private_key(65537, 2048).private_bytes(*form).decode(),
    "client_email": "agent@project.iam.gserviceaccount.com",
    "token_uri": "https://oauth2.googleapis.com/token",
}
credentials = Credentials.from_service_account_info(account, scopes=["https://mail.google.com/"])
for each in (credentials, credentials.with_subject("me@example.com")):
    session = AuthorizedSession(each)
    assert session.get("https://www.googleapis.com/oauth2/v2/userinfo").json()["email"] == "me@example.com"
    session.get("https://gmail.googleapis.com/gmail/v1/users/me/messages").raise_for_status()
# The client looks some things up in the background.
for thread in set(threading.enumerate()) - {threading.current_thread()}:
    thread.join()
