"""From a zip archive of PLINK files to the plots and the screened columns, on the page."""

from playwright.sync_api import expect

from tests.genome import write_study
from tests.page.steps import first_column, submit, wait_for_plot


def test_an_archive_gives_a_manhattan_plot_and_every_marker(page, tmp_path):
    page.goto("/")
    page.locator("input[type=file]").first.set_input_files(write_study(tmp_path)[1])
    page.get_by_label("Response").fill("PHENOTYPE")
    submit(page)
    wait_for_plot(page)
    expect(page.get_by_alt_text("Manhattan plot")).to_be_visible()
    page.get_by_label("Plot", exact=True).select_option(index=3)
    expect(page.get_by_alt_text("Region of")).to_be_visible()
    expect(page.get_by_text("1–20 of 2,100 columns")).to_be_visible()
    page.get_by_label("Search every column").fill("rs2099")
    expect(first_column(page, "every column")).to_have_text(["rs2099"])
    cells = page.get_by_role("table", name="every column").locator("td")
    expect(cells.nth(1)).to_have_text("4")  # its chromosome
    page.get_by_label("Search every column").fill("rs10")
    expect(page.get_by_role("table", name="every column")).to_contain_text(
        "screened", ignore_case=True
    )
    signals = page.get_by_role("table", name="signals")
    expect(signals).to_contain_text("Chr.")

    page.get_by_role("link", name="study.zip").click()
    page.get_by_role("link", name="Scan many responses").click()
    page.get_by_label("Response columns", exact=True).fill("PHENOTYPE")
    submit(page, "Start the scan")
    expect(page.get_by_text("The scan found 2 signals in 1 response.")).to_be_visible()
    expect(signals).to_contain_text("Chr.")
