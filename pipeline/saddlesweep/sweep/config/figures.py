"""The key `figures`: how the figures of a run look, and how wide they are."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from saddlesweep.errors import InputError
from saddlesweep.settings import Number, Settings


class Appearance(Settings):
    style: Any = Field(
        "default", description="`paper`, a style of Matplotlib's, or a .mplstyle file"
    )
    width: Number | None = Field(None, ge=2.5, le=30, description="in inches")
    font_size: Number | None = Field(None, ge=5, le=24, description="in points")
    dpi: Number | None = Field(None, ge=50, le=1200, description="of the PNG files")
    rc: dict[str, Any] = Field({}, description="further settings of Matplotlib's")

    @classmethod
    def read(cls, values: Any, folder: Path) -> Self:
        """With a file's settings in place of its name: they key the figures, and reach workers."""
        appearance = cls.parse({"style": values} if isinstance(values, str | Path) else values)
        if not isinstance(appearance.style, str | Path):
            raise InputError("expected the name of a style, or of a .mplstyle file", "style")
        # Importing Matplotlib takes longer than the rest of a run that has nothing to do.
        if appearance.style in ("default", "paper") and not appearance.rc:
            return appearance
        from saddlesweep.plots.styles import read_style, settings_of

        if str(appearance.style).endswith(".mplstyle"):
            settings = dict(read_style(folder / Path(appearance.style).expanduser()))
            appearance = appearance.model_copy(update={"style": settings})
        settings_of(**dict(appearance))
        return appearance

    def applied(self) -> AbstractContextManager[None]:
        """A block in which to make and save figures. A matplotlibrc has no effect in it."""
        from saddlesweep.plots.styles import applied, settings_of

        return applied(*settings_of(**dict(self)))
