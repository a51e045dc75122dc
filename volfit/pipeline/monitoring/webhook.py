"""Telling someone that a run needs action, by one JSON POST.

The body's `text` is what Slack and Mattermost show; its other fields are for programs. The URL is
often the secret itself, so no message repeats it.
"""

import json
import logging
from html import escape
from http.client import HTTPException
from urllib.request import Request, urlopen

from volfit.errors import VolfitError
from volfit.store import Run, WritableStore

_MOST_LISTED = 50
_TIMEOUT = 10  # seconds

log = logging.getLogger(__name__)


class _Undelivered(VolfitError):
    pass


def tell_of_actions(url: str, store: WritableStore, run: Run) -> None:
    """Once for each run; a notice that did not get through is tried again by the next call."""
    if not (actions := run.actions):
        return
    listed = actions[:_MOST_LISTED]
    lines = [f"volfit {run.name} {run.label}: {len(actions):,} to act on."]
    lines += [f"{name} ({status}): {reason}" for name, status, reason in listed]
    details = {
        "name": run.name,
        "run": run.label,
        "count": len(actions),
        "actions": [dict(zip(("name", "status", "reason"), row, strict=True)) for row in listed],
    }
    try:
        with store.notice(run) as due:
            if due:
                _post(url, "\n".join(lines), details)
    except _Undelivered as error:
        log.error("%s", error)


def tell_of_failure(url: str, name: str, failure: Exception) -> None:
    # Only volfit's own messages are known to hold no secret.
    cause = str(failure) if isinstance(failure, VolfitError) else type(failure).__name__
    try:
        _post(url, f"volfit {name} could not run: {cause}", {"name": name, "error": cause})
    except _Undelivered as error:
        log.error("%s", error)


def _post(url: str, text: str, details: dict[str, object]) -> None:
    # Chat services read <...> as a link or a mention.
    body = json.dumps({"format": 1, "text": escape(text, quote=False), **details}).encode()
    try:
        urlopen(Request(url, body, {"Content-Type": "application/json"}), timeout=_TIMEOUT).close()
    except OSError as error:
        raise _Undelivered(f"The webhook could not be told: {error}.") from None
    except (ValueError, HTTPException):
        raise _Undelivered("The webhook could not be told: it is not an HTTP address.") from None
