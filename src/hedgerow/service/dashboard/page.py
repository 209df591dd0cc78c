"""Render a template as a page that can run only its own script and style, and can reach no other site."""

import base64
import hashlib
from datetime import UTC, datetime
from functools import cache
from typing import Any
from urllib.parse import urlencode

import jinja2
from markupsafe import Markup

from hedgerow.phrases import count, percent
from hedgerow.report import page as report
from hedgerow.service.routing import Page

CSP = (
    "default-src 'none'; style-src {style}; script-src {script}; connect-src 'self'; img-src data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def render(template: str, status: int = 200, **values: Any) -> Page:
    html = templates().get_template(template).render(**values, **assets())
    policy = CSP.format_map({kind: csp_hash(text) for kind, text in assets().items()})
    headers = {b"content-security-policy": policy.encode(), b"referrer-policy": b"no-referrer"}
    return Page(html.encode(), "text/html; charset=utf-8", headers, status)


@cache
def templates() -> jinja2.Environment:
    folders = [jinja2.PackageLoader(package) for package in ("hedgerow.service.dashboard", "hedgerow.report")]
    environment = report.templates().overlay(loader=jinja2.ChoiceLoader(folders))
    filters = {"count": count, "percent": percent, "commas": "{:,}".format, "utc": utc}
    environment.filters = environment.filters | filters
    environment.globals = {**environment.globals, "link": link}
    return environment


@cache
def assets() -> dict[str, Markup]:
    """Return the style and the script that every page includes inline."""
    files = {"style": "dashboard.css", "script": "refresh.js"}
    return {kind: Markup(templates().get_template(name).render()) for kind, name in files.items()}


def csp_hash(text: str) -> str:
    """Return the Content-Security-Policy source that allows exactly this inline text."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def link(**query: Any) -> str:
    """Return a link to the dashboard. It is relative, so that it also works under a proxy's path prefix."""
    return "?" + urlencode({key: value for key, value in query.items() if value != ""})


def utc(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}Z"
