"""Questions to a running TensorBoard. An answer is empty until it has loaded what was asked for."""

import json
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen


def get(url, route, **query):
    try:
        with urlopen(f"{url}data/{route}?{urlencode(query)}") as response:
            return json.load(response)
    except HTTPError:
        return []


def curve(url, run, tag="train/return"):
    return [(step, value) for _, step, value in get(url, "plugin/scalars/scalars", run=run, tag=tag)]
