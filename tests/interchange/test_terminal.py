import pytest
from click.testing import CliRunner

from groundbook.cli import main


@pytest.mark.parametrize(
    "sheet",
    ["Term,Definition,\x1b[31mTint\nChurn,Lost,red", "\x1b[31mTint,Shade\nred,dark"],
    ids=["note", "error"],
)
def test_a_files_colour_codes_do_not_reach_the_terminal(company, tmp_path, sheet):
    path = tmp_path / "terms.csv"
    path.write_text(sheet)
    arguments = ["import", str(path), "--preview", "--workspace", "shop", "--user", "shop-editor"]

    output = CliRunner().invoke(main, arguments, color=True).output

    assert "Tint" in output
    assert "\x1b" not in output
