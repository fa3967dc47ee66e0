def check(m):
    with m.Samples() as samples:
        data = samples.data()
        assert (data[0], data[1]) == (1, 2)
    try:
        data[0]
    except ValueError:
        return
    raise AssertionError("freed memory was read")
