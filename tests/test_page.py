"""The page, in real Chromium."""

import json
import shutil

import altair
import pytest
from playwright.sync_api import expect, sync_playwright
from simulated import prose, write_lines

import thinkcost
from benchmarks.inputs import counts
from thinkcost import numerals
from thinkcost.analyse.intervals import Estimate
from thinkcost.analyse.response_views import Passage, ResponseView, shortened
from thinkcost.render.page.chart_specs import _CHARTS, spec

HOSTILE = "</script><img src=x onerror='window.hacked=1'>{{ 7*7 }}<!--<script>\x1b[31m"


@pytest.fixture(scope="module")
def browser(needs):
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    needs(path, "Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a page, and afterwards checks that it made no request and logged nothing."""
    complaints = []
    context = browser.new_context()

    def open_page(html, width=1280):
        (tmp_path / "page.html").write_text(html)
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda request: "page.html" in request.url or complaints.append(request.url))
        page.goto((tmp_path / "page.html").as_uri())
        return page

    yield open_page
    context.close()
    assert complaints == []


@pytest.fixture(scope="module")
def report(examples):
    return thinkcost.analyze(examples / "simulated", workload="steps")


@pytest.fixture(scope="module")
def html(report):
    return report.render("html")


def drawn(page):
    """The kinds of the visible charts, once each has marks."""
    charts = page.locator(".chart:visible").all()
    for chart in charts:
        chart.locator("svg .role-mark path").first.wait_for(state="attached")
    return [chart.get_attribute("data-chart") for chart in charts]


@pytest.mark.parametrize("width", [1280, 375])
def test_charts_are_drawn_and_fit(opened, html, width):
    page = opened(html, width)
    assert drawn(page) == ["tokens", "frontier", "ranks", "lengths", "caps", "workload"]
    page.select_option("#picker", "low-cap")
    drawn(page)
    assert "cap 768" in page.locator(".panel:visible").text_content()
    assert page.locator(".panel:visible [data-chart=caps] path[stroke-dasharray='5,4']").count() == 1
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_numbers_equal_the_jsons(opened, report, html):
    page = opened(html)
    fields = "completion conditional_correctness accuracy mean_tokens correct_per_1k_tokens mean_tokens_correct".split()  # noqa: SIM905
    for run in report.to_dict()["runs"]:
        cells = page.locator("#decomposition tbody tr", has_text=run["name"]).locator("td").all()
        assert [float(cell.get_attribute("data-value")) for cell in cells[:6]] == [
            run[field]["value"] for field in fields
        ]
        assert cells[2].text_content().split() == list(numerals.value_and_interval(Estimate(**run["accuracy"]), "%"))
        assert run["findings"][0]["remedy"] in page.locator("#summary").text_content()


def test_sort_by_keyboard(opened, report, html):
    page = opened(html)
    names = [run["name"] for run in sorted(report.to_dict()["runs"], key=lambda run: run["mean_tokens"]["value"])]
    page.locator("#decomposition").get_by_role("button", name="mean tokens").first.focus()
    for order in (names[::-1], names):
        page.keyboard.press("Enter")
        assert [text.strip() for text in page.locator("#decomposition tbody th").all_text_contents()] == order


def test_filter(opened, html):
    page = opened(html)
    page.select_option("#run-filter", "low-cap")
    page.select_option("#outcome-filter", "wrong")
    rows = page.locator(".response > summary").all_text_contents()
    tokens = [int(text) for text in page.locator(".response .stat b").all_text_contents()]
    assert rows and all("low-cap" in row and "wrong" in row for row in rows) and tokens == sorted(tokens, reverse=True)


def test_a_finding_links_to_its_folded_loop(opened, html):
    page = opened(html)
    link = page.locator(".finding.degenerate a").first
    link.click()
    shown = page.locator(".response[open]")
    shown.locator(".loop").wait_for()
    assert link.text_content() in shown.locator("summary").text_content()
    assert "let me count that again" in shown.locator(".repeat").text_content()
    assert int(shown.locator(".times").text_content().strip("× ")) > 100
    assert shown.locator(".loop").is_visible() and shown.locator(".strip i").count() > 10


