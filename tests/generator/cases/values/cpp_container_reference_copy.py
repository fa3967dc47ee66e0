def check(m):
    bag = m.Bag()
    for change in (
        lambda items: items.append(m.Item(2)),
        lambda items: setattr(items[0], "value", 9),
    ):
        try:
            change(bag.items())
        except TypeError:
            continue
        raise AssertionError("a change was dropped")
    assert [item.value for item in bag.items()] == [1]
