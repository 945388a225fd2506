"""From the setting `loss:` to a Loss with a name and a key."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PlainSerializer, PlainValidator, ValidationInfo

from saddlesweep.losses.loading import key_of, load_loss
from saddlesweep.losses.pair import BUILT_IN, Loss
from saddlesweep.settings import Settings


def find_loss(setting: Any, folder: Path | None = None) -> Loss:
    if isinstance(setting, Loss):
        if any(setting is loss for loss in BUILT_IN.values()):
            return setting
        return _keyed(setting, setting.name or f"user's {getattr(setting.phi, '__name__', 'own')}")
    if callable(setting):
        return find_loss(Loss(setting), folder)
    if isinstance(setting, str) and setting in BUILT_IN:
        return BUILT_IN[setting]
    found = load_loss(setting, folder, BUILT_IN, Loss)
    return _keyed(found if isinstance(found, Loss) else Loss(found), setting)


def _keyed(loss: Loss, name: str) -> Loss:
    from saddlesweep.losses.channel import channels

    return replace(loss, name=name, key=key_of(channels(loss), name))


def _validated(setting: Any, info: ValidationInfo) -> Loss:
    return find_loss(setting, (info.context or {}).get("folder"))


class LossSetting(Settings):
    """The settings of a GAN, or their base."""

    # Stores hold its name, which an edit of its file leaves alone.
    loss: Annotated[Loss, PlainValidator(_validated), PlainSerializer(lambda x: x.name)] = Field(
        "quadratic",
        validate_default=True,
        description="`quadratic`, `vanilla`, `logcosh`, `file.py:name`, or in Python a `Loss`",
    )
