"""Every call that a release allowed still binds, with the same defaults."""

import pytest

from tests.runtime.released import current, is_kept, recorded, updated

RECORDED, CURRENT = recorded(), current()
OLD = "(a, /, b, c=1, *, d='x')"


@pytest.mark.parametrize("name", RECORDED)
def test_a_released_name_is_kept(name):
    assert is_kept(RECORDED[name], CURRENT.get(name)), (
        f"if this break is meant, run `python -m tests.runtime.released '{name}'` "
        f"and give the upgrade step in CHANGELOG.md"
    )


def test_every_public_name_and_argument_is_in_the_record():
    assert updated(RECORDED, CURRENT, ()) == RECORDED, "run `python -m tests.runtime.released`"


@pytest.mark.parametrize(
    "new",
    [
        OLD,
        "(a, b, c=1, d='x')",
        "(a, /, b=0, c=1, e=2, *, f=None, d='x')",
    ],
)
def test_a_signature_may_grow(new):
    assert is_kept(OLD, new)
    assert updated({"f": OLD}, {"f": new, "g": ""}, ()) == {"f": new, "g": ""}


@pytest.mark.parametrize(
    "new",
    [
        "(a, /, b, c=1)",
        "(a, /, b, c=True, *, d='x')",
        "(a, /, b, c=1, *, d='y')",
        "(a, /, b, c, *, d='x')",
        "(a, /, b, *, c=1, d='x')",
        "(a, b, /, c=1, *, d='x')",
        "(a, /, e, c=1, *, d='x')",
        "(a, /, b, e=0, c=1, *, d='x')",
        "(a, /, b, c=1, *, d='x', e)",
        "",
        None,
    ],
)
def test_a_break_is_recorded_only_on_purpose(new):
    package = {} if new is None else {"f": new}
    assert not is_kept(OLD, new)
    assert updated({"f": OLD}, package, ()) == {"f": OLD}
    assert updated({"f": OLD}, package, ["f"]) == package
