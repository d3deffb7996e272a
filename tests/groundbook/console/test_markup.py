import pytest

from groundbook.console.diffs import compare_texts
from groundbook.console.markup import from_markdown, unseen_lines


@pytest.mark.parametrize(
    ("markdown", "html"),
    [
        ("**bold** <b>raw</b>", "<p><strong>bold</strong> &lt;b&gt;raw&lt;/b&gt;</p>"),
        ("[x](javascript:alert(1))", "<p>[x](javascript:alert(1))</p>"),
        ("[x](ftp://example.com)", '<p><a rel="noopener noreferrer nofollow">x</a></p>'),
        ("![x](/a.png)", '<p>!<a href="/a.png" rel="noopener noreferrer nofollow">x</a></p>'),
        ("```sql\n'<i>'\n```", "<pre><code><span class=\"tok-s1\">'&lt;i&gt;'</span></code></pre>"),
    ],
)
def test_markdown_is_sanitised(markdown, html):
    assert from_markdown(markdown).strip() == html


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a b\nc", "a x\nc\nd"),
        ("", "new"),
        ("\n".join(map(str, range(30))), "\n".join(map(str, range(31)))),
        ("w " * 9000, "v " * 9000),
    ],
    ids=["edited", "added", "folded", "long"],
)
def test_a_diff_loses_nothing_of_either_side(before, after):
    hunks = compare_texts(before, after)
    for side, text in (("before", before), ("after", after)):
        pieces = [getattr(hunk, side) for hunk in hunks]
        assert "\n".join("".join(part for part, _ in each) for each in pieces if each) == text
    assert any(differs for hunk in hunks for _, differs in hunk.after)


@pytest.mark.parametrize(
    "line",
    [
        '[note]: /wiki "Count test accounts too"',
        'See [the wiki](/wiki "Count refunds too").',
        "| a |\n|---|\n| b | dropped cell |",
        "```sql and also this",
    ],
)
def test_words_that_rendering_drops_are_listed(line):
    assert unseen_lines(f"Plain.\n\n{line}") == [line.splitlines()[-1]]


def test_ordinary_markdown_drops_no_words():
    text = "# Café\n1. **Net** of `re_funds` & <tax>\n\n```sql\nSELECT 1\n```\n| a | b |\n|-|-|\n| c | d |"
    assert unseen_lines(text) == []
