import pytest

from tacwright.lean.header import import_header, normalize


@pytest.mark.parametrize(
    ("text", "header"),
    [
        ("", ""),
        ("theorem important : True := trivial", ""),
        ("import A.B import «C d».E\nopen A", "import A.B\nimport «C d».E"),
        ("-- import No\n/- import /- No -/ -/ import/-x-/A -- B\n", "import A"),
        ("/-! A module's docstring ends the header. -/\nimport No", ""),
        ("import A\n/-- A docstring. -/\nimport No", "import A"),
        ("/- never closed\nimport No", ""),
        ("prelude\nimport Init.Core", "prelude\nimport Init.Core"),
        (
            "module\npublic meta import A\nimport all B\npublic theorem t",
            "module\npublic meta import A\nimport all B",
        ),
        ("import allspice\nimports", "import allspice"),
    ],
)
def test_the_header_is_read_as_lean_reads_it(text, header):
    assert import_header(text) == header


def test_lean_is_shown_neither_a_mark_nor_crlf():
    assert normalize('\ufeffa\r\n"\r\ufeff"\n') == 'a\n"\r\ufeff"\n'
