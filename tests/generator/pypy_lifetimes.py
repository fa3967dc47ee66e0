"""Run by PyPy, on the bindings of headers/entries.toml. Nothing here waits for its collector."""

import array
import gc
import threading
import time

import entries as m


def refused(error, action, *arguments):
    try:
        action(*arguments)
    except error:
        return True
    return False


gc.disable()
with m.Box(3) as box:
    corner = box.corner
    assert (box.number(), m.number_of(box), corner.y, m.alive()) == (3, 3, 2, 1)
assert m.alive() == 0 and refused(ValueError, lambda: corner.y)

box = m.Box(4)
box.number()
assert m.consume(box) == 4 and m.alive() == 0 and refused(ValueError, box.number)

box, seen = m.Box(), []
thread = threading.Thread(target=lambda: seen.append(box.wait()))
thread.start()
while not m.Box.is_waiting():
    time.sleep(0.001)
assert refused(ValueError, m.consume, box)
m.interop.close(box)
m.Box.release()
thread.join()
assert seen == [1]
gc.enable()
gc.collect()
assert m.alive() == 0

box = m.Box(8)
with m.Pointing(box) as pointing:
    assert refused(ValueError, m.consume, box) and pointing.number() == 8
assert m.consume(box) == 8
with m.Box(9) as box:
    pointing = m.Pointing(box)
assert refused(ValueError, pointing.number) and m.alive() == 0

floats = array.array("f", range(6))
assert m.count_floats(floats) == 6
assert m.describe(memoryview(floats)[::2]) == f"2/32 3:2 @{floats.buffer_info()[0]}"
