"""How a user's editor sees the library. mypy checks this file; it is never run."""

from typing import assert_type

from PIL import Image

from expertgate import Bank, Prediction


def use(bank: Bank, picture: Image.Image, paths: list[str]) -> None:
    assert_type(bank.predict(picture), Prediction)
    assert_type(bank.predict(paths, always=True), list[Prediction])
    assert_type(bank.predict("photo.jpg").label, str | None)
    assert_type([one.label for one in bank.route("photos")], list[str | None])
    assert_type(bank.predict([picture] * 3).task, str | None)
    bank.predict(picture, alway=True)  # type: ignore[call-overload]
    bank.learn("birds", 3)  # type: ignore[arg-type]
