def check(m):
    text = "long enough to live on the heap, not inline"
    letter = m.Letter()
    assert letter.body() == text
    assert letter.body() == text
    letter.sign("A").sign("B")
    assert letter.body() == text + "AB"
    assert letter.route() == 1
    assert m.Letter().post() == text
    assert letter.post() == letter.post() == text + "AB"
