import pytest

from residents.refactoring.errors import OperationError


def test_functions_and_a_constant_gather_in_a_new_class(project):
    files = {
        "a.py": '''
            __all__ = ["send", "pack"]
            SIZE = 8


            # Padded.
            def pack(data):
                """Packs
                it."""
                return data[:SIZE] + """
            x"""


            def send(data):
                return pack(data)
        ''',
        "b.py": "import a\nfrom a import pack, send as s\n\ns(pack(a.SIZE))\n"
        'patch("b.pack"), patch.object(a, "send")\n',
        "README.md": "Call `a.send()`.\n",
    }
    project(files).edit("move a.py::pack, a.py::send, a.py::SIZE to a.py::Wire").expect(
        {
            "a.py": '''
                __all__ = ["Wire"]


                class Wire:
                    SIZE = 8

                    # Padded.
                    @staticmethod
                    def pack(data):
                        """Packs
                        it."""
                        return data[:Wire.SIZE] + """
                x"""

                    @staticmethod
                    def send(data):
                        return Wire.pack(data)
            ''',
            "b.py": """
                import a
                from a import Wire

                Wire.send(Wire.pack(a.Wire.SIZE))
                patch("a.Wire.pack"), patch.object(a.Wire, "send")
            """,
            "README.md": "Call `a.Wire.send()`.\n",
        }
    )


FUNCTION = {
    "cart.py": "class Cart:\n    items = ()\n",
    "price.py": "from cart import Cart\n\n\ndef total(cart: Cart, tax=0) -> int:\n    return sum(cart.items) + tax\n",
    "user.py": "from price import total\n\n\ndef f(a, b):\n    return total(a or b, total(a))\n",
}


def test_a_function_of_an_instance_becomes_its_method_and_a_function_again(project):
    shop = project(FUNCTION).edit("move total to cart.py::Cart")
    method = "\n    def total(self, tax=0) -> int:\n        return sum(self.items) + tax\n"
    assert shop["cart.py"] == FUNCTION["cart.py"] + method
    assert shop["user.py"] == "def f(a, b):\n    return (a or b).total(a.total())\n"
    shop.edit("move Cart.total to price.py")
    assert ({path: shop[path] for path in FUNCTION}, shop.doubts) == (FUNCTION, {})


def test_a_method_that_leaves_is_still_bound_where_it_is_handed_on(project):
    text = (
        "class Cart:\n    def f(self, x):\n        return self, x\n\n    def g(self):\n        return map(self.f, [])\n"
    )
    project({"a.py": text}).edit("move Cart.f to a.py").expect(
        {
            "a.py": """
                from functools import partial


                def f(cart, x):
                    return cart, x


                class Cart:
                    def g(self):
                        return map(partial(f, self), [])
            """
        }
    )


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("class A:\n    def f(self): ...\nclass B(A):\n    def f(self): ...\n", "A.f to b.py", "overridden"),
        ("class A(B):\n    def f(self):\n        super().g()\n", "A.f to b.py", "super"),
        ("class A:\n    @property\n    def f(self): ...\n", "A.f to b.py", "property"),
        ("class A:\n    def f(self):\n        self.__x\n", "A.f to b.py", "__x"),
        ("def f(): ...\nf()\nclass A:\n    x = 1\n", "f to a.py::A", "before A is defined"),
        ("def f(): ...\nclass A:\n    f = 1\n", "a.py::f to a.py::A", "already has"),
        ("X = 1\nclass A(Enum):\n    Y = 2\n", "X to a.py::A", "a member of A"),
    ],
)
def test_a_move_that_a_class_would_not_survive_is_refused(project, text, line, words):
    with pytest.raises(OperationError, match=words):
        project({"a.py": text}).edit(f"move {line}")


def test_the_last_method_of_a_class_follows_it_as_a_function(project):
    shop = project({"a.py": "class Row:\n    x = 1\n\n    def f(self) -> int:\n        return self.x\n\n\nY = 1\n"})
    wanted = "class Row:\n    x = 1\n\n\ndef f(row: Row) -> int:\n    return row.x\n\n\nY = 1\n"
    assert shop.edit("move Row.f to a.py")["a.py"] == wanted
