from benchmarks.page import PAGE, render_page


def test_the_benchmarks_page_matches_the_result_files():
    assert PAGE.read_text(encoding="utf-8") == render_page(), "Run `python -m benchmarks.page`."
