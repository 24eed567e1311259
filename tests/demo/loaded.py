import math
from unittest.mock import patch

from ciview.demo import build_world
from ciview.history import History
from ciview.sources import parsing


def built(world, folder):
    """Parsed in this process: the other cores are busy with tests, so workers would only add their own cost."""
    with patch.object(parsing, "_WORTH_WORKERS_S", math.inf):
        return History(build_world(world, folder))
