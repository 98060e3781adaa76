import nbformat
from playwright.sync_api import expect

import residlab as rl


def test_a_student_plays_a_round_with_the_keyboard(start_lab, page, tmp_path):
    cell = nbformat.v4.new_code_cell("import residlab as rl\nrl.train(seed=1)")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), tmp_path / "eye.ipynb")
    lab = start_lab(tmp_path)
    lab.open("eye.ipynb")
    lab.run_all()

    trainer = page.locator(".residlab-trainer")
    trainer.get_by_role("button", name=rl.train(seed=1).round.answer).press("Enter")
    expect(trainer.get_by_role("status")).to_contain_text("1 of 1. Right.", timeout=60_000)
    assert "average residuals" in trainer.locator("img").get_attribute("alt")
    trainer.get_by_role("button", name="Next plot").press("Enter")
    expect(trainer.get_by_role("status")).to_have_text("Score: 1 of 1.", timeout=60_000)
