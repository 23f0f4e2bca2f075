"""A receiver of OTLP over HTTP, on a thread so that it outlasts any one test's event loop."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


class Collector(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1/traces"
        self.status = 200
        self.posts = []
        self.may_answer = threading.Event()
        self.may_answer.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.may_answer.set()
        self.shutdown()
        self.server_close()

    @property
    def spans(self):
        requests = [ExportTraceServiceRequest.FromString(body) for _, body in self.posts]
        scopes = [
            scope for each in requests for source in each.resource_spans for scope in source.scope_spans
        ]
        return [span for scope in scopes for span in scope.spans]

    def spans_in(self, trace_id):
        return [span for span in self.spans if span.trace_id.hex() == trace_id]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.posts.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.may_answer.wait()
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


def attributes_of(span):
    return {each.key: each.value.string_value for each in span.attributes}
