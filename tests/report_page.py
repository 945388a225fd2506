"""A report as its reader gets it: the text of its parts, its tables and the files inside it."""

import base64
import io
import json
import zlib
from html.parser import HTMLParser

import numpy as np
import pandas as pd

_EMPTY = {"meta", "link", "img", "input"}


class Element:
    def __init__(self, tag, attrs=()):
        self.tag, self.attrs, self.children = tag, dict(attrs), []

    @property
    def text(self):
        """With white space as a browser shows it."""
        return " ".join(self.raw_text.split())

    @property
    def raw_text(self):
        return "".join(each if isinstance(each, str) else each.raw_text for each in self.children)

    def all(self, name):
        """The descendants with this tag, `.class` or `#id`."""
        found = []
        for child in self.children:
            if not isinstance(child, str):
                classes = [f".{each}" for each in child.attrs.get("class", "").split()]
                if name in (child.tag, f"#{child.attrs.get('id')}", *classes):
                    found.append(child)
                found += child.all(name)
        return found

    def one(self, name):
        (found,) = self.all(name)
        return found

    def table(self, name):
        (found,) = (each for each in self.all(".table") if each.attrs["data-name"] == name)
        return found

    def rows(self):
        header, *rows = ([cell.text for cell in row.children] for row in self.all("tr"))
        assert len({*header}) == len(header)
        return [dict(zip(header, row, strict=True)) for row in rows]

    def file(self):
        return base64.b64decode(self.one(".file").attrs["href"].partition(",")[2])

    def csv(self):
        return pd.read_csv(io.BytesIO(self.file()))

    def explorer(self):
        def revive(value):
            is_array = "$type" in value
            return (
                np.frombuffer(base64.b64decode(value["$bytes"]), value["$type"])
                if is_array
                else value
            )

        packed = base64.b64decode(self.one(".explorer").one("script").text)
        return json.loads(zlib.decompress(packed), object_hook=revive)


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("")]

    def handle_starttag(self, tag, attrs):
        self.open[-1].children.append(element := Element(tag, attrs))
        if tag not in _EMPTY:
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].children.append(data)


def read_page(path):
    parser = _Parser()
    parser.feed(path.read_text(encoding="utf-8"))
    (root,) = parser.open
    return root
