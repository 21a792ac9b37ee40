"""A web service on the standard library: it searches a catalogue in SQLite, and renders the result
as HTML or JSON. It prints its port."""

import hashlib
import html
import json
import logging
import os
import sqlite3
from datetime import datetime, timedelta
from decimal import Decimal
from http.cookies import SimpleCookie
from string import Template
from textwrap import shorten
from urllib.parse import parse_qs
from wsgiref.simple_server import WSGIRequestHandler, make_server

ROW = Template("<tr><td>$name</td><td>$about</td><td>$price</td><td>$ships</td></tr>")
WORDS = "red green small large steel wooden lamp chair table shelf".split()

database = sqlite3.connect(":memory:")
database.execute("CREATE TABLE items (name TEXT, about TEXT, cents INTEGER, days INTEGER)")
database.executemany(
    "INSERT INTO items VALUES (?, ?, ?, ?)",
    (
        (f"{WORDS[i % 6]} {WORDS[6 + i % 4]} <{i}>", " ".join(WORDS * 2), 199 + 37 * i, i % 9)
        for i in range(2000)
    ),
)
logging.basicConfig(filename=os.devnull, level=logging.INFO)


def describe(name, about, cents, days):
    return {
        "name": name,
        "about": shorten(about, 60),
        "price": str((Decimal(cents) / 100 * Decimal("1.19")).quantize(Decimal("0.01"))),
        "ships": (datetime(2030, 1, 1) + timedelta(days=days)).strftime("%a %d %b"),
    }


def search(word):
    query = "SELECT * FROM items WHERE name LIKE ? ORDER BY days, cents LIMIT 25"
    return [describe(*row) for row in database.execute(query, (f"%{word}%",))]


def render(items):
    escaped = ({key: html.escape(value) for key, value in item.items()} for item in items)
    return "<table>" + "".join(ROW.substitute(item) for item in escaped) + "</table>"


def application(request, respond):
    number = int(parse_qs(request["QUERY_STRING"])["n"][0])
    items = search(WORDS[number % len(WORDS)])
    body = (render(items) if number % 2 else json.dumps(items, indent=2)).encode()
    cookie = SimpleCookie({"seen": hashlib.sha256(body).hexdigest()})
    respond("200 OK", [("Set-Cookie", cookie["seen"].OutputString())])
    return [body]


class Handler(WSGIRequestHandler):
    def log_message(self, pattern, *values):
        logging.info(pattern, *values)


with make_server("127.0.0.1", 0, application, handler_class=Handler) as server:
    print(server.server_port, flush=True)
    server.serve_forever()
