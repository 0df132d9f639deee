from dataclasses import replace

import numpy as np
import pytest
from evaluation_builders import table
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_endoscc.errors import EndosccError
from napari_endoscc.evaluation.codes import patient_code
from napari_endoscc.evaluation.plans import cle_paper, nbi_paper
from napari_endoscc.evaluation.splits import join_test_set, make_experiment


def patients(count, labels="ab", **extra):
    return [
        {"label": label, "patient": f"p{n}", **{key: value(n) for key, value in extra.items()}}
        for n in range(count)
        for label in labels
    ]


def names(examples, rows):
    return {examples[row].patient for row in rows}


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.integers(0, 30), st.sampled_from("abc")), max_size=80),
    st.sampled_from([None, "folds", "leave-one-out", "cohort", 2, "3"]),
    st.booleans(),
    st.integers(0, 99),
)
def test_every_row_is_tested_once_and_never_by_a_model_of_its_patient(drawn, scheme, folds, seed):
    folds = folds or scheme == "folds"
    examples = table(
        *(
            {"label": label, "patient": f"p{n}", "cohort": "AB"[n % 2], "fold": str(n % 3) * folds}
            for n, label in [(0, "a"), (1, "b"), (2, "a"), *drawn]
        )
    )
    splits = make_experiment(examples, scheme, seed).splits
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(len(examples)))
    for split in splits:
        assert len(split.train) + len(split.test) == len(examples)
        assert not names(examples, split.train) & names(examples, split.test)


@pytest.mark.parametrize(
    ("rows", "count"),
    [
        (patients(20), 20),
        (patients(21), 5),
        (patients(21, fold=lambda n: str(n % 3)), 3),
        (patients(6, fold=lambda n: "1"), 6),
        ([{"label": "a", "fold": "x"}, {"label": "b", "fold": "y"}], 2),
    ],
)
def test_the_default_split(rows, count):
    assert len(make_experiment(table(*rows), None, 0).splits) == count


@pytest.mark.parametrize(
    ("rows", "scheme", "message"),
    [
        ([{"label": "a"}, {"label": "b"}], None, "'patient' or 'fold' column"),
        ([*patients(3), {"label": "a"}], "2", "1 of 7 examples have no patient, such as 6.png"),
        (patients(1), None, "at least two"),
        (patients(3), "folds", "6 of 6 examples have none"),
        (patients(3, cohort=lambda n: "A"), "cohort", "every example is in cohort 'A'"),
        (patients(3), "4", "4 folds from 3 patients"),
        (patients(3), 1, "at least 2 folds"),
        (patients(3), "frames", "Unknown split 'frames'"),
    ],
)
def test_a_split_that_cannot_be_made_says_why(rows, scheme, message):
    with pytest.raises(EndosccError, match=message):
        make_experiment(table(*rows), scheme, 0)


@pytest.mark.parametrize(("key", "scheme"), [("fold", None), ("cohort", "cohort")])
def test_given_groups_that_share_a_patient_are_refused(key, scheme):
    rows = patients(4, **{key: lambda n: "xy"[n % 2]})
    rows[0][key] = "y"
    with pytest.raises(EndosccError, match="Patient 'p0' is on both"):
        make_experiment(table(*rows), scheme, 0)


def test_a_test_set_cannot_hide_a_training_patient_behind_another_spelling():
    with pytest.raises(EndosccError, match="Patient 'p1' is on both"):
        join_test_set(table(*patients(3)), table({"label": "a", "patient": "P 1"}))


def test_a_test_set_takes_the_training_sets_class_names_and_adds_its_own():
    test = table({"label": "B", "patient": "q"}, {"label": "new", "patient": "q"})
    joined, experiment = join_test_set(table(*patients(2)), test)
    assert joined.classes == ("a", "b", "new")
    assert joined.labels[experiment.splits[0].test].tolist() == [1, 2]
    with pytest.raises(EndosccError, match="not among the training classes"):
        join_test_set(table(*patients(2)), table({"label": "new"}))
    with pytest.raises(EndosccError, match="looks like NBI and the test set like CLE"):
        join_test_set(replace(table(*patients(2)), modality="nbi"), replace(test, modality="cle"))


@pytest.mark.parametrize(
    ("fold", "titles"),
    [
        (lambda n: f"FOLD {n}", ["FOLD 0", "FOLD 1"]),
        (["Ann", "Bo"].__getitem__, ["fold 1", "fold 2"]),
    ],
)
def test_folds_named_in_free_text_are_numbered_for_publication(fold, titles):
    splits = make_experiment(table(*patients(2, fold=fold)), None, 0).splits
    assert [split.title for split in splits] == titles


def test_patient_codes_are_distinct():
    assert [patient_code(n) for n in (0, 25, 26)] == ["pt-A", "pt-Z", "pt-AA"]
    assert len({patient_code(n) for n in range(1000)}) == 1000


def test_the_cle_protocol_has_five_experiments_for_both_networks():
    examples = table(*patients(5, cohort=lambda n: "OC" if n < 3 else "VC"))
    plan = cle_paper(examples, [])
    assert [trial.name for trial in plan.trials] == ["ppf", "inception-cam"] * 5
    sides = {
        each.name: [
            (len(names(examples, s.train)), len(names(examples, s.test))) for s in each.splits
        ]
        for each in plan.experiments
    }
    assert sides == {
        "OC + VC": [(4, 1)] * 5,
        "OC": [(2, 1)] * 3,
        "VC": [(1, 1)] * 2,
        "OC → VC": [(3, 2)],
        "VC → OC": [(2, 3)],
    }
    with pytest.raises(EndosccError, match="exactly two cohorts"):
        cle_paper(table(*patients(3, cohort=str)), [])


def test_the_nbi_protocol_covers_its_tables_and_repeats_the_baseline_without_leukoplakia():
    examples = table(*patients(3, labels=["He", "Hbv", "Le"]))
    plan = nbi_paper(examples, [], make_experiment(examples, None, 0))
    features, classifiers, baseline = (
        [plan.trials[number].method for number in numbers] for numbers in plan.comparisons.values()
    )
    assert [m.features for m in features] == ["stat", "glcm", "glcm+stat", "lbp", "lbp+stat"]
    assert [m.classifier for m in classifiers] == ["knn", "bayes", "forest", "svm"]
    assert [m.name for m in baseline] == ["texture", "vessels"]
    assert plan.trials[-1].name == "vessels without Le"
    for split in plan.trials[-1].experiment.splits:
        assert {examples[row].label for row in (*split.train, *split.test)} == {"He", "Hbv"}