def test_budget_and_comparison(opened, examples):
    assert drawn(opened(thinkcost.budget(examples / "simulated-calls.jsonl.gz").render("html"))) == ["caps", "lengths"]
    comparison = thinkcost.compare(examples / "simulated", "base")
    page = opened(comparison.render("html"))
    assert drawn(page) == ["trade-offs", "waterfall", "tokens"]
    assert comparison.to_dict()["comparisons"][0]["verdict"] in page.locator("#summary").text_content()


def test_charts_with_no_data_are_left_out(opened):
    page = opened(thinkcost.analyze([{"tokens": 10 + n} for n in range(40)]).render("html"))
    assert drawn(page) == ["tokens", "lengths", "caps"]


def test_a_notebook_gets_the_same_page_in_a_frame(opened, report):
    frame = opened(report._repr_html_()).frame_locator("iframe")
    assert "fine-tuned" in frame.locator("[data-chart=tokens] svg").text_content()


def test_hostile_text_stays_text(opened):
    row = {
        "item": HOSTILE,
        "prompt": HOSTILE,
        "answer": HOSTILE,
        "gold": HOSTILE,
        "trace": HOSTILE * 200,
        "correct": False,
    }
    rows = [row | {"run": HOSTILE + name, "tokens": 3000 + n, "correct": n > 1} for name in "ab" for n in range(3)]
    for result in (thinkcost.analyze(rows), thinkcost.budget(rows), thinkcost.compare(rows, HOSTILE + "a")):
        page = opened(result.render("html"))
        drawn(page)
        page.locator(".response > summary").first.click()
        text = page.locator(".opened").text_content() + page.locator("#summary").text_content()
        assert text.count(HOSTILE.replace("\x1b", "\\u001b")) >= 5
        assert page.locator("img").count() == 0 and page.evaluate("window.hacked") is None


@pytest.mark.parametrize("command", [["report"], ["budget"], ["compare", "--baseline", "a"]])
def test_no_text_leaves_all_text_out(tmp_path, cli, command):
    texts = {"prompt": "zanzibar?", "trace": "zanzibar again. " * 300, "answer": "zanzibar", "gold": "zanzibar"}
    log = write_lines(tmp_path / "log.jsonl", [texts | {"run": run, "tokens": 1200} for run in "aabb"])
    assert "zanzibar" in (page := cli(*command, log, "--format", "html")[1]) and "This file holds prompts" in page
    assert "zanzibar" not in cli(*command, log, "--format", "html", "--no-text")[1]


def test_a_large_log_gives_a_small_page():
    rows = counts(23, 4400).to_dicts()
    for number, row in enumerate(rows[::40]):
        row["trace"] = "<é> " * 300 + prose(1500, number)
    html = thinkcost.analyze(rows, workload="size").render("html")
    listed = json.loads(html.split('id="response-views">')[1].split("</script>")[0])
    assert len(html.encode()) < 5_000_000 and sum(bool(each["texts"]) for each in listed) > 100


@pytest.mark.parametrize("room", [0, 50, 700, 10**6])
def test_a_shortened_text_accounts_for_every_character(room):
    stretches = [
        Passage("text", prose(900)),
        Passage("repeat", "ab ", 50),
        Passage("loop"),
        Passage("repeat", "again ", 900),
        Passage("text", prose(99)),
    ]
    whole = ResponseView(0, "", "", "", "cut", True, 1, False, 1, texts={"trace": stretches})
    kept = shortened(whole, room).texts["trace"]

    def size(parts):
        return sum(part.count if part.kind == "gap" else len(part.text) * max(part.count, 1) for part in parts)

    assert size(kept) == size(stretches) and Passage("loop") in kept and stretches[3] in kept
    assert sum(len(part.text) for part in kept) <= room + 20


@pytest.mark.parametrize("name", _CHARTS)
def test_charts_are_valid_vega_lite(name):
    assert altair.LayerChart.from_dict(spec(name, 200)).layer


def test_the_picked_run_survives_a_reload_and_is_named(opened, html):
    page = opened(html)
    page.select_option("#picker", "low-cap")
    page.reload()
    assert page.input_value("#picker") == page.locator(".panel:visible > h3").text_content() == "low-cap"


