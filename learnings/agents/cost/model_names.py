"""One model has many names: Bedrock, Vertex and gateways each wrap Anthropic's in their own way."""

import re
from functools import cache

FAST = "-fast"
"""Added to a model's name for fast mode, which has rates of its own."""

CONTEXT_SIZE = re.compile(r"\[\w+\]")
# As in us.anthropic.claude-sonnet-4-5-20250929-v1:0, claude-opus-5@default or anthropic--claude-4.6-sonnet.
WRAPPED = re.compile(r"claude-.*?(?=(?:-\d{8})?(?:-v\d+(?::\d+)?)?(?:[@:].*)?$)")
VERSION_FIRST = re.compile(r"claude-([4-9](?:-\d)?)-([a-z]+)$")
REGIONAL = re.compile(r"(?:^|/)(?!global\.)[a-z-]+\.anthropic\.")


def without_context_size(model: str) -> str:
    """Claude Code's totals say `claude-opus-5[1m]` where its messages say `claude-opus-5`."""
    return CONTEXT_SIZE.sub("", model)


@cache
def plain_name(model: str) -> str:
    """Anthropic's own name for the model, with no date. Another vendor's name stays as it is."""
    name = without_context_size(model.lower()).removesuffix(FAST)
    found = WRAPPED.search(name)
    return VERSION_FIRST.sub(r"claude-\2-\1", found[0].replace(".", "-")) if found else name


def is_regional(model: str) -> bool:
    """Whether it is a Bedrock name that keeps requests in one region, such as `eu.anthropic.claude-…`."""
    return REGIONAL.search(model) is not None
