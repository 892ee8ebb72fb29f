from .boxes import Boxes as Boxes
from .dataset.loading import load as load
from .errors import InputError as InputError
from .formats import read_boxes as read_boxes
from .formats import write_boxes as write_boxes
from .formats.conversion import convert as convert
from .video.reading import open_video as open_video

__version__: str
