import os
import time

from playwright.sync_api import expect

from tests.groundbook.console.test_browser import admin, chromium, new_page, press, sign_in  # noqa: F401


def test_a_chosen_file_is_previewed_imported_and_opened_for_review(new_page, admin):  # noqa: F811
    page = sign_in(new_page(), admin)
    press(page, "Import and export", "link")
    glossary = {"name": "glossary.csv", "mimeType": "text/csv", "buffer": b"Term;Definition\nChurn;Lost"}
    page.get_by_label("Files", exact=True).set_input_files(glossary)
    expect(page.locator("[name=name]")).to_have_value("")

    press(page, "Preview")
    expect(page.get_by_role("row", name="Churn")).to_contain_text("New")
    held = []
    page.route("**/import/", lambda route: held.append(route))
    press(page, "Import for review")
    expect(page.get_by_role("button", name="Import for review")).to_be_disabled()
    expect(page.locator("#report").get_by_text("Working.")).to_have_css("opacity", "1")
    while not held:  # the request has started, as the page shows
        page.wait_for_timeout(10)
    held[0].continue_()
    press(page, "Open the review", "link")

    expect(page.get_by_role("heading", level=1)).to_contain_text("Import of glossary")
    page.get_by_label("Churn").uncheck()
    page.reload()
    expect(page.get_by_label("Churn")).not_to_be_checked()


def test_a_file_that_was_fixed_after_it_was_chosen_is_asked_for_again(new_page, admin, tmp_path):  # noqa: F811
    page, file = sign_in(new_page(expected_errors=("400", "ERR_UPLOAD", "htmx:")), admin), tmp_path / "t.csv"
    file.write_text("Term,Definition,Expires\nMargin,Profit,soon")
    page.goto("/console/import/")
    page.get_by_label("Files", exact=True).set_input_files(file)
    press(page, "Preview")
    expect(page.get_by_role("alert")).to_contain_text("row 2")

    file.write_text("Term,Definition\nMargin,Profit")
    os.utime(file, (0, time.time() + 60))
    press(page, "Preview")

    expect(page.get_by_role("alert")).to_have_text("t.csv has changed since you chose it. Choose it again.")
    page.get_by_label("Files", exact=True).set_input_files(file)
    press(page, "Preview")
    expect(page.get_by_role("row", name="Margin")).to_contain_text("New")


def test_columns_are_chosen_and_a_row_is_unticked(new_page, admin):  # noqa: F811
    page = sign_in(new_page(), admin)
    page.goto("/console/import/")
    rows = "术语,定义,部门\n客户,付过款的人,销售\n另见,维基,\n".encode()
    page.get_by_label("Files", exact=True).set_input_files(
        {"name": "zh.csv", "mimeType": "text/csv", "buffer": rows}
    )

    press(page, "Preview")
    page.get_by_label("术语").select_option(label="Term or name")
    page.get_by_label("定义").select_option(label="Definition")
    press(page, "Preview with these columns")
    page.get_by_label("Import 另见").uncheck()
    press(page, "Import for review")
    expect(page.get_by_role("row", name="另见")).to_contain_text("Skipped")
    press(page, "Preview")

    expect(page.get_by_text("There is nothing to change.")).to_be_visible()
    expect(page.get_by_label("Import 另见")).not_to_be_checked()
