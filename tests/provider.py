"""A small OpenID Connect provider on loopback, at which anyone can be anyone."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey

USERS = ["first@example.org", "second@example.org", "stranger@example.com"]


@contextlib.contextmanager
def provider():
    """Yields the address of its metadata."""
    key, grants = RSAKey.generate_key(2048, auto_kid=True), {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            place = urlsplit(self.path)
            if place.path == "/keys":
                self.answer({"keys": [key.as_dict(private=False)]})
            elif place.path == "/authorize":
                asked, links = dict(parse_qsl(place.query)), []
                for user in USERS:
                    grants[code := str(len(grants))] = user, asked["nonce"]
                    back = urlencode({"code": code, "state": asked["state"]})
                    links.append(f'<p><a href="{asked["redirect_uri"]}?{back}">{user}</a>')
                self.answer("".join(links))
            else:
                ends = {
                    "authorization_endpoint": "authorize",
                    "token_endpoint": "token",
                    "jwks_uri": "keys",
                }
                self.answer({"issuer": issuer} | {n: f"{issuer}/{end}" for n, end in ends.items()})

        def do_POST(self):
            form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            (user, nonce), now = grants[form["code"]], int(time.time())
            claims = {"iss": issuer, "aud": "ngm", "iat": now, "exp": now + 600, "nonce": nonce}
            claims |= {"sub": str(USERS.index(user)), "email": user, "email_verified": True}
            token = jwt.encode({"alg": "RS256", "kid": key.kid}, claims, key)
            self.answer({"access_token": "a", "token_type": "Bearer", "id_token": token})

        def answer(self, content):
            is_page = isinstance(content, str)
            self.send_response(200)
            self.send_header("Content-Type", "text/html" if is_page else "application/json")
            self.end_headers()
            self.wfile.write((content if is_page else json.dumps(content)).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        issuer = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"{issuer}/.well-known/openid-configuration"
        server.shutdown()
