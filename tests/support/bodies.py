"""Bodies that pass validation, so that a request gets as far as the check of the caller's role."""

import re
from html.parser import HTMLParser
from urllib.parse import urlencode, urljoin

from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import resolve

from config.api import api

SAMPLES = {"string": "x", "integer": 1, "number": 1, "boolean": True}
FORMATS = {"date-time": "2026-01-01T00:00:00Z", "date": "2026-01-01", "uuid": "0" * 32}
PATTERNS_EXPORT = b'{"format": "signbook-patterns", "version": 1, "origins": []}'


def documented_writes(urls, known):
    """Yields the method, URL and body of each API route that is not a GET, with every required field.

    `known` has values by name, for top-level fields that must name something which exists.
    """
    schema = api.get_openapi_schema()
    for url in urls:
        route = re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", "/" + resolve(url).route)
        for method, operation in schema["paths"].get(route, {}).items():
            query = {
                parameter["name"]: _example(parameter["schema"], schema, known)
                for parameter in operation.get("parameters", [])
                if parameter["in"] == "query" and parameter["required"]
            }
            content = operation.get("requestBody", {}).get("content")
            body = _example(content["application/json"]["schema"], schema, known) if content else {}
            if method != "get":
                yield method, f"{url}?{urlencode(query)}".removesuffix("?"), body


def _example(shape, schema, known):
    if "$ref" in shape:
        return _example(schema["components"]["schemas"][shape["$ref"].rpartition("/")[2]], schema, known)
    if "anyOf" in shape:
        return _example(shape["anyOf"][0], schema, known)
    if "enum" in shape or "const" in shape:
        return shape.get("const") or shape["enum"][0]
    if shape.get("type") == "array":
        return [_example(shape["items"], schema, known)]
    if shape.get("type") in SAMPLES:
        return FORMATS.get(shape.get("format"), SAMPLES[shape["type"]])
    return {
        name: known[name] if name in known else _example(shape["properties"][name], schema, {})
        for name in shape.get("required", [])
    }


class FilledForms(HTMLParser):
    """`posts` has the address and body that each button of a page sends, once its form is filled in."""

    def __init__(self, url, page):
        super().__init__()
        self.url, self.posts = url, []
        self._action, self._values, self._buttons, self._open_field = None, {}, [], None
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        name, kind = attrs.get("name"), attrs.get("type")
        if tag == "form":
            plain = attrs.get("action", "") if attrs.get("method") == "post" else None
            self._action, self._values, self._buttons = attrs.get("hx-post", plain), {}, []
        elif tag == "button" and kind != "button":
            self._buttons.append(attrs)
        elif kind == "file":
            self._values[name] = SimpleUploadedFile("patterns.json", PATTERNS_EXPORT)
        elif tag == "input" and name:
            filler = "" if kind in ("hidden", "password") else "1"
            self._values.setdefault(name, attrs.get("value") or filler)
        elif tag in ("select", "textarea"):
            self._open_field = name
        elif tag == "option" and attrs.get("value") and self._open_field == "action":
            self._buttons.append(
                {"name": "action", "value": attrs["value"]}
            )  # One of an admin list's actions.
        elif tag == "option" and attrs.get("value"):
            self._values.setdefault(self._open_field, attrs["value"])

    def handle_endtag(self, tag):
        if tag == "textarea" and self._open_field:
            self._values[self._open_field] = "Some words."
        elif tag == "form" and self._action is not None:
            for button in self._buttons or [{}]:
                action = button.get("hx-post") or button.get("formaction") or self._action
                pressed = {button["name"]: button.get("value", "")} if "name" in button else {}
                self.posts.append((urljoin(self.url, action), self._values | pressed))