def test_back_returns_from_an_example_to_its_finding(opened, html):
    page = opened(html)
    link = page.locator(".finding.degenerate a").first
    link.click()
    expect(page.locator(".response[open] .loop")).to_be_in_viewport()
    page.go_back()
    expect(link).to_be_in_viewport()
    page.go_forward()
    page.reload()
    expect(page.locator(".response[open] .loop")).to_be_in_viewport()


def test_links_work_in_a_notebooks_frame(opened, report):
    frame = opened(report._repr_html_()).frame_locator("iframe")
    frame.locator(".finding.degenerate a").first.click()
    expect(frame.locator(".response[open] .loop")).to_be_visible()


def test_a_tap_shows_a_readable_tooltip_on_a_dark_phone(browser, html):
    page = browser.new_page(viewport={"width": 375, "height": 700}, has_touch=True, color_scheme="dark")
    page.set_content(html)
    bar = page.locator("[data-chart=tokens] .mark-rect path").last
    bar.scroll_into_view_if_needed()
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    bar.tap(force=True)
    expect(page.locator("#tooltip")).to_be_in_viewport(ratio=1)
    expect(page.locator("#tooltip")).to_have_css("color", "rgb(230, 234, 240)")
    page.close()


def test_show_more_moves_the_focus_to_the_first_new_response(opened, html):
    page = opened(html)
    page.click("#more")
    expect(page.locator(".response > summary").nth(15)).to_be_focused()


def test_labels_keep_the_part_that_differs_and_ties_share_a_rank(opened):
    rows = [
        {"run": f"DeepSeek-R1-Distill-Qwen-{size}B", "item": n, "tokens": 100 * size + n, "correct": n % 2 == 0}
        for size in (7, 14, 32)
        for n in range(40)
    ]
    page = opened(thinkcost.analyze(rows).render("html"), 375)
    drawn(page)
    assert {"1. …7B", "1. …14B", "1. …32B"} <= set(page.locator("[data-chart=ranks] text").all_text_contents())


def test_a_comparison_leads_with_an_ordered_table_and_links_both_responses(opened, examples):
    page = opened(thinkcost.compare(examples / "simulated", "base").render("html"))
    cells = page.locator("main > :first-child tbody td:nth-child(3)").all()
    gaps = [float(cell.get_attribute("data-value")) for cell in cells]
    assert len(gaps) > 1 and gaps == sorted(gaps, reverse=True)
    page.locator(".panel:visible dt:text('now right') + dd a").first.click()
    before, after = page.locator(".response[open] > summary").all()
    assert "base" in before.text_content() and "correct" not in before.text_content()
    assert "correct" in after.text_content() and before.bounding_box()["y"] == after.bounding_box()["y"]
    item = after.locator(".muted").text_content()
    page.fill("#item-filter", item)
    assert all(item in each for each in page.locator(".response > summary").all_text_contents())


def test_no_waterfall_is_drawn_without_grades():
    rows = [{"run": run, "item": n, "tokens": 100 + n * len(run)} for run in ("a", "bb") for n in range(40)]
    assert "per 1k tokens" not in thinkcost.compare(rows, "a").render("html")


@pytest.mark.parametrize("prompt", ["zanzibar{}", "Where in the world is zanzibar {}"])
def test_no_text_holds_no_prompt_that_is_an_id(prompt):
    rows = [
        {"run": run, "id": prompt.format(n), "prompt": prompt.format(n), "tokens": 90 + n, "correct": n % len(run) > 0}
        for run in ("aa", "bbb")
        for n in range(40)
    ]
    for result in thinkcost.analyze(rows, text=False), thinkcost.compare(rows, "aa", text=False):
        assert "zanzibar" not in result.render("html")


def test_a_right_to_left_name_is_isolated():
    rows = [
        {"run": run, "item": n, "tokens": 99 + n, "correct": n < len(run)}
        for run in ("نموذج-7b", "b")
        for n in range(9)
    ]
    assert "\u2068نموذج-7b\u2069" in thinkcost.analyze(rows).render("html")
