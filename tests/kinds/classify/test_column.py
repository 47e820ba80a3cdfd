from expertgate import Bank


def test_columns_classify_under_the_autoencoder_gate_and_earlier_ones_never_change(tmp_path, photos, mixed, gate_steps):
    gate_steps(100)
    bank, options = Bank(tmp_path / "bank"), {"expert": "column", "steps": 40}
    bank.learn(
        "shapes", photos / "shapes", gate="autoencoder", encoder="light", reference=photos / "fabrics", **options
    )
    before = [(answer.label, answer.confidence) for answer in bank.predict(mixed, task="shapes")]
    assert bank.learn("landscapes", photos / "landscapes", **options).task.parents == ("shapes",)

    reopened = Bank(bank.path)
    assert [(answer.label, answer.confidence) for answer in reopened.predict(mixed, task="shapes")] == before
    assert reopened.evaluate({task: photos / task for task in ("shapes", "landscapes")}).accuracy >= 0.9
