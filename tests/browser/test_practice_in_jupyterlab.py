import re

import nbformat
from playwright.sync_api import expect


def test_a_student_gets_a_diagnosis_a_hint_and_new_numbers(start_lab, page, tmp_path):
    cell = nbformat.v4.new_code_cell("import residlab as rl\nrl.practice('spacing', seed=0)")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), tmp_path / "p.ipynb")
    lab = start_lab(tmp_path)
    lab.open("p.ipynb")
    lab.run_all()
    panel, patiently = page.locator(".residlab-practice"), {"timeout": 60_000}

    panel.get_by_label("Spacing").fill("1")
    panel.get_by_label("Spacing").press("Enter")
    expect(panel.get_by_role("status")).to_contain_text("raw residual", **patiently)

    panel.get_by_label("Spacing").fill(f"1/√{panel.locator('mn').text_content()}")
    panel.get_by_role("button", name="Check").click()
    expect(panel.get_by_role("status")).to_contain_text("Solved", **patiently)

    panel.get_by_role("button", name="Hint").click()
    expect(panel).to_contain_text("Hints (1 of 2)", **patiently)
    panel.get_by_role("button", name="New numbers").click()
    expect(panel).to_contain_text("Problem 2", **patiently)
    expect(panel).not_to_contain_text(re.compile(r"\$|Hints"), **patiently)
