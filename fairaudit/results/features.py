"""What a mitigation report says about the columns that no model was trained on."""

from typing import Literal

from msgspec import Struct


class LeftOutFeature(Struct, frozen=True):
    """`reason` completes a sentence about the column."""

    name: str
    cause: Literal["protected", "reveals_attribute", "reveals_label", "decision"]
    reason: str
