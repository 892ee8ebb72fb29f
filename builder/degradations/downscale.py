"""`lr{M}x`: low resolution."""

from textrbl_ds.builder.degradations.base import Channels, Picture, Setting, StillDegradation


class Downscale(StillDegradation):
    """The dose is how many times smaller a frame becomes."""

    unit, doses, whole_doses = "x", (2, 16), True

    @property
    def scale(self) -> int:
        return int(self.dose)

    def description(self) -> str:
        return f"antialiased bicubic, {self.scale} times smaller, with boxes divided by {self.scale}"

    def degraded(self, picture: Picture, setting: Setting) -> Channels:
        from textrbl_ds.builder.degradations.kernels.planes import shrunk

        return shrunk(picture.channels(), self.scale)
