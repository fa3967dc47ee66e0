"""Walks a document with an XMLVisitor written in Python."""

import tinyxml


class Outline(tinyxml.XMLVisitor):
    def enter_element(
        self, element: tinyxml.XMLElement, attribute: tinyxml.XMLAttribute | None
    ) -> bool:
        print(element.name(), attribute.value() if attribute else "-")
        return element.name() != "private"

    def visit_text(self, text: tinyxml.XMLText) -> bool:
        print(" ", text.value())
        return True


document = tinyxml.XMLDocument()
document.parse('<shelf><book id="7">Dune</book><private>diary</private></shelf>')
document.accept(Outline())

try:
    document.parse("<open>")
except tinyxml.interop.StatusError as error:
    print(error)
