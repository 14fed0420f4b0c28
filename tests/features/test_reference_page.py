from features.columns import COLUMNS
from tests.feature_reference import PAGE, current_page


def test_the_reference_gives_every_column_with_its_unit():
    page = PAGE.read_text("utf-8")
    assert page == current_page(), "run: python -m tests.feature_reference"
    assert all(f"| `{column.name}` | {column.unit} |" in page for column in COLUMNS)
