"""A loopback relay in front of a test's server, which fails in the ways that networks and proxies do."""

import threading
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PASS, LOSE_ANSWER, HANG = "pass", "lose the answer", "hang"
TRICKLE, HOLD_REQUEST, HOLD_ANSWER = "trickle", "hold the request", "hold the answer"


class Relay(ThreadingHTTPServer):
    """`script` says what to do with each request: one of the constants above, or a status to answer with."""

    request_queue_size = 256

    def __init__(self, target, script, port):
        super().__init__(("127.0.0.1", port), Handler)
        self.target, self.script = target.removeprefix("http://"), iter(script)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.ports = []  # the client's port for each request, which identifies its connection
        self.requests = []  # the method, path and body of each request
        self.forgotten = set()
        self.release = threading.Event()  # Setting it lets go of whatever is held, and ends every trickle.

    def forget_connections(self):
        """Act as a load balancer does after an idle time: the client finds out only when it next sends."""
        self.forgotten.update(self.ports)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def relay(self):
        server, port = self.server, self.client_address[1]
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        server.ports.append(port)
        server.requests.append((self.command, self.path, body))
        if port in server.forgotten:
            self.close_connection = True
        elif (step := next(server.script, PASS)) == HANG:
            self.rfile.read()
        elif step == TRICKLE:
            self.trickle()
        elif isinstance(step, int):
            self.answer(step, b"<p>A proxy's own page</p>")
        else:
            if step == HOLD_REQUEST:
                server.release.wait()
            with closing(HTTPConnection(server.target, timeout=300)) as connection:
                connection.request(self.command, self.path, body, dict(self.headers))
                response = connection.getresponse()
                content = response.read()
            if step == HOLD_ANSWER:
                server.release.wait()
            if step == LOSE_ANSWER:
                self.close_connection = True
            else:
                self.answer(response.status, content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def handle(self):
        # A client that has given up closes its connection.
        with suppress(ConnectionError):
            super().handle()

    def trickle(self):
        self.close_connection = True
        self.wfile.write(b"HTTP/1.1 200 OK\r\nSlow: ")
        while not self.server.release.wait(0.02):
            self.wfile.write(b"z")

    def answer(self, status, content):
        self.send_response(status)
        for header in ("Content-Length", len(content)), ("Location", self.path), ("Retry-After", 0):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@contextmanager
def relaying(target, script=(), port=0):
    with Relay(target, script, port) as relay:
        thread = threading.Thread(target=relay.serve_forever, args=[0.01])
        thread.start()
        try:
            yield relay
        finally:
            relay.release.set()
            relay.shutdown()
            thread.join()
