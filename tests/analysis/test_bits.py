import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ciview.analysis.bits import Layout

# Two series of one config, and one of a config whose slots fill their words exactly.
LAYOUT = Layout(first=np.array([0, 0, 192]), stop=np.array([150, 150, 320]))
CELLS = st.sets(st.sampled_from([(s, slot) for s in range(3) for slot in range(LAYOUT.first[s], LAYOUT.stop[s])]))


def bits_of(cells):
    return LAYOUT.from_slots([series for series, _ in cells], [slot for _, slot in cells])


@settings(max_examples=40)
@given(CELLS, CELLS)
def test_every_answer_is_that_of_a_plain_set(kept, removed):
    bits = bits_of(list(kept)) - bits_of(list(removed))
    for series in range(3):
        own = sorted(slot for s, slot in kept - removed if s == series)
        slots = np.arange(LAYOUT.first[series], LAYOUT.stop[series] + 1)
        each = np.full(len(slots), series)
        assert (np.flatnonzero(bits.row(series)) + slots[0]).tolist() == own
        assert bits.has(each, slots).tolist() == [slot in own for slot in slots]
        assert bits.count(each, slots).tolist() == [sum(o >= slot for o in own) for slot in slots]
        assert bits.next(each, slots).tolist() == [min((o for o in own if o >= s), default=-1) for s in slots]
        assert bits.previous(each, slots).tolist() == [max((o for o in own if o < s), default=-1) for s in slots]


def test_slots_for_all_series_stay_in_their_config():
    bits = LAYOUT.for_all_series([3, 149, 200])
    assert bits.count([0, 1, 2]).tolist() == [2, 2, 1]
