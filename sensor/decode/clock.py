"""The sensor's one clock: packet time, made to run forwards only."""

import numpy as np

from features.flow import SECOND
from features.jit import Record, helper
from sensor.capture.frames import NO_TIME

# Packets this much out of order are treated as simultaneous; a bigger step back is a new time line.
REORDER_US = 2 * SECOND
# Longer than anything the sensor remembers. Cutting a jump to this keeps the clock from overflowing.
LONGEST_STEP_US = 7 * 24 * 3600 * SECOND
_RETURN_US = 60 * SECOND

# A stamp is the clock plus the skew.
CLOCK = np.dtype([("now_us", "i8"), ("skew_us", "i8"), ("other_skew_us", "i8"), ("has_started", "i8")])


@helper
def advance(clock: Record, stamp_us: int) -> None:
    if stamp_us == NO_TIME:
        return
    if not clock["has_started"]:
        clock["now_us"], clock["has_started"] = stamp_us, 1
    step = stamp_us - clock["skew_us"] - clock["now_us"]
    if abs(step) > REORDER_US:
        # Interfaces whose clocks disagree alternate between two time lines. Taking each return
        # to the later one as time gone by would end every flow, again and again.
        other_step = stamp_us - clock["other_skew_us"] - clock["now_us"]
        if -REORDER_US <= other_step <= _RETURN_US and (step < 0 or other_step < step):
            step = other_step
            clock["skew_us"], clock["other_skew_us"] = clock["other_skew_us"], clock["skew_us"]
        elif step < 0 or step > LONGEST_STEP_US:
            step = 0 if step < 0 else LONGEST_STEP_US
            clock["other_skew_us"] = clock["skew_us"]
            clock["skew_us"] = stamp_us - clock["now_us"] - step
    clock["now_us"] += max(step, 0)
