"""A notice as the body that each kind of webhook takes. Users' text stays text in all of them."""

import json
import re
from collections.abc import Callable
from html import escape
from typing import Any

Body = dict[str, Any]

_MOST_BYTES = 24_000  # Teams refuses over 28 KB, and Slack cuts at 40,000 characters
_LONGEST_LINE = 1000
_ADDRESSES = {
    "teams": r"/triggers/manual/paths/invoke|\.webhook\.office\.com[:/]",
    "slack": r"^https://hooks\.slack(-gov)?\.com/services/",
}


def body_for(url: str, style: str | None, lines: list[str], details: Body) -> bytes:
    """The first line is the heading. Without a style, the address tells it."""
    style = style or next((s for s, mark in _ADDRESSES.items() if re.search(mark, url)), "json")
    if style == "json":
        return json.dumps({"format": 1, "text": _text(lines), **details}).encode()
    return _fitted({"teams": _card, "slack": _slack}[style], lines)


def _fitted(shape: Callable[[list[str]], Body], lines: list[str]) -> bytes:
    lines = [line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}..." for line in lines]
    more: list[str] = []
    while len(body := json.dumps(shape(lines + more)).encode()) > _MOST_BYTES:
        lines, more = lines[:-1], ["The report has the rest."]
    return body


def _text(lines: list[str]) -> str:
    """Slack and Mattermost read <...> as a link or a mention."""
    return escape("\n".join(lines), quote=False)


def _slack(lines: list[str]) -> Body:
    return {"text": _text(lines), "mrkdwn": False}


def _card(lines: list[str]) -> Body:
    """An Adaptive Card. A TextRun, unlike a TextBlock, is not read as Markdown."""
    runs = [{"type": "TextRun", "text": line} for line in lines]
    runs[0]["weight"] = "Bolder"
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [{"type": "RichTextBlock", "inlines": [run]} for run in runs],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None}
    return {"type": "message", "attachments": [attachment | {"content": card}]}
