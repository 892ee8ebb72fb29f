from .base import Video as Video
from .frames import Frame as Frame
from .reading import open_video as open_video
