"""Results as Markdown tables, printed a row at a time."""


class Table:
    def __init__(self, title: str, *columns: str) -> None:
        print(f"\n{title}\n")
        self.row(*columns)
        print("|" + "---|" * len(columns), flush=True)

    def row(self, *cells: object) -> None:
        print("| " + " | ".join(map(_text, cells)) + " |", flush=True)


def _text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.3f}"
    return f"{cell:,}" if isinstance(cell, int) else "" if cell is None else str(cell)
