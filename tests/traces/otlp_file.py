"""Writes finished spans to a file as OTLP/JSON, a line for each batch, as the Collector's file exporter does."""

from google.protobuf.json_format import MessageToJson
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExporter, SpanExportResult


class FileExporter(SpanExporter):
    def __init__(self, path):
        self.path = path

    def export(self, spans):
        with self.path.open("a", encoding="utf-8") as file:
            print(MessageToJson(encode_spans(spans), indent=None), file=file)
        return SpanExportResult.SUCCESS


def tracing_to(path):
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(FileExporter(path)))
    return provider
