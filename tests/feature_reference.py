"""Rewrites the column tables that end docs/features.md: `python -m tests.feature_reference`."""

from pathlib import Path

from features.columns import behaviour, cic, kdd

PAGE = Path(__file__).parent.parent / "docs/features.md"
MARK = "<!-- From here on, `python -m tests.feature_reference` writes this page from features/columns. -->\n"
_SECTIONS = {"KDD": kdd.KDD, "CIC": cic.CIC, "Behaviour": behaviour.BEHAVIOUR}


def _row(column):
    names = ", ".join(f"`{name}`" for name in column.categories)
    return f"| `{column.name}` | {column.unit} | {column.meaning}{f' Values: {names}.' if names else ''} |"


def current_page():
    lines = [PAGE.read_text("utf-8").partition(MARK)[0] + MARK]
    for name, columns in _SECTIONS.items():
        lines += [f"## {name} columns", ""]
        if name == "Behaviour":
            lines += [behaviour.__doc__.strip(), ""]
        lines += ["| Column | Unit | Meaning |", "|---|---|---|", *map(_row, columns), ""]
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(current_page(), "utf-8")
