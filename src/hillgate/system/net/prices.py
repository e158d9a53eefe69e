"""What a model's tokens cost."""

import contextlib
import importlib.util
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain, repeat

from hillgate.system.net.model_replies import Tokens

# By model, the dollars for a million tokens: in, out, read from a cache, and written to one.
# Those that are left out are as the first.
Prices = Mapping[str, tuple[float, ...]]


def price_of(
    tokens: Tokens | None, names: Sequence[str], url: str | None, prices: Prices
) -> float | None:
    """In dollars, if known. `names` are the model that was asked for, and the one that answered."""
    if not (tokens and names):
        return None
    for name in filter(prices.__contains__, names):
        fresh = max(0, tokens.input - tokens.cache_read - tokens.cache_write)
        counts = fresh, tokens.output, tokens.cache_read, tokens.cache_write
        each = chain(prices[name], repeat(prices[name][0]))
        return sum(count * price for count, price in zip(counts, each, strict=False)) / 1e6
    return _listed(names[-1], url, tokens) if has_price_list() else None


def why_unpriced(tokens: Tokens | None, names: Sequence[str]) -> str:
    """The cause and the cure."""
    model = f"'{names[0]}'" if names else "a model"
    if not tokens:
        return f"a reply of {model} gave no count of tokens. Have a stream include its usage"
    return f"{model} has no known price. Give it in prices, as MODEL=IN/OUT"


@cache
def has_price_list() -> bool:
    return importlib.util.find_spec("genai_prices") is not None


def _listed(model: str, url: str | None, tokens: Tokens) -> float | None:
    """From the list that genai-prices ships with."""
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
    )
    # Behind a gateway, only the model's name tells who the provider is.
    for provider in (url, None):
        with contextlib.suppress(LookupError, ValueError):
            return float(calc_price(usage, model, provider_api_url=provider).total_price)
    return None
