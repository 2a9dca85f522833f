"""HTML in which text is escaped unless it was built here, so that a product's name can never become markup."""

from html import escape


class Markup(str):
    """Finished HTML."""


def tag(name: str, /, *children: object, **attributes: object) -> Markup:
    """An element. In an attribute's name, `_` stands for `-`, and a trailing one is dropped."""
    opening = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"' for key, value in attributes.items()
    )
    if name in ("img", "meta"):
        return Markup(f"<{name}{opening}>")
    inside = "".join(child if isinstance(child, Markup) else escape(str(child)) for child in children)
    return Markup(f"<{name}{opening}>{inside}</{name}>")
