import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldseg import Segmenter
from fieldseg.errors import InputError
from fieldseg.segment import reference
from fieldseg.segment.features import INDICES
from fieldseg.segment.model import Model, load_model, parse_model
from fieldseg.segment.tree import MAX_DEPTH
from tests.segment.trees import noise, random_tree, red_from_blue
from tests.support import fieldseg, mutated

STUMP = red_from_blue(3).to_json()


def chain(depth):
    document = json.loads(STUMP)
    document["classifier"]["nodes"] = [
        node
        for i in range(depth)
        for node in (
            {"feature": "ngrdi", "threshold": i / depth - 0.5, "low": 2 * i + 1, "high": 2 * i + 2},
            {"plant": i % 2 == 0},
        )
    ] + [{"plant": True}]
    return json.dumps(document)


def test_a_model_survives_its_file(tmp_path):
    model = Model(median=5, classifier=random_tree(INDICES, 4), provenance={"by": "Ærø"})
    model.save(tmp_path / "new" / "model.json")
    assert load_model(tmp_path / "new" / "model.json") == model


def test_the_hash_follows_behaviour_alone():
    model = red_from_blue(3)
    assert model.replace(provenance={"note": "x"}).hash == model.hash
    assert model.replace(median=5).hash != model.hash


def test_a_file_saved_by_a_windows_editor(tmp_path):
    (tmp_path / "m.json").write_bytes(STUMP.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_model(tmp_path / "m.json") == red_from_blue(3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a fieldseg model"),
        ("[" * 100_000, "not a fieldseg model"),
        (STUMP[:100], "not a fieldseg model"),
        (STUMP.replace('"version": 1', '"version": 2'), "newer fieldseg"),
        (STUMP.replace('"median": 3', '"median": 4'), "must be odd"),
        (STUMP.replace('"median"', '"medain"'), "medain: unknown key"),
        (STUMP.replace("0.01", "NaN"), "finite"),
        (STUMP.replace('"low": 1', '"low": 0'), "not a free, later node"),
        (STUMP.replace('"low": 1', '"low": 2'), "not a free, later node"),
        (STUMP.replace('"ngrdi"', '"__import__(0)"'), "unknown feature"),
        (chain(MAX_DEPTH + 1), "deeper than the limit"),
        (STUMP.replace("{}", "[" + "[]," * 200_000 + "0]"), "over the limit"),
        (chain(0).replace('{"plant": true}', ""), "nodes: too few entries; it needs at least 1"),
        (chain(5000), "more entries than the limit of 4,095"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_model_is_refused_by_name(text, cause):
    with pytest.raises(InputError, match=f"^my.json: .*{cause}"):
        parse_model(text, "my.json")


def test_the_deepest_tree_compiles():
    model, pixels = parse_model(chain(MAX_DEPTH), "deep"), noise((20, 200, 3))
    assert np.array_equal(Segmenter(model)(pixels), reference.segment(model, pixels))


@given(st.integers(0, 2**32))
def test_a_damaged_model_is_refused_or_works(seed):
    try:
        model = parse_model(mutated(STUMP.encode(), seed).decode("latin-1"), "m")
    except InputError as error:
        assert str(error).startswith("m: ")
    else:
        assert reference.segment(model, noise((2, 2, 3))).shape == (2, 2)


def test_show_prints_tree_source_and_provenance():
    shown = fieldseg("model", "show", "exg").stdout
    for part in ("├─ exg ≤ ", "def is_plant(red, green, blue):", "    if exg <= ", '"method"'):
        assert part in shown


def test_verify_covers_every_colour():
    assert "agree on all 16,777,216 colours" in fieldseg("model", "verify", "exg").stdout


def test_a_missing_model_lists_the_built_in_ones():
    assert "default, exg" in fieldseg("model", "show", "nope", status=1).stderr
