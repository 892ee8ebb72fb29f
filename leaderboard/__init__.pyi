from .board import Board as Board
from .client import submit as submit
from .hosting.maintenance import entries as entries
from .hosting.space import write_space as write_space
from .web.app import serve as serve
