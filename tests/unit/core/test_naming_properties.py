import re

from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_platform.core.naming import fit_name

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
names = st.text("abAB019-_. ", max_size=80) | st.text()
limits = st.integers(8, 63)


@seeded
@given(names, limits, st.booleans())
def test_any_name_fits_and_then_stays(name, limit, hyphens):
    fitted = fit_name(name, limit, hyphens=hyphens)
    assert len(fitted) <= limit
    assert re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*" if hyphens else r"[a-z][a-z0-9]*", fitted)
    assert fit_name(fitted, limit, hyphens=hyphens) == fitted


@seeded
@given(names, st.lists(st.text("aA-_1", max_size=3), min_size=2, unique=True), limits, st.booleans())
def test_names_that_differ_only_in_what_is_cut_stay_apart(stem, endings, limit, hyphens):
    assert len({fit_name(stem + ending, limit, hyphens=hyphens) for ending in endings}) == len(endings)
