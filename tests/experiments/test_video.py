import json


def test_table_4_and_figure_7_are_made_and_resume(experiment, out, gate_steps, monkeypatch):
    monkeypatch.setattr("expertgate.kinds.forecast.reading.COPIES_A_FRAME", 2)
    gate_steps(50)
    first, again = (experiment("video", "--quick", "--out", out) for _ in range(2))
    assert first.returncode == 0, first.stderr
    assert ("making" in first.stderr, "making" in again.stderr, again.stdout) == (True, False, first.stdout)
    found = json.loads(next(out.glob("video-*/table4-2.json")).read_text())
    gate, published = found["Expert Gate"]["digits"], found["Expert Gate, published parts"]["digits"]
    assert gate["l1"] < published["l1"] != gate["input_l1"]
    assert next(out.glob("video-*/figure7.png")).stat().st_size > 10_000
