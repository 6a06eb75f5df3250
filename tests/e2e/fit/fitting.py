"""What the tests of `fit` share."""

import functools
import json
import re

from support import ounce


@functools.cache
def option_names():
    listed = re.search(r"possible values: ([^]]*)", ounce("fit", "--skip=?", status=2).stderr)
    return set(listed[1].split(", "))


def only(*names):
    """Arguments that try these options and no trial, since each costs a build."""
    return ["--trials=0", "--skip=" + ",".join(option_names() - set(names))]


def fit(*words, **options):
    return json.loads(ounce("fit", "--json", *words, **options).stdout)


def names(rows):
    return [row["name"] for row in rows]
