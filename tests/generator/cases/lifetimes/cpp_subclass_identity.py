def check(m):
    class Labelled(m.Node):
        pass

    root, leaf = m.Node(), Labelled()
    root.adopt(leaf)
    assert root.child is leaf
