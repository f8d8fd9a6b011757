"""Plans, which tell what a query would do."""

import numpy as np
import pytest

import pgm_engine as pgm
from tests.builders import binary, chain, grid, random_network
from tests.factors.diagnosis import noisy_or


def test_a_chain_is_summed_out_link_by_link():
    plan = chain(4).plan("X0", {"X3": "t"})
    assert plan.order == ("X2", "X1")
    assert [step.factors for step in plan.steps] == [
        ("P(X2 | X1)", "P(X3=t | X2)"),
        ("P(X1 | X0)", "f1(X1)"),
        ("P(X0)", "f2(X0)"),
    ]
    assert (plan.largest_table, plan.multiplications) == (4, 4 + 4 + 2)
    assert "f1(X1) = sum over X2 of P(X2 | X1) * P(X3=t | X2)" in repr(plan)


def test_irrelevant_tables_are_named():
    plan = pgm.example("fraud").plan("Fraud", {"Gas": "yes", "Sex": "male"})
    assert plan.left_out == ("Age", "Sex", "Jewelry")


def test_possibly_impossible_evidence_stays_in_the_plan():
    net = binary(A=0.3, B=(["A"], [1, 0.4]), T=0.15)
    assert net.plan("T", {"A": "t", "B": "f"}).constants == ("P(B=f | A=t)",)


def test_a_plan_tells_soft_evidence_from_a_set_and_refuses_a_contradiction():
    net, soft = pgm.example("fraud"), {"Gas": {"yes": 0.2, "no": 0.5}}
    plan = net.plan("Fraud", {"Age": ["<30", ">50"]}, likelihood=soft)
    assert plan.question == "P(Fraud | Age in {<30, >50}, likelihood(Gas))"
    with pytest.raises(pgm.ImpossibleEvidenceError, match="'Gas' leaves it no state"):
        net.plan("Fraud", {"Gas": "yes"}, do={"Gas": "no"})


def test_the_order_of_a_grid_is_near_its_width():
    assert grid(30).plan("G29_29").largest_table <= 2**32


def test_a_given_order_is_followed_one_variable_a_step():
    star = binary(H=0.5, **{f"X{i}": (["H"], [0.9, 0.2]) for i in range(4)})
    net = star.with_variable("Y", states=["t", "f"], parents=["X0"], cpt=lambda x: x)
    hub_first = net.plan(None, order=["H", "X3"])
    assert hub_first.order[:2] == ("H", "X3")
    assert [step.entries for step in hub_first.steps[:2]] == [16, 8]
    assert (hub_first.largest_table, net.plan().largest_table) == (16, 4)
    with pytest.raises(pgm.DataError, match="'Y', but a target"):
        net.plan("Y", order=["Y"])


def test_each_step_has_its_numbers():
    plan = chain(3, stay=0.9).plan("X2", order=["X1", "X0"])
    assert plan.steps[0].table["t", "t"] == pytest.approx(0.82)
    assert plan.steps[0].table.index.names == ["X0", "X2"]
    assert "0.82" in plan.to_text(tables=True)
    assert plan.to_dict()["steps"][0]["eliminated"] == ["X1"]


@pytest.mark.parametrize("seed", range(20))
def test_the_last_table_is_the_answer_and_no_step_is_empty(seed):
    net = random_network(seed, 7, min_states=2) if seed else noisy_or([0.2] * 3, [0.7] * 3, 0.1)
    target, *_, observed = net.variables
    evidence = {observed: net.states(observed)[0]}
    plan = net.plan(target, evidence, order=net.variables[1:3] if seed % 2 else None)
    assert all(step.eliminated or len(step.factors) > 1 for step in plan.steps)
    for step in plan.steps:
        if step.result in plan.conclusion:
            np.testing.assert_allclose(step.table / step.table.sum(), net.query(target, evidence))
