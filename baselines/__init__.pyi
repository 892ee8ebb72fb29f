from .demo import demo as demo
from .detectors.registry import installed_detectors as installed_detectors
from .detectors.registry import load_detector as load_detector
from .prediction import predict as predict
from .references import reference_submissions as reference_submissions
from .reproduction.tables import reproduce as reproduce
from .spotting import spot as spot
from .training.run import train as train
