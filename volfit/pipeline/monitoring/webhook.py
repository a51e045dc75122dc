"""Telling someone that a run needs action, by one JSON POST.

The URL is often the secret itself, so no message repeats it.
"""

import logging
from dataclasses import dataclass, field
from http.client import HTTPException
from time import sleep
from urllib.error import HTTPError
from urllib.request import HTTPRedirectHandler, Request, build_opener

from volfit.errors import VolfitError
from volfit.ingest.quality.remedies import addressed
from volfit.pipeline.monitoring.messages import Body, body_for
from volfit.store import Run, WritableStore

_MOST_LISTED = 50
_TIMEOUT = 10  # seconds, as are the waits
_WAITS = (1, 2, 4)  # before each further try, unless the server names its own
_LONGEST_WAIT = 60
_BUSY = (408, 429, 502, 503, 504)

log = logging.getLogger(__name__)


class _Undelivered(VolfitError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"The webhook could not be told: {cause}.")


class _NoRedirects(HTTPRedirectHandler):
    """urllib would follow one with a GET that has no body, and report that as a success."""

    def redirect_request(self, *_: object) -> None:
        return None


@dataclass(frozen=True)
class Webhook:
    url: str = field(repr=False)
    style: str | None = None

    def tell_of_actions(self, store: WritableStore, run: Run) -> None:
        """Once for each run; a notice that did not get through is tried again by the next call."""
        if not (actions := run.actions):
            return
        config = store.config_path()
        listed = [(*told, addressed(reason, config)) for *told, reason in actions[:_MOST_LISTED]]
        lines = [f"volfit {run.name} {run.label}: {len(actions):,} to act on."]
        lines += [f"{name} ({status}): {reason}" for name, status, reason in listed]
        details = {
            "name": run.name,
            "run": run.label,
            "count": len(actions),
            "actions": [
                dict(zip(("name", "status", "reason"), row, strict=True)) for row in listed
            ],
        }
        try:
            with store.notice(run) as due:
                if due:
                    self._post(lines, details)
        except _Undelivered as error:
            log.error("%s", error)

    def tell_of_failure(self, name: str, failure: Exception) -> None:
        # Only volfit's own messages are known to hold no secret.
        cause = str(failure) if isinstance(failure, VolfitError) else type(failure).__name__
        try:
            self._post([f"volfit {name} could not run: {cause}"], {"name": name, "error": cause})
        except _Undelivered as error:
            log.error("%s", error)

    def _post(self, lines: list[str], details: Body) -> None:
        body = body_for(self.url, self.style, lines, details)
        for wait in (*_WAITS, None):
            try:
                request = Request(self.url, body, {"Content-Type": "application/json"})
                build_opener(_NoRedirects).open(request, timeout=_TIMEOUT).close()
                return
            except HTTPError as error:
                error.close()
                if error.code < 400:
                    raise _Undelivered(
                        f"it redirects (HTTP {error.code}). Set `webhook` to the final address"
                    ) from None
                if wait is None or error.code not in _BUSY:
                    raise _Undelivered(str(error)) from None
                asked = error.headers.get("Retry-After", "").strip()
                sleep(min(int(asked), _LONGEST_WAIT) if asked.isdecimal() else wait)
            except OSError as error:
                if wait is None:
                    raise _Undelivered(str(error)) from None
                sleep(wait)
            except (ValueError, HTTPException):
                raise _Undelivered("it is not an HTTP address") from None
