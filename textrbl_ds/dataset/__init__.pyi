from .reading import Dataset as Dataset
from .reading import in_config as in_config
