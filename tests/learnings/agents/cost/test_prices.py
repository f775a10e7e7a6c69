from datetime import UTC, datetime
from decimal import Decimal

import genai_prices
import pytest
from hypothesis import given
from hypothesis import strategies as st

from learnings.agents.cost.prices import PriceList, Tokens

FEBRUARY, APRIL = (int(datetime(2026, month, 1, tzinfo=UTC).timestamp()) for month in (2, 4))
COUNTS = st.sampled_from([0, 1, 99_999, 100_000, 200_000]) | st.integers(0, 150_000)


@given(
    st.sampled_from(["claude-opus-4-6", "claude-sonnet-4-5-20250929", "claude-haiku-4-5", "claude-opus-4-1"]),
    st.sampled_from([FEBRUARY, APRIL]),
    st.tuples(COUNTS, COUNTS, COUNTS, COUNTS, COUNTS, st.integers(0, 3)),
)
def test_a_message_costs_what_genai_prices_says(model, at, counts):
    fresh, output, short, long, read, searches = counts
    usage = {
        "input_tokens": fresh,
        "output_tokens": output,
        "cache_creation_input_tokens": short + long,
        "cache_creation": {"ephemeral_5m_input_tokens": short, "ephemeral_1h_input_tokens": long},
        "cache_read_input_tokens": read,
        "server_tool_use": {"web_search_requests": searches},
    }
    extracted = genai_prices.extract_usage({"model": model, "usage": usage}, provider_id="anthropic")
    expected = extracted.calc_price(genai_request_timestamp=datetime.fromtimestamp(at, UTC)).total_price
    rates = PriceList({}).rates(model, at, fresh + short + long + read)
    assert rates.cost(Tokens(fresh, output, short + long, long, read, searches)) == expected


@pytest.mark.parametrize(
    ("model", "rate"),
    [
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", Decimal("3.3")),
        ("global.anthropic.claude-sonnet-4-5-20250929-v1:0", 3),
        ("arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-opus-4-6-v1", Decimal("5.5")),
        ("anthropic.claude-3-5-sonnet-20241022-v2:0", 3),
        ("anthropic--claude-4.5-haiku", 1),
        ("vertex_ai/claude-opus-5@default", 5),
        ("claude-opus-5[1m]", 5),
        ("claude-opus-5-6", 4),
        ("claude-sonnet-5-6@20261101", 2),
        ("claude-opus-5-6-fast", None),
        ("claude-sonnet-4-5@20250929", 3),
        ("anthropic/claude-sonnet-4.5", 3),
        ("claude-opus-4-6-fast", 30),
        ("claude-opus-4-8-fast", 10),
        ("claude-haiku-4-5-fast", None),
        ("claude-unheard-of", None),
        ("gpt-5.4", Decimal("2.5")),
        ("gpt-5.4-fast", 5),
        ("gpt-oss-120b", None),
        ("glm-5.1", None),
    ],
)
def test_a_model_is_known_by_its_other_names_and_never_guessed(model, rate):
    rates = PriceList({}).rates(model, APRIL, 0)
    assert (rates and rates.input) == rate
