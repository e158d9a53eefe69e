"""What a model call costs."""

import contextlib
from collections.abc import Iterable, Mapping
from itertools import chain, repeat

from hillgate.agents.relay.calls import ModelCall
from hillgate.system.net.model_replies import SHAPE_ERRORS, Tokens

# By model, the dollars for a million tokens: in, out, read from a cache, and written to one.
# Those that are left out are as the first.
Prices = Mapping[str, tuple[float, ...]]


def cost_of(calls: Iterable[ModelCall], prices: Prices) -> float | None:
    """In dollars. None unless the tokens and the price of every answered call are known."""
    total = 0.0
    for call in calls:
        if call.request.api and (call.reply or not call.came_to_nothing):
            if (usd := _cost(call, prices)) is None:
                return None
            total += usd
    return total


def _cost(call: ModelCall, prices: Prices) -> float | None:
    request, reply = call.request, call.reply
    if not (request.api and reply and (tokens := reply.tokens)):
        return None
    if not (tokens.input or tokens.output or request.api.converses):
        return 0
    # A reply often names a dated version of the model that was asked for.
    names = [reply.model] if isinstance(reply.model, str) else []
    with contextlib.suppress(*SHAPE_ERRORS):
        names.insert(0, request.api.model(request.path, request.parse()))
    for name in filter(prices.__contains__, names):
        fresh = max(0, tokens.input - tokens.cache_read - tokens.cache_write)
        counts = fresh, tokens.output, tokens.cache_read, tokens.cache_write
        each = chain(prices[name], repeat(prices[name][0]))
        return sum(count * price for count, price in zip(counts, each, strict=False)) / 1e6
    return _listed(names[-1], request.upstream, tokens) if names else None


def _listed(model: str, upstream: str, tokens: Tokens) -> float | None:
    """From the list that genai-prices ships with, if that extra is installed."""
    try:
        from genai_prices import Usage, calc_price
    except ImportError:
        return None
    usage = Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
    )
    # Behind a gateway, only the model's name tells who the provider is.
    for url in (upstream, None):
        with contextlib.suppress(LookupError, ValueError):
            return float(calc_price(usage, model, provider_api_url=url).total_price)
    return None
