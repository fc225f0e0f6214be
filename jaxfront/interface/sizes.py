"""The sizes past which jaxfront refuses at once, rather than run out of memory or time."""

MAX_ROWS = 5_000_000
MAX_PARAMETERS = 200
MAX_OUTPUTS = 20
MAX_LABELS = 200
MAX_FEATURES = 500
MAX_FRONT = 20_000
MAX_SAMPLES = 100_000
MAX_VALUE = 1e150  # so that its square is a float


def within(size: int, limit: int, what: str, advice: str) -> None:
    """Refuse `size` of `what` above `limit`."""
    if size > limit:
        raise ValueError(f"There are {size:,} {what}, and the limit is {limit:,}. {advice}")
