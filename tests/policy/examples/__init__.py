"""A denied input for each control and each of its wordings, with what the sender is told."""

from tests.policy.examples import basics, exchange, limits, mandates, timing

EXAMPLES = (*basics.EXAMPLES, *exchange.EXAMPLES, *limits.EXAMPLES, *mandates.EXAMPLES, *timing.EXAMPLES)
