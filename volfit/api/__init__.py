"""The HTTP server: the reports of any stored run, and a JSON API.

It only reads the store, so it can stay up while runs write. `guard` decides who may ask and how
much, `service` holds the store and bounds the work, and `routes` and `pages` answer.
"""

from volfit.api.app import create_app
