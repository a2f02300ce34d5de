"""What each fault of the stand-ins must be reported as."""

from typing import NamedTuple


class Outcome(NamedTuple):
    word: str  # in the reason
    capture: str = "untraced"


FAULTS = {
    "crash": Outcome("crashed"),
    "launch_error": Outcome("cublasLtMatmul"),
    "sticky_error": Outcome("ILLEGAL_ADDRESS"),
    "wrong_output": Outcome("wrong output"),
    "no_output": Outcome("wrong output"),
    "secret_tf32": Outcome("wrong output"),
    "drop_records": Outcome("dropped", "truncated"),
    "lose_records": Outcome("truncated", "truncated"),
    "no_records": Outcome("empty", "empty"),
    "zero_timestamps": Outcome("timestamps", "truncated"),
    "bad_clock": Outcome("times", "truncated"),
    "bad_record": Outcome("truncated", "truncated"),
}
STALLS = ["hang", "slow"]
# Long enough for any healthy step on a busy machine; a stall costs a test this much.
STEP_TIMEOUT = ["--step-timeout-s", 8]
