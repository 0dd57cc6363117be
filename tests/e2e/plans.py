"""Small plans whose answers are known, for the tests of `omc explain` and of the page."""

import atc_like
from harness import graph, node


def diamond():
    """`a` takes 0 to 22 us; `slow` follows it, and `quick` runs beside that; `join` ends at 126 us."""
    return graph([node("a", ["x"], stream="main"),
                  node("slow", ["a"], stream="main", cost_us=80, core="aic", block_dim=4, args="{i0*}{o0*}{#42}"),
                  node("quick", ["a"], stream="side"),
                  node("join", ["slow", "quick"], stream="main", cost_us=18)])


def short_of_cores():
    """`hog` has all vector cores until 22 us, and `starved` needs them. `cube` ends at 22 us too, in another pool."""
    return graph([node("hog", ["x"], stream="one", block_dim=48),
                  node("starved", ["x"], stream="two", block_dim=48, cost_us=50),
                  node("cube", ["x"], stream="three", core="aic"),
                  node("end", ["hog", "starved", "cube"], stream="two")])


def atc_with_events():
    """A file that omc did not write. Its events, in order, are for: data; nothing new, as the first implies it; a
    control edge; reused bytes; data that a later task reads; nothing at all; and the end of the run."""
    model = atc_like.Model(12)
    model.kernel("a", ["x"], 0, stream=1)
    model.event("a", 1, 0)
    model.event("a", 1, 0)
    model.kernel("b", ["a"], 1)
    model.kernel("c", ["x"], 2, stream=1)
    model.event("c", 1, 0)
    model.kernel("d", ["b"], 3, after=["c"])
    model.kernel("e", ["c"], 4, stream=1)
    model.event("e", 1, 0)
    model.kernel("f", ["d"], 2)  # over c, which e reads
    model.kernel("g", ["x"], 5, stream=1)
    model.event("g", 1, 0)
    model.kernel("h", ["f"], 6)
    model.kernel("i", ["h", "g"], 7)
    model.event("i", 0, 1)
    model.kernel("j", ["x"], 8, stream=1)
    model.event("j", 1, 0)
    return model.finish(["i"])
