def check(m):
    try:

        class Square(m.Shape):
            def area(self):
                return 4.0

        square = Square()
    except TypeError as error:
        assert "overridable" in str(error)
    else:
        assert m.area_of(square) == 4.0, m.area_of(square)
