from .comparison import Comparison as Comparison
from .comparison import compare as compare
from .evaluation import evaluate as evaluate
from .metrics.agreement import miou as miou
from .results import Evaluation as Evaluation
