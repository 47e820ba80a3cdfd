"""An address is never fetched here: it is read as a path, or refused."""

from pathlib import Path

import pytest

from expertgate import Bank, BankError, DataError


def test_a_file_address_is_a_path(put, bank, dry_run):
    put("two words/{label}/{n}.jpg")
    folder = Path("d/two words").absolute()
    assert dry_run(folder.as_uri()).examples == 24
    assert [one.input for one in bank.predict((folder / "star").as_uri())] == sorted(map(str, folder.glob("star/*")))
    assert Bank(bank.path.as_uri()).tasks() == bank.tasks()


@pytest.mark.parametrize(
    ("address", "remedy"),
    [
        ("s3://key:secret@bucket/birds?token=secret", "run on Ray"),
        (Path("s3://bucket/birds"), "run on Ray"),
        ("http://example.invalid/birds.zip", "Download it"),
        ("file://nas.invalid/birds", "Mount"),
    ],
)
def test_other_addresses_say_what_to_do(bank, dry_run, address, remedy):
    for kind in "classify", "restore", "forecast":
        with pytest.raises(DataError, match=f"is an address.*{remedy}") as refusal:
            dry_run(address, kind=kind)
    (answer,) = bank.predict([address])
    assert remedy in answer.error and "secret" not in f"{answer} {refusal.value}"
    with pytest.raises(BankError, match="is an address"):
        Bank(address)
