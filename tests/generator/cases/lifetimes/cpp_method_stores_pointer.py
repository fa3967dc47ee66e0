def check(m):
    scene = m.Scene()
    for value in (1, 2, 3):
        scene.add(m.Node(value))
    scene.set_name("a literal")
    _churn = [b"x" * size for size in range(100)]
    assert (scene.total(), scene.name()) == (6, "a literal"), ascii((scene.total(), scene.name()))
