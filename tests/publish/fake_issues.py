"""As much of GitHub's issues API as publishing uses, on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "a-token-of-the-tests"
ME = {"user": {"login": "robot", "type": "User"}, "author_association": "NONE"}
STRANGER = {"user": {"login": "mallory", "type": "User"}, "author_association": "NONE"}
PAGE = 2


class FakeIssues(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.issues, self.comments, self.writes = [], [], []
        self.refusals = []  # Answers to the next writes: a status and headers.
        self.replies = {}  # A path, and the answers that it gives before its own: a status, headers and a body.
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def add_issue(self, author=ME, **fields):
        self.issues.append({"number": 101 + len(self.issues), "state": "open", "labels": []} | author | fields)
        return self.issues[-1]

    def add_comment(self, on, body, author=ME):
        self.comments.append({"id": 9001 + len(self.comments), "on": on, "body": body} | author)
        return self.comments[-1]

    def read(self, path, query):
        if found := re.fullmatch(r"/issues/(\d+)/comments", path):
            return [comment for comment in self.comments if comment["on"] == int(found[1])]
        wanted = (issue for issue in self.issues if query.get("state", "open") in ("all", issue["state"]))
        return [i for i in wanted if query.get("labels") in i["labels"] or query.get("creator") == i["user"]["login"]]

    def write(self, method, path, fields):
        self.writes.append((method, path))
        match method, path.split("/")[2:]:
            case "POST", []:
                return self.add_issue(**fields)
            case "POST", [number, "comments"]:
                return self.add_comment(int(number), fields["body"])
            case "PATCH", ["comments", number]:
                item = self.comments[int(number) - 9001]
            case "PATCH", [number]:
                item = self.issues[int(number) - 101]
        item.update(fields)
        return item


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        url, server = urlsplit(self.path), self.server
        path, query = url.path.removeprefix("/repos/acme/shop"), dict(parse_qsl(url.query))
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers = 200, {}
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            status, body = 401, {"message": "Bad credentials"}
        elif server.replies.get(path):
            status, headers, body = server.replies[path].pop(0)
        elif path == "/user":
            body = ME["user"]
        elif self.command == "GET":
            items, start = server.read(path, query), int(query.get("start", 0))
            body = items[start : start + PAGE]
            if start + PAGE < len(items):
                headers["Link"] = f'<{server.url}{self.path}&start={start + PAGE}>; rel="next"'
        elif server.refusals:
            (status, headers), body = server.refusals.pop(0), {"message": f"Not with {TOKEN}"}
        else:
            body = server.write(self.command, path, json.loads(sent))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_GET = do_POST = do_PATCH = answer

    def log_message(self, *_):
        pass
